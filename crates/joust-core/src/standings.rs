//! Every player's rating, every reign and every match.

use std::collections::HashMap;
use std::hash::Hash;

use serde::{Deserialize, Serialize};

use crate::Digest;
use crate::lifecycle::{King, Match, State};
use crate::ratings::{self, Results};
use crate::rule::Verdict;

#[derive(Default, Serialize, Deserialize)]
pub struct Standings {
    pub ratings: Vec<Row>,
    pub reigns: Vec<King>,
    pub matches: Vec<Match>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Row {
    pub rank: usize,
    pub agent_id: String,
    pub bundle: Option<Digest>,
    pub rating: f64,
    pub ci_low: f64,
    pub ci_high: f64,
    pub comparisons: usize,
    pub wins: usize,
    pub losses: usize,
    pub ties: usize,
    /// Its interval overlaps that of the row above.
    pub indistinguishable_from_previous: bool,
}

/// Collects players by a key, and their results.
pub struct Table<K> {
    places: HashMap<K, usize>,
    rows: Vec<Row>,
    results: Vec<Results>,
}

impl<K> Default for Table<K> {
    fn default() -> Self {
        Self { places: HashMap::new(), rows: Vec::new(), results: Vec::new() }
    }
}

impl<K: Eq + Hash> Table<K> {
    /// A player keeps the name that it was first given.
    pub fn player(&mut self, key: K, name: &str, bundle: Option<Digest>) -> usize {
        *self.places.entry(key).or_insert_with(|| {
            self.rows.push(Row { agent_id: name.to_owned(), bundle, ..Row::default() });
            self.rows.len() - 1
        })
    }

    pub fn players(&self) -> usize {
        self.rows.len()
    }

    pub fn add(&mut self, results: Results) {
        let Results { players: [a, b], won, lost, tied } = results;
        for (player, wins, losses) in
            [(a, won, lost), (b, lost, won)].into_iter().filter(|_| a != b)
        {
            let row = &mut self.rows[player];
            row.comparisons += wins + losses + tied;
            row.wins += wins;
            row.losses += losses;
            row.ties += tied;
        }
        self.results.push(results);
    }

    /// Best first. A player that has met nobody has no rating.
    pub fn rank(self) -> Vec<Row> {
        let met: Vec<_> =
            (0..self.rows.len()).filter(|&player| self.rows[player].comparisons > 0).collect();
        let renumber = |results: Results| {
            let [a, b] = results.players.map(|player| met.binary_search(&player).ok());
            Some(Results { players: [a?, b?], ..results })
        };
        let results: Vec<_> = self.results.into_iter().filter_map(renumber).collect();
        let mut rows: Vec<_> = self.rows.into_iter().filter(|row| row.comparisons > 0).collect();
        for (row, rated) in rows.iter_mut().zip(ratings::rate(met.len(), &results)) {
            [row.rating, row.ci_low, row.ci_high] = [rated.rating, rated.low, rated.high]
                .map(|points| (points * 100.0).round() / 100.0);
        }
        rows.sort_by(|a, b| {
            b.rating.total_cmp(&a.rating).then_with(|| a.agent_id.cmp(&b.agent_id))
        });
        let mut floor_above = f64::INFINITY;
        for (row, rank) in rows.iter_mut().zip(1..) {
            row.rank = rank;
            row.indistinguishable_from_previous = row.ci_high >= floor_above;
            floor_above = row.ci_low;
        }
        rows
    }
}

impl Standings {
    /// A player is a bundle, named after the entry or the seated king that first brought it.
    pub fn of(state: &State) -> Self {
        let mut table = Table::default();
        for king in state.reigns.iter().filter(|king| king.entry.is_none()) {
            table.player(king.bundle, king.author.as_str(), Some(king.bundle));
        }
        let duel = |outcome: &Match| (outcome.entry.clone(), outcome.king);
        let latest: HashMap<_, _> =
            state.matches.iter().map(|outcome| (duel(outcome), outcome.round)).collect();
        for outcome in &state.matches {
            let name = outcome.entry.as_ref().map_or("(baseline)", |entry| entry.as_str());
            let players = [outcome.bundle, outcome.king]
                .map(|bundle| table.player(bundle, name, Some(bundle)));
            // Evidence that is carried into a later match is counted there.
            let goes_on = outcome.verdict.is_some_and(Verdict::is_carried)
                && latest[&duel(outcome)] != outcome.round;
            let is_unfinished =
                matches!(outcome.verdict, Some(Verdict::CutShort | Verdict::Withdrawn));
            let is_barred = outcome.summary.disqualified || outcome.summary.forged;
            if !goes_on && !is_unfinished && !is_barred {
                let won = outcome.summary.won;
                let lost = outcome.summary.lost;
                let tied = outcome.summary.tied;
                table.add(Results { players, won, lost, tied });
            }
        }
        Self { ratings: table.rank(), reigns: state.reigns.clone(), matches: state.matches.clone() }
    }
}
