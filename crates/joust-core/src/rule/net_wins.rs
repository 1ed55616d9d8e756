//! The `duel` rule, imagent's: enough net wins, with no regression on an objective metric.

use serde::{Deserialize, Serialize};

use super::duel::means;
use super::{Pair, rounded};
use crate::Result;
use crate::settings::in_range;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct NetWins {
    /// How many problems a round draws.
    pub problems: usize,
    /// How many times each problem is run.
    pub replicas: usize,
    /// The wins less losses that an entry needs. Ties add nothing, and so favour the king.
    pub net_wins: usize,
    /// The metric whose mean must keep up with the king's.
    pub objective: String,
    /// How far the mean of `objective` may fall below the king's.
    pub tolerance: f64,
}

impl Default for NetWins {
    fn default() -> Self {
        Self { problems: 7, replicas: 1, net_wins: 2, objective: "score".into(), tolerance: 0.03 }
    }
}

impl NetWins {
    pub(super) fn check(&self) -> Result<()> {
        in_range("duel.net_wins", self.net_wins, 1..=self.problems * self.replicas)?;
        in_range("duel.tolerance", self.tolerance, 0.0..=1.0)
    }

    /// Whether the entry is promoted, then its net wins and its lead on the objective.
    pub(super) fn judge(&self, pairs: &[Pair]) -> (bool, Vec<f64>) {
        let net: f64 = pairs.iter().map(|pair| f64::from(pair.sign() as i8)).sum();
        let [own, king] = means(pairs, &self.objective);
        // Unrounded, a gap of exactly the tolerance would pass or fail by a float's last bit.
        let lead = rounded(own - king, 9);
        (net >= self.net_wins as f64 && lead >= -self.tolerance, vec![net, lead])
    }
}
