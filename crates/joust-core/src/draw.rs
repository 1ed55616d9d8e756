//! The order in which a round meets its problems. Anyone can repeat it with SHA-256 alone.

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

/// The first `count` places, or as many as the pool gives.
pub fn places(seed: &Digest, pool: &[&ProblemId], rule: &Rule, count: usize) -> Vec<Place> {
    if is_with_replacement(rule) && !pool.is_empty() {
        let mut drawn = vec![0; pool.len()];
        let place = |number: usize| {
            let hash = Digest::of(format!("{seed}\n{number}")).0;
            let index = u64::from_be_bytes(*hash.first_chunk().expect("a digest has 32 bytes"));
            let problem = (index % pool.len() as u64) as usize;
            drawn[problem] += 1;
            Place { problem, replica: drawn[problem] - 1 }
        };
        return (0..count).map(place).collect();
    }
    let mut order: Vec<_> = pool.iter().copied().enumerate().collect();
    shuffle(seed, &mut order, |(_, id)| id);
    let replicas =
        |(problem, _)| (0..rule.replicas()).map(move |replica| Place { problem, replica });
    order.into_iter().flat_map(replicas).take(count).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rule::{Margin, Sequential};

    fn drawn(secret: &str, ids: &[&str], rule: &Rule) -> String {
        let ids: Vec<ProblemId> = ids.iter().map(|id| id.parse().unwrap()).collect();
        let seed = seed(&Digest::of(secret), &Digest::of("pool"), &[], None);
        let places = places(&seed, &ids.iter().collect::<Vec<_>>(), rule, rule.cap(ids.len()));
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
    fn replicas_are_independent_draws_under_sequential_and_runs_under_the_others() {
        let rule = Rule::Margin(Margin { problems: 2, replicas: 3, ..Margin::default() });
        assert!(["aaabbb", "bbbaaa"].contains(&drawn("s", &["a", "b"], &rule).as_str()));
        let rule = Rule::Sequential(Sequential { replicas: 2, ..Sequential::default() });
        let orders = (0..400).map(|n| drawn(&n.to_string(), &["a", "b"], &rule));
        assert_eq!(orders.collect::<std::collections::BTreeSet<_>>().len(), 16);
    }
}
