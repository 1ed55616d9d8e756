//! All that has happened in a lane: from the ledger or, without it, from the published record.

use std::collections::{HashMap, HashSet};

use jiff::Timestamp;
use joust_core::{
    Digest, Error, Result,
    lifecycle::{Closing, Event, State},
};
use joust_ledger::Round;
use joust_record::{Chain, Chained, Report, fingerprint, read_report};

use crate::{Lane, Role, Stored, publish};

pub struct Past {
    pub state: State,
    /// Oldest first.
    pub rounds: Vec<Round>,
    pub closings: HashMap<u32, Timestamp>,
}

const FETCH_AGAIN: &str = "fetch the arena again";

impl Lane<'_> {
    pub fn past(&self) -> Result<Past> {
        if self.arena.role()? != Role::Arena {
            return self.published_past();
        }
        // The rounds come last, so that each one that the state names is among them.
        Ok(Past {
            state: self.state()?,
            closings: self.ledger().closings(self.name)?,
            rounds: self.ledger().rounds(self.name)?,
        })
    }

    /// It knows an entry only once that has fought.
    fn published_past(&self) -> Result<Past> {
        let known = self.known_state()?;
        let mut past = Past { state: State::default(), rounds: Vec::new(), closings: [].into() };
        if !Chain::path(&self.arena.root, self.name).exists() {
            return Ok(past);
        }
        let chain = Chain::read(&self.arena.root, self.name)?;
        let chain = chain.map_err(|why| Error::input(why, FETCH_AGAIN))?;
        for round in chain.rounds.iter().map(as_round) {
            let Some(watched) = self.watch_closed(&round)? else { continue };
            for entry in watched.sides.into_iter().filter_map(|side| side.entry) {
                if past.state.entry(&entry.entry).is_none() {
                    let at = entry.committed_at;
                    past.state.apply(Event::Entered {
                        entry,
                        at,
                        findings: Vec::new(),
                        overtaken: Vec::new(),
                    });
                }
            }
            let at = watched.ending.map_or(watched.locked_at, |ending| ending.at);
            let matches = known.matches.iter().filter(|fought| fought.round == round.number);
            past.state.apply(Event::Closed(Closing {
                round: round.number,
                at,
                matches: matches.cloned().collect(),
                rematch: None,
                findings: Vec::new(),
                forgeries: Vec::new(),
            }));
            past.closings.insert(round.number, at);
            past.rounds.push(round);
        }
        past.state.reigns = known.reigns;
        Ok(past)
    }

    /// A round's report, and its trials as that shows them, in the order that the ledger has.
    pub(super) fn published_round(
        &self,
        number: u32,
        link: Digest,
    ) -> Result<(Report, Vec<Stored>)> {
        let path = publish::report_path(&self.arena.root, number);
        let report =
            read_report(&path).map_err(|error| Error::input(error.message, FETCH_AGAIN))?;
        if fingerprint(&report) != link {
            let message = format!("{} is not the report that the chain names", path.display());
            return Err(Error::input(message, FETCH_AGAIN));
        }
        let kings = report.king_trials.iter().enumerate().map(|met| (report.lock.king.bundle, met));
        let entries = report.entries.iter().flat_map(|duel| {
            duel.against.iter().copied().zip(&duel.trials).map(|met| (duel.entry.bundle, met))
        });
        let baseline = report.baseline.iter().flat_map(|baseline| {
            baseline.trials.iter().enumerate().map(|met| (baseline.bundle, met))
        });
        let mut seen = HashSet::new();
        let all = kings.chain(entries).chain(baseline);
        let stored = all
            .filter(|(bundle, (place, _))| seen.insert((*bundle, *place)))
            .map(|(bundle, (_, trial))| Stored { bundle, problem: link, trial: trial.clone() });
        let stored = stored.collect();
        Ok((report, stored))
    }
}

/// With fingerprints where the ledger has blobs.
fn as_round(&Chained { round, commitment, lock, report }: &Chained) -> Round {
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
