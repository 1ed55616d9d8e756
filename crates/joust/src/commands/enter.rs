//! `joust enter`

use std::path::PathBuf;

use clap::Args;
use joust_core::lifecycle::{Commitment, EntryStatus};
use joust_core::{Author, Digest, EntryId, Finding, Result, text};
use joust_engine::intake;
use joust_engine::intake::{Admission, screen};
use serde::Serialize;

use crate::app::App;
use crate::exit::Exit;
use crate::flags::Global;
use crate::output::say;
use crate::{output, show};

#[derive(Args)]
pub struct Enter {
    /// An agent.py, a folder with one or with an agent.toml, or a .zip or .tar.gz of that
    bundle: PathBuf,
    /// Who wrote it
    #[arg(long, value_name = "NAME", value_parser = crate::flags::trimmed)]
    author: String,
    /// Withdraw the author's open entry, and put this one in its place
    #[arg(long)]
    replace: bool,
}

#[derive(Serialize)]
struct EntryResult<'a> {
    entry: &'a EntryId,
    status: &'static str,
    findings: &'a [Finding],
    bundle: Digest,
    #[serde(rename = "try")]
    attempt: u32,
    revealed: Option<&'a Commitment>,
    fork_of: Option<Digest>,
    overtaken: &'a [EntryId],
}

/// An entry's first fields, for a bundle that was not entered.
#[derive(Serialize)]
struct Refusal<'a> {
    entry: (),
    status: &'static str,
    findings: &'a [Finding],
    bundle: (),
}

impl Enter {
    pub fn run(self, global: &Global) -> Result<Exit> {
        let author: Author = self.author.parse()?;
        let app = App::open(global)?;
        let lane = app.lane();
        let path = app.arena.path(&self.bundle);
        let entered = intake::enter(lane, &author, screen::gather(lane, &path)?, self.replace)?;
        match &entered {
            Ok(entered) => print(global, entered),
            Err(findings) if global.json => {
                output::json(&Refusal { entry: (), status: "invalid", findings, bundle: () });
            }
            Err(findings) => {
                say!("{} is invalid, and was not entered:", path.display());
                show::findings(findings);
            }
        }
        Ok(Exit::check(entered.is_ok()))
    }
}

fn print(
    global: &Global,
    Admission { listed, attempt, revealed, findings, overtaken }: &Admission,
) {
    let entry = &listed.entry;
    if global.json {
        return output::json(&EntryResult {
            entry: &entry.entry,
            status: show::status(findings),
            findings,
            bundle: entry.bundle,
            attempt: *attempt,
            revealed: revealed.as_ref(),
            fork_of: entry.fork_of,
            overtaken,
        });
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
        say!("This is {}'s attempt {attempt} against this king.", entry.author);
    }
    if let Some(made) = revealed {
        say!("It matches the commitment of {}.", made.at.strftime("%Y-%m-%d %H:%M:%S UTC"));
        if let Some(score) = &made.score {
            let problems = text::count(score.problems, "problem");
            say!("Its private score is now published: {:.3} on {problems}.", score.mean_score);
        }
    }
}
