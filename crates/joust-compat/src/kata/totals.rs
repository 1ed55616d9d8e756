//! One side's trials, added up in Kata's fields.

use std::collections::BTreeMap;

use joust_core::{Digest, ProblemId, Trial};
use joust_engine::Lane;
use serde::Serialize;

/// Whether the lane's trials have these figures.
pub fn applies_to(lane: &Lane) -> bool {
    lane.pack.info().has_metric("true_positives")
}

#[derive(Clone, Copy, Serialize)]
pub struct Totals {
    pub true_positives: u64,
    pub total_expected: u64,
    pub total_found: u64,
    pub detection_rate: f64,
    pub average_detection_rate: f64,
    pub precision: f64,
    pub f1_score: f64,
    pub replica_count: u64,
    pub successful_runs: u64,
    pub invalid_runs: u64,
    /// Replicas that found everything.
    pub pass_count: u64,
}

#[derive(Clone, Serialize)]
pub struct Project {
    pub project_key: ProblemId,
    pub passed: bool,
    #[serde(flatten)]
    pub totals: Totals,
}

#[derive(Clone, Serialize)]
pub struct Replica {
    pub project_key: ProblemId,
    /// From 1.
    pub replica_index: usize,
    pub execution_success: bool,
    pub evaluation_status: &'static str,
    pub score: f64,
    pub result: &'static str,
    #[serde(flatten)]
    pub totals: Totals,
}

#[derive(Clone, Serialize)]
pub struct Side {
    pub variant_name: &'static str,
    pub artifact_path: Option<String>,
    pub artifact_hash: Digest,
    pub aggregated_score: f64,
    pub codebase_pass_count: usize,
    #[serde(flatten)]
    pub totals: Totals,
    pub project_summaries: Vec<Project>,
    /// In the order of the trials.
    pub replica_results: Vec<Replica>,
}

fn share(part: f64, whole: f64) -> f64 {
    if whole > 0.0 { part / whole } else { 0.0 }
}

impl Totals {
    fn of(trials: &[&Trial]) -> Self {
        let get =
            |trial: &Trial, name: &str| trial.metrics.get(name).map_or(0.0, |metric| metric.get());
        let sum = |name| trials.iter().map(|trial| get(trial, name)).sum::<f64>();
        let rates = || {
            trials.iter().map(|trial| share(get(trial, "true_positives"), get(trial, "expected")))
        };
        let [matched, expected, found, invalid] =
            ["true_positives", "expected", "found", "invalid_runs"].map(sum);
        Self {
            true_positives: matched as u64,
            total_expected: expected as u64,
            total_found: found as u64,
            detection_rate: share(matched, expected),
            average_detection_rate: share(rates().sum(), trials.len() as f64),
            precision: share(matched, found),
            f1_score: share(2.0 * matched, found + expected),
            replica_count: trials.len() as u64,
            successful_runs: trials.len() as u64 - invalid as u64,
            invalid_runs: invalid as u64,
            pass_count: rates().filter(|&rate| rate == 1.0).count() as u64,
        }
    }
}

impl Side {
    pub fn of(variant_name: &'static str, artifact_hash: Digest, trials: &[Trial]) -> Self {
        let mut projects = BTreeMap::<_, Vec<_>>::new();
        let mut replica_results = Vec::new();
        for trial in trials {
            let replicas = projects.entry(&trial.problem).or_default();
            let totals = Totals::of(&[trial]);
            replicas.push(trial);
            replica_results.push(Replica {
                project_key: trial.problem.clone(),
                replica_index: replicas.len(),
                execution_success: trial.answer_hash.is_some(),
                evaluation_status: if totals.invalid_runs == 0 { "success" } else { "error" },
                score: totals.detection_rate,
                result: if totals.pass_count == 1 { "PASS" } else { "FAIL" },
                totals,
            });
        }
        let project = |(id, replicas): (&ProblemId, Vec<&Trial>)| {
            let totals = Totals::of(&replicas);
            Project {
                project_key: id.clone(),
                passed: 3 * totals.pass_count >= 2 * totals.replica_count,
                totals,
            }
        };
        let project_summaries = Vec::from_iter(projects.into_iter().map(project));
        let totals = Totals::of(&Vec::from_iter(trials));
        Self {
            variant_name,
            artifact_path: None,
            artifact_hash,
            aggregated_score: totals.detection_rate,
            codebase_pass_count: project_summaries.iter().filter(|project| project.passed).count(),
            totals,
            project_summaries,
            replica_results,
        }
    }

    pub fn project_keys(&self) -> Vec<ProblemId> {
        self.project_summaries.iter().map(|project| project.project_key.clone()).collect()
    }
}
