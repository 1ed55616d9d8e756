//! Decides whether a failure is the agent's or the machine's.
//!
//! A result in doubt is tried again. If the doubt lasts, the reference answer is graded as a
//! control: when that passes, the result stands, so an agent cannot buy a void; when it fails too,
//! the step is void, and nothing is recorded as its result.

use std::thread;
use std::time::Duration;

use joust_core::{Doubt, Error, Result, Usage};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::trial::executor::StepOutput;
use crate::trial::funds::Funds;
use crate::trial::problem::UsableProblem;
use crate::trial::runner::Runner;
use crate::trial::step::{GradeResult, GradeStep, Solve, SolveResult, StoredResult};
use crate::trial::{payment, problem};

const TRIES: u32 = 3;
const PAUSE: Duration = Duration::from_millis(500);

struct Tries<F> {
    run: F,
    /// How many results in doubt are simply tried again.
    before_control: u32,
    is_practice: bool,
}

pub struct Void {
    pub error: Error,
    pub usage: Usage,
    pub retries: u32,
    /// Whether the reference was graded, and did not pass either.
    pub fails_reference: bool,
}

pub type StepEnding<T> = Result<StoredResult<T>, Void>;

pub(crate) fn solve(
    runner: &Runner,
    problem: &UsableProblem,
    step: &Solve,
    funds: &Funds,
) -> Result<StepEnding<SolveResult>> {
    let tries = Tries {
        run: || payment::solve(runner, step, funds),
        // A provider's fault can strike one trial twice, and the control does not ask the provider.
        before_control: TRIES - 1,
        is_practice: step.is_practice,
    };
    settle(runner, problem, funds, step, tries, |result| result.usage)
}

pub(crate) fn grade(
    runner: &Runner,
    problem: &UsableProblem,
    step: &GradeStep,
    funds: &Funds,
) -> Result<StepEnding<GradeResult>> {
    let tries = Tries {
        run: || payment::grade(runner, step, funds),
        before_control: 1,
        is_practice: step.is_practice,
    };
    settle(runner, problem, funds, step, tries, |_| Usage::default())
}

fn settle<T: Serialize + DeserializeOwned>(
    runner: &Runner,
    problem: &UsableProblem,
    funds: &Funds,
    step: &impl Serialize,
    Tries { run, before_control, is_practice }: Tries<impl Fn() -> Result<StepOutput<T>>>,
    usage: impl Fn(&T) -> Usage,
) -> Result<StepEnding<T>> {
    let ledger = runner.lane.ledger();
    if let Some(counted) = ledger.result(step)? {
        return Ok(Ok(counted));
    }
    let mut machine_failed = false;
    let mut fails_reference = false;
    for retries in 0.. {
        let ran = run();
        let is_error = ran.is_err();
        let spent = ran.as_ref().map_or(Usage::default(), |ran| usage(&ran.result));
        let count = |result, blobs: &[Vec<u8>]| {
            ledger.record_as(step, StoredResult { result, retries }, blobs, is_practice).map(Ok)
        };
        let is_last = retries + 1 == TRIES;
        let (error, is_final) = match ran {
            Ok(StepOutput { result, blobs, doubt: None, .. }) => return count(result, &blobs),
            // The gateway has done its own retrying.
            Ok(StepOutput { doubt: Some(Doubt::Outage(error)), .. }) => (error, true),
            Ok(StepOutput { doubt: Some(Doubt::Possible(why)), .. })
                if retries < before_control =>
            {
                (Error::machine(why, "it is tried again"), false)
            }
            Ok(StepOutput { result, blobs, doubt: Some(Doubt::Possible(_)), .. }) => {
                let controlled = control(runner, problem, funds);
                fails_reference = matches!(controlled, Ok(Err(_)));
                match controlled.flatten() {
                    // The machine may have recovered only just now, after the try had failed.
                    Ok(()) if machine_failed => (
                        Error::machine("the machine failed now and then", "run the command again"),
                        is_last,
                    ),
                    Ok(()) => return count(result, &blobs),
                    Err(error) => (error, is_last),
                }
            }
            Err(error) => (error, is_last),
        };
        ledger.record_failed_try(step, &error.message, &spent)?;
        if is_final {
            return Ok(Err(Void { error, usage: spent, retries, fails_reference }));
        }
        machine_failed = retries >= before_control || (is_error && retries > 0);
        if machine_failed {
            thread::sleep(PAUSE);
        }
    }
    unreachable!("the last try is final")
}

/// Grades the reference afresh or, in a pack that has none, proves that agents can run. The inner
/// error says that the reference was graded, and failed.
fn control(runner: &Runner, problem: &UsableProblem, funds: &Funds) -> Result<Result<()>> {
    if !runner.lane.pack.info().has_references {
        return runner.lane.pack.prepare_agents(&runner.sandbox).map(|_| Ok(()));
    }
    let step = GradeStep {
        is_control: true,
        ..problem::grade_step(runner, problem, problem::store_reference(runner, problem)?, None)
    };
    let grade = match payment::grade(runner, &step, funds)? {
        StepOutput { doubt: Some(Doubt::Outage(error)), .. } => return Err(error),
        ran => ran.result.grade,
    };
    if grade.reason.is_none() {
        return Ok(Ok(()));
    }
    Ok(Err(Error::machine(
        format!(
            "the grader fails on the reference of `{}` too: {}",
            problem.id,
            grade.reason.unwrap_or_default()
        ),
        "check the machine with `joust doctor`; deleting JOUST_CACHE rebuilds the environments",
    )))
}
