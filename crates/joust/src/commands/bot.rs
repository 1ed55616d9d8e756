//! `joust bot`

use std::process::{Command, Stdio};
use std::sync::Mutex;

use clap::Args;
use joust_bot::labels::Labels;
use joust_bot::vault::Vault;
use joust_bot::{Action, Host, Mode, Remote};
use joust_core::{Error, Result, text};
use joust_engine::{Arena, Config, Lane, Progress, Runner};
use serde::Serialize;

use crate::app::App;
use crate::exit::Exit;
use crate::flags::{Global, Isolation, Workers};
use crate::output;
use crate::output::say;
use crate::packs::EXTENSIONS;
use crate::progress::Bars;

#[derive(Args)]
pub struct Bot {
    /// One pass, with a round if one is due, for cron or Actions
    #[arg(long)]
    once: bool,
    /// Run a round now, in each lane where an entry waits
    #[arg(long)]
    round: bool,
    /// Print what one pass would do, and do none of it
    #[arg(long)]
    dry_run: bool,
    /// Keep the ledger in the repository, encrypted under JOUST_VAULT_KEY
    #[arg(long)]
    vault: bool,
    #[command(flatten)]
    workers: Workers,
}

struct BotHost<'a> {
    global: &'a Global,
    flags: &'a Bot,
    /// For the one JSON result of a single pass.
    actions: Mutex<Vec<Action>>,
}

#[derive(Serialize)]
struct PassResult {
    dry_run: bool,
    actions: Vec<Action>,
}

impl Bot {
    fn is_once(&self) -> bool {
        self.once || self.dry_run
    }

    pub fn run(self, global: &Global) -> Result<Exit> {
        // The ledger may have to be fetched before the arena can be opened.
        let root = Arena::locate(global.arena.as_deref())?;
        let remote =
            Remote::open(&root, &Config::load(&root, &global.config, &EXTENSIONS)?, self.dry_run)?;
        let vault = self.vault.then(Vault::open).transpose()?;
        vault.iter().try_for_each(|vault| vault.restore(&remote))?;

        let app = App::open_all(global)?;
        let host = BotHost { global, flags: &self, actions: Mutex::default() };
        let mode = if self.is_once() { Mode::Once } else { Mode::Service };
        let ran = joust_bot::Bot::new(remote, app.lanes, &host, vault, self.dry_run)?
            .run(mode, self.round);
        let actions = host.actions.into_inner().unwrap_or_default();
        if global.json {
            output::json(&PassResult { dry_run: self.dry_run, actions });
        } else if actions.is_empty() && ran.is_ok() {
            say!("Nothing to do.");
        }
        ran.map(|()| Exit::Done)
    }
}

impl Host for BotHost<'_> {
    fn runner(&self, lane: &Lane) -> Result<Runner> {
        self.flags.workers.runner(lane, &Isolation::SANDBOXED)?.for_rounds()
    }

    fn labels(&self, lane: &Lane) -> Result<Labels> {
        joust_compat::labels::of(&lane.arena.config, &lane.name)
    }

    fn command_words(&self) -> &[&str] {
        &joust_compat::labels::COMMAND_WORDS
    }

    fn command(&self, lane: &Lane, words: &[String]) -> Result<()> {
        let mut joust = Command::new(std::env::current_exe()?);
        joust.current_dir(&lane.arena.root).args(["--lane", lane.name.as_str()]);
        joust.args(self.global.config.iter().flat_map(|change| ["--config", change])).args(words);
        let failed = || {
            Error::machine(
                format!("`joust {}` failed", words.join(" ")),
                "the round goes on with the pool as it is",
            )
        };
        joust
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .status()?
            .success()
            .then_some(())
            .ok_or_else(failed)
    }

    fn tell(&self, action: Action) {
        tracing::info!(name: "action", kind = action.action, pull_request = action.pull_request);
        let pull = action.pull_request.map(|number| format!("#{number} ")).unwrap_or_default();
        let would = if self.flags.dry_run { "would " } else { "" };
        match (self.global.json, self.flags.is_once()) {
            (false, _) => {
                say!("{pull}{would}{}: {}", action.action, text::one_line(&action.detail, 600))
            }
            (true, false) => output::json_line(&action),
            (true, true) => {}
        }
        if let Some(mut actions) = self.actions.lock().ok().filter(|_| self.flags.is_once()) {
            actions.push(action);
        }
    }

    fn warn(&self, warning: &str) {
        Bars.warn(warning);
    }
}
