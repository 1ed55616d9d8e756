//! What duels have come to so far.

use std::collections::{BTreeSet, HashMap};

use joust_core::Digest;
use joust_core::ladder::Choice;
use joust_core::rule::{Duel, Pair, Verdict, verdicts};

use super::lineup::FinishedTrial;
use crate::duel::compare::Comparison;

/// A bundle at a place in the draw.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Slot {
    pub bundle: Digest,
    pub place: usize,
}

/// One bundle's duel with the king.
pub struct Challenge<'r> {
    pub bundle: Digest,
    pub duel: Duel<'r>,
    /// The places that it may meet, in order.
    route: Vec<usize>,
    /// How many of those it has met.
    length: usize,
    /// Under the ladder, what the judge chose at each of them.
    pub choices: Vec<Option<Choice>>,
}

impl<'r> Challenge<'r> {
    pub fn new(bundle: Digest, duel: Duel<'r>, route: Vec<usize>) -> Self {
        Self { bundle, duel, route, length: 0, choices: Vec::new() }
    }

    /// The places whose results it has taken.
    pub fn met(&self) -> &[usize] {
        &self.route[..self.length]
    }

    /// The places that it still needs: none, once it is decided.
    pub fn ahead(&self) -> &[usize] {
        if self.duel.decision().is_some() { &[] } else { &self.route[self.length..] }
    }

    /// Takes the result at the next place.
    pub(super) fn take(&mut self, pair: Pair, compared: Comparison) {
        self.choices.extend(compared.rung.map(|_| compared.choice));
        self.length += 1;
        self.duel.take([pair]);
    }
}

pub struct DuelResults<'r> {
    /// In the order given.
    pub challenges: Vec<Challenge<'r>>,
    pub(super) trials: HashMap<Slot, FinishedTrial>,
}

impl DuelResults<'_> {
    /// Whether each duel is decided, or has met all its places.
    pub fn is_complete(&self) -> bool {
        self.challenges.iter().all(|challenge| challenge.ahead().is_empty())
    }

    /// At a place that one of the bundle's duels has met.
    pub fn trial(&self, bundle: Digest, place: usize) -> &FinishedTrial {
        &self.trials[&Slot { bundle, place }]
    }

    /// The places that any duel has met, in order.
    pub fn kings_places(&self) -> Vec<usize> {
        let met = self.challenges.iter().flat_map(Challenge::met).copied();
        Vec::from_iter(BTreeSet::from_iter(met))
    }

    /// One for each challenge. At most one is `Crowned`.
    pub fn verdicts(&self) -> Vec<Verdict> {
        verdicts(self.challenges.iter().map(|challenge| &challenge.duel))
    }
}
