//! Gittensor's quality score for a change: how much of its files' syntax trees it alters, from 0 to
//! 30. It measures size, not merit, so it means something only beside a test of correctness.

mod lines;
mod meter;
mod reparse;
mod syntax;
mod table;
mod variant;
mod weights;
mod worker;

use serde::{Deserialize, Serialize};

pub use crate::meter::Meter;
pub use crate::syntax::grammar;
pub use crate::variant::{Variant, has_inline_tests};
pub use crate::weights::Weights;
pub use crate::worker::serve_if_asked;

/// Changes whenever the same change could get another score under the same rules.
pub const VERSION: u32 = 1;
pub const SATURATION: f64 = 58.0;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Rules {
    pub variant: Variant,
    pub weights: Weights,
    /// The processor time that one file may take.
    pub seconds: u32,
}

/// One file of a change.
#[derive(Clone, Copy)]
pub struct Change<'a> {
    pub path: &'a str,
    /// For a moved file, the text in its old place.
    pub old: Option<&'a [u8]>,
    pub new: Option<&'a [u8]>,
    /// Renamed or copied.
    pub moved: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Quality {
    /// From 0 to 30.
    pub score: f64,
    /// The points of the files that are source.
    pub source: f64,
    /// The points of all files.
    pub total: f64,
    /// Files that should have counted and could not. They add nothing.
    pub unscored: Vec<UnscoredFile>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct UnscoredFile {
    pub path: String,
    pub why: UnscoredReason,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum UnscoredReason {
    NoGrammar(String),
    TooLarge,
    TooSlow,
    Crashed,
}

impl UnscoredFile {
    /// Whether parsing began and did not end, so that another try could differ.
    pub fn is_unfinished(&self) -> bool {
        matches!(self.why, UnscoredReason::TooSlow | UnscoredReason::Crashed)
    }
}

impl std::fmt::Display for UnscoredFile {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} ", self.path)?;
        match &self.why {
            UnscoredReason::NoGrammar(grammar) => {
                write!(f, "needs the {grammar} grammar, which joust lacks")
            }
            UnscoredReason::TooLarge => write!(f, "is over the size limit of 1 MB"),
            UnscoredReason::TooSlow => write!(f, "could not be parsed in time"),
            UnscoredReason::Crashed => write!(f, "crashed its parser"),
        }
    }
}

/// Up to 25 for the source, with less for each further point, and up to 5 for everything.
fn score(source: f64, total: f64, saturation: f64) -> f64 {
    let bonus = rounded((total / 1500.0).min(1.0) * 5.0, 2);
    rounded(25.0 * (1.0 - (-source / saturation).exp()) + bonus, 2)
}

/// As Python's `round`, which rounds the exact binary value. Scaling it first would not.
pub fn rounded(value: f64, places: usize) -> f64 {
    format!("{value:.places$}").parse().unwrap_or(value)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn points_become_the_scores_that_real_pools_record() {
        for (source, total, recorded) in
            [(9.615, 12.32325, 3.86), (1.765, 2.7055, 0.76), (10.66, 10.66, 4.24), (1e4, 1e4, 30.0)]
        {
            assert_eq!(score(source, total, SATURATION), recorded);
        }
        assert_eq!([rounded(2.675, 2), rounded(0.125, 2)], [2.67, 0.12]);
    }
}
