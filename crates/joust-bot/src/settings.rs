//! `[bot]`, and a lane's `bot`.

use std::net::SocketAddr;

use joust_core::settings::{self, CommandLine, in_range};
use joust_core::{Error, LaneName, Result};
use joust_engine::Config;
use joust_forge::App;
use joust_forge::arena_repo::ArenaRepo;
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// The pause between two passes over the pull requests.
    pub poll_seconds: u64,
    /// An address on which to take webhooks, such as `127.0.0.1:8084`.
    pub listen: Option<SocketAddr>,
    /// The environment variable that holds the secret with which webhooks are signed.
    pub webhook_secret_env: String,
    /// The GitHub App to act as, in place of `forge.token_env`.
    pub app_id: Option<u64>,
    /// The environment variable that holds the App's private key, or that key's path.
    pub app_key_env: String,
    /// The board's address, to which comments then link.
    pub board_url: Option<String>,
    /// The most writes to the forge in an hour. On GitHub, the default is 450.
    pub writes_per_hour: Option<usize>,
    /// The most writes to the forge in a minute. On GitHub, the default is 60.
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
    /// Whose label names the bot uses, if not joust's. A preset sets this.
    pub labels: Option<String>,
    /// `joust pool` commands to run before each round, such as `["pool build acme/shop"]`. If one
    /// fails, the round goes on.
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
    pub fn arena_repo(config: &Config) -> Result<ArenaRepo> {
        let own = Self::of(config)?;
        ArenaRepo::open(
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
