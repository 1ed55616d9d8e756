//! Kata's `king promote`: crowns the winner of an exhibition.

use std::path::{Path, PathBuf};

use joust_core::{Error, LaneName, Result, SubmissionId};
use joust_engine::intake::screen;
use joust_engine::practice::exhibition;
use joust_engine::round::ClosedRound;
use joust_engine::{Lane, Runner};
use serde::Serialize;

use super::freshness::Freshness;
use super::king::{self, LaneKing};
use super::names::names;
use super::summary::Challenge;

#[derive(Serialize)]
pub struct Promotion {
    pub lane_id: LaneName,
    king_root: PathBuf,
    current_king_submission_id: Option<SubmissionId>,
    current_king_artifact_hash: Option<String>,
    promotion_timestamp: Option<String>,
    pub report: PathBuf,
    /// The name of the winner's folder.
    #[serde(skip)]
    pub submission: String,
}

/// The summary is only a file. The crown comes from the trials in the ledger, in a round that
/// `runner` runs once the summary is found to hold.
pub fn promote(
    lane: &Lane,
    submission: &Path,
    summary: &Path,
    runner: impl FnOnce() -> Result<Runner>,
) -> Result<Promotion> {
    let fresh = Freshness::of(lane, submission, summary)?;
    let refused = |why: &str, fix| Error::input(format!("it cannot be promoted: {why}"), fix);
    let Some(exhibition) = Challenge::read(summary)?.exhibition.filter(|_| fresh.auto_merge_ready)
    else {
        return Err(refused(
            &fresh.reasons.join("; "),
            "score it again with `joust submission evaluate`",
        ));
    };
    let nameless =
        || refused("its folder does not say whose it is", "put it among the lane's submissions");
    let author = screen::validate(lane, submission, None)?.author.ok_or_else(nameless)?;
    let bundle = screen::gather(lane, submission)?;
    let ClosedRound { report, path } =
        exhibition::ratify(&runner()?, &exhibition, &author, bundle)?;
    if report.crowned.is_none() {
        let verdict = report.entries[0].verdict.words();
        let why = format!("its verdict in round {} is `{verdict}`", report.round);
        return Err(refused(&why, "see `joust entries`, and that round's report"));
    }
    let names = names(lane)?;
    let king = LaneKing::read(&lane.arena.root, &names)?;
    Ok(Promotion {
        king_root: king::folder(&lane.arena.root, &names),
        lane_id: names.lane_id,
        current_king_submission_id: king.current_king_submission_id,
        current_king_artifact_hash: king.current_king_artifact_hash,
        promotion_timestamp: king.promotion_timestamp,
        report: path,
        submission: fresh.named.submission_id.unwrap_or_default(),
    })
}
