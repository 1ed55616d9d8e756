//! `joust verify`

use std::path::{Path, PathBuf};

use clap::Args;
use console::style;
use joust_core::{EntryId, Result, text};
use joust_engine::Arena;
use joust_record::{PublicKey, Verification};
use serde::Serialize;

use crate::exit::Exit;
use crate::flags::Global;
use crate::output;
use crate::output::say;

#[derive(Args)]
pub struct Verify {
    /// A runs/<round>/report.json, its folder, or the round's number
    report: PathBuf,
    /// The arena's public key, from a source that you trust
    #[arg(long, value_name = "HEX")]
    key: Option<PublicKey>,
}

#[derive(Serialize)]
struct VerifyResult<T> {
    valid: bool,
    round: Option<u32>,
    crowned: Option<EntryId>,
    checks: T,
    notes: Vec<String>,
}

/// The report that the user means.
pub fn report_path(arena: &Path, typed: &Path) -> PathBuf {
    let meant = [typed.to_owned(), arena.join(typed), arena.join("runs").join(typed)];
    let found = meant.into_iter().find(|path| path.exists()).unwrap_or_else(|| typed.to_owned());
    if found.is_dir() { found.join("report.json") } else { found }
}

impl Verify {
    pub fn run(self, global: &Global) -> Result<Exit> {
        let arena = global.arena.clone().or_else(|| Arena::locate(None).ok()).unwrap_or_default();
        let Verification { report, checks, notes, .. } =
            joust_record::verify(&report_path(&arena, &self.report), &arena, self.key)?;
        let valid = checks.iter().all(|check| check.ok);
        if global.json {
            output::json(&VerifyResult {
                valid,
                round: report.as_ref().map(|report| report.round),
                crowned: report.and_then(|report| report.crowned).filter(|_| valid),
                checks,
                notes,
            });
            return Ok(Exit::check(valid));
        }
        let width = checks.iter().map(|check| check.name.len()).fold(10, usize::max);
        for check in &checks {
            let mark =
                if check.ok { style("ok    ").green() } else { style("FAILED").red().bold() };
            say!("{mark}  {:<width$}  {}", check.name, text::one_line(&check.detail, 600));
        }
        match report.filter(|_| valid) {
            Some(report) => {
                say!(
                    "\n{}",
                    style(format!("Round {} of lane `{}` holds.", report.round, report.lane))
                        .bold()
                );
                notes.iter().for_each(|note| say!("- {note}"));
            }
            None => say!("\n{}", style("This report does not hold.").red().bold()),
        }
        Ok(Exit::check(valid))
    }
}
