//! Rounds: the verdict, what is published, and what survives a kill or an outage.

use std::collections::BTreeSet;
use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use joust_testkit::Reply;
use serde_json::{Value, json};

use crate::blame::break_the_grader;
use crate::support::{Bug, FIXER, World, wait_until};

/// An idle king, and `ada`, who fixes everything.
fn lists(world: World, problems: usize) -> World {
    let world = world.with_king(problems);
    assert_eq!(world.json("enter fixer --author ada")["status"], "pending");
    world
}

fn repeats(prompts: &[String]) -> usize {
    prompts.len() - prompts.iter().collect::<BTreeSet<_>>().len()
}

#[test]
fn a_better_agent_is_crowned_and_then_its_twin_is_not() {
    let world = lists(sandboxed!().without_anti_cheat(), 10);
    let first = world.json("round");
    assert_eq!((&first["round"], &first["crowned"]), (&json!(1), &json!("ada-1")));
    let duel = &first["entries"][0];
    assert_eq!(
        (&duel["verdict"], &duel["problems"], &duel["lead"]),
        (&json!("crowned"), &json!(8), &json!(1.0))
    );
    assert!(duel["interval"][0].as_f64() > Some(0.0));
    assert_eq!(first["report"], json!(world.root.join("arena/runs/1/report.json")));
    assert_eq!(world.read("arena/kings/main/main.py"), world.read("arena/fixer/main.py"));
    let king = world.json("king show");
    assert_eq!((&king["author"], &king["defenses"]), (&json!("ada"), &json!(0)));
    world.joust("round").exits(2).says("no entry is waiting");
    world.joust("king bootstrap idle --replace").exits(2).says("it won its crown");

    let before = world.prompts().len();
    world.named("twin", FIXER);
    world.json("enter twin --author bo");
    world
        .joust("round")
        .exits(0)
        .says("Won 0, lost 0, tied 10")
        .says("bo-1 is not proven")
        .says("ada, keeps the crown");
    assert_eq!(world.json("king show")["defenses"], 1);
    let kings_trials =
        world.prompts()[before..].iter().filter(|prompt| prompt.starts_with("fixer")).count();
    assert_eq!(kings_trials, 10, "a king's luck is not carried into another round");
    assert_ne!(world.report(1)["draw"]["secret"], world.report(2)["draw"]["secret"]);
    assert_eq!(world.json("enter kings/main --author cy")["bundle"], king["bundle"]);
    world
        .joust("eval idle --problems sum-3")
        .exits(0)
        .says("sum-3    failed  resolved       the patch is empty");
}

#[test]
fn entries_share_the_kings_trials_and_a_runner_up_meets_the_new_king() {
    let world = lists(sandboxed!().without_anti_cheat(), 11);
    world.named("second", FIXER);
    world.named("crash", "sys.exit(1)");
    world.json("enter second --author bo");
    world.json("enter crash --author cy");
    let round = world.json("round --jobs 4");
    let verdicts: Vec<_> = (0..3).map(|index| &round["entries"][index]["verdict"]).collect();
    assert_eq!(verdicts, ["crowned", "runner_up", "not_proven"]);
    assert_eq!(repeats(&world.prompts()), 0);
    assert_eq!(world.report(1)["entries"][2]["trials"][0]["status"], "agent_fault");

    let next = world.json("round");
    assert_eq!(
        (&next["entries"][0]["entry"], &next["entries"][1], &next["crowned"]),
        (&json!("bo-1"), &Value::Null, &Value::Null)
    );
}

#[test]
fn a_killed_round_goes_on_and_repeats_no_finished_trial() {
    let mut world = lists(sandboxed!().without_anti_cheat(), 9);
    world.script(
        |call| if [3, 9].contains(&call.index) { Reply::never() } else { Reply::text("ok") },
    );
    for calls in [4, 10] {
        let mut engine = world.command("round --jobs 1").stdout(Stdio::null()).spawn().unwrap();
        wait_until("a trial hangs", || world.provider.calls().len() == calls);
        world.joust("round").exits(3).says("another joust is running a round");
        engine.kill().unwrap();
        engine.wait().unwrap();
        assert!(!world.root.join("arena/runs").exists());
    }
    world.named("late", FIXER);
    world.json("enter late --author bo");

    let round = world.json("round --jobs 1");
    assert_eq!(
        (&round["round"], &round["crowned"], &round["entries"][1]),
        (&json!(1), &json!("ada-1"), &Value::Null)
    );
    assert_eq!(
        (world.prompts().len(), repeats(&world.prompts())),
        (18, 2),
        "only the two that were cut off ran twice"
    );
}

