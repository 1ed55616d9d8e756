//! The `ranked` rule, Kata's: strictly ahead of the king, on the first signal where they differ.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::duel::means;
use super::{Pair, rounded};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Ranked {
    /// How many problems a round draws.
    pub problems: usize,
    /// How many times each problem is run.
    pub replicas: usize,
    /// The signals to compare, the most important first. The default is the pack's own order.
    pub order: Vec<Signal>,
}

impl Default for Ranked {
    fn default() -> Self {
        Self { problems: 7, replicas: 1, order: Vec::new() }
    }
}

impl Ranked {
    /// Whether the entry is strictly ahead, and its lead on each signal.
    pub(super) fn judge(&self, pairs: &[Pair]) -> (bool, Vec<f64>) {
        let leads: Vec<_> = self.order.iter().map(|signal| signal.lead(pairs)).collect();
        (leads.iter().find(|&&lead| lead != 0.0).is_some_and(|&lead| lead > 0.0), leads)
    }
}

/// A total over a shard: `found`, the ratio `found/expected`, or `-errors` where less is better.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Signal {
    metric: String,
    per: Option<String>,
    less_is_better: bool,
}

impl Signal {
    pub fn metrics(&self) -> impl Iterator<Item = &str> {
        [Some(self.metric.as_str()), self.per.as_deref()].into_iter().flatten()
    }

    fn lead(&self, pairs: &[Pair]) -> f64 {
        let totals = means(pairs, &self.metric);
        let divisors = self.per.as_ref().map_or([1.0; 2], |per| means(pairs, per));
        let [own, king] = [0, 1].map(|side| match divisors[side] {
            0.0 => 0.0,
            divisor => rounded(totals[side] / divisor, 8),
        });
        rounded(if self.less_is_better { king - own } else { own - king }, 8)
    }
}

impl FromStr for Signal {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (text, less_is_better) =
            text.trim().strip_prefix('-').map_or((text, false), |rest| (rest, true));
        let names: Vec<_> = text.split('/').map(|name| name.trim().to_lowercase()).collect();
        if names.len() > 2 || names.iter().any(String::is_empty) {
            return Err("a signal is written `metric`, `metric/metric` or `-metric`");
        }
        Ok(Self { metric: names[0].clone(), per: names.get(1).cloned(), less_is_better })
    }
}

impl TryFrom<String> for Signal {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl fmt::Display for Signal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sign = if self.less_is_better { "-" } else { "" };
        write!(f, "{sign}{}", self.metrics().collect::<Vec<_>>().join("/"))
    }
}

impl From<Signal> for String {
    fn from(signal: Signal) -> Self {
        signal.to_string()
    }
}
