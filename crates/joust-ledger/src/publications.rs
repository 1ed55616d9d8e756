//! The problems that a lane has made public.

use std::collections::BTreeSet;

use jiff::Timestamp;
use joust_core::{LaneName, ProblemId, Result};

use crate::Ledger;
use crate::columns::{Text, all, run, text};
use crate::pool::SET_HELD_OUT;

const PUBLISH: &str = "INSERT INTO publications VALUES (?, ?, ?, ?4)
    ON CONFLICT DO UPDATE SET retired = 1 WHERE ?4";

impl Ledger {
    /// Only the first time counts.
    pub fn note_published(&self, lane: &LaneName, ids: &[&ProblemId]) -> Result<()> {
        let now = Timestamp::now().as_second();
        self.write(|db| {
            ids.iter().try_for_each(|id| run(db, PUBLISH, (Text(lane), Text(id), now, false)))
        })
    }

    /// They become practice too.
    pub fn retire(&self, lane: &LaneName, ids: &[ProblemId]) -> Result<()> {
        let now = Timestamp::now().as_second();
        self.write(|db| {
            ids.iter().try_for_each(|id| {
                run(db, PUBLISH, (Text(lane), Text(id), now, true))?;
                run(db, SET_HELD_OUT, (Text(lane), Text(id), false))
            })
        })
    }

    /// With those that have since been removed from the pool.
    pub fn retired(&self, lane: &LaneName) -> Result<BTreeSet<ProblemId>> {
        let sql = "SELECT id FROM publications WHERE lane = ? AND retired";
        self.read(|db| all(db, sql, [Text(lane)], |row| text(row, "id"))).map(BTreeSet::from_iter)
    }
}
