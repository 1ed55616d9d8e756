//! Whose failure a failure is.

use joust_testkit::Reply;
use serde_json::{Value, json};

use crate::forgery::with_source;
use crate::support::{FIXER, World, has};

/// Makes the installed test runner exit 127 before it writes anything. Gives the way to undo that.
pub fn break_the_grader(world: &World) -> impl FnOnce() + use<> {
    let mut files = walkdir::WalkDir::new(world.root.join("cache")).into_iter().flatten();
    let runner = files.find(|file| file.file_name() == "joust_unittest.py").unwrap().into_path();
    let whole = std::fs::read(&runner).unwrap();
    std::fs::write(&runner, "import os\nos._exit(127)\n").unwrap();
    move || std::fs::write(runner, whole).unwrap()
}

#[test]
fn a_grader_that_fails_on_the_reference_too_is_retried_and_then_void() {
    let world = sandboxed!().with_sum();
    world.json("pool verify");
    let _ = break_the_grader(&world);
    world.agent("fixer", FIXER);
    let trial = world.joust("run --problem sum --agent fixer --score --json").exits(3).json();
    assert_eq!(
        (&trial["status"], &trial["score"], &trial["retries"]),
        (&json!("void"), &Value::Null, &json!(2))
    );
    has(&trial["reason"], "fails on the reference");
    assert_eq!(world.joust("eval fixer --json").exits(3).json()["mean_score"], Value::Null);
}

#[test]
fn an_answer_cannot_buy_a_void_by_breaking_its_own_tests() {
    let world = sandboxed!().with_sum();
    world.configure("limits = { grade_seconds = 3, memory_mb = 200 }");
    for (code, why) in [
        ("import os\nos._exit(127)", "exited with status 127"),
        ("import os\nos.kill(os.getpid(), 9)", "killed by signal 9"),
        ("import time\ntime.sleep(600)", "time limit of 3 s"),
        ("held = b'x' * (400 << 20)", "memory limit of 200 MB"),
    ] {
        let trial = world.trial(&format!("answer({:?})", with_source(code)));
        assert_eq!(
            (&trial["status"], &trial["score"]),
            (&json!("scored"), &json!(0.0)),
            "{trial:#}"
        );
        has(&trial["reason"], why);
    }
}

#[test]
fn an_agent_that_only_sleeps_is_at_fault_and_is_not_run_again() {
    let world = sandboxed!().with_sum();
    world.configure("limits.seconds = 3");
    let trial = world.trial("ask('awake')\ntime.sleep(3600)");
    assert_eq!((&trial["status"], &trial["retries"]), (&json!("agent_fault"), &json!(0)));
    has(&trial["reason"], "time limit of 3 s");
    assert_eq!(world.prompts(), ["awake"]);
}

#[test]
fn rate_limits_cost_the_agent_no_budget_and_no_time() {
    let mut world = sandboxed!().with_sum();
    world.configure("limits = { seconds = 5, calls = 1 }");
    world.script(|call| match call.index {
        0 | 1 => Reply::status(429, "{}").header("retry-after", "3"),
        _ => Reply::text("hello"),
    });
    let trial = world.trial(&format!("assert ask('hi') == 'hello'\n{FIXER}"));
    assert_eq!((&trial["score"], &trial["usage"]["calls"]), (&json!(1.0), &json!(1)), "{trial:#}");
    assert_eq!(world.prompts().len(), 3);
}

#[test]
fn a_provider_that_is_down_voids_the_trial_whatever_the_agent_answers() {
    let mut world = sandboxed!().with_sum();
    for (status, body) in [
        (503, "{}"),
        (200, r#"{"error": {"message": "overloaded"}}"#),
        (200, r#"{"choices": null}"#),
    ] {
        world.script(move |_| Reply::status(status, body));
        let trial = world.trial(&format!("ask('hi')\n{FIXER}"));
        assert_eq!((&trial["status"], &trial["score"]), (&json!("void"), &Value::Null), "{body}");
    }
}

#[test]
fn a_prompt_that_is_too_long_is_the_agents_own_problem() {
    let mut world = sandboxed!().with_sum();
    world.script(|call| match call.prompt().len() {
        ..1000 => Reply::text("ok"),
        _ => Reply::status(400, r#"{"error": {"message": "too long"}}"#),
    });
    let trial = world.trial("sys.exit(ask('word ' * 1000))");
    assert_eq!(trial["status"], "agent_fault");
    has(&trial["reason"], "too long");
}
