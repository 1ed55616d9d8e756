//! `joust run`

use std::path::PathBuf;

use clap::Args;
use console::style;
use joust_core::{ProblemId, Result, Status, Trial, text};
use joust_engine::trial::verify;
use joust_engine::{Lane, pool, practice};
use joust_pack::{Body, Data};
use joust_patch::Answer;
use serde::Serialize;
use serde_json::Value;

use crate::app::App;
use crate::exit::Exit;
use crate::flags::{Global, Isolation, Judging};
use crate::output::say;
use crate::show::WithAnswer;
use crate::{output, show};

#[derive(Args)]
pub struct Run {
    /// The problem's id
    #[arg(long, value_name = "ID")]
    problem: String,
    /// An agent.py, or a folder with one or with an agent.toml [default: the bundled agent]
    #[arg(long, value_name = "PATH")]
    agent: Option<PathBuf>,
    /// Grade the answer
    #[arg(long)]
    score: bool,
    /// Show the reference too. By itself, show only that
    #[arg(long)]
    show_ref: bool,
    /// If the answer fails, show the agent why and let it try up to N more times. Implies --score
    #[arg(long, value_name = "N", default_value_t = 0, value_parser = clap::value_parser!(u32).range(..=100))]
    repair: u32,
    /// Save the answer: a patch as its diff, an image as it is, any other as JSON
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Show the agent's reasoning, what it printed, and each failed test
    #[arg(long, short)]
    verbose: bool,
    #[command(flatten)]
    isolation: Isolation,
    #[command(flatten)]
    judging: Judging,
}

#[derive(Serialize)]
struct RunResult<'a> {
    #[serde(flatten)]
    trial: &'a WithAnswer<'a>,
    repairs: usize,
    king: &'a Option<Trial>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reference: Option<Value>,
}

#[derive(Serialize)]
struct ReferenceResult<'a> {
    problem: &'a ProblemId,
    reference: Value,
}

impl Run {
    pub fn run(self, global: &Global) -> Result<Exit> {
        let app = App::open(global)?;
        let lane = app.lane();
        let problem = pool::problem(lane, &self.problem)?;
        if self.repair > 0 {
            app.patch().map_err(|error| error.about("--repair"))?;
        }
        let reference =
            self.show_ref.then(|| lane.pack.reference(&lane.data(&problem.digest)?)).transpose()?;
        let grade = self.score || self.repair > 0;
        if let Some(reference) = reference.as_ref().filter(|_| self.agent.is_none() && !grade) {
            if global.json {
                output::json(&ReferenceResult {
                    problem: &problem.id,
                    reference: reference.parse()?,
                });
            } else if app.patch().is_ok() {
                show::diff(&reference.parse::<Answer>()?.diff);
            } else {
                show::parts(&lane.pack.info().present.answer(reference, None)?);
            }
            return Ok(Exit::Done);
        }

        let bundle = app.bundle(self.agent.as_deref())?;
        let runner = self.judging.apply(self.isolation.runner(app.lane(), 1)?)?;
        let runner = if grade { runner.with_agents()? } else { runner.with_ungraded_agents()? };
        let king = practice::kings_trials(lane)?(&problem.digest)?;
        let tries = practice::run(
            &runner,
            &verify::ready(&runner, &problem)?,
            &bundle,
            grade,
            self.repair,
        )?;
        let (last, earlier) = tries.split_last().expect("there is always a first try");
        let shown = WithAnswer::load(lane, last)?;
        show::warn_of_unscored(lane, last)?;
        if global.json {
            output::json(&RunResult {
                trial: &shown,
                repairs: earlier.len(),
                king: &king,
                reference: reference.as_ref().map(Data::parse).transpose()?,
            });
        } else {
            say!("{}: {}", style(&problem.id).bold(), text::one_line(&problem.title, 200));
            earlier
                .iter()
                .zip(1..)
                .for_each(|(trial, number)| say!("Try {number} failed: {}", show::reason(trial)));
            self.print(lane, last, reference.as_ref())?;
            king.iter().for_each(|kings| say!("The king's latest: {}", sentence(kings)));
            say!("Used {}; {}.", show::usage(&tries), show::isolation(last.sandboxed));
        }
        if let Some((file, answer)) = self.output.zip(shown.answer) {
            let bytes = match lane.config().pack.as_str() {
                joust_patch::NAME => Answer::bytes_of(&Data::of(&answer).parse::<Answer>()?.diff),
                joust_image::NAME => Data::of(&answer).parse::<joust_image::Answer>()?.image,
                _ => format!("{answer:#}\n").into_bytes(),
            };
            output::file(&file, bytes)?;
        }
        Ok(if last.status == Status::Void { Exit::MachineFailed } else { Exit::Done })
    }

    fn print(&self, lane: &Lane, trial: &Trial, reference: Option<&Data>) -> Result<()> {
        if self.verbose || trial.status == Status::AgentFault {
            let log = trial
                .log_hash
                .map(|hash| lane.data(&hash))
                .transpose()?
                .map(|log| String::from_utf8_lossy(&log.0).into_owned())
                .unwrap_or_default();
            let skipped = if self.verbose { 0 } else { log.lines().count().saturating_sub(20) };
            section("The agent printed", &log.lines().skip(skipped).collect::<Vec<_>>().join("\n"));
        }
        let answer = trial.answer_hash.map(|hash| lane.data(&hash)).transpose()?;
        for (title, answer) in [("Answer", answer.as_ref()), ("Reference", reference)] {
            let Some(answer) = answer else { continue };
            let mut parts = lane.pack.info().present.answer(answer, None)?;
            parts.retain(|part| self.verbose || !matches!(part.body, Body::Prose(_)));
            match parts.first_mut() {
                Some(first) if !matches!(first.body, Body::Prose(_)) => {
                    first.title = title.to_owned()
                }
                _ => section(title, "(empty)"),
            }
            show::parts(&parts);
        }
        if let Some(evidence) = trial.evidence_hash.filter(|_| self.verbose) {
            show::parts(&lane.pack.info().present.evidence(&lane.data(&evidence)?, true)?);
        }
        say!("\nResult: {}", sentence(trial));
        show::requirements(trial).or(show::graders([trial])).inspect(|sentence| say!("{sentence}"));
        if let Some(assessment) = show::assessment(lane, trial)? {
            say!("{}", show::quality(&assessment));
        }
        Ok(())
    }
}

fn sentence(trial: &Trial) -> String {
    match trial.status {
        Status::Ungraded => format!("{}; --score grades it", show::outcome(trial)),
        _ if trial.reason.is_some() => {
            format!("{} ({})", show::outcome(trial), show::reason(trial))
        }
        _ => show::outcome(trial),
    }
}

fn section(title: &str, body: &str) {
    if !body.trim().is_empty() {
        say!("\n{}\n{}", style(title).bold(), text::printable(body).trim_end());
    }
}
