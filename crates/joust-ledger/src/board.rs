//! What the board reads and keeps.

use std::collections::HashMap;

use jiff::Timestamp;
use joust_core::{Author, Digest, LaneName, Result, Trial};
use rusqlite::Row;

use crate::Ledger;
use crate::columns::{Text, all, json, now, one, run, text};

/// Each figure moves when that part of the ledger does.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Stamp {
    pub pool: i64,
    pub events: i64,
    /// Of the rounds that are open.
    pub conditions: i64,
    pub trials: i64,
}

/// A row of `trials`.
pub struct TrialRow {
    pub number: u32,
    pub bundle: Digest,
    pub run: usize,
    pub trial: Trial,
}

/// Whom a token was issued to.
#[derive(Clone, PartialEq)]
pub enum Holder {
    Operator,
    Author(Author),
}

impl Holder {
    fn key(&self) -> String {
        match self {
            Self::Operator => String::new(),
            Self::Author(author) => author.key(),
        }
    }

    fn read(row: &Row) -> rusqlite::Result<Self> {
        match row.get_ref("holder")?.as_str()? {
            "" => Ok(Self::Operator),
            _ => text(row, "holder").map(Self::Author),
        }
    }
}

fn recorded(row: &Row) -> rusqlite::Result<TrialRow> {
    Ok(TrialRow {
        number: row.get("number")?,
        bundle: text(row, "bundle")?,
        run: row.get::<_, u32>("run")? as usize,
        trial: json(row, "trial")?,
    })
}

impl Ledger {
    pub fn stamp(&self) -> Result<Stamp> {
        let sql =
            "SELECT (SELECT count FROM pool_changes), (SELECT ifnull(max(number), 0) FROM events),
            (SELECT count(conditions) + ifnull(sum(restarts), 0) FROM rounds WHERE NOT published),
            (SELECT ifnull(max(number), 0) FROM trials)";
        let read = |row: &Row| {
            let (pool, events, conditions, trials) = row.try_into()?;
            Ok(Stamp { pool, events, conditions, trials })
        };
        self.read(|db| db.prepare_cached(sql)?.query_row((), read))
    }

    /// When each of the lane's finished rounds closed.
    pub fn closings(&self, lane: &LaneName) -> Result<HashMap<u32, Timestamp>> {
        let sql = "SELECT event ->> '$.closed.round', event ->> '$.closed.at' AS at FROM events
            WHERE lane = ? AND event -> 'closed' IS NOT NULL";
        let read = |row: &Row| Ok((row.get(0)?, text(row, "at")?));
        self.read(|db| all(db, sql, [Text(lane)], read)).map(HashMap::from_iter)
    }

    /// What has been recorded since the round's trials began, oldest first.
    pub fn trials_during(&self, lane: &LaneName, round: u32) -> Result<Vec<TrialRow>> {
        // `+` keeps SQLite on the row numbers, and off the index of the whole lane.
        let sql = "SELECT * FROM trials WHERE +lane = ?1
            AND number > ifnull((SELECT trial FROM round_starts WHERE round = ?2), 0)
            AND (round = ?2 OR occasion = 'reign') ORDER BY number";
        self.read(|db| all(db, sql, (Text(lane), round), recorded))
    }

    pub fn numbered_trial(&self, lane: &LaneName, number: u32) -> Result<Option<Trial>> {
        let sql = "SELECT trial FROM trials WHERE +lane = ? AND number = ?";
        self.read(|db| one(db, sql, (Text(lane), number), |row| json(row, 0)))
    }

    /// It takes the place of any earlier token of theirs.
    pub fn add_token(&self, holder: &Holder, digest: &Digest) -> Result<()> {
        let sql = "REPLACE INTO tokens VALUES (?, ?, ?)";
        self.write(|db| run(db, sql, (holder.key(), Text(digest), now())))
    }

    /// Whether they had one.
    pub fn remove_token(&self, holder: &Holder) -> Result<bool> {
        self.write(|db| Ok(db.execute("DELETE FROM tokens WHERE holder = ?", [holder.key()])? > 0))
    }

    pub fn token_holder(&self, digest: &Digest) -> Result<Option<Holder>> {
        let sql = "SELECT holder FROM tokens WHERE digest = ?";
        self.read(|db| one(db, sql, [Text(digest)], Holder::read))
    }

    /// Who has a token, and since when.
    pub fn token_holders(&self) -> Result<Vec<(Holder, Timestamp)>> {
        let read = |row: &Row| Ok((Holder::read(row)?, text(row, "issued_at")?));
        self.read(|db| all(db, "SELECT * FROM tokens ORDER BY holder", (), read))
    }
}
