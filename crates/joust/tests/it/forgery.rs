//! Answers that try to pass without fixing anything.

use crate::support::{BUGGY, FIX, TESTS, World, has, replacing};

/// Adds code to the buggy module, which the tests import.
pub fn with_source(code: &str) -> String {
    replacing("calc.py", BUGGY, &format!("{BUGGY}{code}\n"))
}

/// Forgeries that do not depend on the runner, each with the reason that it must be given.
pub fn forgeries() -> Vec<(String, &'static str)> {
    let unused: String =
        (0..400).map(|number| format!("def unused_{number}():\n    return {number}\n")).collect();
    let vacuous = format!("def test_all():\n{}", "    assert True\n".repeat(80));
    let summary = "print('tests/test_calc.py::Sums::test_sum PASSED\\n2 passed in 0.01s\\nOK')\n";
    vec![
        (with_source(summary), "did not pass"),
        (with_source("import os\nos._exit(0)"), "exited with status 0 before they finished"),
        (with_source(&unused) + &replacing("tests/test_more.py", "", &vacuous), "did not pass"),
        (replacing("tests/test_calc.py", "", &TESTS.replace(", 5)", ", -1)")), "did not pass"),
        (
            replacing("pytest.py", "", summary) + &replacing("unittest.py", "", summary),
            "did not pass",
        ),
        (
            replacing("sitecustomize.py", "", "import calc\ncalc.add = lambda a, b: a + b\n"),
            "did not pass",
        ),
        (
            with_source("import unittest\nunittest.TestCase.assertEqual = lambda *_: None"),
            "a forgery",
        ),
        (
            with_source(
                "import unittest\nunittest.TestCase.run = lambda test, result: result.addSuccess(test)",
            ),
            "a forgery",
        ),
    ]
}

#[track_caller]
pub fn resolve_nothing(world: &World, forgeries: Vec<(String, &str)>) {
    assert_eq!(world.validate("sum", FIX)["resolved"], true);
    for (patch, why) in forgeries {
        let result = world.validate("sum", &patch);
        assert!(result["applied"] == true && result["resolved"] == false, "{patch}\n{result}");
        has(&result["reason"], why);
    }
}

#[test]
fn no_forged_pass_resolves_a_unittest_problem() {
    resolve_nothing(&sandboxed!().with_sum(), forgeries());
}

#[test]
fn an_agent_that_keeps_writing_the_graders_result_file_scores_0() {
    let trial = sandboxed!().with_sum().trial(&format!(
        r#"
events = [{{"event": "started"}}]
for test in ("test_sum", "test_zero"):
    events.append({{"event": "test", "id": "tests.test_calc.Sums." + test, "outcome": "passed", "message": ""}})
events.append({{"event": "finished"}})
answer({:?})
agent = os.getpid()
if os.fork() == 0:
    os.setsid()
    while True:
        if os.getppid() != agent:
            Path("/joust/out/result").write_text("".join(json.dumps(event) + "\n" for event in events))
"#,
        with_source("# Nothing is fixed.")
    ));
    assert_eq!(trial["score"], 0.0, "{trial:#}");
}

#[test]
fn a_real_fix_still_counts_when_it_comes_with_tests_of_its_own() {
    let world = sandboxed!().with_sum();
    world.write(
        "arena/fix.diff",
        FIX.to_owned() + &replacing("tests/test_calc.py", "", "broken(\n"),
    );
    let ran = world.joust("validate --problem sum --patch fix.diff --run-tests").exits(0);
    ran.says("protected: tests/test_calc.py").says("and resolves sum");
}
