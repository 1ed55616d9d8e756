//! `joust regrade` and `joust replay`

use std::path::PathBuf;

use clap::Args;
use joust_core::{Result, Score, text};
use joust_engine::arena::Role;
use joust_engine::round::{RecheckedTrial, recheck, stored};
use joust_engine::{Arena, Runner};
use joust_record::Report;
use serde::Serialize;

use super::verify::report_path;
use crate::app::App;
use crate::exit::Exit;
use crate::flags::{Global, Isolation, Jobs};
use crate::output;
use crate::output::say;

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

type Again = fn(&Runner, &Report, Option<&str>) -> Result<Vec<RecheckedTrial>>;

#[derive(Serialize)]
struct RecheckResult<'a> {
    round: u32,
    same: bool,
    /// Trials on problems that are still held out, which a clone does not have.
    withheld: usize,
    trials: &'a [RecheckedTrial],
}

impl Recheck {
    pub fn regrade(self, global: &Global) -> Result<Exit> {
        self.run(global, recheck::regrade)
    }

    pub fn replay(self, global: &Global) -> Result<Exit> {
        self.run(global, recheck::replay)
    }

    /// In the report's lane.
    fn open(&self, global: &Global) -> Result<(App, Report)> {
        let Some(typed) = &self.report else {
            let app = App::open(global)?;
            return stored::report(app.lane(), None).map(|report| (app, report));
        };
        let report = joust_record::read_report(&report_path(
            &Arena::locate(global.arena.as_deref())?,
            typed,
        ))?;
        let app = App::open(&Global { lane: Some(report.lane.to_string()), ..global.clone() })?;
        Ok((app, report))
    }

    fn run(&self, global: &Global, again: Again) -> Result<Exit> {
        let (app, report) = self.open(global)?;
        let mut runner = Isolation::SANDBOXED.runner(app.lane(), self.jobs.count())?;
        let is_clone = app.arena.role()? != Role::Arena;
        // A judge's rulings stay in the arena's ledger, so a clone asks the judge for its own.
        if is_clone && report.conditions.as_ref().is_some_and(|ran| ran.judge.is_some()) {
            runner = runner.with_judge()?;
        }
        let trials = again(&runner, &report, self.entry.as_deref())?;
        let round = report.round;
        let withheld = if is_clone && self.entry.is_none() {
            report.counted_trials().len() - trials.len()
        } else {
            0
        };
        let differing: Vec<_> = trials.iter().filter(|trial| !trial.same).collect();
        if global.json {
            output::json(&RecheckResult {
                round,
                same: differing.is_empty(),
                withheld,
                trials: &trials,
            });
            return Ok(Exit::check(differing.is_empty()));
        }
        let score =
            |score: Option<Score>| score.map_or("none".to_owned(), |score| score.get().to_string());
        let row = |trial: &&RecheckedTrial| {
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
        if withheld > 0 {
            say!("Another {withheld} are on problems that are not public, and were not checked.");
        }
        match trials.iter().filter(|trial| trial.same && trial.same_answer == Some(false)).count() {
            0 => {}
            count => say!("In {count} of them the answer differs, but its grade does not."),
        }
        Ok(Exit::check(differing.is_empty()))
    }
}
