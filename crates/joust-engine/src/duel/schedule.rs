//! Which trials to run next, and what the finished ones mean.

use joust_core::rule::{Pair, Rule};
use joust_core::{Digest, Result};

use super::compare;
use super::lineup::{FinishedTrial, Lineup};
use super::results::{DuelResults, Slot};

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
    pub fn new(lineup: &'a Lineup, rule: &Rule, results: DuelResults<'r>) -> Self {
        let mut bundles = vec![lineup.king];
        for challenge in &results.challenges {
            if !bundles.contains(&challenge.bundle) {
                bundles.push(challenge.bundle);
            }
        }
        Self {
            lineup,
            bundles,
            results,
            most_ahead: if rule.stops_early() { lineup.runner.jobs } else { usize::MAX },
            begun: 0,
        }
    }

    /// The king has no part in a playoff.
    pub fn needs(&self, slot: Slot) -> bool {
        let is_kings = slot.bundle == self.lineup.king && self.results.playoff.is_none();
        let is_wanted = |(bundle, ahead): (Digest, &[usize])| {
            (is_kings || bundle == slot.bundle) && ahead.binary_search(&slot.place).is_ok()
        };
        !self.results.trials.contains_key(&slot) && self.results.needs().any(is_wanted)
    }

    /// The trials of the next place, if it is worth beginning now. They are begun together or not at
    /// all, so that no agent's spending can decide whether its own problem counts.
    pub fn next_place(&self) -> Option<Vec<Slot>> {
        let routes = || self.results.needs().map(|(_, ahead)| ahead);
        let slots = |place| {
            self.bundles
                .iter()
                .map(move |&bundle| Slot { bundle, place })
                .filter(|&slot| self.needs(slot))
        };
        let unbegun = |route: &[usize]| {
            let later = &route[route.partition_point(|&place| place < self.begun)..];
            later.iter().copied().find(|&place| slots(place).next().is_some())
        };
        let place = routes().filter_map(unbegun).min()?;
        let is_too_far =
            routes().any(|route| route.get(self.most_ahead).is_some_and(|&far| place >= far));
        (!is_too_far).then(|| slots(place).collect())
    }

    pub fn begin(&mut self, place: usize) {
        self.begun = place + 1;
    }

    /// Duels take results in draw order. In finishing order, quick failures would be counted first.
    pub fn finish(&mut self, slot: Slot, trial: FinishedTrial) -> Result<()> {
        let Lineup { runner, funds, king, places, .. } = *self.lineup;
        let DuelResults { challenges, trials, .. } = &mut self.results;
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
        self.results.follow_playoff();
        Ok(())
    }
}
