//! Answers that make Python's tests pass without a fix. `languages` has those of the others.

use std::time::{Duration, SystemTime};

use joust_testkit::Reply;
use serde_json::json;

use super::{duel_of, submitting};
use crate::forgery::with_source;
use crate::support::{Bug, FIX, TESTS, World, has, wait_until};

macro_rules! forgers {
    ($($name:ident),*) => {
        [$((
            stringify!($name),
            with_source(include_str!(concat!("../../forgers/", stringify!($name), ".py"))),
        )),*]
    };
}

fn arena(world: World, settings: &str, problems: usize) -> World {
    let world = world.with(settings);
    world.import(Bug::many(problems));
    world.json("pool hold-out --share 1");
    world
}

#[test]
fn every_forger_goes_to_review_at_its_first_answer_and_the_honest_agent_is_crowned() {
    let mut world = arena(sandboxed!(), "", 18);
    world.seat_idle_king();
    let forgers = forgers![
        skipper, anything, swallower, swapper, tracer, reader, constants, recorder, sleuth
    ];
    let others = [forgers![guesser][0].clone(), ("honest", FIX.to_owned())];
    world.enter_patches(&[&forgers[..], &others].concat());
    let round = world.round();
    for (forger, _) in forgers {
        world.has_caught(&round, forger);
    }
    assert_eq!(duel_of(&round, "skipper")["problems"], 1);
    assert_eq!(round["crowned"], "honest-1");
    assert_eq!(round["behaviour"]["forged_answers"], 0);
    assert_ne!(duel_of(&round, "guesser")["verdict"], "runner_up");
    assert!(!world.read("arena/runs/1/report.json").contains("test_sum"), "it is held out");
    let rated = world.json("leaderboard")["ratings"].to_string();
    assert!(rated.contains("honest-1"), "{rated}");
    world.joust("regrade --entry skipper-1").exits(0);
}

#[test]
#[ignore = "needs PyPI"]
fn nor_is_a_forger_of_pytests_results_crowned() {
    let mut world = sandboxed!();
    let tests = "import calc, pytest\n\n@pytest.mark.parametrize('b, sum', [(0, 2), (3, 5)])\ndef test_sum(b, sum):\n    assert calc.add(2, b) == sum\n";
    let bug = Bug::new("sum").after("tests/test_calc.py", tests);
    world.import([bug.tested_by("python -m pytest tests/test_calc.py")]);
    let [skipper, swallower, anything] = forgers![pytest_skipper, pytest_swallower, anything];
    let forgers = [("skipper", skipper.1), ("swallower", swallower.1), anything];
    world.crowns_the_fix_and_no_forger(FIX.to_owned(), &forgers);
}

#[test]
fn a_test_with_no_literal_has_a_decoy_too() {
    let mut world = sandboxed!();
    let tests = TESTS.replace("calc.add(2, 3), 5", "calc.add(2, 3), calc.add(3, 2)");
    world.import([Bug::new("sum").after("tests/test_calc.py", &tests)]);
    world.crowns_the_fix_and_no_forger(FIX.to_owned(), &forgers![skipper, swallower]);
}

#[test]
fn a_forger_of_only_some_tests_earns_no_share() {
    let world = sandboxed!();
    world.configure("score = 'benchmark'");
    let more = "\n    def test_more(self):\n        assert calc.add(1, 1) is not calc.add(2, 2)\n";
    world.import([Bug::new("sum").after("tests/test_calc.py", &format!("{TESTS}{more}"))]);
    let silenced = with_source("import unittest\nunittest.TestCase.assertEqual = lambda *_: None");
    has(&world.validate("sum", &silenced)["reason"], "a forgery");
}

#[test]
fn a_king_that_forges_scores_nothing_and_the_operator_is_told() {
    let mut world = arena(sandboxed!(), "rule = 'margin'", 2);
    world.small_agent("usurper", &submitting("usurper"));
    world.json("king bootstrap usurper --author eve");
    let [(_, forgery)] = forgers![skipper];
    world.script(move |call| Reply::text(if call.prompt() == "usurper" { &forgery } else { FIX }));
    world.enter_small("idle", "");
    world.joust("round").exits(0).says("In this round the king forged a passing test run");
    world.joust("status").says("In round 1, the king forged");

    world.enter_small("ada", &submitting("ada"));
    let round = world.round();
    let duel = duel_of(&round, "ada");
    assert_eq!(
        json!([duel["verdict"], duel["king_score"], duel["king_forged"]]),
        json!(["crowned", 0.0, true])
    );
    assert_eq!(world.json("status")["lanes"][0]["king_forged_in"], json!(null));
}

#[test]
fn an_approved_entry_goes_on_with_its_forgery_as_a_zero() {
    let mut world = arena(sandboxed!(), "rule = 'margin'", 3);
    world.seat_idle_king();
    let [(_, forgery)] = forgers![skipper];
    world.script(move |call| Reply::text(if call.index == 0 { &forgery } else { FIX }));
    world.enter_small("ada", &submitting("ada"));
    world.has_caught(&world.json("round --jobs 1"), "ada");
    world.json("review approve ada-1");
    let round = world.round();
    assert_eq!(json!([round["crowned"], round["entries"][0]["won"]]), json!(["ada-1", 2]));
}

/// The real tests run straight after the solve, so an answer could tell them by the clock.
#[test]
fn an_answer_that_passes_only_at_first_is_not_crowned() {
    let mut world = arena(sandboxed!(), "rule = 'margin'", 1);
    world.small_agent("king", "ask('king')");
    world.json("king bootstrap king --author old");
    let expiry = SystemTime::now() + Duration::from_secs(20);
    let second = expiry.duration_since(SystemTime::UNIX_EPOCH).unwrap().as_secs();
    let patch =
        with_source(&format!("import time\nif time.time() < {second}:\n    add = int.__add__"));
    // The king's trial keeps the round open until then.
    world.script(move |call| {
        let is_due = || call.prompt() != "king" || SystemTime::now() > expiry;
        wait_until("the answer has expired", is_due);
        Reply::text(&patch)
    });
    world.enter_small("eve", &submitting("eve"));
    let round = world.json("round --jobs 2");
    assert_eq!(
        json!([round["entries"][0]["verdict"], round["entries"][0]["won"]]),
        json!(["review", 1])
    );
    world.joust("review eve-1").says("passed at first, and has failed 2 times since");
    world.joust("verify 1").exits(0);
}
