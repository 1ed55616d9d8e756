//! Each lane's history.

use joust_core::lifecycle::{Event, State};
use joust_core::{LaneName, Result};
use rusqlite::Connection;

use crate::Ledger;
use crate::columns::{Text, json, run, to_json};

/// Hands `read` the events in order, each parsed only when it is reached.
fn replay<T>(
    db: &Connection,
    lane: &LaneName,
    read: impl FnOnce(&mut dyn Iterator<Item = rusqlite::Result<Event>>) -> rusqlite::Result<T>,
) -> rusqlite::Result<T> {
    let sql = "SELECT event FROM events WHERE lane = ? ORDER BY number";
    read(&mut db.prepare_cached(sql)?.query_map([Text(lane)], |row| json(row, 0))?)
}

pub fn state(db: &Connection, lane: &LaneName) -> rusqlite::Result<State> {
    replay(db, lane, |events| events.collect())
}

pub fn append(db: &Connection, lane: &LaneName, event: &Event) -> rusqlite::Result<()> {
    run(db, "INSERT INTO events (lane, event) VALUES (?, ?)", (Text(lane), to_json(event)?))
}

impl Ledger {
    pub fn state(&self, lane: &LaneName) -> Result<State> {
        self.read(|db| state(db, lane))
    }

    /// Reads the history only as far as its first king.
    pub fn has_king(&self, lane: &LaneName) -> Result<bool> {
        self.read(|db| {
            replay(db, lane, |events| {
                for event in events {
                    if let Event::Seated { .. } = event? {
                        return Ok(true);
                    }
                }
                Ok(false)
            })
        })
    }

    /// Records a decision, with nothing able to come between it and the state that it saw. Gives the
    /// state that follows, or the refusal.
    pub fn decide<E>(
        &self,
        lane: &LaneName,
        decide: impl FnOnce(&State) -> Result<Option<Event>, E>,
    ) -> Result<Result<State, E>> {
        self.write(|db| {
            let mut state = state(db, lane)?;
            match decide(&state) {
                Err(refusal) => return Ok(Err(refusal)),
                Ok(None) => {}
                Ok(Some(event)) => {
                    append(db, lane, &event)?;
                    state.apply(event);
                }
            }
            Ok(Ok(state))
        })
    }
}
