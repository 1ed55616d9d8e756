//! Pairs findings one to one.

use joust_core::Digest;

use crate::Finding;

/// For each expected finding, the place of the reported one that it is paired with.
pub type Pairs = Vec<Option<usize>>;

/// The findings' places, in an order that depends on their content alone.
pub fn canonical<'a>(findings: impl IntoIterator<Item = &'a Finding>) -> Vec<usize> {
    let mut hashed = Vec::from_iter(findings.into_iter().map(Digest::of_json).zip(0..));
    hashed.sort();
    hashed.into_iter().map(|(_, place)| place).collect()
}

/// As many pairs as the edges, from expected to reported, allow. Earlier edges are preferred.
pub fn most_pairs(edges: &[(usize, usize)], expected: usize, reported: usize) -> Pairs {
    let mut options = vec![Vec::new(); expected];
    let mut turns = Vec::new();
    for &(from, to) in edges {
        turns.extend(options[from].is_empty().then_some(from));
        options[from].push(to);
    }
    let mut holders = vec![None; reported];
    for turn in turns {
        seat(turn, &options, &mut holders, &mut vec![false; reported]);
    }
    (0..expected).map(|place| holders.iter().position(|&holder| holder == Some(place))).collect()
}

/// Kuhn's augmenting path: take a free option, or one whose holder can move.
fn seat(
    seeker: usize,
    options: &[Vec<usize>],
    holders: &mut [Option<usize>],
    tried: &mut [bool],
) -> bool {
    let free = options[seeker].iter().find(|&&option| holders[option].is_none());
    let found = free.or_else(|| {
        options[seeker].iter().find(|&&option| {
            !std::mem::replace(&mut tried[option], true)
                && holders[option].is_some_and(|holder| seat(holder, options, holders, tried))
        })
    });
    found.map(|&option| holders[option] = Some(seeker)).is_some()
}

#[cfg(test)]
mod tests {
    use super::most_pairs;

    #[test]
    fn a_first_choice_gives_way_when_that_makes_one_more_pair() {
        assert_eq!(most_pairs(&[(0, 0), (0, 1), (1, 0)], 2, 2), [Some(1), Some(0)]);
        assert_eq!(most_pairs(&[(1, 0), (0, 0), (2, 0)], 3, 1), [None, Some(0), None]);
    }
}
