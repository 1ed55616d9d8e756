//! `joust submission inspect-pr`, `verify` and `decide`, and `joust king promote`

use std::path::PathBuf;

use clap::Args;
use joust_compat::kata::flags::ChangedPaths;
use joust_compat::kata::freshness::Freshness;
use joust_compat::kata::intake::{self, Action};
use joust_compat::kata::promote::{Promotion, promote};
use joust_compat::kata::summary::Challenge;
use joust_core::{Result, text};

use super::Root;
use crate::app::App;
use crate::exit::Exit;
use crate::flags::{Global, Isolation, Jobs};
use crate::output;
use crate::output::say;

#[derive(Args)]
pub struct InspectPr {
    /// The pull request's checkout. The rules are never read from it
    #[arg(long, value_name = "DIR")]
    repo_root: PathBuf,
    #[command(flatten)]
    changed: ChangedPaths,
}

#[derive(Args)]
pub struct ChallengeFlags {
    /// The submission's folder
    #[arg(long)]
    path: PathBuf,
    /// Its challenge_summary.json
    #[arg(long, value_name = "FILE")]
    challenge_run: PathBuf,
}

#[derive(Args)]
pub struct Promote {
    /// The winner's challenge_summary.json
    #[arg(long, value_name = "FILE")]
    challenge_run: PathBuf,
    /// Its folder [default: as the summary says]
    #[arg(long, value_name = "DIR")]
    submission_path: Option<PathBuf>,
    #[command(flatten)]
    root: Root,
    #[command(flatten)]
    jobs: Jobs,
}

/// Kata's exit code for every action that stops a pull request is 2.
fn report(
    global: &Global,
    result: &impl serde::Serialize,
    action: Action,
    reasons: &[String],
) -> Exit {
    if global.json {
        output::json(result);
    } else {
        say!("Action: {action}");
        reasons.iter().for_each(|reason| say!("- {}", text::one_line(reason, 1000)));
    }
    if matches!(action, Action::Evaluate | Action::Merge) { Exit::Done } else { Exit::BadInput }
}

impl InspectPr {
    pub fn run(self, global: &Global) -> Result<Exit> {
        let app = App::open_all(&Root::default().of(global))?;
        let inspection = intake::inspect(&app.lanes, &self.repo_root, self.changed.read()?)?;
        Ok(report(global, &inspection, inspection.action, &inspection.reasons))
    }
}

impl ChallengeFlags {
    pub fn run(self, global: &Global) -> Result<Exit> {
        let app = App::open_for(&Root::default().of(global), &self.path)?;
        let fresh = Freshness::of(
            app.lane(),
            &app.arena.path(&self.path),
            &app.arena.path(&self.challenge_run),
        )?;
        Ok(report(global, &fresh, fresh.action, &fresh.reasons))
    }
}

impl Promote {
    pub fn run(self, global: &Global) -> Result<Exit> {
        let global = &self.root.of(global);
        let inside = global.arena.as_ref().map(|root| root.join(&self.challenge_run));
        let summary = inside.filter(|_| !self.challenge_run.exists()).unwrap_or(self.challenge_run);
        let challenge = Challenge::read(&summary)?;
        let path = self.submission_path.unwrap_or(challenge.candidate_artifact);
        let app = App::open_for(global, &path)?;
        let runner = || {
            Isolation::SANDBOXED.runner(app.lane(), self.jobs.count())?.with_agents()?.with_judge()
        };
        let promotion = promote(app.lane(), &app.arena.path(&path), &summary, runner)?;
        if global.json {
            output::json(&promotion);
        } else {
            let Promotion { submission, lane_id, report, .. } = promotion;
            say!(
                "`{submission}` is the king of lane `{lane_id}`. Its report is {}.",
                report.display()
            );
        }
        Ok(Exit::Done)
    }
}
