//! The commands and the flags that they share.

use std::{net::SocketAddr, num::NonZeroUsize, path::PathBuf};

use clap::{Args, CommandFactory, FromArgMatches, Parser, Subcommand};
use joust_core::{Error, Result};
use joust_engine::{Engine, Lane, Selection};

use crate::commands::{
    board, bot, cache, calibrate, commit, demo, doctor, enter, entries, eval, export, info, init,
    king, lane, leaderboard, manual, mine, pack, parity, pool, problems, recheck, review, rewards,
    room, round, run, seal, serve, shard, simulate, solve, submission, submit, upkeep, validate,
    verify, worker,
};

pub const BY_USER: [(&str, &[&str]); 4] = [
    ("To get started", &["demo", "init", "doctor", "completions", "manual"]),
    (
        "For operators",
        &[
            "status",
            "pool",
            "king",
            "enter",
            "entries",
            "review",
            "withdraw",
            "round",
            "bot",
            "worker",
            "serve",
            "board",
            "room",
            "lane",
            "calibrate",
            "simulate",
            "rewards",
            "export",
            "parity",
            "cache",
            "backup",
            "restore",
            "gc",
            "pack",
        ],
    ),
    (
        "For contestants",
        &[
            "submission",
            "problems",
            "info",
            "shard",
            "run",
            "eval",
            "validate",
            "hash",
            "commit",
            "seal",
            "submit",
            "mine",
        ],
    ),
    ("For onlookers", &["leaderboard", "verify", "regrade", "replay", "solve"]),
];

/// Open king-of-the-hill competitions between AI agents.
#[derive(Parser)]
#[command(name = "joust", version, disable_help_subcommand = true)]
pub struct Cli {
    #[command(flatten)]
    pub global: Global,
    #[command(subcommand)]
    pub command: Command,
}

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
}

#[derive(Subcommand)]
pub enum Command {
    /// Watch a real round, offline and with no key
    Demo(demo::Demo),
    /// Make a new arena
    Init(init::Init),
    /// Check the machine, and list what still blocks a round
    Doctor(doctor::Doctor),
    /// Print the script that completes these commands in a shell
    Completions(manual::Completions),
    /// Write the man pages, or print the command reference
    Manual(manual::Manual),
    /// Build, import, verify and hold out problems
    #[command(subcommand)]
    Pool(pool::Pool),
    /// Seat the first king, or show the present one
    #[command(subcommand)]
    King(king::King),
    /// Enter an agent for the next round
    Enter(enter::Enter),
    /// Run a round, or finish the one that is open
    Round(round::Round),
    /// Run the competition from pull requests
    Bot(bot::Bot),
    /// Run trials that a queue brings
    Worker(worker::Worker),
    /// Show each lane at a glance, and a queue's workers
    Status(upkeep::Status),
    /// Write the whole arena to one file, even during a round
    Backup(upkeep::Backup),
    /// Make an arena from a backup
    Restore(upkeep::Restore),
    /// Remove unused environments and old practice
    Gc(upkeep::Gc),
    /// Serve the board and its API
    #[command(alias = "serve-api")]
    Serve(serve::Serve),
    /// Export the board as files, or issue its tokens
    #[command(subcommand)]
    Board(board::Board),
    /// Run a sealed room, or check its quote
    #[command(subcommand)]
    Room(room::Room),
    /// Encrypt your provider key to the lane's room, for one agent
    Seal(seal::Seal),
    /// Add a lane, or list them
    #[command(subcommand)]
    Lane(lane::Lanes),
    /// Measure the matcher, or a judge, on labelled findings
    Calibrate(calibrate::Calibrate),
    /// Start a new kind of competition, or check one
    #[command(subcommand)]
    Pack(pack::Pack),
    /// Run an agent on one problem
    Run(run::Run),
    /// Score an agent on many problems
    Eval(eval::Eval),
    /// Check a patch against one problem
    Validate(validate::Validate),
    /// List the open entries
    Entries(entries::Entries),
    /// See why entries wait for you, and approve or close them
    Review(review::Review),
    /// Start an agent, or check it before entering it
    #[command(subcommand)]
    Submission(submission::Submission),
    /// Close an entry without a verdict
    Withdraw(entries::Withdraw),
    /// Measure a rule's false-crown rate, power and cost
    Simulate(simulate::Simulate),
    /// Show each author's share of the rewards
    Rewards(rewards::Rewards),
    /// Print the hash of an agent, to commit to
    Hash(commit::Hash),
    /// Put an agent's hash on record before showing the agent
    Commit(commit::Commit),
    /// Show the ratings, the reigns and the matches
    Leaderboard(leaderboard::Leaderboard),
    /// Compare the references' quality with Gittensor's recorded scores
    Parity(parity::Parity),
    /// Write trials in another tool's format
    Export(export::Export),
    /// List this week's practice problems
    Shard(shard::Shard),
    /// Search the practice problems
    Problems(problems::Problems),
    /// Show one practice problem
    Info(info::Info),
    /// Fetch the pool's repositories ahead of time
    Cache(cache::Cache),
    /// Put an agent in a pull request
    Submit(submit::Submit),
    /// Evaluate an agent each week, and submit it when it beats the king
    Mine(mine::Mine),
    /// Run an arena's king on your own issue or contracts
    Solve(solve::Solve),
    /// Check a round's report, from the published files alone
    Verify(verify::Verify),
    /// Grade a round's stored answers again
    Regrade(recheck::Recheck),
    /// Run a round's agents again on their recorded model replies
    Replay(recheck::Recheck),
}

impl Cli {
    pub fn read() -> Self {
        let command = Self::command();
        let heading = command.get_styles().get_header();
        let mut template = "{about}\n\n{usage-heading} {usage}\n".to_owned();
        for (users, names) in BY_USER {
            template += &format!("\n{heading}{users}:{heading:#}\n");
            for (name, about) in names
                .iter()
                .filter_map(|name| Some((name, command.find_subcommand(name)?.get_about()?)))
            {
                template += &format!("  {name:<13}{about}\n");
            }
        }
        template += &format!("\n{heading}Options:{heading:#}\n{{options}}");
        Self::from_arg_matches(&command.help_template(template).get_matches())
            .unwrap_or_else(|error| error.exit())
    }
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
    pub fn engine<'a>(&self, lane: Lane<'a>, isolation: &Isolation) -> Result<Engine<'a>> {
        let engine = crate::app::engine(lane, isolation, self.jobs.count())?;
        match &self.queue {
            Some(url) => engine.with_queue(url, self.jobs.jobs.map(NonZeroUsize::get)),
            None => Ok(engine),
        }
    }
}

#[derive(Args)]
pub struct Judging {
    /// Grade with the lane's judge, as a round does, in place of the pack's free matcher
    #[arg(long)]
    judge: bool,
}

impl Judging {
    pub fn apply<'a>(&self, engine: Engine<'a>) -> Result<Engine<'a>> {
        match &engine.lane.config().judge {
            _ if !self.judge => Ok(engine),
            Some(_) => engine.with_judge(),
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

/// A name that was pasted often has spaces around it.
pub fn trimmed(text: &str) -> Result<String, std::convert::Infallible> {
    Ok(text.trim().to_owned())
}
