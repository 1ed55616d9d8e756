//! Which fault to try next, so that problems are spread over kinds, files and functions.

use std::collections::{BTreeMap, HashMap};

use fastrand::Rng;

use super::faults::{Fault, Kind};
use super::survey::Survey;

/// A fault that so many tests could notice is slow to try, and usually breaks too many of them.
const MANY_CASES: usize = 120;
const MANY_FILES: usize = 5;
/// At most one problem in so many is a wrong boundary, which one changed token can mend.
const ONE_TOKEN_IN: usize = 7;

pub struct Order {
    /// The next of each kind is last.
    waiting: BTreeMap<Kind, Vec<Fault>>,
    taken: BTreeMap<Kind, usize>,
}

fn share(kind: Kind) -> usize {
    match kind {
        Kind::ByModel => 20,
        Kind::DroppedBranch => 6,
        Kind::LostUpdate => 4,
        Kind::DroppedStep | Kind::DroppedCondition => 3,
        Kind::Boundary | Kind::Unwritten | Kind::Swapped => 2,
    }
}

impl Order {
    pub fn new(survey: &Survey, mut faults: Vec<Fault>, rng: &mut Rng) -> Self {
        rng.shuffle(&mut faults);
        let cost = |fault: &Fault| {
            let covering = survey.covering(fault);
            let is_wide = covering.cases > MANY_CASES || covering.files.len() > MANY_FILES;
            (covering.cases == 1, survey.is_slow(fault), is_wide)
        };
        let mut in_function = HashMap::new();
        let mut keyed = Vec::from_iter(faults.into_iter().map(|fault| {
            let turn =
                next_turn(&mut in_function, (fault.kind, fault.file, fault.function.clone()));
            ((cost(&fault), turn, 0), fault)
        }));
        let mut in_file = HashMap::new();
        for ((cost, turn, files_turn), fault) in &mut keyed {
            *files_turn = next_turn(&mut in_file, (fault.kind, fault.file, *cost, *turn));
        }
        keyed.sort_by_key(|(key, _)| std::cmp::Reverse(*key));
        let mut waiting = BTreeMap::<_, Vec<_>>::new();
        keyed.into_iter().for_each(|(_, fault)| waiting.entry(fault.kind).or_default().push(fault));
        Self { waiting, taken: BTreeMap::new() }
    }

    /// Of the kind that is furthest behind its share, counting those that are `being_tried`.
    pub fn next(&mut self, being_tried: &[Fault]) -> Option<Fault> {
        let pending = |kind: Kind| being_tried.iter().filter(|it| it.kind == kind).count();
        let open = self
            .waiting
            .iter()
            .filter(|(kind, faults)| !faults.is_empty() && self.allows(**kind, pending(**kind)));
        let behind = |kind: &Kind| (self.count(*kind) + pending(*kind)) * 60 / share(*kind);
        let kind = open.map(|(kind, _)| *kind).min_by_key(behind)?;
        self.waiting.get_mut(&kind)?.pop()
    }

    fn count(&self, kind: Kind) -> usize {
        self.taken.get(&kind).copied().unwrap_or(0)
    }

    /// Whether there may be one more, after `pending` others.
    pub fn allows(&self, kind: Kind, pending: usize) -> bool {
        let all: usize = self.taken.values().sum();
        kind != Kind::Boundary
            || (self.count(kind) + pending) * ONE_TOKEN_IN <= all.saturating_sub(ONE_TOKEN_IN / 2)
    }

    pub fn note_taken(&mut self, kind: Kind) {
        *self.taken.entry(kind).or_default() += 1;
    }
}

fn next_turn<K: Eq + std::hash::Hash>(turns: &mut HashMap<K, usize>, key: K) -> usize {
    *turns.entry(key).and_modify(|turn| *turn += 1).or_insert(0)
}
