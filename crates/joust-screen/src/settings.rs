//! A lane's `[screen]` table.

use globset::{GlobBuilder, GlobSet};
use joust_core::lifecycle::Rates;
use joust_core::settings::in_range;
use joust_core::{Bundle, Check, Error, Finding, Result};
use serde::Deserialize;

const MOST_FILES: usize = 1000;
const MOST_KB: u64 = 16 << 10;
/// The rest guard the machine, the keys or the fairness of the queue.
const ALLOWABLE: [Check; 7] = [
    Check::AnswerKey,
    Check::Copy,
    Check::NearCopy,
    Check::NoModel,
    Check::MatchedAnswer,
    Check::Sentinel,
    Check::StartUp,
];

#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// Checks that the lane does not make: `no-model`, `matched-answer`, `answer-key`, `sentinel`,
    /// `start-up`, `near-copy` or `copy`.
    pub allow: Vec<Check>,
    /// The most files in a bundle. The default, 1000, is also the highest value.
    pub max_files: usize,
    /// The largest bundle. The default, 16384, is also the highest value.
    pub max_kb: u64,
    /// Patterns of the only files that a bundle may hold. With none, it may hold any.
    pub files: Vec<String>,
    /// The most entries, and the most commitments, by one author in any 24 hours. An invalid bundle
    /// does not count.
    pub entries_per_day: Option<usize>,
    /// The same limit for any 7 days.
    pub entries_per_week: Option<usize>,
    /// The letters and digits that two answers must share before that means anything.
    pub answer_chars: usize,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            allow: Vec::new(),
            max_files: MOST_FILES,
            max_kb: MOST_KB,
            files: Vec::new(),
            entries_per_day: None,
            entries_per_week: None,
            answer_chars: 80,
        }
    }
}

impl Settings {
    pub fn check(&self) -> Result<()> {
        in_range("screen.max_files", self.max_files, 1..=MOST_FILES)?;
        in_range("screen.max_kb", self.max_kb, 1..=MOST_KB)?;
        in_range("screen.entries_per_day", self.entries_per_day.unwrap_or(1), 1..=100_000)?;
        in_range("screen.entries_per_week", self.entries_per_week.unwrap_or(1), 1..=100_000)?;
        in_range("screen.answer_chars", self.answer_chars, 1..=1_000_000)?;
        self.patterns()?;
        match self.allow.iter().find(|check| !ALLOWABLE.contains(check)) {
            None => Ok(()),
            Some(check) => Err(Error::input(
                format!("`screen.allow` cannot hold `{check}`"),
                format!("choose from {}", ALLOWABLE.map(|check| check.to_string()).join(", ")),
            )),
        }
    }

    fn patterns(&self) -> Result<GlobSet> {
        let globs = self
            .files
            .iter()
            .map(|pattern| GlobBuilder::new(pattern).literal_separator(true).build());
        let set = globs.collect::<Result<Vec<_>, _>>().and_then(GlobSet::new);
        set.map_err(|error| {
            Error::input(format!("`screen.files`: {error}"), "correct that pattern")
        })
    }

    pub(crate) fn unlisted(&self, bundle: &Bundle) -> Vec<Finding> {
        let Some(patterns) = self.patterns().ok().filter(|set| !set.is_empty()) else {
            return Vec::new();
        };
        let found = Check::Shape.finds(
            "the lane does not take such a file",
            format!("keep only {}", self.files.join(", ")),
        );
        bundle
            .files
            .keys()
            .filter(|path| !patterns.is_match(path) && path.as_str() != Bundle::LOCK)
            .map(|path| found.clone().in_file(path))
            .collect()
    }

    /// Whether a bundle may hold a file of this path.
    pub fn takes(&self, path: &str) -> bool {
        self.patterns().is_ok_and(|set| set.is_empty() || set.is_match(path))
    }

    pub fn makes(&self, check: Check) -> bool {
        !self.allow.contains(&check)
    }

    pub fn rates(&self) -> Rates {
        Rates { per_day: self.entries_per_day, per_week: self.entries_per_week }
    }
}
