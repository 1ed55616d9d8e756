//! `[bot]`, and a lane's `bot`.

use std::net::SocketAddr;

use joust_core::{
    Error, LaneName, Result,
    settings::{self, CommandLine, in_range},
};
use joust_engine::Config;
use joust_forge::{App, home::Home};
use serde::Deserialize;

use crate::labels::Labels;

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub poll_seconds: u64,
    /// For webhooks.
    pub listen: Option<SocketAddr>,
    pub webhook_secret_env: String,
    /// To act as a GitHub App, in place of `forge.token_env`.
    pub app_id: Option<u64>,
    pub app_key_env: String,
    pub board_url: Option<String>,
    /// By default, what the forge allows.
    pub writes_per_hour: Option<usize>,
    pub writes_per_minute: Option<usize>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            poll_seconds: 60,
            listen: None,
            webhook_secret_env: "JOUST_WEBHOOK_SECRET".to_owned(),
            app_id: None,
            app_key_env: "JOUST_APP_KEY".to_owned(),
            board_url: None,
            writes_per_hour: None,
            writes_per_minute: None,
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LaneSettings {
    pub labels: Labels,
    /// `joust pool` commands, which run before each round.
    pub refresh: Vec<CommandLine>,
    /// The most rounds in which one held-out problem is drawn.
    pub retire_after: Option<usize>,
}

impl Settings {
    pub fn of(config: &Config) -> Result<Self> {
        let own: Self = settings::typed(config.bot.clone().unwrap_or_default(), "bot")?;
        in_range("bot.poll_seconds", own.poll_seconds, 1..=86_400)?;
        in_range("bot.writes_per_hour", own.writes_per_hour.unwrap_or(10), 10..=1_000_000)?;
        in_range("bot.writes_per_minute", own.writes_per_minute.unwrap_or(1), 1..=1_000_000)
            .map(|()| own)
    }

    pub fn check(config: &Config) -> Result<()> {
        Self::of(config)?;
        config.lanes.keys().try_for_each(|name| LaneSettings::of(config, name).map(drop))
    }

    /// The arena's repository, as the bot.
    pub fn home(config: &Config) -> Result<Home> {
        let own = Self::of(config)?;
        Home::open(
            config.forge.as_ref(),
            own.app_id.map(|id| App::read(id, &own.app_key_env)).transpose()?,
        )
    }
}

impl LaneSettings {
    pub fn of(config: &Config, name: &LaneName) -> Result<Self> {
        let at = format!("lanes.{name}.bot");
        let own: Self = settings::typed(config.lanes[name].bot.clone(), &at)?;
        in_range(&format!("{at}.retire_after"), own.retire_after.unwrap_or(1), 1..=100_000)?;
        if own.refresh.iter().any(|line| line.0[0] != "pool") {
            return Err(Error::input(
                format!("`{at}.refresh` takes only `pool` commands"),
                "write each as \"pool build owner/name\"",
            ));
        }
        Ok(own)
    }
}
