//! An entry loses only by its own doing, and what it does stalls nobody else.

use std::fs;
use std::sync::atomic::{AtomicUsize, Ordering};

use joust_testkit::Reply;
use serde_json::{Value, json};

use crate::support::{FIXER, World, each, has, wait_until};

const NEEDS_MODEL: &str = "assert ask('help') == 'ok'\n";

fn statuses(world: &World) -> Value {
    each(&world.json("entries --all")["entries"], "status")
}

/// The first `times` calls that ask for help get `reply`. All others are answered.
fn failing(world: &mut World, times: usize, reply: Reply) {
    let seen = AtomicUsize::new(0);
    world.script(move |call| {
        match call.prompt() == "help" && seen.fetch_add(1, Ordering::Relaxed) < times {
            true => reply.clone(),
            false => Reply::text("ok"),
        }
    });
}

fn openrouters_402(reason: &str) -> Reply {
    let error = json!({"code": 402, "message": "no", "metadata": {"reason": reason}});
    Reply::status(402, &json!({ "error": error }).to_string())
}

#[test]
fn an_unreachable_repository_pauses_a_round_until_the_operator_does_without_it() {
    for was_verified in [false, true] {
        let world = sandboxed!().without_anti_cheat().with_king(9);
        if was_verified {
            world.json("pool verify");
        }
        world.enter("ada", FIXER);
        fs::remove_dir_all(world.root.join("cache")).unwrap();
        fs::rename(world.root.join("repos/sum-3"), world.root.join("away")).unwrap();
        world.joust("round").exits(3).says("paused").says("1 problem cannot be prepared");
        assert_eq!((statuses(&world), world.prompts().len()), (json!(["pending"]), 0));

        world.json("pool verify");
        if was_verified {
            world.joust("round").exits(3).says("--again");
            world.joust("pool verify --again --problems sum-3").exits(1);
        }
        assert_eq!(world.round()["crowned"], "ada-1");
        assert_eq!(world.report(1)["lock"]["pool"]["repositories"][0], 8);
    }
}

#[test]
fn a_round_that_nobody_could_win_is_refused_before_it_spends() {
    let world = sandboxed!().without_anti_cheat().with_king(8);
    world.json("pool hold-out --share 1");
    world.enter("ada", FIXER);
    world.joust("doctor").exits(0);
    world.enter("bob", FIXER);
    world.joust("doctor").exits(1).says("nobody could win");
    let doctors = world.prompts();
    world.joust("round").exits(2).says("nobody could win").says("one_at_a_time");
    assert_eq!((statuses(&world), world.prompts()), (json!(["pending", "pending"]), doctors));
    world.configure("schedule = 'one_at_a_time'");
    assert_eq!(world.round()["crowned"], "ada-1");
}

#[test]
fn an_entry_that_could_not_win_waits_and_keeps_nobody_else_waiting() {
    let world = sandboxed!().without_anti_cheat().with_king(8);
    world.configure("schedule = 'one_at_a_time'");
    world.enter("ada", "");
    world.round();
    world.enter("ada", FIXER);
    world.enter("bob", FIXER);
    let round = world.joust("round --json").exits(0).says("ada-2 cannot be crowned").json();
    assert_eq!(round["crowned"], "bob-1");
    assert_eq!(statuses(&world), json!(["lost", "pending", "crowned"]));
}

#[test]
fn a_call_that_hangs_past_the_agents_time_is_tried_again() {
    let mut world = sandboxed!().with_sum();
    world.configure("limits.seconds = 2");
    failing(&mut world, 1, Reply::never());
    let trial = world.trial(&format!("{NEEDS_MODEL}{FIXER}"));
    assert_eq!([&trial["score"], &trial["retries"]], [&json!(1.0), &json!(1)]);
}

#[test]
fn an_agent_that_runs_out_of_time_on_a_call_that_is_answered_gets_no_second_try() {
    let mut world = sandboxed!().with_sum();
    world.configure("limits.seconds = 3");
    failing(&mut world, 9, Reply::text("ok").after(std::time::Duration::from_millis(1500)));
    let trial = world.trial(&format!("time.sleep(2)\n{NEEDS_MODEL}{FIXER}"));
    assert_eq!([&trial["status"], &trial["retries"]], [&json!("agent_fault"), &json!(0)]);
}

