//! `joust enter`

use std::path::PathBuf;

use clap::Args;
use joust_core::{Author, Result, lifecycle::EntryStatus, text};
use joust_engine::Entered;
use serde_json::json;

use crate::{
    Exit,
    app::App,
    cli::Global,
    output::{self, say},
    show,
};

#[derive(Args)]
pub struct Enter {
    /// An agent.py, a folder with one or with an agent.toml, or a .zip or .tar.gz of that
    bundle: PathBuf,
    /// Who wrote it
    #[arg(long, value_name = "NAME", value_parser = crate::cli::trimmed)]
    author: String,
    /// Withdraw the author's open entry, and put this one in its place
    #[arg(long)]
    replace: bool,
}

impl Enter {
    pub fn run(self, global: &Global) -> Result<Exit> {
        let author: Author = self.author.parse()?;
        let app = App::open(global)?;
        let (lane, path) = (app.lane(), app.path(&self.bundle));
        let entered = lane.enter(&author, lane.read_bundle(&path)?, self.replace)?;
        match &entered {
            Ok(entered) => print(global, entered),
            Err(findings) if global.json => {
                output::json(
                    &json!({ "entry": null, "status": "invalid", "findings": findings, "bundle": null }),
                );
            }
            Err(findings) => {
                say!("{} is invalid, and was not entered:", path.display());
                show::findings(findings);
            }
        }
        Ok(Exit::check(entered.is_ok()))
    }
}

fn print(global: &Global, Entered { listed, attempt, revealed, findings, overtaken }: &Entered) {
    let entry = &listed.entry;
    if global.json {
        return output::json(&json!({
            "entry": entry.entry, "status": show::status(findings), "findings": findings, "bundle": entry.bundle,
            "try": attempt, "revealed": revealed, "fork_of": entry.fork_of, "overtaken": overtaken,
        }));
    }
    let next = match listed.status {
        EntryStatus::Stale => "",
        EntryStatus::Review => " It waits for the operator's review:",
        _ => " It waits for a round.",
    };
    say!("Entered {} (bundle {}).{next}", entry.entry, entry.bundle.short());
    show::findings(findings);
    entry.fork_of.inspect(|king| say!("It is a fork of the king's bundle {}.", king.short()));
    for other in overtaken {
        say!("It was committed to before {other}, which is too like it and goes to review.");
    }
    if *attempt > 1 {
        say!("This is {}'s try {attempt} at this king.", entry.author);
    }
    if let Some(made) = revealed {
        say!("It matches the commitment of {}.", made.at.strftime("%Y-%m-%d %H:%M:%S UTC"));
        if let Some(score) = &made.score {
            let problems = text::count(score.problems, "problem");
            say!("Its private score is now published: {:.3} on {problems}.", score.mean_score);
        }
    }
}
