//! `joust run`

use std::path::PathBuf;

use clap::Args;
use console::style;
use fs_err as fs;
use joust_core::{Result, Status, Trial, text};
use joust_engine::Lane;
use joust_pack::Pack;
use joust_patch::Answer;
use serde::Serialize;
use serde_json::json;

use crate::{
    Exit,
    app::App,
    cli::{Global, Isolation},
    output::{self, say},
    show::{self, WithAnswer},
};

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
    /// Save the answer's diff
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Show the agent's reasoning, what it printed, and each failed test
    #[arg(long, short)]
    verbose: bool,
    #[command(flatten)]
    isolation: Isolation,
}

#[derive(Serialize)]
struct Ran<'a> {
    #[serde(flatten)]
    trial: &'a WithAnswer<'a>,
    repairs: usize,
    king: &'a Option<Trial>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reference: Option<&'a Answer>,
}

impl Run {
    pub fn run(self, global: &Global) -> Result<Exit> {
        let app = App::open(global)?;
        let lane = app.lane();
        let problem = lane.problem(&self.problem)?;
        let reference: Option<Answer> = self
            .show_ref
            .then(|| app.pack.reference(&lane.data(&problem.digest)?)?.parse())
            .transpose()?;
        let grade = self.score || self.repair > 0;
        if let Some(reference) = reference.as_ref().filter(|_| self.agent.is_none() && !grade) {
            if global.json {
                output::json(&json!({ "problem": problem.id, "reference": reference }));
            } else {
                print_diff(&reference.diff);
            }
            return Ok(Exit::Done);
        }

        let bundle = app.bundle(self.agent.as_deref())?;
        let engine = app.engine(&self.isolation, 1)?.with_agents()?;
        let king = lane.kings_trials()?(&problem.digest)?;
        let tries = engine.run(&engine.ready(&problem)?, &bundle, grade, self.repair)?;
        let (last, earlier) = tries.split_last().expect("there is always a first try");
        let shown = WithAnswer::load(&lane, last)?;
        show::warn_of_unscored(&lane, last)?;
        if global.json {
            output::json(&Ran {
                trial: &shown,
                repairs: earlier.len(),
                king: &king,
                reference: reference.as_ref(),
            });
        } else {
            say!("{}: {}", style(&problem.id).bold(), text::one_line(&problem.title, 200));
            earlier
                .iter()
                .zip(1..)
                .for_each(|(trial, number)| say!("Try {number} failed: {}", show::reason(trial)));
            self.print(&lane, &shown, reference.as_ref())?;
            king.iter().for_each(|kings| say!("The king's latest: {}", sentence(kings)));
            say!("Used {}; {}.", show::usage(&tries), show::isolation(last.sandboxed));
        }
        if let Some((file, answer)) = self.output.zip(shown.answer) {
            fs::write(file, answer.diff)?;
        }
        Ok(if last.status == Status::Void { Exit::MachineFailed } else { Exit::Done })
    }

    fn print(
        &self,
        lane: &Lane,
        WithAnswer { trial, answer }: &WithAnswer,
        reference: Option<&Answer>,
    ) -> Result<()> {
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
        if self.verbose {
            section("Reasoning", answer.as_ref().map_or("", |answer| &answer.reasoning));
            section(
                "Tests",
                &show::evidence(lane, trial)?
                    .map(|evidence| evidence.to_string())
                    .unwrap_or_default(),
            );
        }
        for (title, answer) in [("Answer", answer.as_ref()), ("Reference", reference)] {
            if let Some(answer) = answer {
                say!("\n{}", style(title).bold());
                print_diff(if answer.diff.trim().is_empty() { "(empty)" } else { &answer.diff });
            }
        }
        say!("\nResult: {}", sentence(trial));
        show::requirements(trial).inspect(|sentence| say!("{sentence}"));
        if let Some(assessment) = show::assessment(lane, trial)? {
            say!("{}", show::quality(&assessment));
        }
        Ok(())
    }
}

fn sentence(trial: &Trial) -> String {
    match trial.status {
        Status::Ungraded => format!("{}; --score runs the hidden tests", show::outcome(trial)),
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

fn print_diff(diff: &str) {
    for line in text::printable(diff).lines() {
        let line = match line.as_bytes().first() {
            Some(b'+') => style(line).green(),
            Some(b'-') => style(line).red(),
            Some(b'@') => style(line).cyan(),
            _ => style(line),
        };
        say!("{line}");
    }
}
