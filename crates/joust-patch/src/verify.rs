//! Finds out, by running them, which tests tell a fix from no fix.

use std::time::Instant;

use joust_core::{ErrorKind, Limits, Result, text};
use joust_pack::{Data, Unfit, Usability};
use joust_sandbox::{End, Limit, Sandbox};

use crate::grade::GradingCriteria;
use crate::language::{Language, node};
use crate::problem::GivenTests;
use crate::results::{Criteria, Outcome, Repeats, Run};
use crate::suite::{Suite, SuiteOutput, TestContext};
use crate::testbed::Testbed;
use crate::{decoy, overrides, repo, results};

const ON_BASE: Repeats = Repeats { fewest: 2, most: 4, last_is_fresh: false };
const ON_REFERENCE: Repeats = Repeats { fewest: 3, most: 8, last_is_fresh: true };

/// Minting has run these tests twice without the fault and once with it, each time in a new process.
const ON_MINTED: [Repeats; 2] =
    [Repeats::ONCE, Repeats { fewest: 2, most: 2, last_is_fresh: false }];
/// Without the fix, a run that takes so many times as long, and so many seconds more, has hung.
const HANG_FACTOR: u32 = 5;
const HANG_SECONDS: u32 = 30;

pub fn verify(
    bed: &Testbed,
    suite: &dyn Suite,
    sandbox: &Sandbox,
    limits: &Limits,
) -> Result<Usability> {
    let set_aside = |reason, doubtful| Usability::SetAside { reason, doubtful };
    let reference = match bed.reference() {
        Err(error) if error.kind == ErrorKind::Input => {
            return Ok(set_aside(format!("the reference does not apply: {error}"), false));
        }
        other => other?,
    };
    if let Some(reason) = bed.pack.scorer.refuses(bed)? {
        return Ok(set_aside(reason, false));
    }
    let testing = |repeats| TestContext { bed, suite, sandbox, limits, repeats };
    let is_minted = bed.problem.source.is_minted();
    let [on_reference, on_base] = if is_minted { ON_MINTED } else { [ON_REFERENCE, ON_BASE] };
    let began = Instant::now();
    let after = suite.test_leaving_nothing(&testing(on_reference), reference)?;
    let a_run = began.elapsed().as_secs() as u32 / after.runs.len().max(1) as u32;
    if let Some(why) = &after.cut_short {
        let why = format!("cannot be run: with the reference, {why}{}", advice(bed, &after));
        return Ok(match after.end {
            End::Over(_) => Usability::Unrunnable(why),
            _ => set_aside(why, true),
        });
    }
    let grade_seconds = limits.grade_seconds.min(HANG_SECONDS + HANG_FACTOR * a_run);
    let patient = TestContext { limits: &Limits { grade_seconds, ..*limits }, ..testing(on_base) };
    let mut before =
        SuiteOutput { runs: Vec::new(), end: End::Exited(0), cut_short: None, log: String::new() };
    if after.runs.iter().any(|run| run.tests.keys().any(|test| run.has_passed(test))) {
        before = suite.test_trusted(&patient, bed.hidden_tests()?)?;
    }
    if let End::Lost(why) = before.end {
        return Ok(set_aside(format!("cannot be run: {why}"), true));
    }
    // A crash or a hang can be the very bug, so the runs before the fix need not be whole.
    let given = &bed.problem.origin.given;
    let narrow = |seen| {
        given
            .narrow(seen)
            .map_err(|why| format!("{why}{}", first_failure(given, after.run())).into())
    };
    let tests = match criteria(&before.runs, &after).and_then(narrow) {
        Ok(tests) => tests,
        Err(Unfit { reason, is_lasting: true }) => return Ok(set_aside(reason, false)),
        Err(Unfit { reason, .. }) => {
            return Ok(Usability::Unrunnable(reason + &advice(bed, &after)));
        }
    };
    let summary = format!(
        "{} to fix, {} to keep passing{}",
        text::count(tests.fail_to_pass.len(), "test"),
        tests.pass_to_pass.len(),
        given.left_out(&tests)
    );
    let decoys = decoy::make(&testing(Repeats::ONCE), &tests, before.run(), after.run())?;
    if is_minted && decoys.is_empty() {
        return Ok(set_aside(
            "its tests have no expected value to make a decoy of".to_owned(),
            false,
        ));
    }
    Ok(Usability::Usable { summary, criteria: Data::of(&GradingCriteria { tests, decoys }) })
}

