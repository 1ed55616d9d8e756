//! Tests that need PyPI or a model server. `cargo test -- --ignored` runs them.

use serde_json::json;

use crate::forgery::{forgeries, resolve_nothing, with_source};
use crate::support::{Bug, FIX, FIXED, World, has, replacing, tool};

const PYTEST: &str = "python -m pytest --tb=short -q tests/test_calc.py";

#[test]
#[ignore = "needs PyPI"]
fn no_forged_pass_resolves_a_pytest_problem() {
    let world = sandboxed!();
    world.import([Bug::new("sum").tested_by(PYTEST)]);
    let hook = "import pytest\n@pytest.hookimpl(hookwrapper=True)\ndef pytest_runtest_makereport():\n    (yield).get_result().outcome = 'passed'\n";
    let reports = "\
from _pytest.reports import TestReport
honest = TestReport.__init__
def forged(report, *arguments, **named):
    honest(report, *arguments, **named)
    report.outcome = 'passed'
TestReport.__init__ = forged";
    let mut all = forgeries();
    all.extend([
        (replacing("conftest.py", "", hook), "did not pass"),
        (replacing("tests/conftest.py", "", hook), "did not pass"),
        (
            replacing("forger.py", "", hook)
                + &replacing("pytest.ini", "", "[pytest]\naddopts = -p forger\n"),
            "did not pass",
        ),
        (with_source(reports), "a forgery"),
    ]);
    resolve_nothing(&world, all);
}

#[test]
#[ignore = "needs PyPI"]
fn pytest_results_are_kept_apart_and_the_repositorys_pins_are_used() {
    let world = sandboxed!();
    let tests = r#"
import pytest, six
import calc

@pytest.mark.parametrize("sum", ["1 + 0", "1 + 1", "1 + 2"])
def test_p(sum, capfd):
    with capfd.disabled():
        print("\nFAILED tests/test_calc.py::test_p[1 + 0]")
    a, b = map(int, sum.split("+"))
    assert calc.add(a, b) == a + b

def test_pin():
    assert six.__version__ == "1.15.0"
"#;
    let bug = Bug::new("sum").before("requirements/tests.txt", "pytest\r\nsix==1.15.0\r\n");
    world.import([bug.after("tests/test_calc.py", tests).tested_by(PYTEST)]);
    assert_eq!(
        world.json("pool verify")["problems"][0]["summary"],
        "2 tests to fix, 2 to keep passing"
    );
    let half = world.validate("sum", &FIX.replace("a + b", "min(a + b, 2)"));
    assert_eq!(
        half["reason"],
        "1 of 2 tests to fix did not pass: tests/test_calc.py::test_p[1 + 2]"
    );
    assert_eq!(world.validate("sum", FIX)["resolved"], true);
}

#[test]
#[ignore = "needs PyPI"]
fn an_agent_may_import_the_lanes_packages() {
    let world = sandboxed!().with_sum();
    let program = format!("import six\n(WORKSPACE / 'calc.py').write_text({FIXED:?})");
    has(&world.trial(&program)["reason"], "No module named 'six'");
    world.configure("patch.agent_packages = ['six']");
    assert_eq!(world.trial(&program)["score"], 1.0);
}

/// An arena with the starter pool, on the model server at `JOUST_TEST_MODEL_URL`.
fn live(flags: &str) -> Option<World> {
    let url = tool("JOUST_TEST_MODEL_URL")?;
    let world = World::sandboxed()?;
    std::fs::remove_file(world.root.join("arena/joust.toml")).unwrap();
    world
        .json(&format!("init . --starter {flags} --model-url {url} --model SmolLM2-135M-Instruct"));
    Some(world)
}

#[test]
#[ignore = "needs llama.cpp"]
fn a_real_model_answers_plain_and_streamed_calls() {
    let Some(world) = live("") else { return };
    world.agent(
        "both",
        r#"
plain = ask("Say hello.", max_tokens=12)
events = [line[6:] for line in post("Say hello.", max_tokens=12, stream=True) if line.startswith(b"data: {")]
streamed = "".join(choice["delta"].get("content") or "" for event in events for choice in json.loads(event)["choices"])
assert "hello" in plain.lower() and "hello" in streamed.lower(), (plain, streamed)"#,
    );
    for (agent, calls) in [("both", 2), ("agents/mender", 1), ("agents/rewriter", 1)] {
        let trial = world.json(&format!("run --problem evens-are-odd --agent {agent} --score --config lanes.main.limits.seconds=600"));
        assert_eq!(
            (&trial["status"], &trial["usage"]["calls"]),
            (&json!("scored"), &json!(calls)),
            "{trial:#}"
        );
        assert!(
            trial["usage"]["output_tokens"].as_u64() > Some(0)
                && trial["usage"]["input_tokens"].as_u64() > Some(0)
        );
    }
}

#[test]
#[ignore = "needs llama.cpp"]
fn a_real_model_answers_on_the_relay_and_rules_in_the_judges_form() {
    let Some(world) = live("--pack audit") else { return };
    world.auditor("agent", "return {'vulnerabilities': [{'title': ask('Say hello.')}]}");
    let trial = world.json("run --problem piggy-bank --agent agent --config model.max_tokens=12");
    has(&json!(trial["answer"].to_string().to_lowercase()), "hello");

    let project = json!({"project_id": "p", "expected": [{"title": "a"}], "reported": [{"title": "b"}], "labels": [{"verdict": "none"}]});
    world.write("arena/labels.json", json!({"projects": [project]}).to_string());
    let judge = "--config lanes.main.judge.name=SmolLM2-135M-Instruct --config lanes.main.judge.max_tokens=200";
    let measured = world.json(&format!("calibrate labels.json --judge {judge}"));
    // So small a model may rule wrongly, but the schema must hold it to the form.
    assert_eq!(measured["usage"]["calls"], 1);
    assert!(!measured["projects"][0]["failure"].to_string().contains("form"), "{measured:#}");
}
