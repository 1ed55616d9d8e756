//! What each crown is worth today. These are shares only: joust holds no wallet.

use std::collections::BTreeMap;

use globset::GlobBuilder;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::lifecycle::State;
use crate::rule::{Summary, Verdict};
use crate::settings::in_range;
use crate::{Author, EntryId, Error, Result};

/// Each tier with its multiplier, and the points, lead in points, score or lead that reaches it.
const TIERS: [(&str, f64, [f64; 4]); 4] = [
    ("xl", 10.0, [8.0, 6.0, 0.85, f64::INFINITY]),
    ("l", 5.0, [5.0, 4.0, 0.60, f64::INFINITY]),
    ("m", 3.0, [3.0, 2.0, f64::INFINITY, 0.15]),
    ("s", 1.5, [0.0; 4]),
];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Scheme {
    /// gitminer's: the score, plus a multiple of the gain over the king.
    #[default]
    MarginalGain,
    /// Kata's: a fixed amount for the tier that the win reaches.
    Tiers,
}

/// The part of Gittensor's `hyperparameters.json` that applies to a crown. Defaults are its own.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Hyperparameters {
    /// Keys may hold wildcards, and match whatever the letter case.
    label_multipliers: Option<BTreeMap<String, f64>>,
    default_label_multiplier: Option<f64>,
    scoring: Scoring,
}

#[derive(Debug, Deserialize)]
#[serde(default)]
struct Scoring {
    pr_lookback_days: f64,
    time_decay: Decay,
    marginal_gain: MarginalGain,
}

#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Decay {
    grace_period_hours: f64,
    sigmoid_midpoint_days: f64,
    sigmoid_steepness: f64,
    min_multiplier: f64,
}

#[derive(Debug, Deserialize)]
#[serde(default)]
struct MarginalGain {
    champion_multiplier: f64,
    participation_multiplier: f64,
}

impl Default for Scoring {
    fn default() -> Self {
        Self {
            pr_lookback_days: 30.0,
            time_decay: Decay::default(),
            marginal_gain: MarginalGain::default(),
        }
    }
}

impl Default for Decay {
    fn default() -> Self {
        Self {
            grace_period_hours: 12.0,
            sigmoid_midpoint_days: 10.0,
            sigmoid_steepness: 0.4,
            min_multiplier: 0.05,
        }
    }
}

impl Default for MarginalGain {
    fn default() -> Self {
        Self { champion_multiplier: 3.0, participation_multiplier: 1.0 }
    }
}

/// One crown, and how its weight is made up.
#[derive(Serialize)]
pub struct Award {
    pub author: Author,
    pub entry: EntryId,
    pub round: u32,
    pub days: f64,
    pub score: f64,
    pub marginal_gain: f64,
    pub tier: &'static str,
    pub labels: Vec<String>,
    pub base: f64,
    pub label_multiplier: f64,
    pub decay: f64,
    pub weight: f64,
}

#[derive(Serialize)]
pub struct Share {
    pub author: Author,
    pub crowns: usize,
    pub weight: f64,
    pub share: f64,
}

impl Hyperparameters {
    pub fn check(&self) -> Result<()> {
        let Scoring { pr_lookback_days, time_decay: decay, marginal_gain: gain } = &self.scoring;
        let labels = self.label_multipliers.iter().flatten();
        let figures = [
            ("default_label_multiplier", self.default_label_multiplier.unwrap_or(1.0)),
            ("pr_lookback_days", *pr_lookback_days),
            ("grace_period_hours", decay.grace_period_hours),
            ("sigmoid_midpoint_days", decay.sigmoid_midpoint_days),
            ("sigmoid_steepness", decay.sigmoid_steepness),
            ("champion_multiplier", gain.champion_multiplier),
            ("participation_multiplier", gain.participation_multiplier),
        ];
        for (key, figure) in
            figures.into_iter().chain(labels.map(|(label, figure)| (label.as_str(), *figure)))
        {
            in_range(key, figure, 0.0..=1e6)?;
        }
        in_range("min_multiplier", decay.min_multiplier, 0.0..=1.0)
    }

    fn decay(&self, days: f64) -> f64 {
        let decay = &self.scoring.time_decay;
        if days > self.scoring.pr_lookback_days {
            0.0
        } else if days * 24.0 < decay.grace_period_hours {
            1.0
        } else {
            let fading = 1.0
                / (1.0 + (decay.sigmoid_steepness * (days - decay.sigmoid_midpoint_days)).exp());
            fading.max(decay.min_multiplier)
        }
    }

