//! Turns a round's results into its signed report, and all that follows from it.

use joust_core::lifecycle::Sequels;
use std::path::PathBuf;

use jiff::Timestamp;
use joust_core::rule::Verdict;
use joust_core::{Digest, Error, Result, Usage, draw};
use joust_ledger::{Round, RoundClosing};
use joust_pack::Data;
use joust_record::{Conditions, Draw, Link, Lock, Report};

use crate::arena::{Lane, sealed_keys, secrets};
use crate::publish;
use crate::round::options::RoundHooks;
use crate::round::results::RoundResults;
use crate::round::{quotes, stored};

/// Without results, the round is abandoned.
pub(crate) fn close(
    lane: &Lane,
    round: &Round,
    lock: Lock,
    draw: Draw,
    results: Option<(Conditions, RoundResults)>,
    hooks: Option<&dyn RoundHooks>,
) -> Result<ClosedRound> {
    let ledger = lane.ledger();
    let key = secrets::signing_key(lane)?;
    let rounds = ledger.rounds(&lane.name)?;
    let link = |round: &Round| Some(Link { round: round.number, fingerprint: round.report_link? });
    let (conditions, round_results) = results.unzip();
    let RoundResults {
        drawn,
        entries,
        king_trials,
        playoff,
        baseline,
        stored,
        behaviour,
        objections,
    } = round_results.unwrap_or_default();
    let mut usage = Usage::default();
    stored.iter().for_each(|stored| usage += stored.trial.usage);
    let winner = entries.iter().position(|duel| duel.verdict == Verdict::Crowned);
    let mut report = Report {
        format: lock.format(),
        joust: env!("CARGO_PKG_VERSION").to_owned(),
        lane: lane.name.clone(),
        round: round.number,
        closed_at: Timestamp::now(),
        crowned: None,
        claim: lock.rule.claim(),
        held: winner
            .map_or(Ok(None), |winner| why_not_fresh(lane, &entries[winner].entry.bundle))?,
        behaviour,
        restarts: round.restarts,
        previous: rounds.iter().rev().find_map(link),
        next_commitment: draw::commitment(&secrets::draw_secret(lane, rounds.len())?),
        usage,
        spent_usd: ledger.spent_in_round(&lane.name, round.number)?,
        draw,
        lock,
        conditions,
        drawn,
        entries,
        king_trials,
        playoff,
        baseline,
        attestation: None,
    };
    if let Some(place) = report.entries.iter().position(|duel| duel.verdict == Verdict::Confirmed) {
        report.entries[place].verdict = report.winners_verdict();
    }
    report.attestation = quotes::attestation(lane, &report)?;
    if let Some((hooks, won)) = hooks.zip(winner.map(|winner| &report.entries[winner].entry))
        && report.winners_verdict() == Verdict::Crowned
        && lane.state()?.why_not_fresh(&won.entry, &report.lock.king.bundle).is_none()
    {
        report.held = hooks.promote(won)?;
    }
    ledger.close_round(&lane.name, round.number, |state| {
        if let Some(winner) = winner {
            let entry = report.entries[winner].entry.entry.clone();
            let moved = state.why_not_fresh(&entry, &report.lock.king.bundle);
            report.held = moved.map(str::to_owned).or(report.held.take());
            let verdict = report.winners_verdict();
            report.entries[winner].verdict = verdict;
            report.crowned = (verdict == Verdict::Crowned).then_some(entry);
        }
        let event = state.close(
            round.number,
            report.matches(),
            objections,
            Sequels { rematch: lane.config().rematch, confirmation: report.lock.needs_confirming },
            report.closed_at,
        )?;
        let (report, report_link) = key.sign(&report);
        Ok(RoundClosing { event, report, report_link, trials: Data::of(&stored).0 })
    })?;
    publish_round(lane)
}

/// Why a winner's bundle, or the settings that it won under, are no longer as they were scored.
fn why_not_fresh(lane: &Lane, bundle: &Digest) -> Result<Option<String>> {
    if lane.pack.accepts(&lane.ledger().bundle(bundle)?).is_err() {
        return Ok(Some("its bundle no longer passes the screen".to_owned()));
    }
    let now = lane.arena.config.read_again(&lane.arena.root).map_err(|error| Error {
        fix: format!("{}; then `joust round` goes on from here", error.fix),
        ..error.about("the round is paused")
    })?;
    Ok((now.scored_under(&lane.name) != lane.arena.config.scored_under(&lane.name))
        .then(|| "the lane's pack, model or limits changed during the round".to_owned()))
}

pub struct ClosedRound {
    pub report: Report,
    pub path: PathBuf,
}

pub(super) fn publish_round(lane: &Lane) -> Result<ClosedRound> {
    let round = stored::open_round(lane)?;
    let json = lane.data(&round.report.expect("only a closed round is published"))?;
    let path = publish::report(lane, round.number, &json.0)?;
    publish::lost_reports(lane)?;
    publish::king(lane)?;
    sealed_keys::drop_closed(lane)?;
    lane.ledger().mark_published(round.number)?;
    let report: Report = json.parse()?;
    let outcome = match (&report.conditions, &report.crowned) {
        (None, _) => "abandoned",
        _ if report.lock.confirms.is_some() => "confirmation",
        (_, Some(_)) => "crowned",
        (_, None) => "uncrowned",
    };
    tracing::info!(name: "round", lane = lane.name.as_str(), outcome, round = round.number, usd = report.spent_usd);
    Ok(ClosedRound { report, path })
}