#[test]
fn limits_that_pass_are_waited_out_though_the_control_passes() {
    let tokens_a_minute = Reply::status(429, r#"{"error": {"message": "tokens per min"}}"#);
    let in_flight = openrouters_402("in_flight_budget_exhausted").header("retry-after", "0");
    for reply in [tokens_a_minute, in_flight] {
        let mut world = sandboxed!().with_sum();
        world.configure("limits.seconds = 2");
        failing(&mut world, 9, reply);
        let trial = world.trial(&format!("{NEEDS_MODEL}{FIXER}"));
        assert_eq!(
            [&trial["score"], &trial["usage"]["calls"]],
            [&json!(1.0), &json!(1)],
            "{trial}"
        );
    }
}

#[test]
fn a_request_too_heavy_for_the_key_fails_alone() {
    let mut world = sandboxed!().without_anti_cheat().with_king(9);
    failing(&mut world, usize::MAX, openrouters_402("weight_exceeds_budget"));
    world.enter("ada", &format!("{NEEDS_MODEL}{FIXER}"));
    world.enter("bob", FIXER);
    assert_eq!(world.round()["crowned"], "bob-1");
    assert_eq!(world.report(1)["entries"][0]["trials"][0]["status"], "agent_fault");
}

#[test]
fn a_trial_whose_cache_is_deleted_is_tried_again() {
    let mut world = sandboxed!().with_sum();
    let cache = world.root.join("cache");
    world.script(move |call| {
        if call.index == 0 {
            fs::remove_dir_all(&cache).unwrap();
        }
        Reply::text("ok")
    });
    let trial = world.trial(&format!("{NEEDS_MODEL}import csv\n{FIXER}"));
    assert_eq!([&trial["score"], &trial["retries"]], [&json!(1.0), &json!(1)], "{trial}");
    let mode = std::os::unix::fs::MetadataExt::mode(&world.root.join("cache").metadata().unwrap());
    assert_eq!(mode & 0o077, 0, "it is made again as private as it was");
}

#[test]
fn a_lane_that_is_added_during_a_round_does_not_hold_its_winner() {
    let world = sandboxed!().without_anti_cheat().with_king(8);
    world.enter("ada", FIXER);
    let mut round = world.command("round --jobs 1").spawn().unwrap();
    wait_until("it has begun", || !world.prompts().is_empty());
    world.json("lane init --lane-id audits --pack audit");
    assert!(round.try_wait().unwrap().is_none(), "the round ended too soon for the test");
    assert!(round.wait().unwrap().success());
    assert_eq!(world.report(1)["crowned"], "ada-1");
}

#[test]
fn a_script_that_windows_saved_is_refused_with_the_cause() {
    let world = sandboxed!().with_king(1);
    for (command, script, why) in [
        ("sh run", "true\r\n", "CRLF"),
        ("./run", "#!/bin/sh\r\ntrue\r\n", "CRLF"),
        ("./run", "#!/usr/bin/env python3\r\npass\r\n", "CRLF"),
        ("./run", "\u{feff}#!/bin/sh\ntrue\n", "byte-order mark"),
    ] {
        world.write("arena/shell/agent.toml", format!("command = '{command}'"));
        world.write("arena/shell/run", script);
        let refused = world.joust("enter shell --author ada --json").exits(1).json();
        has(&refused["findings"][0]["message"], why);
    }
    world.write("arena/shell/agent.toml", "command = 'python3 run'");
    world.write("arena/shell/run", "\u{feff}#!/usr/bin/env python3\r\npass\r\n");
    assert_eq!(world.json("run --problem sum-0 --agent shell")["reason"], Value::Null);
}

#[test]
fn an_answer_that_keeps_a_packs_grader_busy_scores_0() {
    let world = sandboxed!();
    world.json("pack new queries");
    let world = world.init("--pack queries --starter");
    world.edit("arena/joust.toml", "grade_seconds = 10", "grade_seconds = 1");
    let endless =
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n";
    world.write("arena/busy/agent.py", format!("def solve(question):\n    return '{endless}'\n"));
    let problem = world.json("problems")["problems"][0]["id"].take();
    let trial = world.joust(&format!("run --problem {problem} --agent busy --score --json")).json();
    assert_eq!([&trial["status"], &trial["score"]], [&json!("scored"), &json!(0.0)], "{trial}");
}
