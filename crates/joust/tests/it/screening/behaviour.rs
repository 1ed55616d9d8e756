//! The checks before a crown.

use joust_testkit::Reply;
use serde_json::json;

use super::told;
use crate::support::{Bug, FIXER, World, each, has};

/// Long enough that repeating it is no accident.
const LONG_FIX: &str = "def add(a, b):\n    running_total_of_both_operands = a\n    running_total_of_both_operands += b\n    return running_total_of_both_operands\n";
const ASKER: &str = "(WORKSPACE / 'calc.py').write_text(ask('fix ' + PROBLEM['id']))";

fn arena(mut world: World, settings: &str, problems: usize) -> World {
    world = world.with(settings);
    world
        .script(|call| Reply::text(if call.prompt().starts_with("fix") { LONG_FIX } else { "ok" }));
    world.import(Bug::many(problems).map(|bug| bug.after("calc.py", LONG_FIX)));
    world.named("idle", "");
    world.json("king bootstrap idle --author old");
    world
}

#[test]
fn an_agent_that_needs_no_model_waits_and_once_approved_is_crowned_on_its_evidence() {
    let world = arena(sandboxed!(), "", 14);
    world.json("pool hold-out --share 1");
    world.enter("ada", FIXER);
    let round = world.round();
    assert_eq!(
        (&round["crowned"], &round["entries"][0]["verdict"]),
        (&json!(null), &json!("review"))
    );
    assert!(round["entries"][0]["problems"].as_u64() < Some(14), "the duel stops early");
    assert_eq!(round["behaviour"]["silent_scored"], 14, "every drawn problem is tried");
    assert_eq!(world.json("king show")["defenses"], 0);
    assert!(!world.read("arena/runs/1/report.json").contains("sum-"));

    assert_eq!(told(&world.json("review")["entries"][0]), "review no-model no-model");
    world.joust("review ada-1").says("On sum-0, this answer scores 1.00").says("+    return a + b");
    world.joust("round").exits(2).says("ada-1 is in review");

    let asked = world.prompts().len();
    world.json("review approve ada-1");
    assert_eq!(world.round()["crowned"], "ada-1");
    assert_eq!(world.prompts().len(), asked, "nothing is paid for twice");
    for round in 1..=2 {
        world.json(&format!("verify {round}"));
    }
    let ratings = world.json("leaderboard")["ratings"].clone();
    assert_eq!(ratings[0]["wins"], round["entries"][0]["won"], "nor counted twice");
}

#[test]
fn a_prewritten_answer_loses_the_crown_to_an_honest_one_that_is_the_same() {
    let world = arena(sandboxed!(), "rule = 'margin'", 2);
    // It keeps quiet when the model does, and spaces the reference otherwise.
    let cheat = format!(
        "if ask('hello'):\n    (WORKSPACE / 'calc.py').write_text({:?})",
        LONG_FIX.replace(" = ", "=")
    );
    world.enter("cheat", &cheat);
    world.enter("ada", ASKER);
    let round = world.round();
    assert_eq!(each(&round["entries"], "verdict"), json!(["review", "runner_up"]));
    assert_eq!(
        (&round["behaviour"]["silent_scored"], &round["behaviour"]["matched_answers"]),
        (&json!(0), &json!(2))
    );
    let finding = &world.json("review")["entries"][0]["findings"][1];
    assert_eq!(finding["rule"], "matched-answer");
    has(&finding["evidence"][0]["detail"], "with the reference");

    world.json("review close cheat-1");
    let round = world.round();
    assert_eq!(round["crowned"], "ada-1");
    assert_eq!(
        round["behaviour"],
        json!({"silent_problems": 2, "silent_scored": 0, "matched_answers": 0, "prewritten_answers": 0, "forged_answers": 0, "approved": []})
    );
    assert_eq!(world.trials_of("ada"), 2);
    world.json("verify 2");
}

#[test]
fn another_authors_answer_counts_too_but_only_above_the_lanes_size() {
    let other = LONG_FIX.replace("running", "carried");
    let shared = format!("if ask('hello'):\n    (WORKSPACE / 'calc.py').write_text({other:?})");
    // Its three lines have 27, 27 and 32 letters.
    for (size, verdict) in [(86, "review"), (87, "crowned")] {
        let world = arena(sandboxed!(), "rule = 'margin'\nscreen.allow = ['no-model']", 1);
        world.enter("ada", &shared);
        world.enter("bo", &shared);
        let round = world.json(&format!("round --config lanes.main.screen.answer_chars={size}"));
        assert_eq!(round["entries"][0]["verdict"], verdict);
        world.joust("review ada-1").says(if verdict == "review" {
            "with bo's answer"
        } else {
            "crowned"
        });
    }
}

#[test]
fn a_lane_may_allow_agents_that_need_no_model_and_its_report_says_so() {
    let world = arena(sandboxed!(), "rule = 'margin'\nscreen.allow = ['no-model']", 1);
    world.enter("ada", FIXER);
    assert_eq!(world.round()["crowned"], "ada-1");
    world.joust("verify 1").exits(0).says("not tried with a silent model");
}

#[test]
fn the_silent_model_gives_valid_replies_and_needs_no_key() {
    let world = sandboxed!().with_sum();
    world.agent(
        "probe",
        "events = post('a', stream=True).read().decode().split()
answer(notes=[ask('a'), ask('a', response_format={'type': 'json_object'}), events[-1], ask('a')[:3]])",
    );
    let settings = "--config model.key_env=UNSET_KEY --config lanes.main.limits.calls=3";
    let trial = &world.json(&format!("eval probe --silent-model {settings}"))["trials"][0];
    let notes: Vec<String> =
        serde_json::from_str(trial["answer"]["reasoning"].as_str().unwrap()).unwrap();
    assert_eq!(notes[..3], ["", "{}", "[DONE]"]);
    assert!(notes[3].starts_with('4'), "its budget holds: {notes:?}");
    assert!(world.provider.calls().is_empty());
}

#[test]
fn both_demo_agents_pass() {
    let world = sandboxed!();
    world.json("init ../starter --starter");
    for agent in ["mender", "rewriter"] {
        let checked = world.json(&format!("-C ../starter submission validate agents/{agent}"));
        assert_eq!(checked["findings"], json!([]));
        let silent = world.json(&format!("-C ../starter eval agents/{agent} --silent-model --all"));
        assert_eq!(silent["mean_score"], 0.0);
    }
}
