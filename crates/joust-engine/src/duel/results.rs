//! What duels have come to so far.

use std::collections::{BTreeSet, HashMap};

use joust_core::Digest;
use joust_core::ladder::Choice;
use joust_core::rule::{Duel, Pair, Playoff, Rule, Verdict, verdicts};

use super::lineup::FinishedTrial;
use crate::duel::compare::{self, Comparison};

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
    pub playoff: Option<Playoff>,
    pub(super) trials: HashMap<Slot, FinishedTrial>,
}

impl DuelResults<'_> {
    /// Whether each duel is decided, or has met all its places, and any playoff is over.
    pub fn is_complete(&self) -> bool {
        self.needs().all(|(_, ahead)| ahead.is_empty())
    }

    /// Each challenger's bundle, with the places at which it is still needed.
    pub(super) fn needs(&self) -> impl Iterator<Item = (Digest, &[usize])> {
        let duels = self.challenges.iter().map(|challenge| (challenge.bundle, challenge.ahead()));
        let left = self.playoff.iter().flat_map(|playoff| {
            playoff.left().map(|duel| (self.challenges[duel].bundle, playoff.ahead()))
        });
        duels.chain(left)
    }

    /// If several have won.
    pub(super) fn begin_playoff(&mut self, rule: &Rule) {
        let routes = Vec::from_iter(self.challenges.iter().map(|challenge| &challenge.route));
        self.playoff =
            Playoff::among(rule, self.challenges.iter().map(|challenge| &challenge.duel), &routes);
        self.follow_playoff();
    }

    /// Gives the playoff each place at which all who are left have a trial.
    pub(super) fn follow_playoff(&mut self) {
        let Self { challenges, playoff: Some(playoff), trials } = self else { return };
        while let Some(&place) = playoff.ahead().first() {
            let own = |duel: usize| trials.get(&Slot { bundle: challenges[duel].bundle, place });
            let marks: Option<Vec<_>> =
                playoff.left().map(|duel| Some(compare::marks(&own(duel)?.shown))).collect();
            let Some(marks) = marks else { break };
            playoff.take(&marks, challenges.iter_mut().map(|challenge| &mut challenge.duel));
        }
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
        verdicts(self.challenges.iter().map(|challenge| &challenge.duel), self.playoff.as_ref())
    }
}
