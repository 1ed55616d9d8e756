//! Which problem is which other one with the lock of its environment added, or changed.

use joust_core::{Digest, LaneName, Result};
use rusqlite::Connection;
use serde::Serialize;

use crate::Ledger;
use crate::columns::{Text, json, one, run};

/// The step whose result is the problem's next form.
#[derive(Serialize)]
#[serde(tag = "step", rename = "lock_environment")]
struct Lock<'a> {
    lane: &'a LaneName,
    problem: Digest,
}

pub(crate) fn latest(
    db: &Connection,
    lane: &LaneName,
    mut problem: Digest,
) -> rusqlite::Result<Digest> {
    let next = |problem| {
        let key = Text(Digest::of_json(&Lock { lane, problem }));
        one(db, "SELECT result FROM steps WHERE key = ?", [key], |row| json(row, "result"))
    };
    while let Some(locked) = next(problem)? {
        problem = locked;
    }
    Ok(problem)
}

impl Ledger {
    /// The problem with the lock that it was last given.
    pub fn with_latest_lock(&self, lane: &LaneName, problem: Digest) -> Result<Digest> {
        self.read(|db| latest(db, lane, problem))
    }

    /// `locked` takes the place of `problem`, in the pool and whenever that is imported again.
    pub fn record_lock(&self, lane: &LaneName, problem: Digest, locked: &[u8]) -> Result<Digest> {
        let locked = self.put(locked)?;
        if locked != problem {
            // Settings can return to what they were, and the steps must not go round in a circle.
            self.forget(&Lock { lane, problem: locked })?;
            let sql = "UPDATE problems SET digest = ?3 WHERE lane = ?1 AND digest = ?2";
            self.write(|db| run(db, sql, (Text(lane), Text(problem), Text(locked))))?;
            self.replace(&Lock { lane, problem }, &locked)?;
        }
        Ok(locked)
    }
}
