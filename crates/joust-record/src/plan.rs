//! What follows from a lock and its draw: the shard, and each duel's way through it.

use std::collections::HashSet;

use joust_core::draw::{self, Place};
use joust_core::rule::{Duel, Stakes};

use crate::{Draw, Lock, LockedEntry, LockedProblem, fingerprint};

pub struct Plan<'a> {
    pub lock: &'a Lock,
    pub places: Vec<Place>,
    /// For each entry, the indexes of the places that it meets. One that carries evidence passes
    /// over the problems that it has met.
    pub routes: Vec<Vec<usize>>,
}

impl<'a> Plan<'a> {
    pub fn new(lock: &'a Lock, Draw { secret, beacon }: &Draw) -> Self {
        let randomness = beacon.as_ref().map(joust_beacon::Pulse::randomness);
        let seed =
            draw::seed(secret, &fingerprint(&lock.pool), &lock.bundles(), randomness.as_ref());
        let repeats = draw::is_with_replacement(&lock.rule);
        let cap = lock.rule.cap(if repeats { lock.pool.len() } else { usize::MAX });
        let ids: Vec<_> = lock.pool.iter().map(|problem| &problem.id).collect();
        let mut places = draw::places(&seed, &ids, &lock.rule, cap);

        let route = |LockedEntry { carried, given_away, .. }: &LockedEntry| {
            let met: HashSet<_> = carried.iter().map(|carried| &carried.problem).collect();
            let is_new = |&place: &usize| repeats || !met.contains(ids[places[place].problem]);
            let is_fair = |&place: &usize| !given_away.contains(ids[places[place].problem]);
            (0..places.len())
                .filter(is_new)
                .filter(is_fair)
                .take(cap.saturating_sub(carried.len()))
                .collect()
        };
        let routes: Vec<Vec<usize>> = lock.entries.iter().map(route).collect();
        places.truncate(
            routes.iter().filter_map(|route| route.last()).max().map_or(0, |last| last + 1),
        );
        Self { lock, places, routes }
    }

    pub fn problem(&self, place: usize) -> &'a LockedProblem {
        &self.lock.pool[self.places[place].problem]
    }

    /// Each entry's duel as the round finds it.
    pub fn duels(&self) -> Vec<Duel<'a>> {
        let heaviest = self.lock.heaviest();
        let begin = |(LockedEntry { rate, carried, .. }, route): (&LockedEntry, &Vec<usize>)| {
            let stakes = Stakes { rate: *rate, cap: carried.len() + route.len(), heaviest };
            let mut duel = Duel::new(&self.lock.rule, stakes);
            duel.carry(carried.iter().map(|carried| carried.pair.clone()));
            duel
        };
        self.lock.entries.iter().zip(&self.routes).map(begin).collect()
    }

    /// The places of the king's trials, given how far each duel went along its route.
    pub fn kings_places(&self, lengths: impl IntoIterator<Item = usize>) -> Vec<usize> {
        let met =
            self.routes.iter().zip(lengths).flat_map(|(route, length)| route.iter().take(length));
        met.copied().collect::<std::collections::BTreeSet<_>>().into_iter().collect()
    }
}
