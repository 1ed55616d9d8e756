//! The order in which a round meets its problems. Anyone can repeat it with SHA-256 alone.

use std::collections::HashMap;

use crate::rule::Rule;
use crate::{Digest, ProblemId};

/// What is published in place of a secret until its round is over.
pub fn commitment(secret: &Digest) -> Digest {
    Digest::of(secret.to_string())
}

/// Binds a round's secret to what it locked, so that neither can be changed to suit the other.
/// `bundles` are the king's and then the entries'.
pub fn seed(secret: &Digest, pool: &Digest, bundles: &[Digest], beacon: Option<&Digest>) -> Digest {
    let rest: String = bundles.iter().chain(beacon).map(|part| format!("\n{part}")).collect();
    Digest::of(format!("joust draw 1\n{secret}\n{pool}{rest}"))
}

/// The id from which a pack that makes up its problems makes a round's: 16 bytes, in hex.
pub fn challenge(salt: &Digest) -> String {
    hex::encode(&salt.0[..16])
}

pub fn shuffle<T>(seed: &Digest, problems: &mut [T], id: impl Fn(&T) -> &ProblemId) {
    problems.sort_by_cached_key(|problem| Digest::of(format!("{seed}\n{}", id(problem))));
}

/// A place in the draw: a problem by its index in the pool, and how often it was drawn before.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    pub problem: usize,
    pub replica: usize,
}

/// Whether a duel may meet a problem again. Cycling through a pool would make later results depend
/// on earlier ones, so `sequential` takes its replicas by drawing with replacement.
pub fn is_with_replacement(rule: &Rule) -> bool {
    rule.stops_early() && rule.replicas() > 1
}

/// The first `count` places of a pool that has so many problems from each repository, in that order.
pub fn places(seed: &Digest, repositories: &[usize], rule: &Rule, count: usize) -> Vec<Place> {
    let size = repositories.iter().sum();
    in_places(seed, spread(seed, repositories, !rule.stops_early()), size, rule, count)
}

/// As `places`, for a report of format 1, whose problems are shuffled by their ids.
pub fn listed_places(seed: &Digest, pool: &[&ProblemId], rule: &Rule, count: usize) -> Vec<Place> {
    let mut order: Vec<_> = pool.iter().copied().enumerate().collect();
    shuffle(seed, &mut order, |(_, id)| id);
    in_places(seed, order.into_iter().map(|(problem, _)| problem), pool.len(), rule, count)
}

fn in_places(
    seed: &Digest,
    order: impl Iterator<Item = usize>,
    size: usize,
    rule: &Rule,
    count: usize,
) -> Vec<Place> {
    if is_with_replacement(rule) && size > 0 {
        let mut drawn = HashMap::new();
        let place = |number: usize| {
            let problem = (words(seed, number)[0] % size as u64) as usize;
            Place {
                problem,
                replica: *drawn.entry(problem).and_modify(|times| *times += 1).or_insert(0),
            }
        };
        return (0..count).map(place).collect();
    }
    let replicas = |problem| (0..rule.replicas()).map(move |replica| Place { problem, replica });
    order.flat_map(replicas).take(count).collect()
}

/// Each step picks a repository that has problems left, and then one of those. With `in_turns`, none
/// is picked again before all the others have been. A rule that stops early cannot have that: its
/// bound needs each pick to be a fresh chance.
fn spread(seed: &Digest, repositories: &[usize], in_turns: bool) -> impl Iterator<Item = usize> {
    let mut end = 0;
    let mut range = |size: &usize| {
        end += size;
        end - size..end
    };
    let mut open =
        Vec::from_iter(repositories.iter().map(&mut range).filter(|left| !left.is_empty()));
    let mut next_turn = Vec::new();
    // The last problem of a range takes the place of one that is drawn.
    let mut moved = HashMap::new();
    (0..).map_while(move |number| {
        if open.is_empty() {
            open = std::mem::take(&mut next_turn);
        }
        let [first, second] = words(seed, number);
        let mut left = open.swap_remove(first.checked_rem(open.len() as u64)? as usize);
        let at = left.start + (second % left.len() as u64) as usize;
        left.end -= 1;
        let last = moved.get(&left.end).copied().unwrap_or(left.end);
        if !left.is_empty() {
            if in_turns { &mut next_turn } else { &mut open }.push(left);
        }
        Some(moved.insert(at, last).unwrap_or(at))
    })
}

/// The two random numbers of one step.
fn words(seed: &Digest, step: usize) -> [u64; 2] {
    let hash = Digest::of(format!("{seed}\n{step}")).0;
    let (words, _) = hash.as_chunks();
    [words[0], words[1]].map(u64::from_be_bytes)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rule::{Margin, Sequential};

    fn drawn(secret: &str, ids: &[&str], rule: &Rule) -> String {
        let ids: Vec<ProblemId> = ids.iter().map(|id| id.parse().unwrap()).collect();
        let seed = seed(&Digest::of(secret), &Digest::of("pool"), &[], None);
        let places =
            listed_places(&seed, &ids.iter().collect::<Vec<_>>(), rule, rule.cap(ids.len()));
        places.iter().map(|place| ids[place.problem].as_str()).collect()
    }

    #[test]
    fn the_order_comes_from_the_secret_and_not_from_the_listing() {
        let rule = &Rule::Sequential(Sequential::default());
        assert_eq!(
            drawn("s", &["a", "b", "c", "d"], rule),
            drawn("s", &["d", "c", "b", "a"], rule)
        );
        let is_first =
            |n: &u32| drawn(&n.to_string(), &["a", "b", "c", "d"], rule).starts_with('a');
        let times = (0..2000).filter(is_first).count();
        assert!((430..570).contains(&times), "`a` came first {times} times in 2000");
    }

    #[test]
    fn a_draw_meets_each_problem_once_and_each_repository_alike() {
        let sizes = [90, 0, 6, 4];
        let repository =
            |place: &Place| [90, 96].iter().filter(|&&end| place.problem >= end).count();
        let mut firsts = [0; 3];
        let mut of_the_largest = [0; 90];
        for secret in 0..900 {
            let seed = Digest::of(secret.to_string());
            let drawn = places(&seed, &sizes, &Rule::Sequential(Sequential::default()), 300);
            let mut problems = Vec::from_iter(drawn.iter().map(|place| place.problem));
            firsts[repository(&drawn[0])] += 1;
            of_the_largest[*problems.iter().find(|&&problem| problem < 90).unwrap()] += 1;
            problems.sort();
            assert_eq!(problems, Vec::from_iter(0..100));
            let shard = places(&seed, &sizes, &Rule::Margin(Margin::default()), 16);
            let counts =
                [0, 1, 2].map(|number| shard.iter().filter(|it| repository(it) == number).count());
            assert_eq!(counts, [6, 6, 4]);
        }
        assert!(firsts.iter().all(|times| (250..350).contains(times)), "{firsts:?}");
        assert!(of_the_largest.iter().all(|times| (1..25).contains(times)), "{of_the_largest:?}");
    }

    #[test]
    fn replicas_are_independent_draws_under_sequential_and_runs_under_the_others() {
        let rule = Rule::Margin(Margin { problems: 2, replicas: 3, ..Margin::default() });
        assert!(["aaabbb", "bbbaaa"].contains(&drawn("s", &["a", "b"], &rule).as_str()));
        let rule = Rule::Sequential(Sequential { replicas: 2, ..Sequential::default() });
        let orders = (0..400).map(|n| drawn(&n.to_string(), &["a", "b"], &rule));
        assert_eq!(orders.collect::<std::collections::BTreeSet<_>>().len(), 16);
    }
}
