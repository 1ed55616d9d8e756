//! Values that are chosen once and kept private.

use joust_core::{Digest, Result};

use crate::Ledger;
use crate::columns::{Text, one, text};

impl Ledger {
    pub fn known_secret(&self, name: &str) -> Result<Option<Digest>> {
        self.read(|db| {
            one(db, "SELECT value FROM secrets WHERE name = ?", [name], |row| text(row, "value"))
        })
    }

    /// The secret of that name. If there is none yet, `fresh` becomes it.
    pub fn secret(&self, name: &str, fresh: Digest) -> Result<Digest> {
        let sql = "INSERT INTO secrets VALUES (?, ?) ON CONFLICT DO UPDATE SET value = value RETURNING value";
        self.write(|db| db.query_row(sql, (name, Text(fresh)), |row| text(row, "value")))
    }
}
