//! The `margin` rule, gitminer's: a difficulty-weighted mean must clear a threshold over the king's.

use serde::{Deserialize, Serialize};

use super::duel::means;
use super::{Pair, rounded};
use crate::Result;
use crate::settings::in_range;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Margin {
    /// How many problems a round draws.
    pub problems: usize,
    /// How many times each problem is run.
    pub replicas: usize,
    /// The lead that is needed over a king that scores 0.
    pub margin: f64,
    /// The king's score at which the needed lead has shrunk to nothing.
    pub ceiling: f64,
}

impl Default for Margin {
    fn default() -> Self {
        Self { problems: 30, replicas: 1, margin: 0.02, ceiling: 2.0 }
    }
}

impl Margin {
    pub(super) fn check(&self) -> Result<()> {
        in_range("margin.margin", self.margin, 0.0..=0.9)?;
        in_range("margin.ceiling", self.ceiling, 1.0..=1000.0)
    }

    /// Whether the entry clears the threshold, and its lead.
    pub(super) fn judge(&self, pairs: &[Pair]) -> (bool, Vec<f64>) {
        let [own, king] = means(pairs, "score").map(|mean| rounded(mean, 4));
        let threshold = king + self.margin * (self.ceiling - king).max(0.0) / self.ceiling;
        (rounded(own - threshold, 10) > 0.0, vec![rounded(own - king, 4)])
    }
}
