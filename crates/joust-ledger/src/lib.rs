//! The record of everything, in one SQLite file. It decides nothing.

mod blobs;
pub mod board;
pub mod candidates;
mod collect;
mod columns;
mod events;
mod fingerprints;
mod locks;
mod notes;
pub mod pool;
mod publications;
mod rounds;
mod secrets;
mod spending;
mod steps;
pub mod trials;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use joust_core::{Error, Result};
use rusqlite::{Connection, TransactionBehavior};

pub use crate::collect::Removals;
pub use crate::pool::{ImportCounts, NewProblem, PoolProblem};
pub use crate::rounds::{Locking, Round, RoundClosing};
pub use crate::spending::Spender;
pub use crate::steps::StepRecord;

/// The format of `schema.sql`.
const FIRST_FORMAT: u32 = 3;
/// Each script takes a ledger from the format before it to its own. Released ones never change.
const MIGRATIONS: [&str; 1] = [include_str!("format-4.sql")];
const FORMAT: u32 = FIRST_FORMAT + MIGRATIONS.len() as u32;

#[derive(Clone)]
pub struct Ledger {
    path: PathBuf,
    connection: Arc<Mutex<Connection>>,
}

impl Ledger {
    /// Opens the file, creating it or bringing it up to date.
    pub fn open(path: &Path) -> Result<Self> {
        let connection = Connection::open(path).map_err(|error| failure(path, &error))?;
        let ledger = Self { path: path.to_owned(), connection: Arc::new(Mutex::new(connection)) };
        let format = |db: &Connection| {
            db.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0))
        };
        let found =
            ledger.read(|db| db.busy_timeout(Duration::from_secs(60)).and_then(|()| format(db)))?;
        if found > FORMAT {
            let message = format!(
                "{}: format {found} is from a later joust; this one reads up to {FORMAT}",
                path.display()
            );
            return Err(Error::input(message, "upgrade joust"));
        }
        if (1..FIRST_FORMAT).contains(&found) {
            let message = format!("{}: no release of joust wrote format {found}", path.display());
            return Err(Error::input(message, "make a new arena with `joust init`"));
        }
        ledger.read(|db| {
            db.execute_batch(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON;",
            )
        })?;
        if found < FORMAT {
            ledger.write(|db| {
                // Read again: another process may have got here first.
                let found = format(db)?;
                if found == 0 {
                    db.execute_batch(include_str!("schema.sql"))?;
                }
                let mut due = MIGRATIONS.iter().skip(found.saturating_sub(FIRST_FORMAT) as usize);
                due.try_for_each(|script| db.execute_batch(script))?;
                db.pragma_update(None, "user_version", FORMAT)
            })?;
        }
        Ok(ledger)
    }

    /// The same file on a connection of its own, which never waits for this one.
    pub fn again(&self) -> Result<Self> {
        Self::open(&self.path)
    }

    /// Writes all that it holds at one moment to a new file.
    pub fn copy_to(&self, path: &Path) -> Result<()> {
        self.read(|db| db.execute("VACUUM INTO ?", [&*path.to_string_lossy()]).map(drop))
    }

    fn read<T>(&self, query: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T> {
        query(&self.connection.lock().unwrap_or_else(PoisonError::into_inner))
            .map_err(|error| failure(&self.path, &error))
    }

    /// For what can be worked out again. It outlasts a kill, though perhaps not a power cut.
    fn write_lightly<T>(
        &self,
        change: impl FnOnce(&Connection) -> rusqlite::Result<T>,
    ) -> Result<T> {
        self.read(|db| {
            db.execute_batch("PRAGMA synchronous = NORMAL")?;
            let changed = transact(db, change);
            db.execute_batch("PRAGMA synchronous = FULL").and(changed)
        })
    }

    /// All of the change is recorded, or none.
    fn write<T>(&self, change: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T> {
        self.read(|db| transact(db, change))
    }
}

fn transact<T>(
    db: &Connection,
    change: impl FnOnce(&Connection) -> rusqlite::Result<T>,
) -> rusqlite::Result<T> {
    let transaction = rusqlite::Transaction::new_unchecked(db, TransactionBehavior::Immediate)?;
    let value = change(&transaction)?;
    transaction.commit().map(|()| value)
}

fn failure(path: &Path, error: &rusqlite::Error) -> Error {
    Error::machine(
        format!("{}: {error}", path.display()),
        "check the file's permissions and the free disk space, or restore it from a backup",
    )
}
