//! What one run of the reference's tests says of an environment.

use std::collections::HashSet;

use joust_sandbox::End;

use crate::problem::PatchProblem;
use crate::results::Outcome;
use crate::suite::SuiteOutput;

pub struct TrialRun {
    /// Whether there is no call to look for a better environment.
    pub is_sound: bool,
    /// Of the tests that the problem is about, and of all.
    pub passed: [usize; 2],
    /// All that failed, in the runner's words.
    pub complaints: String,
    /// Why tests that the problem is about were skipped.
    pub skips: String,
}

impl TrialRun {
    pub fn of(problem: &PatchProblem, tested: &SuiteOutput) -> Self {
        let run = tested.run();
        let given = &problem.origin.given;
        let listed = given.to_fix_among(run.tests.keys());
        let words = HashSet::<_>::from_iter(
            problem.reference.split(|c: char| !c.is_alphanumeric() && c != '_'),
        );
        let is_about = |test: &String| match given.fail_to_pass.is_empty() {
            true => words.contains(function_of(test)) || test.ends_with(".py"),
            false => listed.iter().flatten().any(|it| it == test) || test.ends_with(".py"),
        };
        let count = |outcome, about_only: bool| {
            run.tests
                .iter()
                .filter(|(test, (it, _))| *it == outcome && (!about_only || is_about(test)))
                .count()
        };
        let passed = [count(Outcome::Passed, true), count(Outcome::Passed, false)];
        let loads = tested.cut_short.is_none() && run.load_errors.is_empty() && passed[1] > 0;
        let works = match given.fail_to_pass.is_empty() {
            true => {
                passed[0] >= count(Outcome::Failed, true)
                    && passed[1] >= count(Outcome::Failed, false)
            }
            false => listed.iter().all(|tests| tests.iter().any(|test| run.has_passed(test))),
        };
        let mut complaints =
            String::from_iter(run.load_errors.values().map(|it| format!("{it}\n")));
        let mut skips = String::new();
        for (test, (outcome, message)) in &run.tests {
            match outcome {
                Outcome::Failed => complaints += &format!("{message}\n"),
                Outcome::Skipped if is_about(test) || message.contains("async def") => {
                    skips += &format!("{message}\n")
                }
                _ => {}
            }
        }
        if !loads {
            complaints += &tested.log;
        }
        // Another environment would be as slow, or as large.
        let is_over = matches!(tested.end, End::Over(_));
        Self { is_sound: is_over || (loads && works), passed, complaints, skips }
    }
}

/// The `test_b` of `a.py::test_b[1]` or `a.A.test_b`.
fn function_of(test: &str) -> &str {
    let name = test.split(['[', ' ']).next().unwrap_or(test);
    name.rsplit([':', '.']).next().unwrap_or(name)
}
