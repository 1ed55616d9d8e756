//! What screening keeps of each bundle. A form names what is kept, and how it was made.

use std::collections::HashMap;

use joust_core::{Digest, Result};

use crate::{
    Ledger,
    columns::{Text, all, one, run},
};

impl Ledger {
    pub fn fingerprint(&self, form: &str, bundle: &Digest) -> Result<Option<Vec<u8>>> {
        let sql = "SELECT bytes FROM fingerprints WHERE form = ? AND bundle = ?";
        self.read(|db| one(db, sql, (form, Text(bundle)), |row| row.get(0)))
    }

    /// All of one form that `parse` can read.
    pub fn fingerprints<T>(
        &self,
        form: &str,
        parse: impl Fn(&[u8]) -> Option<T>,
    ) -> Result<HashMap<Digest, T>> {
        let sql = "SELECT bundle, bytes FROM fingerprints WHERE form = ?";
        let rows = self.read(|db| {
            all(db, sql, [form], |row| {
                Ok(row.get_ref(0)?.as_str()?.parse().ok().zip(parse(row.get_ref(1)?.as_blob()?)))
            })
        })?;
        let mut found = HashMap::with_capacity(rows.len());
        found.extend(rows.into_iter().flatten());
        Ok(found)
    }

    pub fn keep_fingerprints(&self, form: &str, rows: &[(Digest, Vec<u8>)]) -> Result<()> {
        let sql = "INSERT OR REPLACE INTO fingerprints VALUES (?, ?, ?)";
        self.write_lightly(|db| {
            rows.iter().try_for_each(|(bundle, bytes)| run(db, sql, (form, Text(bundle), bytes)))
        })
    }

    /// Of every form that begins so.
    pub fn forget_fingerprints(&self, start: &str) -> Result<()> {
        let sql = "DELETE FROM fingerprints WHERE form >= ?1 AND form < ?1 || char(127)";
        self.write_lightly(|db| run(db, sql, [start]))
    }
}
