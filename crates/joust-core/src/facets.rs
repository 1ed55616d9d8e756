//! What a pack says of a problem, so that it can be found and drawn without being opened.

use std::fmt;
use std::str::FromStr;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Facets {
    /// In lower case, such as `rust`.
    pub category: String,
    pub difficulty: Difficulty,
    /// Such as `pallets/click`.
    pub repo: String,
    /// When its answer first existed, if that is known.
    pub date: Option<Timestamp>,
    /// What its pool says that the reference scores.
    pub baseline: Option<f64>,
    #[serde(default, skip_serializing_if = "Made::is_written")]
    pub made: Made,
    /// When its answer became public, if it has. The start of 1970 stands for a time that is not known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub public_since: Option<Timestamp>,
}

/// How a problem came to be.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Made {
    /// From a past fix or audit.
    Built,
    /// By planting a fault in working code.
    Minted,
    #[default]
    Written,
}

impl Made {
    pub const ALL: [Self; 3] = [Self::Built, Self::Minted, Self::Written];

    fn is_written(&self) -> bool {
        *self == Self::Written
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Built => "built",
            Self::Minted => "minted",
            Self::Written => "written",
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Difficulty {
    Easy,
    #[default]
    Medium,
    Hard,
}

impl Difficulty {
    pub const ALL: [Self; 3] = [Self::Easy, Self::Medium, Self::Hard];

    pub fn name(self) -> &'static str {
        match self {
            Self::Easy => "easy",
            Self::Medium => "medium",
            Self::Hard => "hard",
        }
    }

    /// How much a problem counts under a rule that weighs by difficulty.
    pub fn weight(self) -> f64 {
        match self {
            Self::Easy => 1.0,
            Self::Medium => 1.5,
            Self::Hard => 2.0,
        }
    }
}

impl FromStr for Difficulty {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let found = Self::ALL.into_iter().find(|known| known.name().eq_ignore_ascii_case(name));
        found.ok_or("choose easy, medium or hard")
    }
}

impl fmt::Display for Difficulty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
