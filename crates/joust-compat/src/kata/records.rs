//! A lane's record of its latest challenge: three files beside its `king.json`.

use jiff::Timestamp;
use joust_core::rule::Verdict;
use joust_core::{Digest, Result};
use joust_engine::Lane;
use joust_engine::arena::files::lane_file;
use serde_json::{Value, json};

use crate::kata::benchmark::Source;
use crate::kata::totals::Side;
use crate::kata::{KataLane, file};

/// One candidate against the king.
pub struct Outcome {
    pub run_id: String,
    pub submission_id: String,
    pub king: Side,
    pub candidate: Side,
    pub replicas: usize,
    pub verdict: Verdict,
    pub fingerprint: Digest,
    pub at: Timestamp,
}

impl Outcome {
    pub fn is_won(&self) -> bool {
        self.verdict == Verdict::Crowned
    }

    pub fn beats_king(&self) -> bool {
        matches!(self.verdict, Verdict::Crowned | Verdict::RunnerUp | Verdict::Held)
    }

    pub fn reason(&self) -> String {
        let why = match self.verdict {
            Verdict::Crowned | Verdict::Confirmed => "beat the king",
            Verdict::RunnerUp => "beat the king, and another entry did better",
            Verdict::Held => "beat the king, and the result is no longer fresh",
            Verdict::Review => "gives answers that do not come from the model, and needs review",
            Verdict::Withdrawn => "has a sealed key that did not pay",
            Verdict::NotBetter
            | Verdict::NotProven
            | Verdict::CutShort
            | Verdict::Refuted
            | Verdict::Unconfirmed => "did not beat the king",
        };
        format!("{} {why}", self.submission_id)
    }

    pub fn both(&self, figure: impl Fn(&Side) -> Value) -> Value {
        json!({ "king": figure(&self.king), "candidate": figure(&self.candidate) })
    }

    pub fn record(&self, lane: &Lane, names: &KataLane) -> Result<()> {
        let source = Source::of(lane)?;
        let keys = self.candidate.project_keys();
        let write = |name, fields: Value| {
            file::write(&lane_file(&lane.arena.root, &names.lane_id, name), &fields)
        };
        write(
            "benchmark_snapshot.json",
            json!({
                "schema_version": 1,
                "sandbox_mirror_source": source.sandbox_root,
                "sandbox_commit_hash": source.sandbox_commit,
                "benchmark_dataset_id": source.benchmark_file,
                "benchmark_dataset_hash": source.benchmark_sha256,
                "project_list_hash": Digest::of_json(&keys),
                "project_keys": keys,
                "container_images": [],
                "scorer_version": source.scorer_version,
                "updated_at": self.at,
            }),
        )?;
        write(
            "challenge_state.json",
            json!({
                "schema_version": 1,
                "candidate_submission_id": self.submission_id,
                "candidate_artifact_hash": self.candidate.artifact_hash,
                "king_artifact_hash": self.king.artifact_hash,
                "screening_result": { "status": if self.verdict == Verdict::Review { "failed" } else { "passed" } },
                "selected_project_keys": keys,
                "validator_replica_count": self.replicas,
                "run_ids": [self.run_id],
                "freshness_fingerprint": self.fingerprint,
                "updated_at": self.at,
            }),
        )?;
        write(
            "promotion_record.json",
            json!({
                "schema_version": 1,
                "final_metrics": self.metrics(&source),
                "local_replica_scores": self.both(|side| side.replica_results.iter().map(|it| it.score).collect()),
                "pass_counts": self.both(|side| side.codebase_pass_count.into()),
                "true_positives": self.both(|side| side.totals.true_positives.into()),
                "invalid_runs": self.both(|side| side.totals.invalid_runs.into()),
                "final_winner": if self.is_won() { "candidate" } else { "king" },
                "reward_label_applied": null,
                "recorded_at": self.at,
            }),
        )
    }

    fn metrics(&self, source: &Source) -> Value {
        let mut metrics = json!({
            "run_id": self.run_id,
            "promotion_ready": self.is_won(),
            "promotion_reason": self.reason(),
            "candidate_aggregated_score_delta": self.candidate.aggregated_score - self.king.aggregated_score,
            "sandbox_commit": source.sandbox_commit,
            "benchmark_sha256": source.benchmark_sha256,
            "scorer_version": source.scorer_version,
        });
        let names = [
            "aggregated_score",
            "true_positives",
            "total_expected",
            "total_found",
            "precision",
            "f1_score",
            "invalid_runs",
        ];
        for side in [&self.king, &self.candidate] {
            let fields = json!(side);
            names.iter().for_each(|name| {
                metrics[format!("{}_{name}", side.variant_name)] = fields[name].clone()
            });
        }
        metrics
    }
}
