//! Whether an answer repeats another in lines that its model never wrote.

use std::collections::HashSet;

/// Two answers match if this much of either is in the other.
const MATCHING: f64 = 0.8;
/// Each line is looked for in the replies, so only so many are.
const MOST_LINES_SOUGHT: usize = 2000;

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

    /// How many letters and digits it shares with `other` that are in none of `replies`, if the two
    /// match and that is at least `fewest`.
    pub fn unexplained(&self, other: &Self, replies: &[String], fewest: usize) -> Option<usize> {
        let mut shared = Vec::from_iter(self.0.intersection(&other.0));
        let smaller = size(&self.0).min(size(&other.0));
        if size(shared.iter().copied()) < fewest.max((MATCHING * smaller as f64) as usize) {
            return None;
        }
        shared.sort_by_key(|line| (std::cmp::Reverse(line.len()), *line));
        // A reply may hold a line as it is, or inside JSON.
        let unescaped = |reply: &String| {
            ["\\n", "\\t", "\\r"]
                .iter()
                .fold(reply.clone(), |text, escape| text.replace(escape, ""))
        };
        let said: String =
            replies.iter().flat_map(|reply| [normal(reply), normal(&unescaped(reply))]).collect();
        let unsaid =
            shared.into_iter().take(MOST_LINES_SOUGHT).filter(|line| !said.contains(line.as_str()));
        Some(size(unsaid)).filter(|&unsaid| unsaid >= fewest)
    }
}
