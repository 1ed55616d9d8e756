//! What the bot has seen and done.

use joust_core::Result;
use serde::{Serialize, de::DeserializeOwned};

use crate::{
    Ledger,
    columns::{all, json, one, run, to_json},
};

impl Ledger {
    pub fn note<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        self.read(|db| one(db, "SELECT value FROM notes WHERE key = ?", [key], |row| json(row, 0)))
    }

    /// Those whose keys match a GLOB pattern.
    pub fn notes<T: DeserializeOwned>(&self, pattern: &str) -> Result<Vec<T>> {
        self.read(|db| {
            all(db, "SELECT value FROM notes WHERE key GLOB ?", [pattern], |row| json(row, 0))
        })
    }

    pub fn set_note(&self, key: &str, value: &impl Serialize) -> Result<()> {
        let sql = "INSERT INTO notes VALUES (?1, ?2) ON CONFLICT DO UPDATE SET value = ?2 WHERE value != ?2";
        self.write(|db| run(db, sql, (key, to_json(value)?)))
    }

    pub fn drop_note(&self, key: &str) -> Result<()> {
        self.write(|db| run(db, "DELETE FROM notes WHERE key = ?", [key]))
    }
}
