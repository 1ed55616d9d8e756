//! One challenger against the king, problem by problem in draw order.

use std::cmp::Ordering;

use serde::{Deserialize, Serialize};

use super::Rule;
use super::interval::{fixed_bets, interval};
use super::sequential::Bettors;
use crate::{Marks, Score};

/// The metric that counts what a trial got right, in a pack where that is more than its score.
pub const POINTS: &str = "true_positives";

/// The metric of a trial that asked for another model than the pinned one. It loses an entry its duel.
pub const SUBSTITUTIONS: &str = "model_substitutions";

/// The metric of a trial whose sealed key did not pay, on a room's word. It withdraws the entry.
pub const KEY_FAILED: &str = "sealed_key_failed";

/// The metric of a trial whose answer passed a decoy. It ends an entry's duel, and sends it to review.
pub const FORGED: &str = "forged";
const ENDINGS: [(&str, Decision); 3] = [
    (KEY_FAILED, Decision::Withdrawn),
    (SUBSTITUTIONS, Decision::NotBetter),
    (FORGED, Decision::Forged),
];

/// Both sides' trials on one problem: all that a rule sees.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pair {
    /// The challenger's advantage, from -1 to 1.
    pub comparison: f64,
    pub weight: f64,
    pub own: Marks,
    pub king: Marks,
}

impl Pair {
    pub fn of_scores(own: Score, king: Score) -> Self {
        Self { comparison: own.get() - king.get(), weight: 1.0, own: own.into(), king: king.into() }
    }

    pub(super) fn sign(&self) -> Ordering {
        self.comparison.partial_cmp(&0.0).unwrap_or(Ordering::Equal)
    }
}

/// The weighted means of a metric: the challenger's, then the king's.
pub(super) fn means(pairs: &[Pair], metric: &str) -> [f64; 2] {
    [mean(pairs, |pair| pair.own.get(metric)), mean(pairs, |pair| pair.king.get(metric))]
}

fn mean(pairs: &[Pair], value: impl Fn(&Pair) -> f64) -> f64 {
    let weight: f64 = pairs.iter().map(|pair| pair.weight).sum();
    if weight > 0.0 {
        pairs.iter().map(|pair| pair.weight * value(pair)).sum::<f64>() / weight
    } else {
        0.0
    }
}

/// What a duel runs under, besides its rule.
#[derive(Clone, Copy, Debug)]
pub struct Stakes {
    /// Its share of the error budget.
    pub rate: f64,
    /// The most pairs that it may take.
    pub cap: usize,
    /// The largest weight that a problem could have.
    pub heaviest: f64,
}

impl Stakes {
    /// For problems that all weigh 1.
    pub fn even(rate: f64, cap: usize) -> Self {
        Self { rate, cap, heaviest: 1.0 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decision {
    Better,
    /// Under `sequential`, the lead is short of the smallest gain worth finding.
    NotBetter,
    /// The cap came first.
    NotProven,
    /// The challenger's key failed.
    Withdrawn,
    /// The challenger forged a pass.
    Forged,
}

/// A duel in figures.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    pub problems: usize,
    pub won: usize,
    pub lost: usize,
    pub tied: usize,
    pub lead: f64,
    pub interval: [f64; 2],
    pub confidence: f64,
    pub score: f64,
    pub king_score: f64,
    /// True positives, or the sum of the scores in a pack that counts none.
    pub points: f64,
    pub king_points: f64,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub disqualified: bool,
    /// Whether the challenger's last answer was a forgery.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub forged: bool,
    /// Whether any of the king's was.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub king_forged: bool,
}

impl Summary {
    /// Such as `+12 points (91% interval +1 to +25)`.
    pub fn lead_in_points(&self) -> String {
        let [lead, low, high] = [self.lead, self.interval[0], self.interval[1]]
            .map(|share| (share * 100.0).round() + 0.0);
        let confidence = (self.confidence * 1000.0 + 1e-6).floor() / 10.0;
        format!("{lead:+} points ({confidence}% interval {low:+} to {high:+})")
    }
}

#[derive(Clone, Debug)]
pub struct Duel<'a> {
    rule: &'a Rule,
    stakes: Stakes,
    pairs: Vec<Pair>,
    bettors: Option<Bettors>,
    decision: Option<Decision>,
    is_confirming: bool,
    /// A trial of the challenger's in a playoff that would have ended its duel.
    barring: Option<Marks>,
}

impl<'a> Duel<'a> {
    pub fn new(rule: &'a Rule, stakes: Stakes) -> Self {
        let bettors = match rule {
            Rule::Sequential(rule) => Some(Bettors::new(*rule, stakes.rate)),
            _ => None,
        };
        let decision = (stakes.cap == 0).then_some(Decision::NotProven);
        Self {
            rule,
            stakes,
            pairs: Vec::new(),
            bettors,
            decision,
            is_confirming: false,
            barring: None,
        }
    }

    /// As a new king's second test, against the king that it beat.
    #[must_use]
    pub fn confirming(self) -> Self {
        Self { bettors: self.bettors.map(Bettors::confirming), is_confirming: true, ..self }
    }

