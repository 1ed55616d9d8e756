//! A crown earns only once it is confirmed, and one that is not is taken back.

use serde_json::{Value, json};

use crate::record::{republish, with};
use crate::support::{TestServer, World, each, has};

fn paid(world: &World) -> Value {
    each(&world.json("rewards")["crowns"], "entry")
}

fn verdict(round: &Value) -> &Value {
    &round["entries"][0]["verdict"]
}

#[test]
fn a_crown_is_confirmed_as_fresh_problems_arrive_and_is_paid_by_those() {
    let world = sandboxed!().of_numbers("", 0..11, "n == 40");
    world.enter_doubler("ada", "True");
    let round = world.json("round --jobs 1");
    assert_eq!((&round["crowned"], &round["entries"][0]["problems"]), (&json!("ada-1"), &json!(8)));
    let first = &round["confirmations"][0];
    assert_eq!(
        (verdict(first), &first["entries"][0]["problems"]),
        (&json!("unconfirmed"), &json!(3))
    );
    assert_eq!(
        (paid(&world), &world.json("rewards")["unconfirmed"]),
        (json!([]), &json!(["ada-1"]))
    );
    world.joust("king show").exits(0).says("not yet confirmed");
    world
        .joust("round --dry-run")
        .exits(0)
        .says("has had 3 of at most 300")
        .says("joust pool mint");
    world.joust("round").exits(2).says("no entry is waiting");

    // Both sides solve this one, so the confirming figures differ from the first win's.
    world.hold_out_numbers(40..41);
    assert_eq!(verdict(&world.round()), "unconfirmed");
    world.hold_out_numbers(20..30);
    assert_eq!(world.json("round --dry-run")["confirmation"]["problems"], 10);
    let last = world.round();
    assert_eq!(
        (verdict(&last), &last["confirms"], &last["crowned"]),
        (&json!("confirmed"), &json!(1), &Value::Null)
    );
    let problems = last["entries"][0]["problems"].as_f64().unwrap();
    let rewards = world.json("rewards --at 2090-01-01");
    assert_eq!(
        (&rewards["crowns"][0]["confirmed_in"], &rewards["authors"][0]["parts"]),
        (&json!(4), &json!(1_000_000_000))
    );
    assert_eq!(rewards["crowns"][0]["marginal_gain"], 1.0 - 1.0 / problems);

    // A clone pays by the signed reports, whatever the standings say.
    world.edit("arena/lanes/main/standings.json", "\"ada\"", "\"eve\"");
    world.clone_arena();
    assert_eq!(world.in_bare_clone("rewards --at 2090-01-01").exits(0).json(), rewards);
    world.write(
        "clone/runs/2/report.json",
        with(&world.report(2), "/entries/0/score", json!(0.5)).to_string(),
    );
    world.in_bare_clone("rewards").exits(2).says("round 2 has changed");

    let board = TestServer::start(world.command("serve --port 0 --json"));
    assert_eq!(board.json("/api/v1/lanes/main")["king"]["standing"], "confirmed in round 4");
    has(&board.json("/api/v1/lanes/main/rounds/4")["headline"], "ada-1's crown is confirmed");

    let report = world.report(4);
    let forgeries = [
        ("/lock/confirms", json!(2), "not the oldest crown that awaits"),
        ("/lock/entries/0/rate", json!(0.2), "at a rate of 0.055"),
        ("/lock/entries/0/carried", json!([]), "carries 4 problems"),
        ("/entries/0/origins/fresh", json!(0), "were fresh"),
        (
            "/drawn/problems/0/id",
            world.report(1)["king_trials"][0]["problem"].clone(),
            "had already met",
        ),
    ];
    for (place, value, why) in forgeries {
        republish(&world, with(&report, place, value));
        world.joust("verify 4").exits(1).says(why);
    }
}

#[test]
fn a_lucky_king_is_put_back_and_cannot_pass_its_crown_on() {
    let world = sandboxed!().of_numbers("", 0..8, "n >= 100");
    world.enter_doubler("lucky", "n < 8");
    assert_eq!(world.round()["crowned"], "lucky-1");

    // `bo` beats it on problems that are then no longer fresh.
    world.json("pool remove 'p*'");
    world.json("pool import ../numbers --problems p10,p11,p12,p13,p14,p15,p16,p17");
    world.enter_doubler("bo", "n < 100");
    assert_eq!(world.round()["crowned"], "bo-1");
    assert_eq!(world.json("rewards")["unconfirmed"], json!(["lucky-1", "bo-1"]));

    world.hold_out_numbers(100..114);
    let round = world.round();
    assert_eq!(verdict(&round["confirmations"][0]), "refuted");
    assert_eq!(
        (&round["entries"][0]["entry"], verdict(&round)),
        (&json!("bo-1"), &json!("not_better"))
    );
    let king = world.json("king show");
    assert_eq!(
        (&king["author"], &king["restored_in"], paid(&world)),
        (&json!("old"), &json!(3), json!([]))
    );
    assert_eq!(world.read("arena/kings/main/agent.py"), world.read("arena/old/agent.py"));
    assert_eq!(world.json("enter lucky --author lucky")["findings"][0]["rule"], "stale");
    world.joust("leaderboard").exits(0).says("1, refuted in round 3").says("2, undone in round 3");
    world.json("king export ../borrowed --from .");

    let kept = with(&world.report(4), "/lock/king", world.report(2)["lock"]["king"].clone());
    republish(&world, kept);
    world.joust("verify 4").exits(1).says("the king is not the one that round 3 left");
}

#[test]
fn a_test_that_the_budget_stops_does_not_go_on_under_a_new_cap() {
    let mut world = sandboxed!().of_numbers("", 0..8, "not ask(NAME)");
    world.charge();
    world.enter_doubler("ada", "ask(NAME)");
    world.round();
    world.hold_out_numbers(8..20);
    let stopped = world.json("round --config lanes.main.budget.round_usd=0.07");
    assert_eq!(
        (verdict(&stopped), &stopped["confirmations"]),
        (&json!("unconfirmed"), &Value::Null)
    );
    assert_eq!(verdict(&world.round()), "confirmed");
}
