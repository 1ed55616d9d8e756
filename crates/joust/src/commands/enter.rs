//! `joust enter`

use std::path::PathBuf;

use clap::Args;
use joust_core::{Author, Result, lifecycle::EntryStatus, text};
use joust_engine::Entered;
use joust_screen::Finding;
use serde_json::json;

use crate::{
    Exit,
    app::App,
    cli::Global,
    output::{self, say},
};

#[derive(Args)]
pub struct Enter {
    /// An agent.py, or a folder with one or with an agent.toml
    bundle: PathBuf,
    /// Who wrote it
    #[arg(long, value_name = "NAME")]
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
        let entered = match lane.screen(&path)? {
            Ok(bundle) => lane.enter(&author, &bundle, self.replace)?,
            Err(findings) => Err(findings),
        };
        match &entered {
            Ok(entered) => print(global, entered),
            Err(findings) if global.json => {
                output::json(
                    &json!({ "entry": null, "status": "invalid", "findings": findings, "bundle": null }),
                );
            }
            Err(findings) => {
                say!("{} is invalid, and was not entered:", path.display());
                print_findings(findings);
            }
        }
        Ok(Exit::check(entered.is_ok()))
    }
}

fn print(global: &Global, Entered { listed, attempt, revealed, findings }: &Entered) {
    let entry = &listed.entry;
    if global.json {
        return output::json(&json!({
            "entry": entry.entry, "status": "pending", "findings": findings, "bundle": entry.bundle,
            "try": attempt, "revealed": revealed,
        }));
    }
    let next = if listed.status == EntryStatus::Stale { "" } else { " It waits for a round." };
    say!("Entered {} (bundle {}).{next}", entry.entry, entry.bundle.short());
    print_findings(findings);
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

fn print_findings(findings: &[Finding]) {
    for found in findings {
        say!("  [{}] {}; {}", found.rule, text::one_line(&found.message, 400), found.fix);
    }
}
