//! `joust entries` and `joust withdraw`

use clap::Args;
use joust_core::Result;
use joust_core::lifecycle::{EntryState, EntryStatus};
use joust_engine::intake;
use serde::Serialize;

use crate::app::App;
use crate::exit::Exit;
use crate::flags::Global;
use crate::output;
use crate::output::say;

#[derive(Args)]
pub struct Entries {
    /// Closed entries too
    #[arg(long)]
    all: bool,
}

#[derive(Serialize)]
pub struct EntryList<'a> {
    pub entries: &'a [EntryState],
}

#[derive(Serialize)]
pub struct NewStatus<'a> {
    pub entry: &'a str,
    pub status: EntryStatus,
}

impl Entries {
    pub fn run(self, global: &Global) -> Result<Exit> {
        let app = App::open(global)?;
        app.arena.require_ledger_or(
            "list its entries",
            "`joust leaderboard` lists those that have met the king",
        )?;
        let mut entries = app.lane().state()?.entries;
        entries.retain(|listed| self.all || listed.status.is_open());
        let row = |EntryState { entry, status, .. }: &EntryState| {
            let status = format!("{status:?}{}", if entry.rematch { ", a rematch" } else { "" });
            let committed = entry.committed_at.strftime("%Y-%m-%d %H:%M").to_string();
            [entry.entry.to_string(), entry.bundle.short(), committed, status.to_lowercase()]
        };
        if global.json {
            output::json(&EntryList { entries: &entries });
        } else if entries.is_empty() {
            say!("No entry is open. `joust enter BUNDLE --author NAME` adds one.");
        } else {
            output::table(
                ["entry", "bundle", "committed (UTC)", "status"],
                entries.iter().map(row),
            );
        }
        Ok(Exit::Done)
    }
}

#[derive(Args)]
pub struct Withdraw {
    /// Its id, such as ada-2
    entry: String,
}

impl Withdraw {
    pub fn run(self, global: &Global) -> Result<Exit> {
        let app = App::open(global)?;
        app.arena.require_ledger_or("withdraw an entry", "close your pull request")?;
        intake::withdraw(app.lane(), &self.entry.parse()?)?;
        if global.json {
            output::json(&NewStatus { entry: &self.entry, status: EntryStatus::Withdrawn });
        } else {
            say!("Withdrew {}.", self.entry);
        }
        Ok(Exit::Done)
    }
}
