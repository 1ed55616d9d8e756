//! A lane's table in `joust.toml`.

use std::{path::PathBuf, str::FromStr};

use joust_beacon::Beacon;
use joust_core::{
    Error, LaneName, Limits, RelPath, Result,
    lifecycle::Schedule,
    rewards::Scheme,
    rule::{Margin, NetWins, Ranked, Rule, Sequential},
    settings::in_range,
};
use joust_gateway::{ImageModel, Model};
use joust_screen::Layout;
use serde::{Deserialize, de::IntoDeserializer};
use toml::Table;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LaneConfig {
    pub pack: String,
    /// Which of its scores the pack gives, if not its usual one.
    pub score: Option<String>,
    #[serde(default)]
    pub shard: crate::shard::Settings,
    #[serde(default)]
    pub rule: RuleName,
    #[serde(default)]
    sequential: Sequential,
    #[serde(default)]
    margin: Margin,
    #[serde(default)]
    ranked: Ranked,
    #[serde(default)]
    duel: NetWins,
    #[serde(default)]
    pub schedule: Schedule,
    #[serde(default)]
    pub rematch: bool,
    #[serde(default)]
    pub baseline: bool,
    #[serde(default)]
    pub limits: Limits,
    #[serde(default)]
    pub budget: Budget,
    #[serde(default)]
    pub rewards: Rewards,
    #[serde(default)]
    pub screen: joust_screen::Settings,
    /// Lets problems decide crowns although an answer could forge their grades.
    #[serde(default)]
    pub trust_entrants: bool,
    /// Models of the lane's provider, from which a bundle may pick one.
    #[serde(default)]
    pub allowed_models: Vec<String>,
    /// Repositories that no model can have seen. `model.cutoff` spares them, and none is published.
    #[serde(default)]
    pub never_public: Vec<String>,
    #[serde(default)]
    pub submissions: Layout,
    /// A folder that also gets the king's files.
    pub champion: Option<RelPath>,
    /// By default, a problem is published once the operator has chosen not to hold it out.
    pub publish_practice: Option<bool>,
    pub beacon: Option<Beacon>,
    /// Where its rounds solve, if not here.
    pub room: Option<joust_room::Settings>,
    pub model: Option<Model>,
    /// The model that grades, in a pack that takes one. With no `url` it has the lane's provider.
    pub judge: Option<Model>,
    /// What agents make images with. Once the file is read, it is part of `model`.
    pub image_model: Option<ImageModel>,
    pub kata: Option<KataLane>,
    /// Whether imagent's files are kept too.
    #[serde(default)]
    pub imagent: bool,
    /// Only the board can read this.
    #[serde(default)]
    pub board: Table,
    /// Only the bot can read this.
    #[serde(default)]
    pub bot: Table,
    /// When the bot runs rounds.
    #[serde(default)]
    pub cron: crate::Cadence,
    /// The table that is named after the pack. Only the pack can read it.
    #[serde(skip)]
    pub pack_settings: Table,
}

/// What Kata's files and commands call a lane.
#[derive(Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct KataLane {
    pub lane_id: LaneName,
    pub subnet_pack: LaneName,
    pub mode: LaneName,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RuleName {
    #[default]
    Sequential,
    Margin,
    Ranked,
    Duel,
}

impl FromStr for RuleName {
    type Err = serde::de::value::Error;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        Self::deserialize(name.into_deserializer())
    }
}

/// Caps on what rounds spend on the model, in US dollars.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Budget {
    pub round_usd: Option<f64>,
    pub week_usd: Option<f64>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Rewards {
    pub scheme: Scheme,
    pub hyperparameters: Option<PathBuf>,
}

impl LaneConfig {
    pub fn is_never_public(&self, repo: &str) -> bool {
        self.never_public.iter().any(|listed| listed.trim().eq_ignore_ascii_case(repo))
    }

    /// A rule with this lane's settings for it. `ranking` stands in for an empty `ranked.order`.
    pub fn rule_named(&self, name: RuleName, ranking: &[&str]) -> Rule {
        match name {
            RuleName::Sequential => Rule::Sequential(self.sequential),
            RuleName::Margin => Rule::Margin(self.margin),
            RuleName::Duel => Rule::NetWins(self.duel.clone()),
            RuleName::Ranked if !self.ranked.order.is_empty() => Rule::Ranked(self.ranked.clone()),
            RuleName::Ranked => {
                let order = ranking
                    .iter()
                    .map(|signal| signal.parse().expect("a pack's signals are valid"));
                Rule::Ranked(Ranked { order: order.collect(), ..self.ranked })
            }
        }
    }

    pub(crate) fn check(&self) -> Result<()> {
        self.limits.check()?;
        self.screen.check()?;
        self.shard.check()?;
        self.room.iter().try_for_each(joust_room::Settings::check)?;
        // The folder is replaced whole, so it must not be one that holds other things.
        let is_taken = |folder: &&RelPath| {
            let top = folder.as_str().split('/').next().unwrap_or_default();
            top.starts_with('.')
                || ["kings", "lanes", "runs", crate::Config::FILE].contains(&top)
                || self.submissions.lies_in(folder)
        };
        if let Some(folder) = self.champion.as_ref().filter(is_taken) {
            return Err(Error::input(
                format!("`champion` cannot be `{folder}`, which holds other files"),
                "name a folder of its own, such as agent/champion",
            ));
        }
        for name in [RuleName::Sequential, RuleName::Margin, RuleName::Ranked, RuleName::Duel] {
            self.rule_named(name, &[]).check()?;
        }
        let rule = self.rule_named(RuleName::Sequential, &[]);
        let with_cap =
            |max_problems| Rule::Sequential(Sequential { max_problems, ..self.sequential });
        let can_crown = |cap: &usize| with_cap(*cap).fewest_problems(rule.rate(1, 1)).is_some();
        if !can_crown(&self.sequential.max_problems) {
            let fewest = (1..1000).find(can_crown).unwrap_or(1000);
            in_range("sequential.max_problems", self.sequential.max_problems, fewest..=100_000)
                .map_err(|error| error.about("no entry could ever be crowned"))?;
        }
        in_range("budget.round_usd", self.budget.round_usd.unwrap_or(0.0), 0.0..=1e9)?;
        in_range("budget.week_usd", self.budget.week_usd.unwrap_or(0.0), 0.0..=1e9)?;
        self.beacon.as_ref().map_or(Ok(()), Beacon::check)
    }
}
