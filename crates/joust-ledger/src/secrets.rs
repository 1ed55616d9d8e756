//! Values that are chosen once and kept private.

use joust_core::{Digest, Result};

use crate::{
    Ledger,
    columns::{Text, text},
};

impl Ledger {
    /// The secret of that name. If there is none yet, `fresh` becomes it.
    pub fn secret(&self, name: &str, fresh: Digest) -> Result<Digest> {
        let sql = "INSERT INTO secrets VALUES (?, ?) ON CONFLICT DO UPDATE SET value = value RETURNING value";
        self.write(|db| db.query_row(sql, (name, Text(fresh)), |row| text(row, "value")))
    }
}
