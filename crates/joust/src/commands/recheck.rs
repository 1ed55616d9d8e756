//! `joust regrade` and `joust replay`

use std::path::PathBuf;

use clap::Args;
use joust_core::{Result, Score, text};
use joust_engine::{Arena, Engine, Rechecked};
use serde_json::json;

use super::verify::report_path;
use crate::{
    Exit,
    app::App,
    cli::{Global, Isolation, Jobs},
    output::{self, say},
};

#[derive(Args)]
pub struct Recheck {
    /// A runs/<round>/report.json, its folder, or the round's number [default: the latest round]
    report: Option<PathBuf>,
    /// Only this entry's trials, or those of `king` or `baseline`
    #[arg(long, value_name = "ID")]
    entry: Option<String>,
    #[command(flatten)]
    jobs: Jobs,
}

type Again<'a> = fn(&Engine<'a>, Option<u32>, Option<&str>) -> Result<(u32, Vec<Rechecked>)>;

impl Recheck {
    pub fn regrade(self, global: &Global) -> Result<Exit> {
        let (app, round) = self.open(global)?;
        self.run(global, &app, round, Engine::regrade)
    }

    pub fn replay(self, global: &Global) -> Result<Exit> {
        let (app, round) = self.open(global)?;
        self.run(global, &app, round, Engine::replay)
    }

    /// In the report's lane.
    fn open(&self, global: &Global) -> Result<(App, Option<u32>)> {
        let Some(typed) = &self.report else { return Ok((App::open(global)?, None)) };
        let report = joust_record::read_report(&report_path(
            &Arena::locate(global.arena.as_deref())?,
            typed,
        ))?;
        let app = App::open(&Global { lane: Some(report.lane.to_string()), ..global.clone() })?;
        app.lane().check_is_own(&report)?;
        Ok((app, Some(report.round)))
    }

    fn run<'a>(
        &self,
        global: &Global,
        app: &'a App,
        round: Option<u32>,
        again: Again<'a>,
    ) -> Result<Exit> {
        let engine = app.engine(&Isolation { no_sandbox: false }, self.jobs.count())?;
        let (round, trials) = again(&engine, round, self.entry.as_deref())?;
        let differing: Vec<_> = trials.iter().filter(|trial| !trial.same).collect();
        if global.json {
            output::json(
                &json!({ "round": round, "same": differing.is_empty(), "trials": trials }),
            );
            return Ok(Exit::check(differing.is_empty()));
        }
        let score =
            |score: Option<Score>| score.map_or("none".to_owned(), |score| score.get().to_string());
        let row = |trial: &&Rechecked| {
            let reason = text::one_line(trial.reason.as_deref().unwrap_or_default(), 300);
            [
                trial.agent.clone(),
                trial.problem.to_string(),
                score(trial.recorded),
                score(trial.score),
                reason,
            ]
        };
        if !differing.is_empty() {
            output::table(
                ["agent", "problem", "recorded", "now", "why"],
                differing.iter().map(row),
            );
        }
        let all = text::count(trials.len(), "trial");
        say!("Round {round}: {} of {all} came out as recorded.", trials.len() - differing.len());
        match trials.iter().filter(|trial| trial.same && trial.same_answer == Some(false)).count() {
            0 => {}
            count => say!("In {count} of them the answer differs, but its grade does not."),
        }
        Ok(Exit::check(differing.is_empty()))
    }
}
