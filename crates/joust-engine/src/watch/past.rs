//! All that has happened in a lane: from the ledger or, without it, from the published record.

use std::collections::HashMap;

use jiff::Timestamp;
use joust_core::lifecycle::{Closing, Event, State};
use joust_core::{Error, Result};
use joust_ledger::Round;
use joust_record::{Chain, ChainRound};

use crate::arena::{Lane, Role, known};
use crate::watch::closed;

pub struct Past {
    pub state: State,
    /// Oldest first.
    pub rounds: Vec<Round>,
    pub closings: HashMap<u32, Timestamp>,
}

const FETCH_AGAIN: &str = "fetch the arena again";

pub fn read(lane: &Lane) -> Result<Past> {
    if lane.arena.role()? != Role::Arena {
        return published_past(lane);
    }
    // The rounds come last, so that each one that the state names is among them.
    Ok(Past {
        state: lane.state()?,
        closings: lane.ledger().closings(&lane.name)?,
        rounds: lane.ledger().rounds(&lane.name)?,
    })
}

/// It knows an entry only once that has competed.
fn published_past(lane: &Lane) -> Result<Past> {
    let known = known::state(lane)?;
    let mut past = Past { state: State::default(), rounds: Vec::new(), closings: [].into() };
    if !Chain::path(&lane.arena.root, &lane.name).exists() {
        return Ok(past);
    }
    let chain = Chain::read(&lane.arena.root, &lane.name)?;
    let chain = chain.map_err(|why| Error::input(why, FETCH_AGAIN))?;
    past.state.reigns.extend(known.reigns.first().cloned());
    for round in chain.rounds.iter().map(as_round) {
        let Some(watched) = closed::read(lane, &round)? else { continue };
        for entry in watched.sides.into_iter().filter_map(|side| side.entry) {
            if past.state.entry(&entry.entry).is_none() {
                past.state.apply(Event::entered(entry));
            }
        }
        let at = watched.ending.map_or(watched.locked_at, |ending| ending.at);
        let matches = known.matches.iter().filter(|duel| duel.round == round.number);
        past.state.apply(Event::Closed(Closing::of(
            round.number,
            at,
            matches.cloned().collect(),
            watched.needs_confirming,
        )));
        past.closings.insert(round.number, at);
        past.rounds.push(round);
    }
    past.state.reigns = known.reigns;
    Ok(past)
}

/// With fingerprints where the ledger has blobs.
fn as_round(&ChainRound { round, commitment, lock, report }: &ChainRound) -> Round {
    Round {
        number: round,
        lock,
        lock_link: lock,
        commitment,
        pool: lock,
        conditions: None,
        restarts: 0,
        report,
        report_link: report,
        trials: None,
        published: true,
    }
}
