//! Whether an answer repeats another.

use std::collections::HashSet;

/// Two answers match if this much of either is in the other.
const MATCHING: f64 = 0.8;

/// An answer's lines, as their letters and digits alone.
pub struct Substance(HashSet<String>);

fn normal(text: &str) -> String {
    text.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

fn size<'a>(lines: impl IntoIterator<Item = &'a String>) -> usize {
    lines.into_iter().map(|line| line.chars().count()).sum()
}

impl Substance {
    pub fn of(lines: &[String]) -> Self {
        Self(lines.iter().map(|line| normal(line)).filter(|line| !line.is_empty()).collect())
    }

    /// How many letters and digits are in the lines that both have.
    pub fn shared_with(&self, other: &Self) -> usize {
        size(self.0.intersection(&other.0))
    }

    pub fn matches(&self, other: &Self) -> bool {
        let smaller = size(&self.0).min(size(&other.0));
        self.shared_with(other) >= (MATCHING * smaller as f64) as usize
    }
}
