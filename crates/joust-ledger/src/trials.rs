//! Reading back an agent's trials.

use joust_core::{Digest, LaneName, Result, Trial};

use crate::{
    Ledger,
    columns::{Text, all, json},
};

impl Ledger {
    /// The bundle's latest trial on each problem that it has met, in order of the problems' ids.
    pub fn latest_trials(&self, lane: &LaneName, bundle: &Digest) -> Result<Vec<Trial>> {
        // With `max`, SQLite takes the other column from the row that has it.
        let sql = "SELECT trial, max(number) FROM trials WHERE lane = ? AND bundle = ?
            GROUP BY trial ->> 'problem' ORDER BY trial ->> 'problem'";
        self.read(|db| all(db, sql, (Text(lane), Text(bundle)), |row| json(row, "trial")))
    }
}