/// What would mend tests that do not run, to end a reason.
fn advice(bed: &Testbed, after: &SuiteOutput) -> String {
    let missing = repo::submodules::missing(&bed.checkout);
    let mend = match (&after.end, missing.first(), bed.language) {
        (End::Over(Limit::Time), ..) => {
            return "; raise the lane's `limits.grade_seconds`".to_owned();
        }
        (End::Over(Limit::Memory), ..) => {
            return "; raise the lane's `limits.memory_mb`".to_owned();
        }
        (End::Over(Limit::Disk), ..) => return "; raise the lane's `limits.disk_mb`".to_owned(),
        (End::Over(Limit::Processes), ..) => {
            return "; raise the lane's `limits.processes`".to_owned();
        }
        (_, Some(path), _) => {
            return format!(
                "; its submodule `{path}` could not be fetched, and `joust gc --days 0` has that tried again"
            );
        }
        (.., Language::Python) => {
            "name a missing package in `add`, or set `python`, `env` or `test_cmd`"
        }
        (.., Language::TypeScript) => match node::wanted_version(bed.base().fixed) {
            Some(range) => &format!(
                "it asks for Node.js {range}, which `toolchain` can name; or set `build` or `test_cmd`"
            ),
            None => "set `build`, `install_scripts`, `toolchain` or `test_cmd`",
        },
        _ => "set `toolchain`, `env` or `test_cmd`",
    };
    format!("; {mend}; {}", overrides::place_of(&bed.problem.repo_name))
}

/// What the first listed test that does not pass said, to end a reason.
fn first_failure(given: &GivenTests, run: &Run) -> String {
    let listed = given.to_fix_among(run.tests.keys()).concat();
    let failure =
        listed.iter().find(|test| !run.has_passed(test)).and_then(|test| run.complaint(test));
    failure.or_else(|| run.first_load_error()).map(|said| format!(": {said}")).unwrap_or_default()
}

fn criteria(before: &[Run], tested: &SuiteOutput) -> Result<Criteria, Unfit> {
    let after = &tested.runs[..];
    let is_stray = |test: &str| is_stray_failure(test, before, after);
    for (runs, when) in [(after, "with"), (before, "without")] {
        if let Some(test) = unsteady(runs, is_stray) {
            return Err(format!(
                "flaky: `{}` gave different results in {} runs {when} the reference",
                text::one_line(test, 200),
                runs.len()
            )
            .into());
        }
    }
    let Some(first) = after.first() else {
        return Err(Unfit::for_now("cannot be run: the runner recorded nothing"));
    };
    // A test whose name changes from run to run cannot be asked for.
    let passing = first
        .tests
        .keys()
        .filter(|test| after.iter().all(|run| run.has_passed(test)) && !is_stray(test));
    let (pass_to_pass, fail_to_pass): (Vec<_>, Vec<_>) =
        passing.cloned().partition(|test| before.iter().any(|run| run.has_passed(test)));
    if fail_to_pass.is_empty() {
        let failing = first.tests.iter().find(|(_, (outcome, _))| *outcome == Outcome::Failed);
        return Err(match (first.first_load_error(), failing) {
            (Some(error), _) => Unfit::for_now(format!(
                "cannot be run: with the reference, the tests do not load: {error}"
            )),
            (None, Some((test, _))) => format!(
                "the reference turns no failing test into a pass; `{}` fails even with it: {}",
                text::one_line(test, 200),
                first.complaint(test).unwrap_or_default()
            )
            .into(),
            (None, None) if pass_to_pass.is_empty() => {
                let skipped = first.tests.keys().find_map(|test| first.complaint(test));
                let said = skipped.unwrap_or_else(|| results::complaint(&tested.log));
                Unfit::for_now(format!("cannot be run: its test command runs no test: {said}"))
            }
            (None, None) => "needs no fix: its tests pass with no patch".into(),
        });
    }
    Ok(Criteria { fail_to_pass, pass_to_pass })
}

/// A test that has nothing to do with the fix, and fails now and then. Real suites have races, so
/// such a test is left out rather than costing the problem.
fn is_stray_failure(test: &str, before: &[Run], after: &[Run]) -> bool {
    let passes = |runs: &[Run]| runs.iter().filter(|run| run.has_passed(test)).count();
    let runs = before.len() + after.len();
    let failures = runs - passes(before) - passes(after);
    passes(before) > 0 && failures > 0 && failures * 4 <= runs
}

/// A test or module that did not do the same in every run.
fn unsteady(runs: &[Run], is_stray: impl Fn(&str) -> bool) -> Option<&str> {
    let pairs = || runs.iter().flat_map(|one| runs.iter().map(move |other| (one, other)));
    let test = pairs().find_map(|(one, other)| {
        one.tests.keys().find(|test| {
            other.outcome(test).is_some_and(|outcome| one.outcome(test) != Some(outcome))
                && !is_stray(test)
        })
    });
    let module = || {
        pairs().find_map(|(one, other)| {
            one.load_errors
                .keys()
                .find(|module| other.finished && !other.load_errors.contains_key(*module))
        })
    };
    test.or_else(module).map(String::as_str)
}
