//! An evaluation, in the fields of gitminer's result file.

use joust_core::{Difficulty, Digest, Facets, Limits, ProblemId, Result, Status, Trial};
use joust_pack::Data;
use joust_patch::score::{Assessment, factors, weighted_mean};
use joust_patch::{Answer, Evidence, PatchPack};
use joust_quality::rounded;
use joust_sandbox::{End, Limit};
use serde::Serialize;

const OUTPUT_CHARACTERS: usize = 2000;

/// A trial, with what the ledger holds for it.
pub struct TrialParts<'a> {
    pub trial: &'a Trial,
    pub problem: Data,
    pub facets: &'a Facets,
    pub answer: Option<Answer>,
    pub evidence: Option<Data>,
    pub seconds: f64,
}

#[derive(Serialize)]
pub struct Row {
    problem_id: ProblemId,
    status: Status,
    patch_applied: bool,
    tests_passed: bool,
    tests_passed_count: usize,
    tests_total_count: usize,
    test_pass_rate: f64,
    tests_skipped_locally: bool,
    test_output: Option<String>,
    /// The scores of a void trial are null.
    final_score: Option<f64>,
    relative_score: Option<f64>,
    benchmark_score: Option<f64>,
    #[serde(flatten)]
    details: Details,
    tokens_used: u64,
    efficiency_factor: f64,
    diff_hash: Option<String>,
    elapsed_seconds: f64,
    difficulty: Difficulty,
    difficulty_weight: f64,
    category: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
    timed_out: bool,
}

/// What only a diff that applies has.
#[derive(Default, Serialize)]
struct Details {
    source_token_score: f64,
    total_token_score: f64,
    base_score: f64,
    oracle_base_score: Option<f64>,
    scoring_method: Option<&'static str>,
    scoring_note: String,
    anti_gaming_multiplier: Option<f64>,
    test_assertions_removed: usize,
    test_deletion_warning: bool,
    test_quality_factor: Option<f64>,
    ref_assertions_added: usize,
    agent_assertions_added: usize,
    test_coverage_ratio: Option<f64>,
    file_coverage: Option<f64>,
    reference_source_files: usize,
    agent_files_matched: usize,
    multipliers: Multipliers,
}

/// Gittensor's, which apply to a merged pull request and are neutral for a trial.
#[derive(Serialize)]
struct Multipliers {
    time_decay: f64,
    review_quality: f64,
    label: f64,
    issue: f64,
}

impl Default for Multipliers {
    fn default() -> Self {
        Self { time_decay: 1.0, review_quality: 1.0, label: 1.0, issue: 1.0 }
    }
}

/// Each is null if a trial is void, since leaving that one out would bias it.
#[derive(Serialize)]
pub struct Totals {
    pub mean_score: Option<f64>,
    pub weighted_mean_score: Option<f64>,
    pub mean_relative_score: Option<f64>,
    pub mean_benchmark_score: Option<f64>,
    pub weighted_benchmark_score: Option<f64>,
    pub problems_evaluated: usize,
    pub total_tokens_used: u64,
}

impl Totals {
    pub fn of(rows: &[Row]) -> Self {
        let mean = |field: fn(&Row) -> Option<f64>, is_weighted: bool| {
            let weight = |row: &Row| if is_weighted { row.difficulty_weight } else { 1.0 };
            let values: Option<Vec<_>> =
                rows.iter().map(|row| Some((field(row)?, weight(row)))).collect();
            weighted_mean(values?).map(|mean| rounded(mean, 4))
        };
        Self {
            mean_score: mean(|row| row.final_score, false),
            weighted_mean_score: mean(|row| row.final_score, true),
            mean_relative_score: mean(|row| row.relative_score, false),
            mean_benchmark_score: mean(|row| row.benchmark_score, false),
            weighted_benchmark_score: mean(|row| row.benchmark_score, true),
            problems_evaluated: rows.len(),
            total_tokens_used: rows.iter().map(|row| row.tokens_used).sum(),
        }
    }
}

