//! What the bot has seen and done.

use joust_core::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Ledger;
use crate::columns::{all, json, one, run, to_json};

impl Ledger {
    pub fn note<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        self.read(|db| one(db, "SELECT value FROM notes WHERE key = ?", [key], |row| json(row, 0)))
    }

    /// Those whose keys begin with `prefix`.
    pub fn notes<T: DeserializeOwned>(&self, prefix: &str) -> Result<Vec<T>> {
        let sql = "SELECT value FROM notes WHERE key BETWEEN ?1 AND ?1 || char(1114111)";
        self.read(|db| all(db, sql, [prefix], |row| json(row, 0)))
    }

    pub fn set_note(&self, key: &str, value: &impl Serialize) -> Result<()> {
        let sql = "INSERT INTO notes VALUES (?1, ?2) ON CONFLICT DO UPDATE SET value = ?2 WHERE value != ?2";
        self.write(|db| run(db, sql, (key, to_json(value)?)))
    }

    pub fn drop_note(&self, key: &str) -> Result<()> {
        self.write(|db| run(db, "DELETE FROM notes WHERE key = ?", [key]))
    }
}
