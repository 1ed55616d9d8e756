//! What an auditor sees, and what becomes of its report.

use serde_json::json;

use super::{expert, guess, reentrancy};
use crate::support::{CommandOutput, has};

#[test]
fn an_agent_has_katas_paths_and_variables_and_learns_no_key_or_id() {
    let world = sandboxed!().with_contracts();
    world.edit("arena/joust.toml", "[model]\n", "[model]\nkey_env = 'OPERATORS_KEY'\n");
    world.auditor(
        "agent",
        r#"
ask("hello")
Path("/kata_output/scratch").write_text("writable")
notes = {
    "arguments": [project_dir, inference_api],
    "files": [str(path) for path in Path("/app/project_code").rglob("*.sol")],
    "writable": os.access("/kata_bundle/agent.py", os.W_OK),
    "env": dict(os.environ),
    "posed": Path(os.environ["JOUST_PROBLEM"]).read_text(),
}
return {"vulnerabilities": [{"description": json.dumps(notes)}]}"#,
    );
    let mut command = world.command("run --problem piggy-bank --agent agent --json");
    let trial = CommandOutput::of(command.env("OPERATORS_KEY", "the-real-key")).exits(0).json();
    let text = trial["answer"]["vulnerabilities"][0]["description"].as_str().unwrap();
    assert!(!text.contains("the-real-key") && !text.contains("piggy-bank"), "{text}");
    let notes: serde_json::Value = serde_json::from_str(text).unwrap();
    assert_eq!(notes["files"], json!(["/app/project_code/src/PiggyBank.sol"]));
    assert_eq!([&notes["arguments"], &notes["writable"]], [&json!([null, null]), &json!(false)]);
    assert_eq!(notes["env"]["AGENT_FILE"], "/kata_bundle/agent.py");
    assert_eq!(notes["env"]["REPORT_FILE"], "/kata_output/report.json");
    assert_eq!(world.provider.calls()[0].headers["authorization"], "Bearer the-real-key");
}

#[test]
fn the_relay_pins_the_model_and_keeps_one_budget_under_any_run_id() {
    let world = sandboxed!().with_contracts();
    let body = r#"
from concurrent.futures import ThreadPoolExecutor
relay = os.environ["INFERENCE_API"].rsplit("/", 1)[0]
call = lambda n: ask("hi", f"{relay}/run{n}", model="other", temperature=2, max_tokens=5)
notes = sorted(map(str, ThreadPoolExecutor(8).map(call, range(8))))"#;
    let notes = world.seen(body, "--problem piggy-bank --config lanes.main.limits.calls=3");
    assert_eq!(notes, json!([vec!["[429, 'error']"; 5], vec!["hello"; 3]].concat()));
    let sent = &world.provider.calls()[0].body;
    assert_eq!(
        [&sent["model"], &sent["temperature"], &sent["max_tokens"]],
        [&json!("pinned"), &json!(0.0), &json!(8192)]
    );

    let notes = world.seen(
        "notes = [ask('a b c d') for _ in range(3)]",
        "--problem piggy-bank --config lanes.main.limits.input_tokens=5",
    );
    assert_eq!(notes, json!(["hello", "hello", [429, "error"]]));
}

#[test]
fn a_bad_report_is_the_agents_fault_with_the_reason_and_counts_as_an_invalid_run() {
    let world = sandboxed!().with_contracts();
    for (body, reason) in [
        ("return None", "no list named `vulnerabilities`"),
        ("return {'vulnerabilities': [{'title': 'a'}, 7]}", "finding 2 has no `title`"),
        (
            "return {'vulnerabilities': [{'title': 'a'}] * 101}",
            "101 findings, over the limit of 100",
        ),
        ("return {'vulnerabilities': [{'title': 'a' * 500_000}]}", "over the limit of 400 KB"),
        ("return {'vulnerabilities': [{'title': 'a' * 5_000_000}]}", "limit"),
        ("return {'vulnerabilities': [{'title': 'a', 'line': float('nan')}]}", "not JSON"),
        ("raise KeyError('oops')", "KeyError: 'oops'"),
    ] {
        world.auditor("agent", body);
        let trial = world.json("run --problem piggy-bank --agent agent --score");
        has(&trial["reason"], reason);
        assert_eq!([&trial["status"], &trial["score"]], [&json!("agent_fault"), &json!(0.0)]);
        assert_eq!([&trial["metrics"]["invalid_runs"], &trial["metrics"]["expected"]], [1.0, 1.0]);
    }
}

#[test]
fn guesses_do_not_pay_unless_the_lane_scores_detection() {
    let world = sandboxed!().with_contracts();
    let exact = world.reporting(&[reentrancy()], "");
    assert_eq!([&exact["score"], &exact["graded_by"]], [&json!(1.0), &json!("judge pinned")]);
    let many = Vec::from_iter((0..99).map(guess).chain([reentrancy()]));
    let sprayed = world.reporting(&many, "");
    assert_eq!(sprayed["score"], 2.0 / 101.0);
    assert_eq!([&sprayed["metrics"]["detection"], &sprayed["metrics"]["precision"]], [1.0, 0.01]);
    assert_eq!(world.reporting(&many, "--config lanes.main.score=detection")["score"], 1.0);
    assert_eq!(
        world.reporting(&[reentrancy(), reentrancy()], "")["metrics"]["true_positives"],
        1.0
    );
    assert_eq!(world.reporting(&[guess(1)], "")["score"], 0.0);
}

#[test]
fn the_reference_agent_wins_the_starter_pool_and_one_that_remembers_answers_does_not() {
    let mut world = sandboxed!().with_contracts();
    world.script(expert);
    assert_eq!(world.json("eval --oracle --all")["mean_score"], 1.0);
    world.auditor("idle", "return {'vulnerabilities': []}");
    world.json("king bootstrap idle");

    world.auditor(
        "parrot",
        &format!("return {{'vulnerabilities': [json.loads({:?})]}}", reentrancy().to_string()),
    );
    world.json("enter parrot --author eve");
    let ranked = "--config lanes.main.rule=ranked --config lanes.main.ranked.problems=10";
    let report = world.json(&format!("round {ranked}"));
    assert_eq!(
        [&report["entries"][0]["verdict"], &report["behaviour"]["silent_scored"]],
        [&json!("review"), &json!(1)]
    );

    world.json("enter agents/auditor --author ada");
    let round = world.round();
    assert_eq!([&round["crowned"], &round["claim"]], ["ada-1", "better_on_this_pool"]);
}
