//! A lane's reigns and matches, from its signed reports alone.

use std::path::Path;

use joust_core::lifecycle::{Closing, Event, State};
use joust_core::{LaneName, Result};

use crate::finding::{Finding, ensure};
use crate::opened::read;
use crate::{Chain, ChainRound, Link, Lock, Report, files};

/// Or else why the record does not hold together. It repeats no verdict, which is for `verify`.
pub fn lane_state(arena: &Path, lane: &LaneName) -> Result<Result<State, String>> {
    let mut state = State::default();
    if !Chain::path(arena, lane).exists() {
        return Ok(Ok(state));
    }
    Ok(Chain::read(arena, lane)?.and_then(|chain| {
        let closed = chain.rounds.iter().take_while(|listed| listed.report.is_some());
        walk(arena, &chain, closed, |report| follow(&mut state, &report)).map(|_| state)
    }))
}

/// Reads rounds from the lane's first, each of which must name the one before, and gives the last.
pub(crate) fn walk<'a>(
    arena: &Path,
    chain: &Chain,
    rounds: impl Iterator<Item = &'a ChainRound>,
    mut take: impl FnMut(Report),
) -> Finding<Option<Link>> {
    let mut link = None;
    for listed in rounds {
        let round = listed.round;
        let path = files::report_path(arena, round);
        let opened = read::<Report>(&path)
            .map_err(|_| format!("the report of round {round} is missing: {}", path.display()))??;
        let is_sound =
            opened.signer == Some(chain.public_key) && listed.report == Some(opened.fingerprint);
        ensure(is_sound, || {
            format!("the report of round {round} has changed since it was published")
        })?;
        ensure(opened.document.previous == link && opened.document.round == round, || {
            format!("round {round} does not follow from the round before it")
        })?;
        link = Some(Link { round, fingerprint: opened.fingerprint });
        take(opened.document);
    }
    Ok(link)
}

/// Until a crown is won, the operator may seat another king.
pub(crate) fn seat(state: &mut State, Lock { king, confirms, .. }: &Lock) {
    let is_free = state.king().is_none_or(|now| {
        now.round.is_none() && (now.bundle, &now.author) != (king.bundle, &king.author)
    });
    if is_free && king.round.is_none() && confirms.is_none() {
        state.apply(Event::Seated {
            bundle: king.bundle,
            author: king.author.clone(),
            at: king.since,
            submission: king.submission.clone(),
        });
    }
}

pub(crate) fn follow(state: &mut State, report: &Report) {
    seat(state, &report.lock);
    for entry in report.entries.iter().map(|duel| &duel.entry) {
        if state.entry(&entry.entry).is_none() {
            state.apply(Event::entered(entry.clone()));
        }
    }
    let closing =
        Closing::of(report.round, report.closed_at, report.matches(), report.lock.needs_confirming);
    state.apply(Event::Closed(closing));
}
