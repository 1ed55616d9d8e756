//! What imagent's files call each agent.

use std::collections::HashMap;

use joust_bot::TrackedPull;
use joust_core::{Digest, Result};
use joust_engine::Lane;

const BASELINE: &str = "direct-baseline";

pub struct Name {
    pub id: String,
    /// The number and the head of the pull request that brought it.
    pub pull: Option<(u64, String)>,
}

/// A bundle keeps the name that it first had, through a rematch too.
pub struct Names(HashMap<Digest, Name>);

impl Names {
    pub fn of(lane: &Lane) -> Result<Self> {
        let state = lane.state()?;
        let mut names = HashMap::new();
        let mut pulls = HashMap::new();
        for tracked in TrackedPull::ever(lane.ledger())? {
            let entry = tracked
                .entry()
                .filter(|(name, _)| **name == lane.name)
                .map(|(_, entry)| entry.clone());
            pulls.extend(entry.map(|entry| (entry, (tracked.pull.number, tracked.head))));
        }
        for seated in state.reigns.iter().filter(|king| king.entry.is_none()) {
            names
                .entry(seated.bundle)
                .or_insert(Name { id: seated.author.to_string(), pull: None });
        }
        for entry in state.entries.iter().map(|listed| &listed.entry) {
            let pull = pulls.remove(&entry.entry);
            let id =
                pull.as_ref().map_or(entry.entry.to_string(), |(number, _)| format!("pr-{number}"));
            names.entry(entry.bundle).or_insert(Name { id, pull });
        }
        Ok(Self(names))
    }

    pub fn id(&self, bundle: &Digest) -> &str {
        self.0.get(bundle).map_or(BASELINE, |name| &name.id)
    }

    pub fn pull(&self, bundle: &Digest) -> Option<(u64, String)> {
        self.0.get(bundle)?.pull.clone()
    }
}
