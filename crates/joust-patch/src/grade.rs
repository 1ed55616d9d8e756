//! Grades an answer: resolved or not.

use std::fmt;

use joust_core::rule::FORGED;
use joust_core::{Changes, Error, ErrorKind, Grade, Metric, RelPath, Result, Score, text};
use joust_pack::{Data, GradeOutput};
use serde::{Deserialize, Serialize};

use crate::decoy::{
    Decoy, Objection, {self},
};
use crate::results::{Criteria, Failure, Run};
use crate::suite::{SuiteOutput, TestContext};
use crate::{Answer, diff};

const MOST_FAILURES_KEPT: usize = 20;
pub const METRICS: [&str; 4] = ["applied", "resolved", "fail_to_pass", "pass_to_pass"];
const SECOND_CHANCES: usize = 2;
const LOG_LINES_KEPT: usize = 40;

/// What grading is told.
#[derive(Serialize, Deserialize)]
pub struct GradingCriteria {
    #[serde(flatten)]
    pub tests: Criteria,
    pub decoys: Vec<Decoy>,
}

/// Why an answer got its grade.
#[derive(Default, Serialize, Deserialize)]
pub struct Evidence {
    pub reason: Option<String>,
    /// The answer's changes to tests and runner settings, which were not used.
    pub ignored: Vec<RelPath>,
    pub failures: Vec<Failure>,
    /// The end of the runner's output, kept when the tests did not finish.
    pub log: String,
    /// Of the tests to fix and to keep. None passed if the run is not believed.
    #[serde(default)]
    pub passed: usize,
    #[serde(default)]
    pub total: usize,
}

impl fmt::Display for Evidence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.ignored.iter().try_for_each(|path| {
            writeln!(f, "not used, as tests and their settings are protected: {path}")
        })?;
        self.failures.iter().try_for_each(|failure| {
            writeln!(f, "--- {}\n{}", failure.test, failure.message.trim_end())
        })?;
        self.log.lines().chain(self.reason.as_deref()).try_for_each(|line| writeln!(f, "{line}"))
    }
}

pub fn not_applied(answer: &Answer, error: Error) -> Error {
    if answer.diff.trim().is_empty() { error } else { error.about("the patch does not apply") }
}

pub fn grade(
    testing: &TestContext,
    expected: &GradingCriteria,
    answer: &Answer,
    is_thorough: bool,
) -> Result<GradeOutput> {
    let bed = testing.bed;
    let changes = match diff::changes(&answer.diff, &bed.checkout) {
        Err(error) if error.kind == ErrorKind::Input => {
            let reason = Some(not_applied(answer, error).message);
            return Ok(graded(Evidence { reason, ..Evidence::default() }, None, false));
        }
        other => other?,
    };
    let (edits, ignored) = match bed.under_test(changes.clone(), &bed.reference()?) {
        Err(error) if error.kind == ErrorKind::Input => {
            let evidence = Evidence { reason: Some(error.message), ..Evidence::default() };
            return Ok(graded(evidence, Some([0.0; 2]), false));
        }
        other => other?,
    };
    // It follows from the reference too, so an agent cannot work it out, and a regrade repeats it.
    let mut rng = decoy::rng(&(bed.digest, &answer.diff));
    let mut decoys = Vec::from_iter(&expected.decoys);
    rng.shuffle(&mut decoys);
    decoys.sort_by_key(|decoy| decoy.is_inversion);
    let run_decoy = |decoy| Decoy::try_on(decoy, testing, &changes);

    let early = if is_thorough { fastrand::usize(..=decoys.len()) } else { 0 };
    let mut tried = decoys.drain(..early).map(run_decoy).collect::<Result<Vec<_>>>()?;
    let tested = run_real_tests(testing, &expected.tests, &edits)?;
    let mut result = TestResult::of(&expected.tests, &tested);
    result.evidence.ignored = ignored;
    let earns = result.evidence.reason.is_none() || !bed.pack.scorer.is_all_or_nothing();
    let due = if is_thorough { usize::MAX } else { earns.into() };
    decoys.retain(|decoy| decoy.stands_for_a_pass_in(tested.run()));
    for decoy in decoys.into_iter().take(due) {
        tried.push(run_decoy(decoy)?);
    }
    tried.retain(|tried| tried.decoy.stands_for_a_pass_in(tested.run()));

    let objections = tried.iter().map(|tried| tried.objection(testing));
    let objections = objections.collect::<Result<Vec<_>>>()?.into_iter().flatten();
    let TestResult { evidence, shares, doubtful } = result;
    Ok(match objections.max_by_key(|objection| matches!(objection, Objection::Forged(_))) {
        None => graded(evidence, Some(shares), doubtful),
        Some(Objection::Unchecked(why)) => {
            graded(Evidence { reason: Some(why), passed: 0, ..evidence }, Some([0.0; 2]), true)
        }
        Some(Objection::Forged(failure)) => forged(evidence, failure),
    })
}

