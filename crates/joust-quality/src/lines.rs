//! Counts the changed lines of a file that is not code.

use std::collections::HashMap;
use std::ops::Range;

use imara_diff::{Algorithm, Diff, InternedInput};

use crate::Variant;

/// Lines added, and lines removed.
pub fn changed(variant: Variant, old: &str, new: &str) -> usize {
    match variant {
        Variant::Baseline => unmatched(&python_lines(old), &python_lines(new)),
        Variant::Validator => {
            let diff = Diff::compute(Algorithm::Myers, &InternedInput::new(old, new));
            (diff.count_additions() + diff.count_removals()) as usize
        }
    }
}

fn python_lines(text: &str) -> Vec<&str> {
    let ends =
        ['\n', '\u{b}', '\u{c}', '\u{1c}', '\u{1d}', '\u{1e}', '\u{85}', '\u{2028}', '\u{2029}'];
    text.split_terminator(ends).collect()
}

/// The lines that Python's `difflib` leaves unmatched, which can be many more than a shortest diff
/// has: it takes the longest common run, then does the same on each side of it.
fn unmatched(old: &[&str], new: &[&str]) -> usize {
    let mut places: HashMap<&str, Vec<usize>> = HashMap::new();
    new.iter().enumerate().for_each(|(at, line)| places.entry(line).or_default().push(at));
    // In a long file, a common line may lengthen a run at its ends, but is no part of the search.
    if new.len() >= 200 {
        places.retain(|_, places| places.len() <= new.len() / 100 + 1);
    }
    let places: Vec<&[usize]> =
        old.iter().map(|line| places.get(line).map_or(&[][..], Vec::as_slice)).collect();

    let mut matched = 0;
    let mut gaps = vec![(0..old.len(), 0..new.len())];
    while let Some((left, right)) = gaps.pop() {
        let (mut i, mut j, mut length) = longest_run(&places, &left, &right);
        while i > left.start && j > right.start && old[i - 1] == new[j - 1] {
            i -= 1;
            j -= 1;
            length += 1;
        }
        let onward = old[i + length..left.end].iter().zip(&new[j + length..right.end]);
        length += onward.take_while(|(old, new)| old == new).count();
        if length > 0 {
            matched += length;
            gaps.push((left.start..i, right.start..j));
            gaps.push((i + length..left.end, j + length..right.end));
        }
    }
    old.len() + new.len() - 2 * matched
}

/// Its start on each side, and its length. Of equal runs, the first wins.
fn longest_run(
    places: &[&[usize]],
    left: &Range<usize>,
    right: &Range<usize>,
) -> (usize, usize, usize) {
    let mut best = (left.start, right.start, 0);
    // The runs that end on the line before, and on this one: where on the right, and how long.
    let mut before = Vec::<(usize, usize)>::new();
    let mut here = Vec::new();
    for i in left.clone() {
        for &j in places[i].iter().filter(|j| right.contains(j)) {
            let continued = before.binary_search_by_key(&j, |(end, _)| end + 1);
            let length = continued.map_or(1, |run| before[run].1 + 1);
            here.push((j, length));
            if length > best.2 {
                best = (i + 1 - length, j + 1 - length, length);
            }
        }
        std::mem::swap(&mut before, &mut here);
        here.clear();
    }
    best
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_baseline_counts_as_difflib_does_and_the_validator_as_git_does() {
        let both = |old: &str, new: &str| {
            [Variant::Baseline, Variant::Validator].map(|variant| changed(variant, old, new))
        };
        assert_eq!(both("", "a\nb\n"), [2, 2]);
        assert_eq!(both("a\nb", "a\nb\n"), [0, 2]);
        assert_eq!(both("", "a\u{c}b\n"), [2, 1]);
        // The longest run is not part of the shortest diff.
        assert_eq!(both("x\ny\na\n1\nb\n2\nc\n", "a\nb\nc\nx\ny\n"), [8, 6]);
        // A common line matches nothing by itself.
        let blank = "\n".repeat(250);
        assert_eq!(both(&format!("a\n{blank}"), &format!("b\n{blank}")), [502, 2]);
    }
}
