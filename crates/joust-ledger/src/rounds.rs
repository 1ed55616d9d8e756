//! Rounds, from their lock to their published report.

use joust_core::lifecycle::{Event, State};
use joust_core::{Digest, LaneName, Result};

use crate::columns::{Text, all, run, text};
use crate::{Ledger, blobs, events};

/// `lock`, `pool`, `report` and `trials` name blobs. A link is what the published chain knows one by.
#[derive(Clone)]
pub struct Round {
    pub number: u32,
    pub lock: Digest,
    pub lock_link: Digest,
    pub commitment: Digest,
    pub pool: Digest,
    pub conditions: Option<Digest>,
    pub restarts: u32,
    pub report: Option<Digest>,
    pub report_link: Option<Digest>,
    pub trials: Option<Digest>,
    pub published: bool,
}

impl Round {
    /// Whether it is the round that a chain lists with these links. The chain may lack its end.
    pub fn has_links(&self, lock: Digest, report: Option<Digest>) -> bool {
        self.lock_link == lock && report.is_none_or(|link| self.report_link == Some(link))
    }
}

pub struct Locking {
    pub lock: Vec<u8>,
    pub lock_link: Digest,
    pub commitment: Digest,
    pub pool: Vec<u8>,
}

pub struct RoundClosing {
    pub event: Event,
    pub report: Vec<u8>,
    pub report_link: Digest,
    pub trials: Vec<u8>,
}

impl Ledger {
    /// Oldest first. Only the last can be unpublished.
    pub fn rounds(&self, lane: &LaneName) -> Result<Vec<Round>> {
        self.read(|db| {
            all(db, "SELECT * FROM rounds WHERE lane = ? ORDER BY number", [Text(lane)], |row| {
                Ok(Round {
                    number: row.get("number")?,
                    lock: text(row, "lock")?,
                    lock_link: text(row, "lock_link")?,
                    commitment: text(row, "commitment")?,
                    pool: text(row, "pool")?,
                    conditions: text(row, "conditions")?,
                    restarts: row.get("restarts")?,
                    report: text(row, "report")?,
                    report_link: text(row, "report_link")?,
                    trials: text(row, "trials")?,
                    published: row.get("published")?,
                })
            })
        })
    }

    /// In any lane, or 0.
    pub fn last_round(&self) -> Result<u32> {
        self.read(|db| {
            db.query_row("SELECT ifnull(max(number), 0) FROM rounds", (), |row| row.get(0))
        })
    }

    pub fn unfinished_round(&self, lane: &LaneName) -> Result<Option<Round>> {
        Ok(self.rounds(lane)?.pop().filter(|round| !round.published))
    }

    /// `decide` is given the round's number.
    pub fn lock_round(
        &self,
        lane: &LaneName,
        Locking { lock, lock_link, commitment, pool }: &Locking,
        decide: impl FnOnce(&State, u32) -> Result<Event>,
    ) -> Result<()> {
        self.write(|db| {
            let number = db.query_row("SELECT ifnull(max(number), 0) + 1 FROM rounds", (), |row| row.get(0))?;
            let event = match decide(&events::state(db, lane)?, number) {
                Ok(event) => event,
                Err(refusal) => return Ok(Err(refusal)),
            };
            let lock = Text(blobs::put(db, lock)?);
let pool = Text(blobs::put(db, pool)?);
            let sql = "INSERT INTO rounds (number, lane, lock, lock_link, commitment, pool) VALUES (?, ?, ?, ?, ?, ?)";
            run(db, sql, (number, Text(lane), lock, Text(lock_link), Text(commitment), pool))?;
            events::append(db, lane, &event).map(Ok)
        })?
    }

    /// Any conditions after the first count as a restart.
    pub fn set_conditions(&self, round: &mut Round, conditions: Digest) -> Result<()> {
        round.restarts += u32::from(round.conditions.replace(conditions).is_some());
        let sql = "UPDATE rounds SET conditions = ?, restarts = ? WHERE number = ?";
        self.write(|db| run(db, sql, (Text(conditions), round.restarts, round.number)))
    }

    /// Records the report and all that follows from it, at once.
    pub fn close_round(
        &self,
        lane: &LaneName,
        round: u32,
        decide: impl FnOnce(&State) -> Result<RoundClosing>,
    ) -> Result<()> {
        self.write(|db| {
            let closed = match decide(&events::state(db, lane)?) {
                Ok(closed) => closed,
                Err(refusal) => return Ok(Err(refusal)),
            };
            let report = blobs::put(db, &closed.report)?;
            let trials = blobs::put(db, &closed.trials)?;
            let sql = "UPDATE rounds SET report = ?, report_link = ?, trials = ? WHERE number = ?";
            run(db, sql, (Text(report), Text(closed.report_link), Text(trials), round))?;
            events::append(db, lane, &closed.event).map(Ok)
        })?
    }

    pub fn mark_published(&self, round: u32) -> Result<()> {
        self.write(|db| run(db, "UPDATE rounds SET published = 1 WHERE number = ?", [round]))
    }
}
