//! What each crown is worth. These are shares only: joust holds no wallet.

mod figures;
mod shares;

use std::collections::HashMap;
use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub use self::figures::{Decay, Hyperparameters};
pub use self::shares::{PARTS, Share, shares, shares_over};
use crate::lifecycle::{Confirmation, State};
use crate::rule::{Summary, Verdict};
use crate::settings::in_range;
use crate::{Author, EntryId, Result};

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

/// A lane's `rewards`.
#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Rewards {
    /// `marginal_gain` (the default) pays the score and a multiple of the gain over the king.
    /// `tiers` pays a fixed amount for the tier that a win reaches.
    pub scheme: Scheme,
    /// The path of Gittensor's `hyperparameters.json`. A window or a decay in it takes the place of
    /// the lane's.
    pub hyperparameters: Option<PathBuf>,
    /// For how many days a crown earns. The default is 30.
    pub window_days: f64,
    pub decay: Decay,
    /// Whether the last confirmed king earns on past the window. The default is true.
    pub king_keeps_earning: bool,
}

impl Default for Rewards {
    fn default() -> Self {
        Self {
            scheme: Scheme::default(),
            hyperparameters: None,
            window_days: 30.0,
            decay: Decay::default(),
            king_keeps_earning: true,
        }
    }
}

impl Rewards {
    pub fn check(&self) -> Result<()> {
        in_range("rewards.window_days", self.window_days, 0.0..=figures::MOST)?;
        self.decay.check()
    }
}

/// One crown, and how its weight is made up.
#[derive(Clone, Serialize)]
pub struct Award {
    pub author: Author,
    pub entry: EntryId,
    pub round: u32,
    /// The round whose figures it is paid by, if it needed confirming.
    pub confirmed_in: Option<u32>,
    /// When it began to earn.
    pub since: Timestamp,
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

/// Its name, and its multiplier.
pub fn tier(win: &Summary) -> (&'static str, f64) {
    let reached = [win.points, win.points - win.king_points, win.score, win.score - win.king_score];
    let is_met =
        |bars: &[f64; 4]| reached.iter().zip(bars).any(|(figure, bar)| figure + 1e-9 >= *bar);
    let (name, multiplier, _) = *TIERS.iter().find(|(.., bars)| is_met(bars)).unwrap_or(&TIERS[3]);
    (name, multiplier)
}

/// The crowns that earn, or once did.
pub struct Crowns {
    /// Oldest first, each as it was when it began to earn.
    awards: Vec<Award>,
    window_days: f64,
    decay: Decay,
    king_keeps_earning: bool,
}

impl Crowns {
    /// `labels` gives those of a crown in a tier.
    pub fn of(
        state: &State,
        settings: &Rewards,
        figures: &Hyperparameters,
        labels: impl Fn(&str) -> Vec<String>,
    ) -> Result<Self> {
        let wins = state.matches.iter().filter(|duel| duel.verdict.is_some_and(Verdict::is_win));
        let wins = HashMap::<_, _>::from_iter(wins.map(|win| (win.round, &win.summary)));
        let mut awards = Vec::new();
        for king in &state.reigns {
            let (Some(since), Some(entry), Some(round)) =
                (king.earns_since(), &king.entry, king.round)
            else {
                continue;
            };
            let confirmed_in = match king.confirmation {
                Some(Confirmation::Confirmed { round, .. }) => Some(round),
                _ => None,
            };
            let Some(win) = wins.get(&confirmed_in.unwrap_or(round)) else { continue };
            let (tier, for_tier) = tier(win);
            let marginal_gain = (win.score - win.king_score).max(0.0);
            let (base, own_multiplier) = match settings.scheme {
                Scheme::MarginalGain => (figures.worth(win.score, marginal_gain), 1.0),
                Scheme::Tiers => (1.0, for_tier),
            };
            let labels = labels(tier);
            let label_multiplier = figures.label_multiplier(&labels, own_multiplier)?;
            awards.push(Award {
                author: king.author.clone(),
                entry: entry.clone(),
                round,
                confirmed_in,
                since,
                days: 0.0,
                score: win.score,
                marginal_gain,
                tier,
                labels,
                base,
                label_multiplier,
                decay: 1.0,
                weight: base * label_multiplier,
            });
        }
        Ok(Self {
            awards,
            window_days: figures.window_days().unwrap_or(settings.window_days),
            decay: figures.decay().unwrap_or(settings.decay),
            king_keeps_earning: settings.king_keeps_earning,
        })
    }

    /// Those that had begun to earn by `now`, as they stand then.
    pub fn at(&self, now: Timestamp) -> Vec<Award> {
        let faded = |(award, days, decay): (&Award, f64, f64)| Award {
            days,
            decay,
            weight: award.weight * decay,
            ..award.clone()
        };
        self.fading(now).map(faded).collect()
    }

    /// Each with its age in days, and the share of its weight that is left.
    fn fading(&self, now: Timestamp) -> impl Iterator<Item = (&Award, f64, f64)> {
        let begun = self.awards.iter().take_while(|award| award.since <= now).count();
        self.awards[..begun].iter().zip(1..).map(move |(award, number)| {
            let days = now.duration_since(award.since).as_secs_f64() / 86_400.0;
            let earns = days <= self.window_days || (self.king_keeps_earning && number == begun);
            (award, days, if earns { self.decay.after(days) } else { 0.0 })
        })
    }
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
