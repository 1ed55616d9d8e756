//! `joust bot`

use std::{
    process::{Command, Stdio},
    sync::Mutex,
};

use clap::Args;
use joust_bot::{Action, Host, Mode, Remote, vault::Vault};
use joust_core::{Error, Result, text};
use joust_engine::{Arena, Config, Engine, Lane, Progress};
use serde_json::json;

use crate::{
    Exit,
    app::App,
    cli::{Global, Isolation, Workers},
    output::{self, say},
    packs::PACKS,
    progress::Bars,
};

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

struct Running<'a> {
    global: &'a Global,
    flags: &'a Bot,
    /// For the one JSON result of a single pass.
    actions: Mutex<Vec<Action>>,
}

impl Bot {
    fn is_once(&self) -> bool {
        self.once || self.dry_run
    }

    pub fn run(self, global: &Global) -> Result<Exit> {
        // The ledger may have to be fetched before the arena can be opened.
        let root = Arena::locate(global.arena.as_deref())?;
        let remote =
            Remote::open(&root, &Config::load(&root, &global.config, &PACKS)?, self.dry_run)?;
        let vault = self.vault.then(Vault::open).transpose()?;
        vault.iter().try_for_each(|vault| vault.restore(&remote))?;

        let app = App::open_all(global)?;
        let host = Running { global, flags: &self, actions: Mutex::default() };
        let mode = if self.is_once() { Mode::Once } else { Mode::Service };
        let ran = joust_bot::Bot::new(remote, app.lanes(), &host, vault, self.dry_run)?
            .run(mode, self.round);
        let actions = host.actions.into_inner().unwrap_or_default();
        if global.json {
            output::json(&json!({ "dry_run": self.dry_run, "actions": actions }));
        } else if actions.is_empty() && ran.is_ok() {
            say!("Nothing to do.");
        }
        ran.map(|()| Exit::Done)
    }
}

impl Host for Running<'_> {
    fn engine<'a>(&'a self, lane: Lane<'a>) -> Result<Engine<'a>> {
        self.flags.workers.engine(lane, &Isolation { no_sandbox: false })?.for_rounds()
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
            (true, false) => output::line(&json!(action).to_string()),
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
