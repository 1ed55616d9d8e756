//! The `sequential` rule: a betting test on paired differences.
//!
//! A bettor stakes part of its wealth on the challenger at each problem. If the challenger is no
//! better the game is fair at best, so by Ville's inequality the wealth ever reaches `1 / rate`
//! with probability at most `rate`, however often we look. That holds for any stakes that are chosen
//! before their problem is seen, so the choice of stakes affects speed and never validity. A second
//! bettor stakes against a lead of the smallest gain, and ends hopeless duels. The method is from
//! Waudby-Smith and Ramdas, "Estimating means of bounded random variables by betting" (arXiv
//! 2010.09686).
//!
//! Published reports are checked by repeating these bets, so no figure here may change unless the
//! old one is kept for old reports.

use serde::{Deserialize, Serialize};

use super::Decision;
use super::interval::{Bet, LARGEST_STAKE, Moments};
use crate::Result;
use crate::settings::in_range;

/// The share of an author's error budget against one king that goes to the first try.
const FIRST_TRY: f64 = 0.9;
/// The chance of giving up on a challenger that does lead by `smallest_gain`.
const GIVE_UP_RATE: f64 = 0.10;
/// The chance of confirming a crown that is no better. Every crown gets all of it, since a budget
/// that all comers shared could be used up by the king's author.
pub const CONFIRMING_RATE: f64 = 0.055;
/// A crown is taken back only on stronger evidence than turns a challenger away.
const TAKE_BACK_WEALTH: f64 = 30.0;
/// Damps the stake that an early run of wins suggests.
const CAUTION: f64 = 3.0;
/// Keeps rounding from leaving a deciding win just short.
const SLACK: f64 = 1e-4;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Sequential {
    /// Bounds the chance of crowning an entry that is no better: over all of a round's entries, and
    /// over all of an author's attempts against one king.
    pub false_crown_rate: f64,
    /// The smallest lead worth finding, as a share of the full score.
    pub smallest_gain: f64,
    /// A duel that is undecided after this many problems ends, and the king stays.
    pub max_problems: usize,
    /// Above 1, problems are drawn with replacement, up to this many times the pool's size.
    pub replicas: usize,
}

impl Default for Sequential {
    fn default() -> Self {
        Self { false_crown_rate: 0.05, smallest_gain: 0.10, max_problems: 300, replicas: 1 }
    }
}

impl Sequential {
    pub(super) fn check(&self) -> Result<()> {
        in_range("sequential.false_crown_rate", self.false_crown_rate, 0.000_001..=0.25)?;
        in_range("sequential.smallest_gain", self.smallest_gain, 0.001..=0.9)
    }

    /// The shares of all tries sum to 1, because the sum of `1 / (k (k - 1))` from 2 on is 1.
    pub(super) fn rate(&self, attempt: u32, entries: usize) -> f64 {
        let k = f64::from(attempt);
        let share = if attempt <= 1 { FIRST_TRY } else { (1.0 - FIRST_TRY) / (k * (k - 1.0)) };
        self.false_crown_rate * share / entries.max(1) as f64
    }
}

/// Both bettors, partway through a duel.
#[derive(Clone, Debug)]
pub(super) struct Bettors {
    rule: Sequential,
    goal: f64,
    goal_against: f64,
    moments: Moments,
    smallest_win: f64,
    wealth_for: f64,
    wealth_against: f64,
    pub bets: Vec<Bet>,
}

impl Bettors {
    pub fn new(rule: Sequential, rate: f64) -> Self {
        Self {
            rule,
            goal: 1.0 / rate,
            goal_against: 1.0 / GIVE_UP_RATE,
            moments: Moments::default(),
            smallest_win: 1.0,
            wealth_for: 1.0,
            wealth_against: 1.0,
            bets: Vec::new(),
        }
    }

    pub fn confirming(self) -> Self {
        Self { goal_against: TAKE_BACK_WEALTH, ..self }
    }

    pub fn record(&mut self, difference: f64) {
        let bet =
            Bet { difference, stake_for: self.stake_for(), stake_against: self.stake_against() };
        self.wealth_for *= 1.0 + bet.stake_for * difference;
        self.wealth_against *= 1.0 + bet.stake_against * (self.rule.smallest_gain - difference);
        self.moments.add(difference);
        if difference > 0.0 {
            self.smallest_win = self.smallest_win.min(difference);
        }
        self.bets.push(bet);
    }

    pub fn decision(&self) -> Option<Decision> {
        if self.wealth_for >= self.goal {
            Some(Decision::Better)
        } else {
            (self.wealth_against >= self.goal_against).then_some(Decision::NotBetter)
        }
    }

    /// Wealth grows fastest at a stake of the mean over the mean square.
    fn stake_for(&self) -> f64 {
        let spread = self.moments.spread();
        let to_go = self.goal / self.wealth_for;
        let for_smallest_gain = self.rule.smallest_gain / spread;
        let for_lead_so_far = self.moments.sum / (self.moments.squares + CAUTION);
        // With the cap near, only bolder bets can still reach the goal.
        let left = self.rule.max_problems.saturating_sub(self.bets.len()).max(1);
        let in_time = (2.0 * libm::log(to_go).max(0.0) / (left as f64 * spread)).sqrt();
        // Wealth beyond the goal is wasted, so risk no more than one win needs.
        let enough = (to_go - 1.0).max(0.0) / self.smallest_win + SLACK;
        for_smallest_gain.max(for_lead_so_far).max(in_time).min(enough).min(LARGEST_STAKE)
    }

    fn stake_against(&self) -> f64 {
        let gain = self.rule.smallest_gain;
        let lead = self.moments.mean().min(0.0);
        let mean_square = self.moments.spread() - 2.0 * gain * lead + gain * gain;
        ((gain - lead) / mean_square).min(LARGEST_STAKE)
    }
}
