//! Grades an answer: resolved or not.

use std::fmt;

use joust_core::{Error, ErrorKind, Grade, Limits, Metric, RelPath, Result, Score, text};
use joust_pack::{Data, Graded};
use joust_sandbox::Sandbox;
use serde::{Deserialize, Serialize};

use crate::{
    Answer, diff,
    results::{Outcome, Run},
    suite::{Repeats, Testing},
    task::PatchTask,
    verify::{Criteria, Expected},
};

const MOST_FAILURES_KEPT: usize = 20;
pub const METRICS: [&str; 4] = ["applied", "resolved", "fail_to_pass", "pass_to_pass"];
const SECOND_CHANCES: usize = 2;
const LOG_LINES_KEPT: usize = 40;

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

#[derive(Serialize, Deserialize)]
pub struct Failure {
    pub test: String,
    pub message: String,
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
    task: &PatchTask,
    sandbox: &Sandbox,
    limits: &Limits,
    expected: &Expected,
    answer: &Answer,
) -> Result<Graded> {
    let changes = match diff::changes(&answer.diff, &task.checkout) {
        Err(error) if error.kind == ErrorKind::Input => {
            let reason = not_applied(answer, error).message;
            return Ok(graded(
                Evidence { reason: Some(reason), ..Evidence::default() },
                None,
                false,
            ));
        }
        other => other?,
    };
    let (edits, ignored) = match task.under_test(changes) {
        Err(error) if error.kind == ErrorKind::Input => {
            let evidence = Evidence { reason: Some(error.message), ..Evidence::default() };
            return Ok(graded(evidence, Some([0.0; 2]), false));
        }
        other => other?,
    };
    let (criteria, testing) =
        (&expected.tests, Testing { task, sandbox, limits, repeats: Repeats::ONCE });
    let mut tested = task.suite.test(&testing, edits.clone())?;
    // A race that verifying happened to miss must not cost a real fix its score.
    for _ in 0..SECOND_CHANCES {
        if tested.runs.last().is_some_and(|run| only_breaks_a_few(run, criteria)) {
            tested = task.suite.test(&testing, edits.clone())?;
        }
    }
    let run = tested.runs.pop().unwrap_or_default();

    let lists = [&criteria.fail_to_pass, &criteria.pass_to_pass];
    let [unfixed, broken] = lists.map(|tests| {
        tests.iter().filter(|test| run.outcome(test) != Some(Outcome::Passed)).collect::<Vec<_>>()
    });
    let is_missing_results = unfixed.iter().chain(&broken).any(|test| run.outcome(test).is_none());
    let doubtful = tested.cut_short.is_some() || is_missing_results;
    let mut evidence = Evidence {
        ignored,
        failures: failures(&run, unfixed.iter().chain(&broken).copied()),
        ..Evidence::default()
    };
    if tested.cut_short.is_some() {
        let lines: Vec<_> = tested.log.lines().rev().take(LOG_LINES_KEPT).collect();
        evidence.log =
            lines.into_iter().rev().map(|line| text::one_line(line, 300) + "\n").collect();
    }

    let is_forged = run.planted.contains(&Outcome::Passed)
        || (unfixed.is_empty()
            && broken.is_empty()
            && run.planted_failures() < expected.planted.max(1));
    let is_believed = !is_forged && tested.cut_short.is_none();
    evidence.total = lists[0].len() + lists[1].len();
    evidence.passed = if is_believed { evidence.total - unfixed.len() - broken.len() } else { 0 };
    evidence.reason = tested.cut_short.or_else(|| {
        match (unfixed.first(), broken.first(), run.first_load_error()) {
            _ if is_forged => Some(
                "the test runner was tampered with: a test planted to fail did not fail".to_owned(),
            ),
            (.., Some(error)) if is_missing_results => {
                Some(format!("the tests do not load: {error}"))
            }
            (Some(test), ..) => Some(format!(
                "{} of {} to fix did not pass: {}",
                unfixed.len(),
                text::count(lists[0].len(), "test"),
                text::one_line(test, 200)
            )),
            (_, Some(test), _) => Some(format!(
                "it broke {} that passed before: {}",
                text::count(broken.len(), "test"),
                text::one_line(test, 200)
            )),
            (None, None, _) => None,
        }
    });
    let share = |missed: usize, of: usize| {
        if is_believed { 1.0 - missed as f64 / of.max(1) as f64 } else { 0.0 }
    };
    Ok(graded(
        evidence,
        Some([share(unfixed.len(), lists[0].len()), share(broken.len(), lists[1].len())]),
        doubtful,
    ))
}

/// Whether an honest run fixed all that it had to, and failed one to three tests besides.
fn only_breaks_a_few(run: &Run, criteria: &Criteria) -> bool {
    let missed = |tests: &[String]| {
        tests.iter().filter(|test| run.outcome(test) != Some(Outcome::Passed)).count()
    };
    run.finished
        && run.planted_failed()
        && missed(&criteria.fail_to_pass) == 0
        && (1..=3).contains(&missed(&criteria.pass_to_pass))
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
pub fn graded(evidence: Evidence, shares: Option<[f64; 2]>, doubtful: bool) -> Graded {
    let score = Score::from(evidence.reason.is_none());
    let [fixed, kept] =
        shares.unwrap_or_default().map(|share| Score::try_from(share).unwrap_or(Score::ZERO));
    let values = [shares.is_some().into(), score, fixed, kept].map(Metric::from);
    let metrics = METRICS.map(str::to_owned).into_iter().zip(values).collect();
    Graded {
        grade: Grade { score, metrics, reason: evidence.reason.clone(), graded_by: None },
        evidence: Data::of(&evidence),
        doubtful,
    }
}

/// An answer can keep its own tests from even starting, so that is a doubt like any other.
pub fn unstarted(error: Error) -> Graded {
    let reason = format!("the tests could not start: {error}");
    let evidence = Evidence { reason: Some(reason.clone()), ..Evidence::default() };
    Graded { grade: Grade::zero(reason), evidence: Data::of(&evidence), doubtful: true }
}
