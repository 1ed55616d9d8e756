//! `joust validate`

use std::path::PathBuf;

use clap::Args;
use joust_core::{ErrorKind, Result, Score, text};
use joust_engine::trial::verify;
use joust_engine::{Progress, pool, practice};
use joust_pack::Data;
use joust_patch::Answer;
use joust_patch::score::Assessment;
use serde::Serialize;

use crate::app::App;
use crate::exit::Exit;
use crate::flags::{Global, Isolation};
use crate::output::say;
use crate::progress::Bars;
use crate::{output, show};

#[derive(Args)]
pub struct Validate {
    /// The problem's id
    #[arg(long, value_name = "ID")]
    problem: String,
    /// A unified diff against the problem's base commit
    #[arg(long, value_name = "FILE")]
    patch: PathBuf,
    /// Run the hidden tests too
    #[arg(long)]
    run_tests: bool,
    #[command(flatten)]
    isolation: Isolation,
}

#[derive(Serialize)]
struct PatchCheck<'a> {
    applied: bool,
    resolved: Option<bool>,
    /// What the patch earns. Until the tests are run, what it earns if it resolves.
    quality: Option<f64>,
    measured_quality: Option<f64>,
    reference_quality: Option<f64>,
    unscored: Vec<String>,
    fail_to_pass: Option<f64>,
    score: Option<Score>,
    reason: Option<&'a String>,
    sandboxed: Option<bool>,
}

impl Validate {
    pub fn run(self, global: &Global) -> Result<Exit> {
        let app = App::open(global)?;
        let lane = app.lane();
        let pack = app.patch()?;
        let problem = pool::problem(lane, &self.problem)?;
        let path = app.arena.path(&self.patch);
        let answer = Answer::read(&path)?;
        let data = lane.data(&problem.digest)?;
        let not_applied = pack.why_not_applied(&data, &answer)?;
        let trial = if self.run_tests && not_applied.is_none() {
            let runner = self.isolation.runner(app.lane(), 1)?;
            Some(practice::grade_answer(
                &runner,
                &verify::ready(&runner, &problem)?,
                &Data::of(&answer),
            )?)
        } else {
            None
        };
        let trial = trial.as_ref();
        let graded_by = trial.map_or(Ok(None), |trial| show::assessment(lane, trial))?;
        let assessment =
            graded_by.map_or_else(|| assess(&app, &data, &answer), |it| Ok(Some(it)))?;
        let resolved = self.run_tests.then(|| trial.is_some_and(show::is_resolved));
        let checked = PatchCheck {
            applied: not_applied.is_none(),
            resolved,
            quality: match &assessment {
                Some(assessment) => Some(assessment.earned(resolved != Some(false))),
                None => not_applied.as_ref().map(|_| 0.0),
            },
            measured_quality: assessment.as_ref().map(|found| found.answer.quality.score),
            reference_quality: assessment.as_ref().map(|found| found.reference.quality.score),
            unscored: assessment.as_ref().map(Assessment::unscored).unwrap_or_default(),
            fail_to_pass: trial.and_then(|trial| show::metric(trial, "fail_to_pass")),
            score: trial.and_then(|trial| trial.score),
            reason: not_applied
                .as_ref()
                .map(|error| &error.message)
                .or(trial.and_then(|trial| trial.reason.as_ref())),
            sandboxed: trial.map(|trial| trial.sandboxed),
        };
        checked.unscored.iter().for_each(|sentence| Bars.warn(sentence));
        let exit = Exit::check(checked.reason.is_none());
        if global.json {
            output::json(&checked);
            return Ok(exit);
        }

        if let Some(error) = &not_applied {
            say!("{}: {}", path.display(), text::printable(&error.with_fix()));
        } else if let Some(trial) = trial {
            show::evidence(lane, trial)?.iter().for_each(|evidence| {
                text::printable(&evidence.to_string()).lines().for_each(output::line)
            });
            let verb = if show::is_resolved(trial) { "resolves" } else { "does not resolve" };
            say!(
                "{} applies, and {verb} {} ({}).",
                path.display(),
                problem.id,
                show::isolation(trial.sandboxed)
            );
            show::requirements(trial).inspect(|sentence| say!("{sentence}"));
        } else {
            say!("{} applies. --run-tests runs the hidden tests too.", path.display());
        }
        if let Some(assessment) = assessment.filter(|_| resolved != Some(false)) {
            say!("{}", show::quality(&assessment));
        }
        Ok(exit)
    }
}

/// A reference that has no quality says nothing about whether the patch is valid.
fn assess(app: &App, problem: &Data, answer: &Answer) -> Result<Option<Assessment>> {
    match app.patch()?.assess(problem, answer) {
        Err(error) if error.kind == ErrorKind::Input => {
            Bars.warn(&format!("quality cannot be scored: {}", error.with_fix()));
            Ok(None)
        }
        other => other,
    }
}
