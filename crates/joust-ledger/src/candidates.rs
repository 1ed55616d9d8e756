//! The changes that `pool build` has judged.

use std::collections::HashMap;

use joust_core::{LaneName, ProblemId, Result};

use crate::Ledger;
use crate::columns::{Text, all, run, text};

impl Ledger {
    /// Each with why it was dropped, if it was.
    pub fn candidates(
        &self,
        lane: &LaneName,
        source: &str,
    ) -> Result<HashMap<ProblemId, Option<String>>> {
        let sql = "SELECT id, dropped FROM candidates WHERE lane = ? AND source = ?";
        let rows = self.read(|db| {
            all(db, sql, (Text(lane), source), |row| Ok((text(row, "id")?, row.get("dropped")?)))
        });
        rows.map(HashMap::from_iter)
    }

    pub fn record_candidate(
        &self,
        lane: &LaneName,
        source: &str,
        id: &ProblemId,
        dropped: Option<&str>,
    ) -> Result<()> {
        let sql = "INSERT OR REPLACE INTO candidates VALUES (?, ?, ?, ?)";
        self.write_lightly(|db| run(db, sql, (Text(lane), source, Text(id), dropped)))
    }
}
