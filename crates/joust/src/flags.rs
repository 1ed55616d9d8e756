//! The flags that several commands share.

use std::net::SocketAddr;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::Args;
use joust_core::{Error, Result};
use joust_engine::pool::Selection;
use joust_engine::{Arena, Lane, Runner};
use joust_sandbox::Sandbox;

use crate::progress::Bars;

#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Options for every command")]
pub struct Global {
    /// The arena [default: the nearest folder with a joust.toml]
    #[arg(short = 'C', value_name = "DIR", global = true)]
    pub arena: Option<PathBuf>,
    /// The lane, if the arena has several
    #[arg(long, value_name = "NAME", global = true)]
    pub lane: Option<String>,
    /// Change a setting of joust.toml for this command
    #[arg(long, value_name = "KEY=VALUE", global = true)]
    pub config: Vec<String>,
    /// Print the result as JSON
    #[arg(long, global = true)]
    pub json: bool,
    /// Write events to standard error, as JSON lines: error, warn or info
    #[arg(long, value_name = "LEVEL", env = "JOUST_LOG", hide_env_values = true, value_parser = crate::telemetry::level, global = true)]
    pub log: Option<tracing::level_filters::LevelFilter>,
    /// Serve Prometheus metrics while the command runs, such as on 127.0.0.1:9464
    #[arg(long, value_name = "ADDRESS", global = true)]
    pub metrics: Option<SocketAddr>,
    /// Whether the command has `--no-sandbox`, which covers what it installs too.
    #[arg(skip)]
    pub is_unconfined: bool,
}

#[derive(Args)]
pub struct Problems {
    /// Only these: ids or patterns such as 'pallets_click_*', with commas between
    #[arg(long, value_name = "IDS", value_parser = ids)]
    problems: Vec<Selection>,
}

fn ids(text: &str) -> Result<Selection, &'static str> {
    let ids =
        text.split(|c: char| c.is_whitespace() || ",;".contains(c)).filter(|id| !id.is_empty());
    Some(Selection(ids.map(str::to_owned).collect()))
        .filter(|ids| !ids.0.is_empty())
        .ok_or("name at least one problem")
}

impl Problems {
    pub fn selection(&self) -> Selection {
        Selection(self.problems.iter().flat_map(|ids| ids.0.clone()).collect())
    }
}

#[derive(Args)]
pub struct Jobs {
    /// How many to run at once [default: one for each core]
    #[arg(long, short, value_name = "N", visible_alias = "workers")]
    jobs: Option<NonZeroUsize>,
}

impl Jobs {
    pub fn count(&self) -> usize {
        self.jobs.or_else(|| std::thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get)
    }
}

#[derive(Args)]
pub struct Workers {
    #[command(flatten)]
    pub jobs: Jobs,
    /// Send trials to the workers of this NATS server. By default as many run as they have room for
    #[arg(long, value_name = "URL")]
    queue: Option<String>,
}

impl Workers {
    pub fn runner(&self, lane: &Lane, isolation: &Isolation) -> Result<Runner> {
        let runner = isolation.runner(lane, self.jobs.count())?;
        match &self.queue {
            Some(url) => runner.with_queue(url, self.jobs.jobs.map(NonZeroUsize::get)),
            None => Ok(runner),
        }
    }
}

#[derive(Args)]
pub struct Judging {
    /// Grade with the lane's judge, as a round does. An audit lane always does
    #[arg(long)]
    judge: bool,
}

impl Judging {
    pub fn apply(&self, runner: Runner) -> Result<Runner> {
        match &runner.lane.config().judge {
            _ if !self.judge => Ok(runner),
            Some(_) => runner.with_judge(),
            None => Err(Error::input(
                "the lane has no judge",
                "add `judge = { name = \"MODEL\" }` to a lane of the `audit` or `image` pack",
            )),
        }
    }
}

#[derive(Args)]
pub struct Isolation {
    /// Run without the sandbox. Only for code that you trust
    #[arg(long)]
    pub no_sandbox: bool,
}

impl Isolation {
    pub const SANDBOXED: Self = Self { no_sandbox: false };

    pub fn sandbox(&self, arena: &Arena) -> Result<Sandbox> {
        if self.no_sandbox { Ok(Sandbox::unconfined()) } else { arena.sandbox() }
    }

    pub fn runner(&self, lane: &Lane, jobs: usize) -> Result<Runner> {
        Ok(Runner::new(lane.clone(), self.sandbox(&lane.arena)?, jobs, &Bars))
    }
}

/// A name that was pasted often has spaces around it.
pub fn trimmed(text: &str) -> Result<String, std::convert::Infallible> {
    Ok(text.trim().to_owned())
}
