//! Which of two images is the better answer. The first rung that applies decides.

use std::cmp::Ordering;

use serde::{Deserialize, Serialize};

use crate::rule::rounded;
use crate::{Marks, Score, Trial};

/// Metrics that the ladder reads, beside the score, which is the facts'.
pub const VALID: &str = "valid";
pub const PREFERENCE: &str = "preference";
/// Set on an image that is invalid only because it has been seen before.
pub const REPEATED: &str = "repeated";

const FACT_GAP: f64 = 0.15;
const PREFERENCE_GAP: f64 = 0.10;
const BASELINE_GAP: f64 = 0.02;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Winner {
    King,
    Challenger,
    #[default]
    Tie,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Rung {
    Validity,
    FactDominance,
    Judge,
    Preference,
    Tie,
}

impl Winner {
    /// Unrounded, 0.95 less 0.80 would fall short of 0.15.
    fn by(lead: f64, gap: f64) -> Self {
        match (rounded(lead.abs(), 9) >= gap, lead.total_cmp(&0.0)) {
            (true, Ordering::Greater) => Self::Challenger,
            (true, Ordering::Less) => Self::King,
            _ => Self::Tie,
        }
    }

    pub fn of(comparison: f64) -> Self {
        Self::by(comparison, 1.0)
    }

    /// The challenger's advantage.
    pub fn comparison(self) -> f64 {
        match self {
            Self::King => -1.0,
            Self::Challenger => 1.0,
            Self::Tie => 0.0,
        }
    }
}

pub fn mark_repeated(trial: &mut Trial) {
    trial.score = Some(Score::ZERO);
    trial.metrics = [(VALID, Score::ZERO), (REPEATED, Score::FULL)]
        .map(|(name, value)| (name.to_owned(), value.into()))
        .into();
    trial.reason =
        Some("the image is invalid: it matches one that was given for another problem".to_owned());
}

fn on_facts(own: &Marks, king: &Marks, gap: f64) -> Option<(Winner, Rung)> {
    if own.get(VALID) * king.get(VALID) == 0.0 {
        return Some((Winner::by(own.get(VALID) - king.get(VALID), 1.0), Rung::Validity));
    }
    let winner = Winner::by(own.score.get() - king.score.get(), gap);
    (winner != Winner::Tie).then_some((winner, Rung::FactDominance))
}

pub fn needs_judge(own: &Marks, king: &Marks) -> bool {
    on_facts(own, king, FACT_GAP).is_none()
}

/// `judged` is a tie if no judge was asked.
pub fn climb(own: &Marks, king: &Marks, judged: Winner) -> (Winner, Rung) {
    let liked = own.metrics.get(PREFERENCE).zip(king.metrics.get(PREFERENCE));
    let liked =
        liked.map_or(Winner::Tie, |(own, king)| Winner::by(own.get() - king.get(), PREFERENCE_GAP));
    let above = [(judged, Rung::Judge), (liked, Rung::Preference)]
        .into_iter()
        .find(|(winner, _)| *winner != Winner::Tie);
    on_facts(own, king, FACT_GAP).or(above).unwrap_or((Winner::Tie, Rung::Tie))
}

/// The baseline's comparison with the king. It decides nothing, so no judge is paid for it.
pub fn against_baseline(has_ladder: bool, own: &Marks, king: &Marks) -> f64 {
    match has_ladder {
        true => on_facts(own, king, BASELINE_GAP).map_or(0.0, |(winner, _)| winner.comparison()),
        false => own.score.get() - king.score.get(),
    }
}

/// The judge's votes, one for each order of the answers.
#[derive(Clone, Serialize, Deserialize)]
pub struct Choice(pub [Vote; 2]);

impl Choice {
    /// A judge that favours a position disagrees with itself, which is a tie.
    pub fn winner(&self) -> Winner {
        let [first, second] = &self.0;
        let agree = first.winner == second.winner
            && first.is_challenger_first != second.is_challenger_first;
        if agree { first.winner } else { Winner::Tie }
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Vote {
    /// Whether the challenger's answer was shown first.
    pub is_challenger_first: bool,
    pub winner: Winner,
    pub reason: String,
}

#[cfg(test)]
mod tests {
    use super::Rung::*;
    use super::Winner::{Challenger, King};
    use super::*;

    fn marks(facts: Option<f64>, preference: Option<f64>) -> Marks {
        let metrics = [(VALID, facts.map(|_| 1.0)), (PREFERENCE, preference)].into_iter();
        let metrics =
            metrics.filter_map(|(name, value)| Some((name.to_owned(), value?.try_into().unwrap())));
        Marks { score: facts.unwrap_or(0.0).try_into().unwrap(), metrics: metrics.collect() }
    }

    #[test]
    fn the_first_rung_that_applies_decides() {
        let tie = Winner::Tie;
        let none = [None; 2];
        for (facts, judged, liked, due) in [
            ([None, None], King, none, (tie, Validity)),
            ([None, Some(0.0)], King, none, (Challenger, Validity)),
            ([Some(0.5), Some(0.75)], King, none, (Challenger, FactDominance)),
            ([Some(0.8), Some(0.95)], King, none, (Challenger, FactDominance)),
            ([Some(1.0), Some(0.85)], Challenger, none, (King, FactDominance)),
            ([Some(0.75), Some(0.875)], King, [Some(0.0), Some(1.0)], (King, Judge)),
            ([Some(0.8); 2], tie, [Some(0.4), Some(0.6)], (Challenger, Preference)),
            ([Some(0.8); 2], tie, [Some(0.5), Some(0.55)], (tie, Tie)),
            ([Some(0.8); 2], tie, [None, Some(0.9)], (tie, Tie)),
        ] {
            let [king, own] = [0, 1].map(|side| marks(facts[side], liked[side]));
            assert_eq!(climb(&own, &king, judged), due, "{facts:?}");
            assert_eq!(needs_judge(&own, &king), ![Validity, FactDominance].contains(&due.1));
        }
    }
}
