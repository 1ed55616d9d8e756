//! What follows from a lock and its draw: the shard, and each duel's way through it.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};

use joust_core::draw::{self, Place};
use joust_core::rule::Duel;

use crate::{Draw, Lock, LockedEntry, LockedPool, LockedProblem, fingerprint};

pub struct Plan<'a> {
    pub lock: &'a Lock,
    pub places: Vec<Place>,
    /// For each entry, the indexes of the places that it meets. One that carries evidence passes
    /// over the problems that it has met.
    pub routes: Vec<Vec<usize>>,
    /// The problems that the draw came to, by their indexes in the pool and in that order.
    pub drawn: Vec<usize>,
    pub(crate) problems: HashMap<usize, LockedProblem>,
}

impl<'a> Plan<'a> {
    /// For whoever has the whole pool.
    pub fn new(lock: &'a Lock, draw: &Draw, pool: &[LockedProblem]) -> Self {
        Self::asking(lock, draw, |index| pool.get(index)).expect("it is the lock's pool")
    }

    /// `problem_at` is asked once for each problem that the draw comes to, and must know it.
    pub fn asking<'p>(
        lock: &'a Lock,
        draw: &Draw,
        mut problem_at: impl FnMut(usize) -> Option<&'p LockedProblem>,
    ) -> Option<Self> {
        let repeats = draw::is_with_replacement(&lock.rule);
        let cap = lock.rule.cap(if repeats { lock.pool.size() } else { usize::MAX });
        let mut plan = Self {
            lock,
            places: places(lock, draw, cap),
            routes: Vec::new(),
            drawn: Vec::new(),
            problems: HashMap::new(),
        };
        for place in &plan.places {
            if let Entry::Vacant(unknown) = plan.problems.entry(place.problem) {
                unknown.insert(problem_at(place.problem)?.clone());
                plan.drawn.push(place.problem);
            }
        }
        let route = |LockedEntry { carried, given_away, .. }: &LockedEntry| {
            let met: HashSet<_> = carried.iter().map(|carried| &carried.problem).collect();
            // A confirmation's pool is new, even where a pack makes up its problems under the same ids.
            let is_new = |&place: &usize| {
                repeats || lock.confirms.is_some() || !met.contains(&plan.problem(place).id)
            };
            let is_fair = |&place: &usize| !given_away.contains(&plan.problem(place).id);
            (0..plan.places.len())
                .filter(is_new)
                .filter(is_fair)
                .take(cap.saturating_sub(carried.len()))
                .collect()
        };
        plan.routes = lock.entries.iter().map(route).collect();
        let last = plan.routes.iter().filter_map(|route| route.last()).max();
        plan.places.truncate(last.map_or(0, |last| last + 1));
        Some(plan)
    }

    pub fn problem(&self, place: usize) -> &LockedProblem {
        &self.problems[&self.places[place].problem]
    }

    /// Each entry's duel as the round finds it.
    pub fn duels(&self) -> Vec<Duel<'a>> {
        let begin = |(locked, route): (&LockedEntry, &Vec<usize>)| {
            let mut duel = self.lock.duel(locked, locked.carried.len() + route.len());
            duel.carry(locked.carried.iter().map(|carried| carried.pair.clone()));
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

fn places(lock: &Lock, Draw { secret, beacon }: &Draw, count: usize) -> Vec<Place> {
    let randomness = beacon.as_ref().map(joust_beacon::Pulse::randomness);
    let seed = draw::seed(secret, &fingerprint(&lock.pool), &lock.bundles(), randomness.as_ref());
    match &lock.pool {
        LockedPool::Named(name) => draw::places(&seed, &name.repositories, &lock.rule, count),
        LockedPool::Listed(pool) => draw::listed_places(
            &seed,
            &Vec::from_iter(pool.iter().map(|it| &it.id)),
            &lock.rule,
            count,
        ),
    }
}