    /// The highest that matches. With no table of multipliers, it is the scheme's own.
    fn label_multiplier(&self, labels: &[String], own: f64) -> Result<f64> {
        let Some(table) = &self.label_multipliers else { return Ok(own) };
        let mut highest: Option<f64> = None;
        for (pattern, &multiplier) in table {
            let glob = GlobBuilder::new(pattern).case_insensitive(true).build();
            let glob = glob
                .map_err(|error| Error::input(error.to_string(), "correct that label"))?
                .compile_matcher();
            if labels.iter().any(|label| glob.is_match(label)) {
                highest = Some(highest.unwrap_or(0.0).max(multiplier));
            }
        }
        Ok(highest.or(self.default_label_multiplier).unwrap_or(1.0))
    }
}

/// Its name, and its multiplier.
pub fn tier(win: &Summary) -> (&'static str, f64) {
    let reached = [win.points, win.points - win.king_points, win.score, win.score - win.king_score];
    let is_met =
        |bars: &[f64; 4]| reached.iter().zip(bars).any(|(figure, bar)| figure + 1e-9 >= *bar);
    let (name, multiplier, _) = *TIERS.iter().find(|(.., bars)| is_met(bars)).unwrap_or(&TIERS[3]);
    (name, multiplier)
}

/// The crowns that were won by `now`, oldest first. `labels` gives those of a crown in a tier.
pub fn awards(
    state: &State,
    scheme: Scheme,
    figures: &Hyperparameters,
    labels: impl Fn(&str) -> Vec<String>,
    now: Timestamp,
) -> Result<Vec<Award>> {
    let wins = state.matches.iter().filter(|duel| duel.verdict == Some(Verdict::Crowned));
    let kings = state.reigns.iter().filter_map(|king| Some((king, king.entry.clone()?)));
    let mut awards = Vec::new();
    for (win, (king, entry)) in wins.zip(kings).filter(|(_, (king, _))| king.since <= now) {
        let score = win.summary.score;
        let (tier, for_tier) = tier(&win.summary);
        let marginal_gain = (score - win.summary.king_score).max(0.0);
        let MarginalGain { champion_multiplier, participation_multiplier } =
            figures.scoring.marginal_gain;
        let (base, own_multiplier) = match scheme {
            Scheme::MarginalGain => {
                (score * participation_multiplier + marginal_gain * champion_multiplier, 1.0)
            }
            Scheme::Tiers => (1.0, for_tier),
        };
        let labels = labels(tier);
        let days = now.duration_since(king.since).as_secs_f64() / 86_400.0;
        let label_multiplier = figures.label_multiplier(&labels, own_multiplier)?;
        let decay = figures.decay(days);
        awards.push(Award {
            author: king.author.clone(),
            entry,
            round: win.round,
            days,
            score,
            marginal_gain,
            tier,
            labels,
            base,
            label_multiplier,
            decay,
            weight: base * label_multiplier * decay,
        });
    }
    Ok(awards)
}

/// Largest first.
pub fn shares(awards: &[Award]) -> Vec<Share> {
    let total: f64 = awards.iter().map(|award| award.weight).sum();
    let mut shares = BTreeMap::new();
    for award in awards {
        let nothing = || Share { author: award.author.clone(), crowns: 0, weight: 0.0, share: 0.0 };
        let share = shares.entry(award.author.key()).or_insert_with(nothing);
        share.crowns += 1;
        share.weight += award.weight;
        share.share = if total > 0.0 { share.weight / total } else { 0.0 };
    }
    let mut shares: Vec<_> = shares.into_values().collect();
    shares.sort_by(|a, b| b.weight.total_cmp(&a.weight));
    shares
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_win_gets_the_highest_tier_that_any_of_its_figures_reaches() {
        let of = |points, king_points, score, king_score| {
            tier(&Summary { points, king_points, score, king_score, ..Summary::default() }).0
        };
        assert_eq!(
            [of(8.0, 7.0, 0.1, 0.1), of(6.0, 0.0, 0.1, 0.0), of(1.0, 0.0, 0.85, 0.8)],
            ["xl"; 3]
        );
        assert_eq!(
            [of(7.0, 6.0, 0.1, 0.1), of(4.0, 0.0, 0.1, 0.0), of(1.0, 0.0, 0.6, 0.5)],
            ["l"; 3]
        );
        assert_eq!(
            [of(3.0, 2.0, 0.1, 0.1), of(2.0, 0.0, 0.1, 0.0), of(1.0, 0.0, 0.35, 0.2)],
            ["m"; 3]
        );
        assert_eq!(of(2.0, 1.0, 0.2, 0.1), "s");
    }
}
