//! A lane's events, added up and indexed.

use std::collections::HashMap;
use std::sync::Arc;

use jiff::Timestamp;
use joust_core::lifecycle::{Match, State};
use joust_core::standings::Row;
use joust_core::{EntryId, Result};
use joust_engine::Lane;
use joust_engine::arena::known;
use joust_engine::watch::{Past, past};
use joust_ledger::Round;

pub struct History {
    pub state: State,
    pub ratings: Arc<[Row]>,
    /// Oldest first.
    pub rounds: Vec<Round>,
    pub closings: HashMap<u32, Timestamp>,
    last_matches: HashMap<EntryId, usize>,
}

impl History {
    /// Ratings are slow to work out, and those of `before` hold until a match is run.
    pub fn read(lane: &Lane, before: Option<&Self>) -> Result<Self> {
        let Past { state, rounds, closings } = past::read(lane)?;
        let ratings =
            match before.filter(|before| before.state.matches.len() == state.matches.len()) {
                Some(before) => before.ratings.clone(),
                None => known::standings(lane)?.ratings.into(),
            };
        let last_matches = state
            .matches
            .iter()
            .zip(0..)
            .filter_map(|(duel, place)| Some((duel.entry.clone()?, place)))
            .collect();
        Ok(Self { state, ratings, last_matches, closings, rounds })
    }

    pub fn round(&self, number: u32) -> Option<&Round> {
        self.rounds
            .binary_search_by_key(&number, |round| round.number)
            .ok()
            .map(|place| &self.rounds[place])
    }

    pub fn matches_in(&self, round: u32) -> &[Match] {
        let from = |round| self.state.matches.partition_point(|duel| duel.round < round);
        &self.state.matches[from(round)..from(round + 1)]
    }

    pub fn last_match(&self, entry: &EntryId) -> Option<&Match> {
        self.last_matches.get(entry).map(|&place| &self.state.matches[place])
    }
}
