//! `joust review`

use std::path::PathBuf;

use clap::{Args, Subcommand};
use console::style;
use joust_core::lifecycle::{EntryState, EntryStatus};
use joust_core::{Error, Evidence, Result, text};
use joust_engine::{Lane, intake};
use joust_sandbox::tree;

use super::entries::{EntryList, NewStatus};
use crate::app::App;
use crate::exit::Exit;
use crate::flags::Global;
use crate::output::say;
use crate::{output, show};

#[derive(Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Review {
    /// Show this entry's evidence [default: list all that are in review]
    entry: Option<String>,
    /// Write its files to a new folder, to read them
    #[arg(long, value_name = "DIR", requires = "entry")]
    export: Option<PathBuf>,
    #[command(subcommand)]
    decision: Option<Decision>,
}

#[derive(Subcommand)]
enum Decision {
    /// Let an entry into the next round. If it has won already, the next round crowns it on that evidence
    Approve { entry: String },
    /// Close an entry as invalid
    #[command(visible_alias = "reject")]
    Close {
        entry: String,
        /// Why, for the record
        #[arg(long, value_name = "TEXT")]
        reason: Option<String>,
    },
}

impl Review {
    pub fn run(self, global: &Global) -> Result<Exit> {
        let app = App::open(global)?;
        app.arena.require_ledger("review entries")?;
        let lane = app.lane();
        let (entry, status, said) = match self.decision {
            None => return self.show(global, lane),
            Some(Decision::Approve { entry }) => {
                let status = intake::approve(lane, &entry.parse()?)?.status;
                (entry, status, "is approved, and waits for a round")
            }
            Some(Decision::Close { entry, reason }) => {
                intake::reject(lane, &entry.parse()?, reason)?;
                (entry, EntryStatus::Invalid, "is closed as invalid")
            }
        };
        if global.json {
            output::json(&NewStatus { entry: &entry, status });
        } else {
            say!("{entry} {said}.");
        }
        Ok(Exit::Done)
    }

    fn show(&self, global: &Global, lane: &Lane) -> Result<Exit> {
        let mut entries = lane.state()?.entries;
        entries.retain(|listed| match &self.entry {
            Some(wanted) => listed.entry.entry.as_str() == wanted,
            None => listed.status == EntryStatus::Review,
        });
        if let Some(wanted) = self.entry.as_ref().filter(|_| entries.is_empty()) {
            return Err(Error::missing(
                format!("there is no entry `{}`", text::one_line(wanted, 100)),
                "see `joust entries --all`",
            ));
        }
        if let Some(folder) = &self.export {
            if folder.exists() {
                return Err(Error::input(
                    format!("{} already exists", folder.display()),
                    "name a new folder",
                ));
            }
            tree::write_all(folder, &lane.ledger().bundle(&entries[0].entry.bundle)?.files)?;
        }
        if global.json {
            output::json(&EntryList { entries: &entries });
            return Ok(Exit::Done);
        }
        for EntryState { entry, status, findings, .. } in &entries {
            let status = format!("{status:?}").to_lowercase();
            say!("{} (bundle {}): {status}", style(&entry.entry).bold(), entry.bundle.short());
            show::findings(findings);
            for Evidence { problem, answer_hash, detail } in
                findings.iter().flat_map(|found| &found.evidence).filter(|_| self.entry.is_some())
            {
                say!("\n{}", style(format!("On {problem}, this answer {detail}:")).bold());
                show::parts(&lane.pack.info().present.answer(&lane.data(answer_hash)?, None)?);
            }
            say!();
        }
        match entries.iter().any(|listed| listed.status == EntryStatus::Review) {
            true => say!(
                "Read one with `joust review ENTRY --export DIR`, then `joust review approve|close ENTRY`."
            ),
            false if self.entry.is_none() => say!("No entry is in review."),
            false => {}
        }
        Ok(Exit::Done)
    }
}
