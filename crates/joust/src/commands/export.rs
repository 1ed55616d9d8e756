//! `joust export`

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use joust_core::{Error, Result, text};
use joust_engine::round::export::{ExportTrial, TrialExport, TrialSource};
use joust_engine::round::{export, stored};
use joust_engine::{Lane, Progress};
use joust_export::Row;
use joust_patch::Answer;
use serde::Serialize;

use crate::app::App;
use crate::exit::Exit;
use crate::flags::Global;
use crate::output;
use crate::output::say;
use crate::progress::Bars;

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    /// SWE-bench predictions: JSON Lines, or an array if --output ends in .json
    #[value(alias = "swebench", alias = "predictions")]
    SweBench,
    /// An ATIF trajectory for each trial, in the folder --output
    Atif,
    /// JUnit XML, for CI
    Junit,
    /// A row for each trial
    Csv,
    /// An audit lane's findings, as SARIF 2.1.0
    Sarif,
}

#[derive(Args)]
pub struct Export {
    #[arg(ignore_case = true, required_unless_present = "flagged")]
    format: Option<Format>,
    #[arg(long = "format", hide = true, ignore_case = true, conflicts_with = "format")]
    flagged: Option<Format>,
    /// The round's number [default: the latest]
    #[arg(long, value_name = "N")]
    round: Option<u32>,
    /// Only this entry's trials, or those of `king` or `baseline`
    #[arg(long, value_name = "ID")]
    entry: Option<String>,
    /// In place of a round: this agent's latest trial on each problem, as `eval` leaves them
    #[arg(long, value_name = "PATH", conflicts_with_all = ["round", "entry"])]
    agent: Option<PathBuf>,
    /// In place of a round: every round's trials on retired and practice problems
    #[arg(long, conflicts_with_all = ["round", "entry", "agent", "held_out"])]
    retired: bool,
    /// Include trials on held-out problems, which gives those problems away
    #[arg(long)]
    held_out: bool,
    /// Write here [default: standard output]
    #[arg(long, short, value_name = "PATH")]
    output: Option<PathBuf>,
}

#[derive(Serialize)]
struct ExportResult<'a> {
    trials: usize,
    withheld: usize,
    output: Option<&'a str>,
    /// `None` if it went to `output`.
    text: Option<String>,
}

impl Export {
    pub fn run(self, global: &Global) -> Result<Exit> {
        let app = App::open(global)?;
        let lane = app.lane();
        let TrialExport { name, trials, withheld } = self.gather(&app)?;
        let row = |ExportTrial { agent, bundle, title, trial }| Row { agent, bundle, title, trial };
        let rows: Vec<_> = trials.into_iter().map(row).collect();
        let mut count = rows.len();
        if let Some(path) = self.output.as_ref().filter(|_| self.held_out) {
            app.arena.keep_out_of_git(path)?;
        }
        let text = match self.format.or(self.flagged).expect("clap asks for one") {
            Format::Sarif => Some(sarif(&app, &rows)?),
            Format::Csv => Some(joust_export::csv(&rows)),
            Format::Junit => Some(joust_export::junit(&format!("{} {name}", lane.name), &rows)),
            Format::SweBench => {
                app.patch()?;
                let patch = |row: &Row| Ok(patch(lane, row)?.unwrap_or_default());
                let all = joust_export::predictions(&rows, patch)?;
                count = all.len();
                let ending = self.output.as_deref().and_then(Path::extension);
                Some(match ending.is_some_and(|ending| ending == "json") {
                    true => format!("{:#}\n", output::value(&all)),
                    false => all.iter().map(|one| format!("{}\n", output::value(one))).collect(),
                })
            }
            Format::Atif => {
                let fix = "name a folder for them with --output";
                let none = || Error::input("each trajectory is a file of its own", fix);
                write_trajectories(&app, &rows, self.output.as_ref().ok_or_else(none)?)?;
                None
            }
        };
        if let Some((path, text)) = self.output.as_ref().zip(text.as_ref()) {
            output::file(path, text)?;
        }
        if withheld > 0 {
            let trials = text::count(withheld, "trial");
            Bars.warn(&format!("left out {trials} on held-out problems; --held-out includes them"));
        }
        let path = self.output.as_deref().map(Path::to_string_lossy);
        match (global.json, &path) {
            (true, _) => output::json(&ExportResult {
                trials: count,
                withheld,
                output: path.as_deref(),
                text: text.filter(|_| path.is_none()),
            }),
            (false, Some(path)) => {
                say!("Wrote {} of {name} to {path}.", text::count(count, "trial"))
            }
            (false, None) => say!("{}", text.unwrap_or_default().trim_end_matches('\n')),
        }
        Ok(Exit::Done)
    }

    fn gather(&self, app: &App) -> Result<TrialExport> {
        let Some(path) = &self.agent else {
            let round = TrialSource::Round { number: self.round, entry: self.entry.as_deref() };
            let source = if self.retired { TrialSource::Public } else { round };
            return export::trials(app.lane(), &source, self.held_out);
        };
        let bundle = app.bundle(Some(path))?;
        let mut folder = std::path::absolute(app.arena.path(path))?;
        if folder.is_file() && folder.ends_with("agent.py") {
            folder.pop();
        }
        let name = folder.file_name().map_or("agent".into(), |name| name.to_string_lossy());
        export::trials(
            app.lane(),
            &TrialSource::Agent { name: &name, bundle: &bundle },
            self.held_out,
        )
    }
}

fn sarif(app: &App, rows: &[Row]) -> Result<String> {
    if app.lane().config().pack != joust_audit::NAME {
        return Err(Error::input(
            "SARIF holds findings, which only the `audit` pack has",
            "choose such a lane with --lane, or another format",
        ));
    }
    let mut reports = Vec::new();
    for Row { agent, trial, .. } in rows {
        let answer = trial.answer_hash.map(|hash| app.lane().data(&hash)?.parse()).transpose()?;
        let evidence = trial.evidence_hash.and_then(|hash| app.lane().data(&hash).ok());
        let proofs = evidence.map(|evidence| joust_audit::proof_results(&evidence)).transpose()?;
        reports.push(joust_audit::SarifRun {
            agent,
            project: trial.problem.as_str(),
            answer: answer.unwrap_or_default(),
            proofs: proofs.unwrap_or_default(),
        });
    }
    Ok(format!("{:#}\n", joust_audit::sarif(reports)))
}

fn patch(lane: &Lane, row: &Row) -> Result<Option<String>> {
    row.trial.answer_hash.map(|hash| Ok(lane.data(&hash)?.parse::<Answer>()?.diff)).transpose()
}

/// `<agent>/<problem>/trajectory.json`. A second trial on a problem is in `<problem>+2`.
fn write_trajectories(app: &App, rows: &[Row], folder: &Path) -> Result<()> {
    let lane = app.lane();
    let mut met = HashMap::new();
    for row in rows {
        let times: &mut u32 = met.entry((&row.agent, &row.trial.problem)).or_default();
        *times += 1;
        let again = if *times > 1 { format!("+{times}") } else { String::new() };
        let own = folder.join(&row.agent).join(format!("{}{again}", row.trial.problem));
        let exchanges = stored::exchanges(lane, &row.trial)?;
        let patch = if app.patch().is_ok() { patch(lane, row)? } else { None };
        let trajectory = joust_export::trajectory(row, &exchanges, patch.as_deref());
        output::file(&own.join("trajectory.json"), format!("{trajectory:#}\n"))?;
    }
    Ok(())
}
