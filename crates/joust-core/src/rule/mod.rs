//! What turns scores into a verdict.

mod duel;
mod interval;
mod margin;
mod net_wins;
mod playoff;
mod ranked;
mod sequential;
mod verdict;

use serde::{Deserialize, Serialize};

pub use self::duel::{
    Decision, Duel, FORGED, KEY_FAILED, POINTS, Pair, SUBSTITUTIONS, Stakes, Summary,
};
pub use self::margin::Margin;
pub use self::net_wins::NetWins;
pub use self::playoff::{Contender, Playoff, PlayoffEnding};
pub use self::ranked::{Ranked, Signal};
pub use self::sequential::{CONFIRMING_RATE, Sequential};
pub use self::verdict::{Verdict, verdicts};
use crate::Result;
use crate::settings::in_range;

/// The chance that each end of an interval is wrong, under a rule with no error budget of its own.
const FIXED_RATE: f64 = 0.025;
const MOST_PROBLEMS: usize = 100_000;
const MOST_REPLICAS: usize = 100;

/// A rule with its settings, as a round locks it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "name", rename_all = "snake_case")]
pub enum Rule {
    Sequential(Sequential),
    Margin(Margin),
    Ranked(Ranked),
    #[serde(rename = "duel")]
    NetWins(NetWins),
}

/// What a crown won under a rule says about its winner.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Claim {
    /// On problems of the kind that the pool holds.
    Better,
    BetterOnThisPool,
    /// With no bound on how often that is luck.
    AheadOnThisShard,
}

impl Rule {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Sequential(_) => "sequential",
            Self::Margin(_) => "margin",
            Self::Ranked(_) => "ranked",
            Self::NetWins(_) => "duel",
        }
    }

    pub fn check(&self) -> Result<()> {
        let name = self.name();
        let (problems, replicas) = self.size();
        let key = if self.stops_early() { "max_problems" } else { "problems" };
        in_range(&format!("{name}.{key}"), problems, 1..=MOST_PROBLEMS)?;
        in_range(&format!("{name}.replicas"), replicas, 1..=MOST_REPLICAS)?;
        match self {
            Self::Sequential(rule) => rule.check(),
            Self::Margin(rule) => rule.check(),
            Self::Ranked(_) => Ok(()),
            Self::NetWins(rule) => rule.check(),
        }
    }

    fn size(&self) -> (usize, usize) {
        match *self {
            Self::Sequential(Sequential { max_problems: problems, replicas, .. })
            | Self::Margin(Margin { problems, replicas, .. })
            | Self::Ranked(Ranked { problems, replicas, .. })
            | Self::NetWins(NetWins { problems, replicas, .. }) => (problems, replicas),
        }
    }

    pub fn stops_early(&self) -> bool {
        matches!(self, Self::Sequential(_))
    }

    pub fn replicas(&self) -> usize {
        self.size().1
    }

    /// How many trials in a row are of one problem.
    pub fn run_length(&self) -> usize {
        if self.stops_early() { 1 } else { self.replicas() }
    }

    /// The most pairs of trials in a duel over a pool of this size.
    pub fn cap(&self, pool: usize) -> usize {
        let (problems, replicas) = self.size();
        (problems * self.run_length()).min(pool.saturating_mul(replicas))
    }

    /// The metrics that the verdict depends on, besides the score.
    pub fn metrics(&self) -> Vec<&str> {
        let named = match self {
            Self::Ranked(rule) => rule.order.iter().flat_map(Signal::metrics).collect(),
            Self::NetWins(rule) => vec![rule.objective.as_str()],
            Self::Sequential(_) | Self::Margin(_) => Vec::new(),
        };
        named.into_iter().filter(|&metric| metric != "score").collect()
    }

    /// For results that have a score and no other metric.
    #[must_use]
    pub fn on_scores_alone(self) -> Self {
        match self {
            Self::Ranked(rule) => {
                Self::Ranked(Ranked { order: "score".parse().into_iter().collect(), ..rule })
            }
            Self::NetWins(rule) => Self::NetWins(NetWins { objective: "score".to_owned(), ..rule }),
            other => other,
        }
    }

    /// Figures for pairs that decide nothing, such as the baseline's.
    pub fn summarise(&self, pairs: Vec<Pair>, heaviest: f64) -> Summary {
        let fixed = Self::Margin(Margin { replicas: self.run_length(), ..Margin::default() });
        let mut duel = Duel::new(&fixed, Stakes { rate: FIXED_RATE, cap: pairs.len(), heaviest });
        duel.take(pairs);
        duel.summary()
    }

    /// The rule of a crown's second test, if it has one. That meets no problem twice.
    pub fn confirming(&self) -> Option<Self> {
        match *self {
            Self::Sequential(rule) => Some(Self::Sequential(Sequential { replicas: 1, ..rule })),
            _ => None,
        }
    }

    pub fn claim(&self) -> Claim {
        match (self.stops_early(), self.replicas()) {
            (true, 1) => Claim::Better,
            (true, _) => Claim::BetterOnThisPool,
            (false, _) => Claim::AheadOnThisShard,
        }
    }

    /// A duel's share of the error budget, as an author's `attempt`th try at this king and one of
    /// `entries` that begin in a round.
    pub fn rate(&self, attempt: u32, entries: usize) -> f64 {
        match self {
            Self::Sequential(rule) => rule.rate(attempt, entries),
            _ => FIXED_RATE,
        }
    }

    /// The fewest problems on which an entry could be crowned, by winning them all. `None` if the
    /// rule's own cap is too low for that.
    pub fn fewest_problems(&self, rate: f64) -> Option<usize> {
        match self {
            Self::Sequential(_) => {
                let mut duel = Duel::new(self, Stakes::even(rate, self.cap(usize::MAX)));
                duel.take(std::iter::repeat(Pair::of_scores(true.into(), false.into())));
                (duel.decision() == Some(Decision::Better)).then(|| duel.pairs().len())
            }
            Self::NetWins(rule) => Some(rule.net_wins.div_ceil(rule.replicas)),
            Self::Margin(_) | Self::Ranked(_) => Some(1),
        }
    }
}

/// To decimal places, with exact halves going to the even digit as in Python.
pub(crate) fn rounded(value: f64, places: usize) -> f64 {
    format!("{value:.places$}").parse().map_or(value, |rounded: f64| rounded + 0.0)
}

#[cfg(test)]
mod tests;
