//! `joust submission inspect-pr`, `verify` and `decide`, and `joust king promote`

use std::path::PathBuf;

use clap::Args;
use joust_core::{Error, Result, text};
use joust_kata::{
    freshness::Freshness,
    intake::{self, Action},
    king::{self, LaneKing},
    summary::Challenge,
};
use serde_json::json;

use super::{ChangedPaths, Root};
use crate::{
    Exit,
    app::App,
    cli::{Global, Isolation, Jobs},
    output::{self, say},
};

#[derive(Args)]
pub struct InspectPr {
    /// The pull request's checkout. The rules are never read from it
    #[arg(long, value_name = "DIR")]
    repo_root: PathBuf,
    #[command(flatten)]
    changed: ChangedPaths,
}

#[derive(Args)]
pub struct Challenged {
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
        let inspection = intake::inspect(&app.lanes(), &self.repo_root, self.changed.read()?)?;
        Ok(report(global, &inspection, inspection.action, &inspection.reasons))
    }
}

impl Challenged {
    pub fn run(self, global: &Global) -> Result<Exit> {
        let app = App::open_for(&Root::default().of(global), &self.path)?;
        let fresh =
            Freshness::of(&app.lane(), &app.path(&self.path), &app.path(&self.challenge_run))?;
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
        let (lane, path) = (app.lane(), app.path(&path));
        let fresh = Freshness::of(&lane, &path, &summary)?;
        let refused = |why: &str, fix| Error::input(format!("it cannot be promoted: {why}"), fix);
        let Some(exhibition) = challenge.exhibition.filter(|_| fresh.auto_merge_ready) else {
            return Err(refused(
                &fresh.reasons.join("; "),
                "score it again with `joust submission evaluate`",
            ));
        };
        let nameless = || {
            refused("its folder does not say whose it is", "put it among the lane's submissions")
        };
        let author = lane.validate(&path, None)?.author.ok_or_else(nameless)?;

        // The summary is only a file. The crown comes from the trials in the ledger.
        let engine = app
            .engine(&Isolation { no_sandbox: false }, self.jobs.count())?
            .with_agents()?
            .with_judge()?;
        let decided = engine.ratify(&exhibition, &author, lane.read_bundle(&path)?)?;
        if decided.report.crowned.is_none() {
            let why = format!(
                "its verdict in round {} is `{}`",
                decided.report.round,
                decided.report.entries[0].verdict.words()
            );
            return Err(refused(&why, "see `joust entries`, and that round's report"));
        }
        let (root, names) = (&app.arena.root, joust_kata::names(&lane)?);
        let king = LaneKing::read(root, names)?;
        if global.json {
            output::json(&json!({
                "lane_id": names.lane_id,
                "king_root": king::folder(root, names),
                "current_king_submission_id": king.current_king_submission_id,
                "current_king_artifact_hash": king.current_king_artifact_hash,
                "promotion_timestamp": king.promotion_timestamp,
                "report": decided.path,
            }));
        } else {
            let id = fresh.named.submission_id.unwrap_or_default();
            say!(
                "`{id}` is the king of lane `{}`. Its report is {}.",
                names.lane_id,
                decided.path.display()
            );
        }
        Ok(Exit::Done)
    }
}
