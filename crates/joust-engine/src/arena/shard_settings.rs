//! A lane's `[shard]` table.

use std::collections::{BTreeMap, HashSet};

use jiff::civil::Date;
use joust_core::settings::in_range;
use joust_core::{Error, Facets, Result, text};
use serde::de::Error as _;
use serde::{Deserialize, Deserializer};

/// The defaults draw the shards that gitminer 7aec8c54 draws.
#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ShardSettings {
    /// How many practice problems the shard has, from 1 to 100,000.
    pub size: usize,
    /// `weekly` (the default), `fixed`, or `random` for a new shard each time.
    pub rotation: Rotation,
    /// The seed of the draw.
    pub seed: u32,
    /// Each category's share, scaled to `size`. The order is part of the draw. The default is
    /// `[["python", 11], ["rust", 7], ["typescript", 5], ["go", 3], ["jvm", 2], ["ruby", 2]]`.
    pub budget: Vec<(String, u32)>,
    /// Repositories whose problems all count under one category, as `"owner/name" = "category"`.
    /// The default lists the three that gitminer 7aec8c54 treats so.
    pub categories: BTreeMap<String, String>,
    /// A date that stands in for today, so that `eval` can repeat an old shard.
    #[serde(deserialize_with = "date")]
    pub date: Option<Date>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Rotation {
    Weekly,
    Fixed,
    Random,
}

impl Rotation {
    pub fn name(self) -> &'static str {
        match self {
            Self::Weekly => "weekly",
            Self::Fixed => "fixed",
            Self::Random => "random",
        }
    }
}

impl Default for ShardSettings {
    fn default() -> Self {
        let budget =
            [("python", 11), ("rust", 7), ("typescript", 5), ("go", 3), ("jvm", 2), ("ruby", 2)];
        let categories = [
            ("aglover1221/product-data-extractor", "python"),
            ("infiniflow/ragflow", "python"),
            ("phase-rs/phase", "rust"),
        ];
        Self {
            size: 30,
            rotation: Rotation::Weekly,
            seed: 42,
            budget: budget.map(|(category, share)| (category.to_owned(), share)).into(),
            categories: categories.map(|(repo, name)| (repo.to_owned(), name.to_owned())).into(),
            date: None,
        }
    }
}

impl ShardSettings {
    pub fn check(&self) -> Result<()> {
        in_range("shard.size", self.size, 1..=100_000)?;
        let mut seen = HashSet::new();
        match self.budget.iter().find(|(category, _)| !seen.insert(category.to_lowercase())) {
            Some((category, _)) => Err(Error::input(
                format!("`shard.budget` names `{}` twice", text::one_line(category, 80)),
                "keep one",
            )),
            None => Ok(()),
        }
    }

    pub(crate) fn categorise(&self, facets: &mut Facets) {
        let is_its = |(repo, _): &(&String, _)| repo.eq_ignore_ascii_case(&facets.repo);
        if let Some((_, category)) = self.categories.iter().find(is_its) {
            facets.category = category.to_lowercase();
        }
    }
}

/// With or without quotes.
fn date<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Date>, D::Error> {
    let value = toml::Value::deserialize(deserializer)?;
    let written = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    joust_core::settings::date(&written)
        .map(Some)
        .map_err(|error| D::Error::custom(error.with_fix()))
}
