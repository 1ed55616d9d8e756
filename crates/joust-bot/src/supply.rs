//! Keeps a lane's pool supplied between its rounds.

use jiff::{SignedDuration, Timestamp};
use joust_core::Result;
use joust_engine::Lane;
use serde::{Deserialize, Serialize};

use crate::Bot;

/// A source that is down or used up is asked again after this long.
const PAUSE: SignedDuration = SignedDuration::from_hours(24);

/// When the pool was last filled.
#[derive(Serialize, Deserialize)]
struct Filling {
    at: Timestamp,
    rounds: usize,
}

fn note(lane: &Lane) -> String {
    format!("filled {}", lane.name)
}

impl Bot<'_> {
    /// After each round, and once a day.
    pub(crate) fn is_filling_due(&self, lane: &Lane) -> Result<bool> {
        let settings = &lane.config().pool;
        if (settings.sources.is_empty() && !settings.retire)
            || self.ledger().unfinished_round(&lane.name)?.is_some()
        {
            return Ok(false);
        }
        let rounds = self.ledger().rounds(&lane.name)?.len();
        let last = self.ledger().note::<Filling>(&note(lane))?;
        Ok(last.is_none_or(|last| last.rounds != rounds || last.at + PAUSE <= Timestamp::now()))
    }

    /// A source that is down is no reason to put off a round, so its failure is only a warning.
    pub(crate) fn fill(&self, lane: &Lane) -> Result<()> {
        self.act("fill", None, format!("the pool of lane {}", lane.name), || {
            if let Err(error) = self.host.command(lane, &["pool", "fill"].map(str::to_owned)) {
                self.host.warn(&error.with_fix());
            }
            let filling =
                Filling { at: Timestamp::now(), rounds: self.ledger().rounds(&lane.name)?.len() };
            self.ledger().set_note(&note(lane), &filling)
        })?;
        // Retired problems are pushed next, and must never be drawn again by a ledger that lacks that.
        self.save(true)
    }
}
