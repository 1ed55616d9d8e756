//! Reading back an agent's trials.

use joust_core::{Digest, LaneName, ProblemId, Result, Trial};

use crate::Ledger;
use crate::columns::{Text, all, json, text};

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

    /// Those that a round or an exhibition has run a trial on, in the order of their first.
    pub fn used_problems(&self, lane: &LaneName) -> Result<Vec<ProblemId>> {
        let sql =
            "SELECT trial ->> 'problem' AS id FROM trials WHERE lane = ? AND occasion != 'practice'
            GROUP BY 1 ORDER BY min(number)";
        self.read(|db| all(db, sql, [Text(lane)], |row| text(row, "id")))
    }

    /// Every problem on which the bundle has had a trial.
    pub fn problems_met(&self, lane: &LaneName, bundle: &Digest) -> Result<Vec<ProblemId>> {
        let sql =
            "SELECT DISTINCT trial ->> 'problem' AS id FROM trials WHERE lane = ? AND bundle = ?";
        self.read(|db| all(db, sql, (Text(lane), Text(bundle)), |row| text(row, "id")))
    }

    /// The bundle's latest trial on each problem that it has met, in order of the problems' ids.
    pub fn latest_trials(&self, lane: &LaneName, bundle: &Digest) -> Result<Vec<Trial>> {
        // With `max`, SQLite takes the other column from the row that has it.
        let sql = "SELECT trial, max(number) FROM trials WHERE lane = ? AND bundle = ?
            GROUP BY trial ->> 'problem' ORDER BY trial ->> 'problem'";
        self.read(|db| all(db, sql, (Text(lane), Text(bundle)), |row| json(row, "trial")))
    }
}
