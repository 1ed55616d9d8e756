//! Scoring and crowning, by Kata's commands and by joust's own.

use joust_core::Digest;
use serde_json::{Value, json};

use super::{KING, KINGS_HASH, LANE};
use crate::audit::{expert, reentrancy};
use crate::support::{CommandOutput, World, has};

/// An adopted checkout whose pool is five projects, `a` to `e`, with the flaw of `piggy-bank`.
fn with_projects(world: World) -> World {
    let mut world = world.adopted();
    world.script(expert);
    let project = |id: &str| {
        world.write(
            &format!("{id}/src/PiggyBank.sol"),
            format!("contract PiggyBank {{ function withdrawAll() {{}} }} // {id}"),
        );
        json!({"project_id": id, "codebases": [{"path": id}], "vulnerabilities": [reentrancy()]})
    };
    world.write("bench.json", json!(["a", "b", "c", "d", "e"].map(project)).to_string());
    world.json("pool import ../bench.json");
    world
}

fn with_secret(world: &World, line: &str) -> Value {
    let mut command = world.command(&format!("{line} --json"));
    command
        .env("KATA_SN60_PROJECT_SAMPLE_SECRET", "s3cret")
        .env("KATA_SN60_PROJECT_SAMPLE_SIZE", "3");
    CommandOutput::of(&mut command).exits(0).json()
}

#[test]
fn a_sample_is_katas_and_can_be_checked() {
    let world = with_projects(sandboxed!());
    let ids = |shard: Value| {
        Vec::from_iter(shard["problems"].as_array().unwrap().iter().map(|it| it["id"].clone()))
    };
    assert_eq!(ids(with_secret(&world, "shard --challenge 00")), ["b", "c", "e"]);

    let round = format!("round --king-path {KING} --candidate x={KING}");
    let summary =
        world.read_json(with_secret(&world, &round)["round_summary_path"].as_str().unwrap());
    let mut drawn = ["a", "b", "c", "d", "e"];
    let nonce = summary["sample_nonce"].as_str().unwrap();
    drawn.sort_by_key(|id| Digest::of(["s3cret", nonce, KINGS_HASH, "", "", id].join("\x1f")));
    drawn[..3].sort();
    assert_eq!(summary["project_keys"], json!(drawn[..3]));
    let benchmark = Digest::of(format!("bench.json\0{}\0", world.read("bench.json")));
    assert_eq!(
        [&summary["sandbox_source"]["benchmark_sha256"], &summary["winner_submission_id"]],
        [&json!(benchmark), &Value::Null]
    );
    CommandOutput::of(world.command(&round).env("KATA_SN60_PROJECT_SAMPLE_SIZE", "3"))
        .exits(2)
        .says("needs a secret");
}

#[test]
fn a_rounds_winner_is_decided_and_promoted_without_being_run_again() {
    let world = with_projects(sandboxed!());
    let [ada, bob] = ["ada-20260801-01", "bob-20260801-01"].map(|id| world.submission(id));
    world.auditor(&bob, "ask('hello')\nraise SystemExit(1)");
    let round = world.json(&format!(
        "round --king-path {KING} --candidate bob={bob} --candidate ada={ada} --sn60-project-key a --sn60-project-key b \
         --sn60-replicas-per-project 2 --sn60-benchmark-file ../bench.json --king-scoreboard x --round-progress-path progress.json"
    ));
    let best = &round["entries"][0];
    assert_eq!([&round["winner_submission_id"], &best["submission_id"]], ["ada", "ada"]);
    assert_eq!(
        [&best["true_positives"], &best["codebase_pass_count"], &round["king"]["invalid_runs"]],
        [4, 2, 4]
    );
    assert_eq!([&best["projects"][1]["passed"], &round["entries"][1]["beats_king"]], [true, false]);
    let progress = world.read_json("arena/progress.json");
    assert_eq!(
        [&progress["state"], &progress["candidates"][1]["done"]],
        [&json!("completed"), &json!(4)]
    );

    let summary = round["winner_challenge_summary_path"].as_str().unwrap();
    let duel = world.read_json(&summary.replace("challenge_summary", "duel_summary"));
    let report =
        world.read_json(duel["candidate"]["replica_results"][3]["report_path"].as_str().unwrap());
    has(&report["report"]["vulnerabilities"][0]["title"], "withdrawAll");
    let decide = |folder: &str, code| {
        world
            .joust(&format!("submission decide --path {folder} --challenge-run {summary} --json"))
            .exits(code)
            .json()
    };
    assert_eq!([&decide(&ada, 0)["action"], &decide(&bob, 2)["action"]], ["merge", "rerun-stale"]);
    world
        .joust(&format!(
            "submission verify --path {ada} --challenge-run {summary} --config model.name=other"
        ))
        .exits(2)
        .says("is stale");

    let calls = world.prompts().len();
    let hash = world.json(&format!("submission validate {ada}"))["bundle_hash"].take();
    let promoted = world.json(&format!("king promote --challenge-run {summary}"));
    assert_eq!(
        [&promoted["current_king_submission_id"], &promoted["current_king_artifact_hash"]],
        [&json!("ada-20260801-01"), &hash]
    );
    assert_eq!(world.prompts().len(), calls);
    assert_eq!(
        world.read(&format!("arena/{KING}/agent.py")),
        world.read(&format!("arena/{ada}/agent.py"))
    );
    assert_eq!(
        world.read_json(&format!("{LANE}/promotion_record.json"))["true_positives"],
        json!({"king": 0, "candidate": 4})
    );
    assert_eq!(
        world.read_json(&format!("{LANE}/challenge_state.json"))["validator_replica_count"],
        2
    );
    world.joust("verify runs/1/report.json").exits(0);
    world
        .joust(&format!("king promote --challenge-run {summary}"))
        .exits(2)
        .says("cannot be promoted");
}

