//! Reading back an agent's trials.

use joust_core::{Digest, LaneName, Result, Trial};

use crate::Ledger;
use crate::columns::{Text, all, json};

impl Ledger {
    /// How many an open round has finished.
    pub fn trials_in(&self, lane: &LaneName, round: u32) -> Result<usize> {
        let sql = "SELECT count(*) FROM trials WHERE +lane = ? AND occasion != 'practice'
            AND number > (SELECT trial FROM round_starts WHERE round = ?)";
        self.read(|db| {
            db.query_row(sql, (Text(lane), round), |row| {
                row.get::<_, u32>(0).map(|count| count as usize)
            })
        })
    }

    /// The bundle's latest trial on each problem that it has met, in order of the problems' ids.
    pub fn latest_trials(&self, lane: &LaneName, bundle: &Digest) -> Result<Vec<Trial>> {
        // With `max`, SQLite takes the other column from the row that has it.
        let sql = "SELECT trial, max(number) FROM trials WHERE lane = ? AND bundle = ?
            GROUP BY trial ->> 'problem' ORDER BY trial ->> 'problem'";
        self.read(|db| all(db, sql, (Text(lane), Text(bundle)), |row| json(row, "trial")))
    }
}
