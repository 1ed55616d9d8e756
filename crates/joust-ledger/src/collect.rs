//! Takes out old practice, and the blobs that nothing names any more.

use std::collections::HashSet;

use jiff::Timestamp;
use joust_core::{Digest, Result};
use rusqlite::types::ValueRef;
use rusqlite::{Connection, TransactionBehavior};
use serde::Serialize;

use crate::Ledger;
use crate::columns::{Text, all, text};

/// A trial's number is never used twice, so the last one stays.
const FORGET: [&str; 3] = [
    "DELETE FROM trials WHERE number < (SELECT max(number) FROM trials) AND replica IN (
        SELECT step ->> 'replica' FROM steps WHERE practice
        GROUP BY 1 HAVING unixepoch(max(at)) <= ?1)",
    "DELETE FROM steps WHERE practice AND unixepoch(at) <= ?1",
    "DELETE FROM failed_tries WHERE unixepoch(at) <= ?1",
];

#[derive(Default, Serialize)]
pub struct Removals {
    pub count: u64,
    pub bytes: u64,
}

impl Ledger {
    /// Only practice from `before` or earlier goes. With `is_dry`, nothing does.
    pub fn collect(&self, before: Timestamp, is_dry: bool) -> Result<Removals> {
        self.read(|db| {
            let change = rusqlite::Transaction::new_unchecked(db, TransactionBehavior::Immediate)?;
            FORGET.iter().try_for_each(|sql| db.execute(sql, [before.as_second()]).map(drop))?;
            let mut collected = Removals::default();
            for digest in unnamed(db)? {
                let sql = "DELETE FROM blobs WHERE digest = ? RETURNING length(bytes)";
                collected.bytes +=
                    db.prepare_cached(sql)?.query_row([Text(digest)], |row| row.get::<_, i64>(0))?
                        as u64;
                collected.count += 1;
            }
            if !is_dry {
                change.commit()?;
            }
            if !is_dry && collected.count > 0 {
                db.execute_batch("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)")?;
            }
            Ok(collected)
        })
    }

    /// Whether SQLite finds the file sound, and each blob is what its name says.
    pub fn is_sound(&self) -> Result<bool> {
        self.read(|db| {
            let found: String = db.query_row("PRAGMA integrity_check(1)", (), |row| row.get(0))?;
            let is_named = |row: &rusqlite::Row| {
                Ok(Digest::of(row.get_ref(1)?.as_blob()?) == text(row, "digest")?)
            };
            Ok(found == "ok"
                && !all(db, "SELECT digest, bytes FROM blobs", (), is_named)?.contains(&false))
        })
    }
}

/// Any 64 hex digits, in any table or in a blob that is named, name a blob. So a new kind of record
/// is spared without being listed here.
fn unnamed(db: &Connection) -> rusqlite::Result<HashSet<Digest>> {
    let blobs = all(db, "SELECT digest FROM blobs", (), |row| text(row, "digest"))?;
    let mut unnamed = HashSet::from_iter(blobs);
    let mut unread = Vec::new();
    let mut read = |value: ValueRef, unread: &mut Vec<Digest>| {
        let words = value.as_bytes().unwrap_or_default().split(|byte| !byte.is_ascii_hexdigit());
        let digests = words
            .filter(|word| word.len() == 64)
            .filter_map(|word| str::from_utf8(word).ok()?.parse().ok());
        unread.extend(digests.filter(|digest| unnamed.remove(digest)));
    };
    let tables = "SELECT name FROM sqlite_schema WHERE type = 'table' AND name != 'blobs'";
    for table in all(db, tables, (), |row| row.get::<_, String>(0))? {
        let mut query = db.prepare(&format!("SELECT * FROM \"{table}\""))?;
        let columns = query.column_count();
        let mut rows = query.query(())?;
        while let Some(row) = rows.next()? {
            (0..columns).for_each(|column| read(row.get_ref_unwrap(column), &mut unread));
        }
    }
    while let Some(digest) = unread.pop() {
        let mut query = db.prepare_cached("SELECT bytes FROM blobs WHERE digest = ?")?;
        query.query_row([Text(digest)], |row| {
            row.get_ref(0).map(|bytes| read(bytes, &mut unread))
        })?;
    }
    Ok(unnamed)
}
