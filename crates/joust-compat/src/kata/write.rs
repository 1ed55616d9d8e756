//! The files that a run leaves in its folder, and what Kata's commands print of it.

use std::path::{Path, PathBuf};

use joust_core::{Result, Trial};
use joust_engine::Lane;
use serde_json::{Value, json};

use crate::kata::run::{Duel, RunResults};
use crate::kata::summary::joined;
use crate::kata::totals::Side;
use crate::kata::{KataLane, file};

const CHALLENGE: &str = "challenge_summary.json";

const DUEL: &str = "duel_summary.json";

const ROUND: &str = "round_summary.json";

impl Duel {
    pub fn challenge_path(&self) -> PathBuf {
        self.folder.join(CHALLENGE)
    }

    /// What `submission evaluate` prints.
    pub fn printed(&self) -> Value {
        json!({
            "run_id": self.outcome.run_id,
            "challenge_summary_path": self.challenge_path(),
            "promotion_ready": self.outcome.is_won(),
            "promotion_reason": self.outcome.reason(),
        })
    }
}

impl RunResults {
    pub fn winner(&self) -> Option<&Duel> {
        self.duels.iter().find(|duel| duel.outcome.is_won())
    }

    /// What `round` prints.
    pub fn printed(&self) -> Value {
        let detail = |side: &Side| {
            let counts = json!({ "aggregated_score": side.aggregated_score, "codebase_pass_count": side.codebase_pass_count, "projects": side.project_summaries });
            joined(json!(side.totals), counts)
        };
        let entry = |duel: &Duel| joined(entry(duel), detail(&duel.outcome.candidate));
        joined(
            self.decision(),
            json!({
                "run_id": self.exhibition.name,
                "round_summary_path": self.folder.join(ROUND),
                "king": detail(&self.duels[0].outcome.king),
                "entries": Vec::from_iter(self.duels.iter().map(entry)),
            }),
        )
    }

    fn decision(&self) -> Value {
        json!({
            "winner_submission_id": self.winner().map(|duel| &duel.outcome.submission_id),
            "winner_challenge_summary_path": self.winner().map(Duel::challenge_path),
            "promotion_ready": self.winner().is_some(),
            "promotion_reason": self.duels[0].outcome.reason(),
        })
    }

    /// The fields that a round's summary and a duel's begin with.
    fn head(&self, schema_version: u32, run_id: &str, folder: &Path) -> Value {
        json!({
            "schema_version": schema_version,
            "run_id": run_id,
            "created_at": self.duels[0].outcome.at,
            "output_root": folder,
            "project_keys": self.exhibition.problems,
            "sample_nonce": self.nonce,
            "replicas_per_project": self.exhibition.rule.replicas(),
            "sandbox_source": self.source,
            "king": self.duels[0].outcome.king,
        })
    }

    pub(crate) fn write(&self, lane: &Lane, names: &KataLane, is_round: bool) -> Result<()> {
        for duel @ Duel { outcome, folder, trials } in &self.duels {
            let king = write_replicas(lane, folder, &outcome.king, &self.kings_trials)?;
            let candidate = write_replicas(lane, folder, &outcome.candidate, trials)?;
            let sides = json!({ "king": king, "candidate": candidate });
            file::write(&folder.join(DUEL), &joined(self.head(2, &outcome.run_id, folder), sides))?;
            if outcome.is_won() || !is_round {
                file::write(&duel.challenge_path(), &self.challenge(lane, names, duel)?)?;
            }
        }
        if !is_round {
            return Ok(());
        }
        let listed = |duel: &Duel| {
            let side = &duel.outcome.candidate;
            joined(
                entry(duel),
                json!({ "artifact_path": side.artifact_path, "artifact_hash": side.artifact_hash, "candidate": side }),
            )
        };
        let mut round = joined(self.head(1, &self.exhibition.name, &self.folder), self.decision());
        round["entries"] = self.duels.iter().map(listed).collect();
        file::write(&self.folder.join(ROUND), &round)
    }

    fn challenge(
        &self,
        lane: &Lane,
        names: &KataLane,
        Duel { outcome, folder, .. }: &Duel,
    ) -> Result<Value> {
        let percent = |share: f64| (share * 10_000.0).round() / 100.0;
        let king = &outcome.king;
        let candidate = &outcome.candidate;
        let keys = &self.exhibition.problems;
        Ok(json!({
            "schema_version": 5,
            "run_id": outcome.run_id,
            "manifest_path": folder.join(DUEL),
            "mode": names.mode,
            "evaluator_version": format!("{}@{}", self.source.scorer_version, outcome.fingerprint.short()),
            "validator_model": lane.model()?.name,
            "king_artifact": king.artifact_path,
            "candidate_artifact": candidate.artifact_path,
            "king_artifact_hash": king.artifact_hash,
            "candidate_artifact_hash": candidate.artifact_hash,
            "primary_pool_fingerprint": outcome.fingerprint,
            "created_at": outcome.at,
            "primary": {
                "project_keys": keys,
                "run_summary_path": folder.join(DUEL),
                "total_task_weight": keys.len() as f64,
                "variant_successes": outcome.both(|side| side.codebase_pass_count.into()),
                "variant_invalid_runs": outcome.both(|side| side.totals.invalid_runs.into()),
                "variant_scores": outcome.both(|side| percent(side.aggregated_score).into()),
                "candidate_beats_king": outcome.beats_king(),
                "candidate_score_delta": percent(candidate.aggregated_score - king.aggregated_score),
            },
            "promotion_ready": outcome.is_won(),
            "promotion_reason": outcome.reason(),
            "exhibition": self.exhibition,
        }))
    }
}

fn entry(Duel { outcome, .. }: &Duel) -> Value {
    json!({
        "submission_id": outcome.submission_id,
        "beats_king": outcome.beats_king(),
        "duel_run_id": outcome.run_id,
        "verdict": outcome.verdict,
    })
}

/// Gives the side, with the paths of what was written.
fn write_replicas(lane: &Lane, duel: &Path, side: &Side, trials: &[Trial]) -> Result<Value> {
    let mut listed = json!(side);
    for (index, (replica, trial)) in side.replica_results.iter().zip(trials).enumerate() {
        let project = &replica.project_key;
        let folder = duel.join(format!(
            "{}/{project}/replica-{:02}/reports/{project}",
            side.variant_name, replica.replica_index
        ));
        let report = match trial.answer_hash {
            Some(answer) => {
                json!({ "success": true, "report": lane.data(&answer)?.parse::<Value>()? })
            }
            None => json!({ "success": false, "error": trial.reason }),
        };
        let evaluation = json!({ "status": replica.evaluation_status, "graded_by": trial.graded_by, "result": replica });
        for (name, content) in [("report", report), ("evaluation", evaluation)] {
            let path = folder.join(format!("{name}.json"));
            file::write(&path, &content)?;
            listed["replica_results"][index][format!("{name}_path")] = json!(path);
        }
    }
    Ok(listed)
}
