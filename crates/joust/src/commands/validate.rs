//! `joust validate`

use std::path::PathBuf;

use clap::Args;
use joust_core::{Result, Score, text};
use joust_pack::Data;
use joust_patch::Answer;
use serde_json::json;

use crate::{
    Exit,
    app::App,
    cli::{Global, Isolation},
    output::{self, say},
    show,
};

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

impl Validate {
    pub fn run(self, global: &Global) -> Result<Exit> {
        let app = App::open(global)?;
        let lane = app.lane();
        let problem = lane.problem(&self.problem)?;
        let path = app.path(&self.patch);
        let answer = Answer::read(&path)?;
        let not_applied = app.pack.why_not_applied(&lane.data(&problem.digest)?, &answer)?;
        let trial = if self.run_tests && not_applied.is_none() {
            let engine = app.engine(&self.isolation, 1)?;
            Some(engine.grade_answer(&engine.ready(&problem)?, &Data::of(&answer))?)
        } else {
            None
        };
        let resolved = self
            .run_tests
            .then(|| trial.as_ref().is_some_and(|trial| trial.score == Some(Score::FULL)));
        let reason = not_applied
            .as_ref()
            .map(|error| error.message.clone())
            .or_else(|| trial.as_ref()?.reason.clone());

        if global.json {
            let sandboxed = trial.map(|trial| trial.sandboxed);
            output::json(
                &json!({ "applied": not_applied.is_none(), "resolved": resolved, "quality": null, "reason": reason, "sandboxed": sandboxed }),
            );
        } else if let Some(error) = not_applied {
            say!("{}: {}", path.display(), text::printable(&error.with_fix()));
        } else if let Some(trial) = trial {
            show::evidence(&lane, &trial)?.iter().for_each(|evidence| {
                text::printable(&evidence.to_string()).lines().for_each(output::line)
            });
            let verb = if reason.is_none() { "resolves" } else { "does not resolve" };
            say!(
                "{} applies, and {verb} {} ({}).",
                path.display(),
                problem.id,
                show::isolation(trial.sandboxed)
            );
        } else {
            say!("{} applies. --run-tests runs the hidden tests too.", path.display());
        }
        Ok(Exit::check(reason.is_none()))
    }
}
