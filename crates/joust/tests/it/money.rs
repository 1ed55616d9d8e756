//! Caps on what rounds and evaluations spend.

use std::collections::BTreeSet;

use joust_testkit::Reply;
use serde_json::{Value, json};

use crate::support::{FIXER, each};

#[test]
fn an_entry_cut_short_keeps_its_evidence_and_its_try() {
    let mut world = sandboxed!().without_anti_cheat().with_king(9);
    world.configure("budget = { round_usd = 0.07, week_usd = 0.13 }");
    world.charge();
    world.json("enter fixer --author ada");
    for (round, problems) in [(1, 3), (2, 6)] {
        let cut = world.json("round --jobs 4");
        let duel = &cut["entries"][0];
        assert_eq!(
            (&duel["verdict"], &duel["problems"], &duel["try"]),
            (&json!("cut_short"), &json!(problems), &json!(1))
        );
        assert_eq!(world.prompts().len(), round * 6);
    }
    world.joust("round").exits(2).says("`budget.week_usd` leaves $0.0100").says("Monday");
    assert_eq!(each(&world.json("entries")["entries"], "status"), json!(["pending"]));
    assert_eq!(world.json("king show")["defenses"], 0);

    let forecast = world.json("round --dry-run");
    assert!((forecast["most_cost_usd"].as_f64().unwrap() - 0.18).abs() < 1e-9, "{forecast}");
    assert!(forecast["entries"][0]["detectable_gain"].as_f64() > Some(0.8));
    assert_eq!(world.prompts().len(), 12);

    world.configure("");
    let last = world.round();
    assert_eq!((&last["crowned"], &last["entries"][0]["problems"]), (&json!("ada-1"), &json!(8)));
    let met = (1..=3).flat_map(|round| {
        each(&world.report(round)["entries"][0]["trials"], "problem").as_array().unwrap().clone()
    });
    assert_eq!(met.map(|id| id.to_string()).collect::<BTreeSet<_>>().len(), 8, "each problem once");
    assert_eq!(world.json("leaderboard")["ratings"][0]["wins"], 8);
}

#[test]
fn a_cap_holds_against_one_greedy_trial_and_costs_the_entry_nothing() {
    let mut world = sandboxed!().with_king(2);
    world.configure("rule = 'margin'\nbudget.round_usd = 0.05");
    world.charge();
    world.enter("ada", "from concurrent.futures import ThreadPoolExecutor\nlist(ThreadPoolExecutor(16).map(ask, 'x' * 16))");
    let round = world.round();
    assert_eq!(
        (&round["entries"][0]["verdict"], &round["entries"][0]["problems"]),
        (&json!("cut_short"), &json!(0))
    );
    assert_eq!(world.prompts().len(), 5);
    assert!((round["spent_usd"].as_f64().unwrap() - 0.05).abs() < 1e-9);
}

#[test]
fn a_cap_counts_the_baseline_and_a_try_that_an_outage_voided() {
    let mut world = sandboxed!().without_anti_cheat().with_king(2);
    world.configure("rule = 'margin'\nbaseline = true\nbudget.round_usd = 8");
    let prices = "--config model.input_price=0 --config model.output_price=1e5 --config model.max_tokens=10 --jobs 1";
    world.script(|call| {
        if call.index == 2 { Reply::status(401, "{}") } else { Reply::text("ok").tokens(1000, 10) }
    });
    world.enter("ada", &format!("ask('again')\n{FIXER}"));
    world.joust(&format!("round {prices}")).exits(3).says("paused");
    let round = world
        .joust(&format!("round {prices} --json"))
        .exits(0)
        .says("the baseline stopped early")
        .json();
    assert_eq!((&round["crowned"], &round["spent_usd"]), (&json!("ada-1"), &json!(8.0)));
    assert_eq!(round["baseline"]["problems"], 1);
    world.joust("verify 1").exits(0);
}

#[test]
fn eval_stops_at_its_cap_and_refuses_one_that_it_cannot_keep() {
    let mut world = sandboxed!().with_king(5);
    world
        .joust("eval fixer --all --max-cost 1")
        .exits(3)
        .says("reports no cost")
        .says("input_price");
    world.charge();
    let capped = world
        .joust("eval fixer --all --max-cost 0.035 --jobs 3 --json")
        .exits(0)
        .says("2 problems left")
        .json();
    assert_eq!(
        (each(&capped["trials"], "score"), world.prompts().len()),
        (json!([1.0, 1.0, 1.0]), 3)
    );
    assert_eq!(world.json("eval fixer --all --max-cost 0")["mean_score"], Value::Null);
    world.joust("eval fixer --max-cost nan").exits(2).says("0 or more");
}