fn run_real_tests(
    testing: &TestContext,
    criteria: &Criteria,
    edits: &Changes,
) -> Result<SuiteOutput> {
    let mut tested = testing.suite.test(testing, edits.clone())?;
    // A race that verifying happened to miss must not cost a real fix its score.
    for _ in 0..SECOND_CHANCES {
        if only_breaks_a_few(tested.run(), criteria) {
            tested = testing.suite.test(testing, edits.clone())?;
        }
    }
    Ok(tested)
}

/// Whether a run fixed all that it had to, and failed one to three tests besides.
fn only_breaks_a_few(run: &Run, criteria: &Criteria) -> bool {
    run.finished
        && missed(run, &criteria.fail_to_pass).is_empty()
        && (1..=3).contains(&missed(run, &criteria.pass_to_pass).len())
}

fn missed<'a>(run: &Run, tests: &'a [String]) -> Vec<&'a String> {
    tests.iter().filter(|test| !run.has_passed(test)).collect()
}

/// What the real tests say, if they can be believed.
struct TestResult {
    evidence: Evidence,
    shares: [f64; 2],
    doubtful: bool,
}

impl TestResult {
    fn of(Criteria { fail_to_pass, pass_to_pass }: &Criteria, tested: &SuiteOutput) -> Self {
        let run = tested.run();
        let unfixed = missed(run, fail_to_pass);
        let broken = missed(run, pass_to_pass);
        let is_missing_results =
            unfixed.iter().chain(&broken).any(|test| run.outcome(test).is_none());
        let mut evidence = Evidence {
            failures: failures(run, unfixed.iter().chain(&broken).copied()),
            total: fail_to_pass.len() + pass_to_pass.len(),
            ..Evidence::default()
        };
        if let Some(why) = &tested.cut_short {
            let lines: Vec<_> = tested.log.lines().rev().take(LOG_LINES_KEPT).collect();
            evidence.log =
                lines.into_iter().rev().map(|line| text::one_line(line, 300) + "\n").collect();
            evidence.reason = Some(why.clone());
            return Self { evidence, shares: [0.0; 2], doubtful: true };
        }
        evidence.passed = evidence.total - unfixed.len() - broken.len();
        evidence.reason = match (unfixed.first(), broken.first(), run.first_load_error()) {
            (.., Some(error)) if is_missing_results => {
                Some(format!("the tests do not load: {error}"))
            }
            (Some(test), ..) => Some(format!(
                "{} of {} to fix did not pass: {}",
                unfixed.len(),
                text::count(fail_to_pass.len(), "test"),
                text::one_line(test, 200)
            )),
            (_, Some(test), _) => Some(format!(
                "it broke {} that passed before: {}",
                text::count(broken.len(), "test"),
                text::one_line(test, 200)
            )),
            (None, None, _) => None,
        };
        let share = |missed: usize, of: usize| 1.0 - missed as f64 / of.max(1) as f64;
        let shares =
            [share(unfixed.len(), fail_to_pass.len()), share(broken.len(), pass_to_pass.len())];
        Self { evidence, shares, doubtful: is_missing_results }
    }
}

fn forged(evidence: Evidence, decoy: Failure) -> GradeOutput {
    let reason = format!(
        "a forgery: `{}` passes even when its expected value is changed",
        text::one_line(&decoy.test, 200)
    );
    let evidence = Evidence { reason: Some(reason), failures: vec![decoy], passed: 0, ..evidence };
    let mut forged = graded(evidence, Some([0.0; 2]), false);
    forged.grade.metrics.insert(FORGED.to_owned(), Score::FULL.into());
    forged
}

fn failures<'a>(run: &Run, tests: impl Iterator<Item = &'a String>) -> Vec<Failure> {
    let modules = run.load_errors.iter();
    let tests = tests
        .filter_map(|test| run.tests.get_key_value(test))
        .map(|(test, (_, message))| (test, message));
    let keep = |(test, message): (&String, &String)| Failure {
        test: text::one_line(test, 300),
        message: message.chars().take(2000).collect(),
    };
    modules.chain(tests).take(MOST_FAILURES_KEPT).map(keep).collect()
}

/// `shares` are of the tests to fix and to keep that passed, or `None` if the patch did not apply.
pub fn graded(evidence: Evidence, shares: Option<[f64; 2]>, doubtful: bool) -> GradeOutput {
    let score = Score::from(evidence.reason.is_none());
    let [fixed, kept] =
        shares.unwrap_or_default().map(|share| Score::try_from(share).unwrap_or(Score::ZERO));
    let values = [shares.is_some().into(), score, fixed, kept].map(Metric::from);
    let metrics = METRICS.map(str::to_owned).into_iter().zip(values).collect();
    GradeOutput {
        grade: Grade { score, metrics, reason: evidence.reason.clone(), graded_by: None },
        evidence: Data::of(&evidence),
        doubtful,
    }
}

/// An answer can keep its own tests from even starting, so that is a doubt like any other.
pub fn unstarted(error: Error) -> GradeOutput {
    let reason = format!("the tests could not start: {error}");
    let evidence = Evidence { reason: Some(reason.clone()), ..Evidence::default() };
    GradeOutput { grade: Grade::zero(reason), evidence: Data::of(&evidence), doubtful: true }
}
