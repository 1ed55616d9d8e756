//! A round's pool, named by one hash, and the proof that the drawn problems are in it.
//!
//! The hash is the root of a tree. A leaf is a problem's fingerprint, and a branch hashes its two
//! halves, of which the first is the shorter if they differ.

use std::collections::BTreeMap;
use std::ops::Range;

use joust_core::{Digest, ProblemId};
use serde::{Deserialize, Serialize};

use crate::fingerprint;

#[derive(Clone, Serialize, Deserialize)]
pub struct LockedProblem {
    pub id: ProblemId,
    pub hash: Digest,
    pub weight: f64,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(untagged)]
pub enum LockedPool {
    Named(PoolName),
    /// Format 1 lists the problems, in order of id.
    Listed(Vec<LockedProblem>),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct PoolName {
    pub hash: Digest,
    /// How many problems each repository has. The tree holds them in this order.
    pub repositories: Vec<usize>,
    /// The largest weight.
    pub heaviest: f64,
}

#[derive(Serialize, Deserialize)]
pub struct PoolProof {
    /// In the order in which the draw first came to each.
    pub problems: Vec<LockedProblem>,
    /// The hashes of the largest branches that hold none of them, from left to right.
    #[serde(with = "hex")]
    pub branches: Vec<u8>,
}

impl LockedPool {
    /// `problems` are in the order of their `repositories`.
    pub fn of(problems: &[LockedProblem], repositories: Vec<usize>) -> Self {
        let heaviest = problems.iter().map(|problem| problem.weight).fold(0.0, f64::max);
        Self::Named(PoolName { hash: root(problems), repositories, heaviest })
    }

    pub fn size(&self) -> usize {
        match self {
            Self::Named(name) => {
                name.repositories.iter().fold(0, |sum, size| sum.saturating_add(*size))
            }
            Self::Listed(problems) => problems.len(),
        }
    }

    pub fn heaviest(&self) -> f64 {
        match self {
            Self::Named(name) => name.heaviest,
            Self::Listed(problems) => {
                problems.iter().map(|problem| problem.weight).fold(0.0, f64::max)
            }
        }
    }
}

impl PoolProof {
    /// `drawn` are indexes into `pool`.
    pub fn of(pool: &[LockedProblem], drawn: &[usize]) -> Self {
        let known = BTreeMap::from_iter(drawn.iter().map(|&index| (index, &pool[index])));
        let mut branches = Vec::new();
        fold(0..pool.len(), &known, &mut |branch| {
            Some(root(&pool[branch])).inspect(|hash| branches.extend(hash.0))
        });
        Self { problems: drawn.iter().map(|&index| pool[index].clone()).collect(), branches }
    }

    /// The hash of a pool of this size, if its problems are those at `drawn`.
    pub fn root(&self, size: usize, drawn: &[usize]) -> Option<Digest> {
        let known = BTreeMap::from_iter(drawn.iter().copied().zip(&self.problems));
        let mut branches = self.branches.as_chunks().0.iter();
        fold(0..size, &known, &mut |_| branches.next().copied().map(Digest))
            .filter(|_| drawn.len() == self.problems.len())
    }
}

fn join(first: Digest, second: Digest) -> Digest {
    Digest::of(format!("{first}\n{second}"))
}

fn root(problems: &[LockedProblem]) -> Digest {
    match problems {
        [] => Digest::of(""),
        [problem] => fingerprint(problem),
        _ => {
            let (first, second) = problems.split_at(problems.len() / 2);
            join(root(first), root(second))
        }
    }
}

/// The hash of a branch, from its `known` leaves and the hashes that `other` gives for the rest.
fn fold(
    branch: Range<usize>,
    known: &BTreeMap<usize, &LockedProblem>,
    other: &mut dyn FnMut(Range<usize>) -> Option<Digest>,
) -> Option<Digest> {
    let middle = branch.start + branch.len() / 2;
    match known.range(branch.clone()).next() {
        None => other(branch),
        Some((_, problem)) if branch.len() == 1 => Some(fingerprint(problem)),
        Some(_) => Some(join(
            fold(branch.start..middle, known, other)?,
            fold(middle..branch.end, known, other)?,
        )),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_proof_holds_only_for_its_own_problems_in_their_own_places() {
        for size in 2..40 {
            let problem = |number: usize| LockedProblem {
                id: number.to_string().parse().unwrap(),
                hash: Digest::of([number as u8]),
                weight: 1.0,
            };
            let pool = Vec::from_iter((0..size).map(problem));
            let drawn =
                Vec::from_iter((0..size).rev().filter(|index| index % 5 == 1 || *index == 0));
            let mut proof = PoolProof::of(&pool, &drawn);
            assert_eq!(proof.root(size, &drawn), Some(root(&pool)));
            assert_ne!(
                proof.root(size, &Vec::from_iter(drawn.iter().rev().copied())),
                Some(root(&pool))
            );
            proof.problems[0].weight = 2.0;
            assert_ne!(proof.root(size, &drawn), Some(root(&pool)));
        }
    }
}
