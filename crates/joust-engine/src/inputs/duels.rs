//! Duels whose scores are given, one on each line.

use std::path::Path;

use joust_core::rule::{CONFIRMING_RATE, Duel, Pair, Rule, Stakes, Summary, Verdict, verdicts};
use joust_core::{Error, Result, Score};
use serde::Deserialize;

use crate::inputs::file;

#[derive(Deserialize)]
struct Line {
    king: Vec<f64>,
    challenger: Vec<f64>,
    weights: Option<Vec<f64>>,
}

pub struct DuelOutcome {
    pub verdict: Verdict,
    pub summary: Summary,
    /// The verdict and the length of a crown's second test, on the problems that its duel left.
    pub second_test: Option<(Verdict, usize)>,
}

/// Each line's outcome, as one entry at `rate`. `confirming` is the rule of the second test, if
/// there is one. Scores run from 0 to `full`.
pub fn duels(
    path: &Path,
    (rule, confirming): (&Rule, Option<&Rule>),
    rate: f64,
    full: f64,
) -> Result<Vec<DuelOutcome>> {
    let score = |score: f64| {
        let fix = "if scores run higher, give the highest possible with --max-score";
        Score::try_from(score / full)
            .map_err(|_| Error::input(format!("{score} is not a score from 0 to {full}"), fix))
    };
    let mut outcomes = Vec::new();
    let run_duel = |Line { king, challenger, weights }| {
        let weights = weights.unwrap_or_else(|| vec![1.0; king.len()]);
        if challenger.len() != king.len() || weights.len() != king.len() {
            return Err(Error::input(
                "its lists differ in length",
                "give both sides a score for every problem",
            ));
        }
        if !weights.iter().all(|weight| (1e-6..=1e6).contains(weight)) {
            return Err(Error::input(
                "a weight is out of range",
                "keep weights between 0.000001 and 1000000",
            ));
        }
        let weigh = |weight| if matches!(rule, Rule::Margin(_)) { weight } else { 1.0 };
        let pair = |((own, king), weight)| {
            Ok(Pair { weight: weigh(weight), ..Pair::of_scores(score(own)?, score(king)?) })
        };
        let pairs =
            challenger.into_iter().zip(king).zip(weights).map(pair).collect::<Result<Vec<_>>>()?;
        let heaviest = pairs.iter().map(|pair| pair.weight).fold(0.0, f64::max);
        let mut duel =
            Duel::new(rule, Stakes { rate, cap: rule.cap(usize::MAX).min(pairs.len()), heaviest });
        let mut pairs = pairs.into_iter();
        duel.take(&mut pairs);
        let verdict = verdicts([&duel], None)[0];
        let second_test = confirming.filter(|_| verdict == Verdict::Crowned).map(|rule| {
            let mut test =
                Duel::new(rule, Stakes::even(CONFIRMING_RATE, rule.cap(pairs.len()))).confirming();
            test.take(pairs);
            (verdicts([&test], None)[0], test.pairs().len())
        });
        outcomes.push(DuelOutcome { verdict, summary: duel.summary(), second_test });
        Ok(())
    };
    file::read(path, |text| {
        file::json_lines(text, r#"{"king": [0, 1], "challenger": [1, 1]}"#, run_duel)
    })?;
    Ok(outcomes)
}
