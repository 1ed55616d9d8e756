//! What screening keeps of each bundle. A form names what is kept, and how it was made.

use std::collections::HashMap;

use joust_core::{Digest, LaneName, Result};

use crate::Ledger;
use crate::columns::{Text, all, one, run};

impl Ledger {
    pub fn fingerprint(&self, form: &str, bundle: &Digest) -> Result<Option<Vec<u8>>> {
        let sql = "SELECT bytes FROM fingerprints WHERE form = ? AND bundle = ?";
        self.read(|db| one(db, sql, (form, Text(bundle)), |row| row.get(0)))
    }

    pub fn keep_fingerprint(&self, form: &str, bundle: &Digest, bytes: &[u8]) -> Result<()> {
        let sql = "INSERT OR REPLACE INTO fingerprints VALUES (?, ?, ?)";
        self.write_lightly(|db| run(db, sql, (form, Text(bundle), bytes)))
    }

    /// All of one form that `parse` can read.
    pub fn sketches<T>(
        &self,
        lane: &LaneName,
        form: &str,
        parse: impl Fn(&[u8]) -> Option<T>,
    ) -> Result<HashMap<Digest, T>> {
        let sql = "SELECT bundle, bytes FROM sketches WHERE lane = ? AND form = ?";
        let rows = self.read(|db| {
            all(db, sql, (Text(lane), form), |row| {
                let bundle = Digest(row.get(0)?);
                Ok(parse(row.get_ref(1)?.as_blob()?).map(|sketch| (bundle, sketch)))
            })
        })?;
        let mut found = HashMap::with_capacity(rows.len());
        found.extend(rows.into_iter().flatten());
        Ok(found)
    }

    /// The lane's sketches of any other form are dropped.
    pub fn keep_sketches(
        &self,
        lane: &LaneName,
        form: &str,
        rows: &[(Digest, Vec<u8>)],
    ) -> Result<()> {
        let sql = "INSERT OR REPLACE INTO sketches VALUES (?, ?, ?, ?)";
        self.write_lightly(|db| {
            run(db, "DELETE FROM sketches WHERE lane = ? AND form != ?", (Text(lane), form))?;
            rows.iter()
                .try_for_each(|(bundle, bytes)| run(db, sql, (Text(lane), form, bundle.0, bytes)))
        })
    }
}
