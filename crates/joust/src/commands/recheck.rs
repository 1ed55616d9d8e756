//! `joust regrade` and `joust replay`

use std::path::PathBuf;

use clap::Args;
use joust_core::{Result, Score, text};
use joust_engine::round::{RecheckedTrial, recheck, stored};
use joust_engine::{Arena, Runner};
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

type Again = fn(&Runner, Option<u32>, Option<&str>) -> Result<(u32, Vec<RecheckedTrial>)>;

#[derive(Serialize)]
struct RecheckResult<'a> {
    round: u32,
    same: bool,
    trials: &'a [RecheckedTrial],
}

impl Recheck {
    pub fn regrade(self, global: &Global) -> Result<Exit> {
        let (app, round) = self.open(global)?;
        self.run(global, &app, round, recheck::regrade)
    }

    pub fn replay(self, global: &Global) -> Result<Exit> {
        let (app, round) = self.open(global)?;
        self.run(global, &app, round, recheck::replay)
    }

    /// In the report's lane.
    fn open(&self, global: &Global) -> Result<(App, Option<u32>)> {
        let Some(typed) = &self.report else { return Ok((App::open(global)?, None)) };
        let report = joust_record::read_report(&report_path(
            &Arena::locate(global.arena.as_deref())?,
            typed,
        ))?;
        let app = App::open(&Global { lane: Some(report.lane.to_string()), ..global.clone() })?;
        stored::check_is_own(app.lane(), &report)?;
        Ok((app, Some(report.round)))
    }

    fn run(&self, global: &Global, app: &App, round: Option<u32>, again: Again) -> Result<Exit> {
        let runner = Isolation::SANDBOXED.runner(app.lane(), self.jobs.count())?;
        let (round, trials) = again(&runner, round, self.entry.as_deref())?;
        let differing: Vec<_> = trials.iter().filter(|trial| !trial.same).collect();
        if global.json {
            output::json(&RecheckResult { round, same: differing.is_empty(), trials: &trials });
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
        match trials.iter().filter(|trial| trial.same && trial.same_answer == Some(false)).count() {
            0 => {}
            count => say!("In {count} of them the answer differs, but its grade does not."),
        }
        Ok(Exit::check(differing.is_empty()))
    }
}
