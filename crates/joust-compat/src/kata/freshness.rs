//! Whether a challenge's result still holds, and what follows for its pull request.

use std::path::{Path, PathBuf};

use joust_core::{Digest, Result, Severity, text};
use joust_engine::Lane;
use joust_engine::arena::known;
use joust_engine::intake::screen;
use serde::Serialize;

use crate::kata::intake::{self, Action, SubmissionNames};
use crate::kata::summary::Challenge;
use crate::kata::{benchmark, names};

/// The fields of both `submission verify` and `submission decide`.
#[derive(Serialize)]
pub struct Freshness {
    pub action: Action,
    pub reason: &'static str,
    #[serde(flatten)]
    pub named: SubmissionNames,
    challenge_summary_path: PathBuf,
    candidate_artifact_hash: Option<Digest>,
    recorded_candidate_artifact_hash: String,
    current_king_artifact_hash: Digest,
    recorded_king_artifact_hash: String,
    current_validator_model: String,
    recorded_validator_model: String,
    submission_matches_challenge: bool,
    king_is_current: bool,
    benchmark_is_current: bool,
    promotion_ready: bool,
    pub auto_merge_ready: bool,
    pub reasons: Vec<String>,
}

impl Freshness {
    pub fn of(lane: &Lane, submission: &Path, summary: &Path) -> Result<Self> {
        let names = &names(lane)?;
        let challenge = Challenge::read(summary)?;
        let screened = screen::validate(lane, submission, None)?;
        let king = known::king(lane)?.0.bundle;
        let hash = screened.bundle.as_ref().map(joust_core::Bundle::hash);
        let now = challenge
            .exhibition
            .as_ref()
            .map(|it| benchmark::fingerprint(lane, &it.problems))
            .transpose()?;
        let fresh = [
            (
                challenge.mode == names.mode.as_str()
                    && hash
                        .is_some_and(|hash| hash.to_string() == challenge.candidate_artifact_hash),
                "the result does not match the submission as it is now",
            ),
            (
                challenge.king_artifact_hash == king.to_string(),
                "the result is stale, as the king has changed",
            ),
            (
                now.is_some_and(|now| Some(now.to_string()) == challenge.primary_pool_fingerprint),
                "the result is stale, as the lane's projects, models, limits or rule have changed",
            ),
        ];
        let stale = Vec::from_iter(
            fresh.iter().filter(|(holds, _)| !holds).map(|(_, why)| (*why).to_owned()),
        );
        // Nothing is merged unseen that a maintainer should look at.
        let objections = intake::reasons(&screened.findings, Severity::Review);
        let (action, reason, reasons) = if !objections.is_empty() {
            (Action::CloseInvalid, "The submission does not pass the screen.", objections)
        } else if !stale.is_empty() {
            (
                Action::RerunStale,
                "The result is stale, and the submission must be scored again.",
                stale,
            )
        } else if !challenge.promotion_ready {
            (
                Action::CloseLosing,
                "The submission did not win.",
                vec![text::one_line(&challenge.promotion_reason, 500)],
            )
        } else {
            (Action::Merge, "The submission beat the present king, and can be merged.", Vec::new())
        };
        Ok(Self {
            action,
            reason,
            named: SubmissionNames::of(lane, submission)?,
            challenge_summary_path: std::path::absolute(summary)?,
            candidate_artifact_hash: hash,
            recorded_candidate_artifact_hash: challenge.candidate_artifact_hash,
            current_king_artifact_hash: king,
            recorded_king_artifact_hash: challenge.king_artifact_hash,
            current_validator_model: lane.model()?.name.clone(),
            recorded_validator_model: challenge.validator_model,
            submission_matches_challenge: fresh[0].0,
            king_is_current: fresh[1].0,
            benchmark_is_current: fresh[2].0,
            promotion_ready: challenge.promotion_ready,
            auto_merge_ready: action == Action::Merge,
            reasons,
        })
    }
}