impl Row {
    /// Whatever the lane's `score` is, the row has every one of gitminer's.
    pub fn new(pack: &PatchPack, stored: TrialParts, limits: &Limits) -> Result<Self> {
        let TrialParts { trial, problem, facets, answer, evidence, seconds } = stored;
        let is_scored = trial.status == Status::Scored;
        let mut error = trial.reason.clone().filter(|_| !is_scored);
        let mut has_scores = trial.score.is_some();
        let mut assessment = evidence.as_ref().map_or(Ok(None), Assessment::within)?;
        if let (None, Some(answer), true) = (&assessment, &answer, is_scored) {
            match pack.assess(&problem, answer) {
                Ok(found) => assessment = found,
                Err(why) => (error, has_scores) = (Some(why.with_fix()), false),
            }
        }
        let tests: Evidence = evidence.map_or(Ok(Evidence::default()), |data| data.parse())?;
        let is_resolved = is_scored && trial.reason.is_none();
        let efficiency = factors::efficiency(&trial.usage, limits);
        let score = |of: &dyn Fn(&Assessment) -> f64| {
            has_scores.then(|| assessment.as_ref().map_or(0.0, of))
        };
        Ok(Self {
            problem_id: trial.problem.clone(),
            status: trial.status,
            patch_applied: trial.metrics.get("applied").is_some_and(|applied| applied.get() > 0.0),
            tests_passed: is_resolved,
            tests_passed_count: tests.passed,
            tests_total_count: tests.total,
            test_pass_rate: factors::pass_rate(&trial.metrics),
            tests_skipped_locally: false,
            test_output: (is_scored && !is_resolved).then(|| tail(&tests.to_string())),
            final_score: score(&|of| of.earned(is_resolved)),
            relative_score: score(&Assessment::relative),
            benchmark_score: score(&|of| {
                rounded(factors::product(&trial.metrics, of) * efficiency, 4)
            }),
            details: assessment.as_ref().map(Details::of).unwrap_or_default(),
            tokens_used: trial.usage.output_tokens,
            efficiency_factor: efficiency,
            diff_hash: answer.map(|answer| diff_hash(&answer.diff)),
            elapsed_seconds: rounded(seconds, 2),
            difficulty: facets.difficulty,
            difficulty_weight: facets.difficulty.weight(),
            category: facets.category.clone(),
            timed_out: error
                .as_ref()
                .is_some_and(|why| why.ends_with(&End::Over(Limit::Time).describe(limits))),
            error,
        })
    }
}

impl Details {
    fn of(assessment: &Assessment) -> Self {
        let Assessment { answer, reference } = assessment;
        let matched = reference.sources.intersection(&answer.sources).count();
        let sources = reference.sources.len();
        Self {
            source_token_score: rounded(answer.quality.source, 2),
            total_token_score: rounded(answer.quality.total, 2),
            base_score: answer.quality.score,
            oracle_base_score: Some(reference.quality.score),
            scoring_method: Some("tree-sitter"),
            scoring_note: assessment.unscored().join("; "),
            anti_gaming_multiplier: Some(factors::anti_gaming(assessment)),
            test_assertions_removed: answer.assertions.removed,
            test_deletion_warning: factors::anti_gaming(assessment) < 1.0,
            test_quality_factor: Some(factors::test_quality(assessment)),
            ref_assertions_added: reference.assertions.added,
            agent_assertions_added: answer.assertions.added,
            test_coverage_ratio: factors::coverage(assessment),
            file_coverage: (sources > 0).then(|| rounded(matched as f64 / sources as f64, 3)),
            reference_source_files: sources,
            agent_files_matched: matched,
            multipliers: Multipliers::default(),
        }
    }
}

fn tail(text: &str) -> String {
    text.chars().skip(text.chars().count().saturating_sub(OUTPUT_CHARACTERS)).collect()
}

fn diff_hash(diff: &str) -> String {
    let lines: Vec<_> = diff.lines().map(str::trim_end).collect();
    Digest::of(lines.join("\n").trim()).to_string()[..16].to_owned()
}
