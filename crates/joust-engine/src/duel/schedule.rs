//! Which trials to run next, and what the finished ones mean.

use std::collections::HashMap;

use joust_core::rule::{Pair, Rule};
use joust_core::{Digest, Result};

use super::compare;
use super::lineup::{FinishedTrial, Lineup};
use super::results::{Challenge, DuelResults, Slot};

pub struct Schedule<'a, 'r> {
    lineup: &'a Lineup<'a>,
    /// The king first. A bundle that several challengers share is run once.
    pub bundles: Vec<Digest>,
    pub results: DuelResults<'r>,
    /// How many problems may be under way in a duel. Any that turn out not to be needed are paid
    /// for and unused.
    most_ahead: usize,
    begun: usize,
}

impl<'a, 'r> Schedule<'a, 'r> {
    pub fn new(lineup: &'a Lineup, rule: &Rule, challenges: Vec<Challenge<'r>>) -> Self {
        let mut bundles = vec![lineup.king];
        for challenge in &challenges {
            if !bundles.contains(&challenge.bundle) {
                bundles.push(challenge.bundle);
            }
        }
        Self {
            lineup,
            bundles,
            results: DuelResults { challenges, trials: HashMap::new() },
            most_ahead: if rule.stops_early() { lineup.runner.jobs } else { usize::MAX },
            begun: 0,
        }
    }

    pub fn needs(&self, Slot { bundle, place }: Slot) -> bool {
        self.results.challenges.iter().any(|challenge| {
            [self.lineup.king, challenge.bundle].contains(&bundle)
                && challenge.ahead().binary_search(&place).is_ok()
        })
    }

    /// The trials of the next place, if it is worth beginning now. They are begun together or not at
    /// all, so that no agent's spending can decide whether its own problem counts.
    pub fn next_place(&self) -> Option<Vec<Slot>> {
        let routes = || self.results.challenges.iter().map(Challenge::ahead);
        let unbegun = |route: &[usize]| {
            route.get(route.partition_point(|&place| place < self.begun)).copied()
        };
        let place = routes().filter_map(unbegun).min()?;
        let is_too_far =
            routes().any(|route| route.get(self.most_ahead).is_some_and(|&far| place >= far));
        let slots = self.bundles.iter().map(|&bundle| Slot { bundle, place });
        (!is_too_far).then(|| slots.filter(|&slot| self.needs(slot)).collect())
    }

    pub fn begin(&mut self, place: usize) {
        self.begun = place + 1;
    }

    /// Duels take results in draw order. In finishing order, quick failures would be counted first.
    pub fn finish(&mut self, slot: Slot, trial: FinishedTrial) -> Result<()> {
        let Lineup { runner, funds, king, places, .. } = *self.lineup;
        let DuelResults { challenges, trials } = &mut self.results;
        trials.insert(slot, trial);
        for challenge in challenges {
            while let Some(&place) = challenge.ahead().first() {
                let both =
                    [challenge.bundle, king].map(|bundle| trials.get(&Slot { bundle, place }));
                let [Some(own), Some(kings)] = both else { break };
                let place = &places[place];
                let compared =
                    compare::pair(runner, &place.problem, [&own.real, &kings.real], funds)?;
                let pair = Pair {
                    comparison: compared.comparison,
                    weight: place.weight,
                    own: compare::marks(&own.shown),
                    king: compare::marks(&kings.shown),
                };
                challenge.take(pair, compared);
            }
        }
        Ok(())
    }
}