#[test]
fn neither_an_edited_summary_nor_a_remembered_answer_is_promoted() {
    let world = with_projects(sandboxed!());
    for (id, body, reason) in [
        ("ada-20260801-01", "return ask('loses') and 1 / 0".to_owned(), "did not beat"),
        (
            "eve-20260801-01",
            format!("return {{'vulnerabilities': [json.loads({:?})]}}", reentrancy().to_string()),
            "needs review",
        ),
    ] {
        let folder = world.submission(id);
        world.auditor(&folder, &body);
        let scored =
            world.json(&format!("submission evaluate --path {folder} --sn60-project-key a"));
        has(&scored["promotion_reason"], reason);
        assert_eq!(
            world.read_json(&format!("{LANE}/promotion_record.json"))["final_winner"],
            "king"
        );
        let summary = scored["challenge_summary_path"].as_str().unwrap();
        world
            .joust(&format!("submission decide --path {folder} --challenge-run {summary}"))
            .exits(2)
            .says("close-losing");
        world.edit(summary, r#""promotion_ready": false"#, r#""promotion_ready": true"#);
        world
            .joust(&format!("king promote --challenge-run {summary}"))
            .exits(2)
            .says("its verdict");
    }
    assert_eq!(
        world.read_json(&format!("{LANE}/king.json"))["current_king_artifact_hash"],
        KINGS_HASH
    );
}

#[test]
fn joust_s_own_round_writes_katas_files_and_names_no_held_out_project() {
    let world = with_projects(sandboxed!());
    world.json("pool hold-out --problems d,e");
    world.json(&format!("enter {} --author ada", world.submission("ada-20260801-01")));
    world.round();
    let report = world.report(1);
    let king = world.read_json(&format!("{LANE}/king.json"));
    assert_eq!(
        [&king["current_king_submission_id"], &king["current_king_artifact_hash"]],
        [&json!("ada-20260801-01"), &report["entries"][0]["bundle"]]
    );
    assert_eq!(
        world.read_json(&format!("arena/{KING}/king.json"))["challenge_run_id"],
        "joust-round-1"
    );
    assert_eq!(
        world.read_json(&format!("{LANE}/promotion_record.json"))["final_metrics"]["candidate_aggregated_score"],
        1.0
    );
    has(
        &world.read_json(&format!("{LANE}/benchmark_snapshot.json"))["project_keys"][0],
        "held-out-",
    );
}

#[test]
fn an_exhibition_keeps_to_the_lanes_caps_and_counts_against_the_week() {
    let mut world = with_projects(sandboxed!());
    let ada = world.submission("ada-20260801-01");
    let usage = json!({"prompt_tokens": 900, "completion_tokens": 9, "cost": 0.01});
    world.script(move |call| expert(call).usage(usage.clone()));
    let scoring = format!("round --king-path {KING} --candidate ada={ada}");
    let spent = || world.json("status")["lanes"][0]["spent_this_week_usd"].as_f64().unwrap();
    world.json(&scoring);
    let first = spent();
    assert!((first - 0.01 * world.provider.calls().len() as f64).abs() < 1e-9, "{first}");

    let cap = first + 0.025;
    for _ in 0..2 {
        let capped = format!("{scoring} --config lanes.main.budget.week_usd={cap}");
        world.joust(&capped).exits(2).says("cap on spending");
    }
    let billed = 0.01 * world.provider.calls().len() as f64;
    assert!(first < billed && billed <= cap, "{billed} under a cap of {cap}");
}
