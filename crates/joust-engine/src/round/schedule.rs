//! Which of a round's trials to run next, and what the finished ones mean so far.

use std::collections::HashMap;

use joust_core::{Digest, Result, Trial, ladder::Choice, rule::Duel};
use joust_record::Plan;

use crate::Compared;

/// A bundle, by its index, at a place in the draw.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Slot {
    pub bundle: usize,
    pub place: usize,
}

pub const KING: usize = 0;

/// A trial as it ran, and as it is published.
#[derive(Clone)]
pub struct Finished {
    pub real: Trial,
    pub shown: Trial,
}

pub struct Schedule<'a> {
    plan: &'a Plan<'a>,
    /// The king first. A bundle that several entries share is run once.
    pub bundles: Vec<Digest>,
    pub duels: Vec<Duel<'a>>,
    /// Each duel's challenger, as an index into `bundles`.
    pub challengers: Vec<usize>,
    /// How far each duel has gone along its route.
    pub lengths: Vec<usize>,
    /// For each duel under the ladder, what the judge chose at each of those places.
    pub choices: Vec<Vec<Option<Choice>>>,
    pub trials: HashMap<Slot, Finished>,
    /// How many problems may be under way in a duel. Any that turn out not to be needed are paid
    /// for and unused.
    ahead: usize,
    begun: usize,
}

impl<'a> Schedule<'a> {
    pub fn new(plan: &'a Plan, jobs: usize) -> Self {
        let mut bundles = Vec::new();
        let mut index = |bundle: Digest| {
            bundles.iter().position(|known| *known == bundle).unwrap_or_else(|| {
                bundles.push(bundle);
                bundles.len() - 1
            })
        };
        let challengers =
            Vec::from_iter(plan.lock.bundles().into_iter().map(&mut index)).split_off(1);
        Self {
            plan,
            bundles,
            duels: plan.duels(),
            lengths: vec![0; challengers.len()],
            choices: vec![Vec::new(); challengers.len()],
            challengers,
            trials: HashMap::new(),
            ahead: if plan.lock.rule.stops_early() { jobs } else { usize::MAX },
            begun: 0,
        }
    }

    /// Each undecided duel's challenger, and the rest of its route.
    fn undecided(&self) -> impl Iterator<Item = (usize, &[usize])> {
        let open = (0..self.duels.len()).filter(|&duel| self.duels[duel].decision().is_none());
        open.map(|duel| (self.challengers[duel], &self.plan.routes[duel][self.lengths[duel]..]))
    }

    pub fn is_decided(&self) -> bool {
        self.undecided().next().is_none()
    }

    pub fn needs(&self, Slot { bundle, place }: Slot) -> bool {
        self.undecided().any(|(own, route)| {
            [KING, own].contains(&bundle) && route.binary_search(&place).is_ok()
        })
    }

    /// The trials of the next place, if it is worth beginning now. They are begun together or not at
    /// all, so that no agent's spending can decide whether its own problem counts.
    pub fn next_place(&self) -> Option<Vec<Slot>> {
        let unbegun = |route: &[usize]| {
            route.get(route.partition_point(|&place| place < self.begun)).copied()
        };
        let place = self.undecided().filter_map(|(_, route)| unbegun(route)).min()?;
        let is_too_far = self
            .undecided()
            .any(|(_, route)| route.get(self.ahead).is_some_and(|&far| place >= far));
        let slots = (0..self.bundles.len()).map(|bundle| Slot { bundle, place });
        (!is_too_far).then(|| slots.filter(|&slot| self.needs(slot)).collect())
    }

    pub fn begin(&mut self, place: usize) {
        self.begun = place + 1;
    }

    /// Duels take results in draw order. In finishing order, quick failures would be counted first.
    pub fn finish(
        &mut self,
        slot: Slot,
        trial: Finished,
        compare: impl Fn(usize, [&Trial; 2]) -> Result<Compared>,
    ) -> Result<()> {
        self.trials.insert(slot, trial);
        for (index, duel) in self.duels.iter_mut().enumerate() {
            let (route, length) = (&self.plan.routes[index], &mut self.lengths[index]);
            while let Some(&place) = route.get(*length).filter(|_| duel.decision().is_none()) {
                let both = [self.challengers[index], KING]
                    .map(|bundle| self.trials.get(&Slot { bundle, place }));
                let [Some(own), Some(king)] = both else { break };
                let Compared { comparison, rung, choice } =
                    compare(place, [&own.real, &king.real])?;
                self.choices[index].extend(rung.map(|_| choice));
                *length += 1;
                duel.take([self
                    .plan
                    .lock
                    .pair(comparison, &own.shown, &king.shown)
                    .expect("only scored trials finish")]);
            }
        }
        Ok(())
    }
}