#[test]
fn a_round_that_could_not_be_published_is_published_next_time() {
    let world = lists(sandboxed!().without_anti_cheat(), 8);
    let obstacle = world.write("arena/runs", "a file where the folder belongs");
    world.joust("round").exits(3).says("runs");
    assert_eq!(world.read("arena/kings/main/main.py"), world.read("arena/idle/main.py"));
    std::fs::remove_file(obstacle).unwrap();
    assert_eq!(world.json("round")["crowned"], "ada-1");
    assert_eq!(
        (world.report(1)["crowned"].as_str(), repeats(&world.prompts())),
        (Some("ada-1"), 0)
    );
    assert_eq!(world.read("arena/kings/main/main.py"), world.read("arena/fixer/main.py"));
}

#[test]
fn a_failing_provider_or_grader_pauses_the_round_and_costs_nobody_anything() {
    let mut world = lists(sandboxed!().without_anti_cheat(), 8);
    let is_down = Arc::new(AtomicBool::new(true));
    let down = is_down.clone();
    world.script(move |call| match call.index >= 3 && down.load(Ordering::SeqCst) {
        true => Reply::status(503, "{}"),
        false => Reply::text("ok"),
    });
    world.joust("round --jobs 1").exits(3).says("round 1 is paused, and no entry is spent");
    is_down.store(false, Ordering::SeqCst);
    let before = world.prompts().len();
    let mend = break_the_grader(&world);
    world.joust("round --jobs 1").exits(3).says("fails on the reference");
    assert_eq!(world.json("king show")["author"], "old");
    mend();

    let round = world.json("round --jobs 1");
    assert_eq!(
        (&round["round"], &round["entries"][0]["lead"], &round["crowned"]),
        (&json!(1), &json!(1.0), &json!("ada-1"))
    );
    assert_eq!(repeats(&world.prompts()[before..]), 0, "a retried grade keeps its answer");
}

#[test]
fn a_stored_grade_with_no_real_score_is_never_ranked_and_the_round_can_be_abandoned() {
    let mut world = lists(sandboxed!(), 8);
    world.script(|call| if call.index < 2 { Reply::text("ok") } else { Reply::status(401, "{}") });
    world.joust("round --jobs 1").exits(3).says("paused");
    for score in [r#""score":NaN,"#, r#""score":null,"#, r#""score":1e309,"#, r#""score":"1","#, ""]
    {
        let grade = format!(
            r#"{{"grade":{{{score}"metrics":{{}},"reason":null}},"evidence":null,"retries":0}}"#
        );
        let sql = "UPDATE steps SET result = ? WHERE step ->> 'step' = 'grade'";
        assert_eq!(world.ledger().execute(sql, [grade]).unwrap(), 2);
        world.joust("round --jobs 1").exits(3).says("ledger.sqlite");
    }
    assert_eq!(world.json("round --abandon")["crowned"], Value::Null);
    assert_eq!(world.report(1)["conditions"], Value::Null);
    assert_eq!(
        (&world.json("king show")["defenses"], &world.json("enter fixer --author ada")["entry"]),
        (&json!(0), &json!("ada-1"))
    );
}

#[test]
fn a_round_draws_only_usable_problems_and_is_refused_when_they_are_too_few() {
    let world = lists(sandboxed!(), 7);
    world.import([Bug::new("made").tested_by("make check")]);
    world
        .joust("round")
        .exits(2)
        .says("1 problem set aside")
        .says("at least 8 problems, and there are 7");
    world.import([Bug::new("last")]);
    assert_eq!(world.round()["entries"][0]["problems"], 8);
}