    pub(super) fn is_confirming(&self) -> bool {
        self.is_confirming
    }

    /// Whether its rule allows it no more problems, however many there are.
    pub(super) fn is_at_limit(&self) -> bool {
        self.pairs.len() >= self.rule.cap(usize::MAX)
    }

    /// Takes an earlier round's pairs. A forgery among them counts only as the 0 that it scored,
    /// since its entry could not be here unless the operator had approved it.
    pub fn carry(&mut self, pairs: impl IntoIterator<Item = Pair>) {
        self.take(pairs.into_iter().map(|mut pair| {
            pair.own.metrics.remove(FORGED);
            pair
        }));
    }

    /// Takes pairs until they run out or the duel is decided.
    pub fn take(&mut self, pairs: impl IntoIterator<Item = Pair>) {
        let mut pairs = pairs.into_iter();
        while self.decision.is_none()
            && let Some(pair) = pairs.next()
        {
            assert!((-1.0..=1.0).contains(&pair.comparison), "a comparison is from -1 to 1");
            self.bettors.iter_mut().for_each(|bettors| bettors.record(pair.comparison));
            self.pairs.push(pair);
            let is_full = self.pairs.len() >= self.stakes.cap;
            self.decision = match &self.bettors {
                _ if self.ending().is_some() => self.ending(),
                Some(bettors) => bettors.decision().or(is_full.then_some(Decision::NotProven)),
                None if !is_full => None,
                None if self.judge().0 => Some(Decision::Better),
                None => Some(Decision::NotBetter),
            };
        }
    }

    /// Takes back a win if the challenger, in a later trial, does what ends a duel at once.
    pub(super) fn hold_to(&mut self, marks: &Marks) {
        if ENDINGS.iter().any(|(metric, _)| marks.get(metric) > 0.0) {
            self.barring = Some(marks.clone());
            self.decision = self.ending();
        }
    }

    fn ending(&self) -> Option<Decision> {
        ENDINGS.iter().find(|(metric, _)| self.ends_in(metric)).map(|(_, decision)| *decision)
    }

    /// For a metric that ends a duel at once, so that only the last trial can have it.
    fn ends_in(&self, metric: &str) -> bool {
        let last = self.barring.as_ref().or(self.pairs.last().map(|pair| &pair.own));
        last.is_some_and(|marks| marks.get(metric) > 0.0)
    }

    pub fn decision(&self) -> Option<Decision> {
        self.decision
    }

    pub fn pairs(&self) -> &[Pair] {
        &self.pairs
    }

    /// Orders the entries that beat the king: the first figure that differs decides, higher first.
    pub fn merit(&self) -> Vec<f64> {
        self.judge().1
    }

    fn judge(&self) -> (bool, Vec<f64>) {
        match self.rule {
            Rule::Sequential(_) => (
                self.decision == Some(Decision::Better),
                vec![-(self.pairs.len() as f64), self.lead()],
            ),
            Rule::Margin(rule) => rule.judge(&self.pairs),
            Rule::Ranked(rule) => rule.judge(&self.pairs),
            Rule::NetWins(rule) => rule.judge(&self.pairs),
        }
    }

    fn lead(&self) -> f64 {
        mean(&self.pairs, |pair| pair.comparison)
    }

    fn interval(&self) -> [f64; 2] {
        let Stakes { rate, heaviest, .. } = self.stakes;
        // A problem's replicas share its luck, and so count as one.
        let problem = |replicas: &[Pair]| {
            (mean(replicas, |pair| pair.comparison), replicas[0].weight / heaviest)
        };
        let problems =
            || self.pairs.chunks(self.rule.run_length()).map(problem).collect::<Vec<_>>();
        match &self.bettors {
            Some(bettors) => interval(&bettors.bets, rate),
            None => interval(&fixed_bets(&problems(), rate), rate),
        }
    }

    pub fn summary(&self) -> Summary {
        let count = |sign| self.pairs.iter().filter(|pair| pair.sign() == sign).count();
        let points =
            |marks: &Marks| marks.metrics.get(POINTS).map_or(marks.score.get(), |m| m.get());
        let lead = self.lead();
        let [low, high] = self.interval();
        let [score, king_score] = means(&self.pairs, "score");
        Summary {
            problems: self.pairs.len(),
            won: count(Ordering::Greater),
            lost: count(Ordering::Less),
            tied: count(Ordering::Equal),
            lead,
            interval: [low.min(lead), high.max(lead)],
            confidence: super::rounded(1.0 - 2.0 * self.stakes.rate, 12),
            score,
            king_score,
            points: self.pairs.iter().fold(0.0, |sum, pair| sum + points(&pair.own)),
            disqualified: self.ends_in(SUBSTITUTIONS),
            forged: self.ends_in(FORGED),
            king_forged: self.pairs.iter().any(|pair| pair.king.get(FORGED) > 0.0),
            king_points: self.pairs.iter().fold(0.0, |sum, pair| sum + points(&pair.king)),
        }
    }
}
