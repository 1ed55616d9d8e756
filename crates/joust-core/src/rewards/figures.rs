//! The figures that a crown's weight is worked out from.

use std::collections::BTreeMap;

use globset::GlobBuilder;
use serde::Deserialize;

use crate::settings::in_range;
use crate::{Error, Result};

pub(super) const MOST: f64 = 1e6;

/// The part of Gittensor's `hyperparameters.json` that applies to a crown. Defaults are its own.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Hyperparameters {
    /// Keys may hold wildcards, and match whatever the letter case.
    label_multipliers: Option<BTreeMap<String, f64>>,
    default_label_multiplier: Option<f64>,
    scoring: Scoring,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Scoring {
    pr_lookback_days: Option<f64>,
    time_decay: Option<Decay>,
    marginal_gain: MarginalGain,
}

/// How a crown's weight fades.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Decay {
    /// How long a crown keeps its whole weight. The default is 12.
    grace_period_hours: f64,
    /// When it has half. The default is 10.
    sigmoid_midpoint_days: f64,
    /// How fast it fades, for each day. The default is 0.4.
    sigmoid_steepness: f64,
    /// The least share that it keeps. The default is 0.05.
    min_multiplier: f64,
}

#[derive(Debug, Deserialize)]
#[serde(default)]
struct MarginalGain {
    champion_multiplier: f64,
    participation_multiplier: f64,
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

impl Decay {
    pub(super) fn check(&self) -> Result<()> {
        in_range("grace_period_hours", self.grace_period_hours, 0.0..=MOST)?;
        in_range("sigmoid_midpoint_days", self.sigmoid_midpoint_days, 0.0..=MOST)?;
        in_range("sigmoid_steepness", self.sigmoid_steepness, 0.0..=MOST)?;
        in_range("min_multiplier", self.min_multiplier, 0.0..=1.0)
    }

    pub(super) fn after(&self, days: f64) -> f64 {
        if days * 24.0 < self.grace_period_hours {
            return 1.0;
        }
        // `libm` gives the same bits on every machine, and so the same payout.
        let fading =
            1.0 / (1.0 + libm::exp(self.sigmoid_steepness * (days - self.sigmoid_midpoint_days)));
        fading.max(self.min_multiplier)
    }
}

impl Hyperparameters {
    pub fn check(&self) -> Result<()> {
        let Scoring { pr_lookback_days, time_decay, marginal_gain: gain } = &self.scoring;
        let labels = self.label_multipliers.iter().flatten();
        let figures = [
            ("default_label_multiplier", self.default_label_multiplier.unwrap_or(1.0)),
            ("pr_lookback_days", pr_lookback_days.unwrap_or(0.0)),
            ("champion_multiplier", gain.champion_multiplier),
            ("participation_multiplier", gain.participation_multiplier),
        ];
        for (key, figure) in
            figures.into_iter().chain(labels.map(|(label, figure)| (label.as_str(), *figure)))
        {
            in_range(key, figure, 0.0..=MOST)?;
        }
        time_decay.iter().try_for_each(Decay::check)
    }

    pub(super) fn window_days(&self) -> Option<f64> {
        self.scoring.pr_lookback_days
    }

    pub(super) fn decay(&self) -> Option<Decay> {
        self.scoring.time_decay
    }

    /// What a score and a gain over the king are worth under `marginal_gain`.
    pub(super) fn worth(&self, score: f64, gain: f64) -> f64 {
        let MarginalGain { champion_multiplier, participation_multiplier } =
            self.scoring.marginal_gain;
        score * participation_multiplier + gain * champion_multiplier
    }

    /// The highest that matches. With no table of multipliers, it is the scheme's own.
    pub(super) fn label_multiplier(&self, labels: &[String], own: f64) -> Result<f64> {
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
