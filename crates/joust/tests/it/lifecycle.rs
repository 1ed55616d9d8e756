//! Entries from round to round, under each rule and schedule.

use std::process::Stdio;
use std::sync::{Mutex, mpsc};

use joust_testkit::Reply;
use serde_json::{Value, json};

use crate::support::{Bug, CommandOutput, FIXER, World, each, has};

/// An agent that fixes just these problems.
fn fixing(ids: &[&str]) -> String {
    format!("if PROBLEM['id'] not in {ids:?}:\n    sys.exit()\n{FIXER}")
}

#[test]
fn an_author_has_one_open_entry_and_an_unchanged_loser_is_stale() {
    let world = sandboxed!().without_anti_cheat().with_king(14);
    world.enter("ada", "");
    let second = world.joust("enter fixer --author Ada --json").exits(1).json();
    assert_eq!(
        (&second["status"], &second["findings"][0]["rule"]),
        (&json!("invalid"), &json!("one-open-entry"))
    );
    assert_eq!(world.round()["crowned"], Value::Null);
    let counted = world.trials_of("ada");

    let again = world.json("enter ada --author ada");
    assert_eq!((&again["findings"][0]["rule"], &again["try"]), (&json!("stale"), &json!(2)));
    world.joust("round").exits(2).says("ada-2 is stale");
    world.enter("bo", "");
    assert_eq!(world.round()["stale"], json!(["ada-2"]));
    assert_eq!(world.trials_of("ada"), counted);

    world.enter("ada", "# changed");
    world.enter("cy", "");
    world.named("cy", "# changed");
    world.json("enter cy --author cy --replace");
    world.enter("di", "");
    world.json("withdraw di-1");
    world.joust("withdraw di-1").exits(2).says("no open entry `di-1`");
    assert_eq!(each(&world.json("entries")["entries"], "entry"), json!(["ada-3", "cy-2"]));
    assert_eq!(each(&world.round()["entries"], "try"), json!([2, 1]));
    let rates = each(&world.report(3)["lock"]["entries"], "rate");
    assert!(
        (rates[0].as_f64().unwrap() - 0.00125).abs() < 1e-12
            && (rates[1].as_f64().unwrap() - 0.0225).abs() < 1e-12
    );
    assert_eq!(world.json("king show")["defenses"], 3);
}

#[test]
fn margin_weighs_by_difficulty_and_the_earlier_commitment_breaks_a_tie() {
    let world = sandboxed!().without_anti_cheat().with_king(2);
    world.configure("rule = 'margin'");
    world.import([Bug::new("hard").after("notes.txt", &"line\n".repeat(200))]);
    world.named("bo", &fixing(&["hard"]));
    world.json("commit bo --author bo");
    world.enter("ada", &fixing(&["sum-0", "sum-1"]));
    world.enter("cy", &fixing(&["sum-0"]));
    world.json("enter bo --author bo");
    let round = world.round();
    assert_eq!(each(&round["entries"], "entry"), json!(["bo-1", "ada-1", "cy-1"]));
    assert_eq!(each(&round["entries"], "score"), json!([0.5, 0.5, 0.25]));
    assert_eq!(each(&round["entries"], "verdict"), json!(["crowned", "runner_up", "runner_up"]));
    assert_eq!(round["claim"], "ahead_on_this_shard");
    assert!(
        round["entries"][0]["interval"][0].as_f64() < Some(0.0),
        "three problems prove nothing"
    );

    assert_eq!(each(&world.round()["entries"], "verdict"), json!(["not_better", "not_better"]));
    assert_eq!(world.trials_of("bo"), 6, "the king runs on each round's shard");
}

#[test]
fn ranked_keeps_the_kings_trials_except_in_a_rematch() {
    let world = sandboxed!().without_anti_cheat().with_king(2);
    world.configure("rule = 'ranked'\nrematch = true\nranked.replicas = 2");
    world.enter("ada", "");
    assert_eq!(world.round()["entries"][0]["verdict"], "not_better");
    world.enter("bo", &fixing(&["sum-1"]));
    assert_eq!(world.round()["crowned"], "bo-1");
    assert_eq!((world.trials_of("idle"), world.trials_of("bo")), (4, 4));

    world.enter("cy", "");
    let rematch = world.round();
    assert_eq!(
        (each(&rematch["entries"], "entry"), &rematch["crowned"]),
        (json!(["old-1"]), &Value::Null)
    );
    assert_eq!((world.trials_of("idle"), world.trials_of("bo")), (8, 8));
    world.round();
    assert_eq!(world.trials_of("bo"), 12, "the rematch's luck is not kept");
    world.configure("rule = 'ranked'\nranked.order = ['recall']");
    world.joust("round").exits(2).says("`recall`");
}

#[test]
fn duels_go_oldest_first_beside_a_baseline_and_reach_the_standings() {
    let mut world = sandboxed!().without_anti_cheat().with_king(3);
    world.configure("rule = 'duel'\nschedule = 'one_at_a_time'\nbaseline = true");
    world.script(|_| Reply::text(crate::support::FIX));
    world.enter("ada", &fixing(&["sum-0"]));
    world.enter("bo", &fixing(&["sum-0", "sum-1"]));
    let first = world.round();
    let second = world.round();
    assert_eq!(each(&first["entries"], "verdict"), json!(["not_better"]));
    assert_eq!((&second["crowned"], &second["baseline"]["won"]), (&json!("bo-1"), &json!(3)));

    let standings = world.json("leaderboard");
    assert_eq!(
        each(&standings["ratings"], "agent_id"),
        json!(["(baseline)", "bo-1", "ada-1", "old"])
    );
    assert_eq!(each(&standings["reigns"], "defenses"), json!([1, 0]));
    assert_eq!(each(&standings["matches"], "entry"), json!(["ada-1", null, "bo-1", null]));
    assert!(world.read("arena/LEADERBOARD.md").contains("| [2](runs/2/report.json) | `bo-1` |"));
    std::fs::remove_dir_all(world.root.join("arena/.joust")).unwrap();
    assert_eq!(world.json("leaderboard"), standings, "an onlooker's copy has no ledger");
}

#[test]
fn a_small_pool_can_be_repeated_and_then_claims_less() {
    let world = sandboxed!().without_anti_cheat().with_king(2);
    world.configure("sequential.replicas = 6");
    world.json("enter fixer --author ada");
    world.joust("round --jobs 1").exits(0).says("is crowned").says("better on this pool");
    assert_eq!(
        (&world.report(1)["claim"], world.trials_of("fixer")),
        (&json!("better_on_this_pool"), 8)
    );
    world.joust("verify 1").exits(0).says("better on this pool");
}

/// Runs a round, doing something while its first trial waits for the model.
fn meanwhile(world: &mut World, act: impl FnOnce(&World)) -> Value {
    let (open, gate) = mpsc::channel::<()>();
    let gate = Mutex::new(gate);
    world.script(move |_| {
        let _until_opened = gate.lock().unwrap().recv();
        Reply::text("ok")
    });
    let engine = world
        .command("round --json")
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    crate::support::wait_until("a trial calls", || !world.provider.calls().is_empty());
    act(world);
    drop(open);
    CommandOutput::from(engine.wait_with_output().unwrap()).exits(0).json()
}

#[test]
fn a_winner_that_is_no_longer_fresh_is_held() {
    let mut world = sandboxed!().without_anti_cheat().with_king(1);
    world.configure("rule = 'margin'");
    world.enter("ada", FIXER);
    let replaced =
        meanwhile(&mut world, |world| drop(world.json("enter fixer --author ada --replace")));
    assert_eq!(
        (&replaced["entries"][0]["verdict"], &replaced["crowned"]),
        (&json!("held"), &Value::Null)
    );
    has(&replaced["held"], "replaced");

    let changed =
        meanwhile(&mut world, |world| world.configure("rule = 'margin'\nlimits.calls = 5"));
    has(&changed["held"], "limits changed");
    assert_eq!(each(&world.json("entries")["entries"], "status"), json!(["held"]));
    assert_eq!(world.json("king show")["defenses"], 0);
    assert_eq!(world.round()["crowned"], "ada-2");
}

#[test]
fn a_private_score_is_published_only_when_the_committed_bundle_is_entered() {
    let world = sandboxed!().without_anti_cheat().with_king(2);
    world.write("lone/agent.py", "abc");
    world
        .joust("hash ../lone/agent.py")
        .says("ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad\n");
    world.joust("eval fixer --private ada").exits(2).says("no open commitment");
    let hash = world.joust("hash fixer").exits(0).stdout;
    world.json(&format!("commit --hash {} --handle ada", hash.trim().to_uppercase()));
    world.joust("eval idle --private ada").exits(2).says("ada committed to");
    assert_eq!(world.json("eval fixer --private ada")["mean_score"], Value::Null);
    world.joust("eval fixer --private ada").exits(2).says("has been evaluated");

    let other = world.joust("enter idle --author ada --json").exits(1).json();
    assert_eq!(other["findings"][0]["rule"], "commitment");
    assert!(world.published().iter().all(|(_, text)| !text.contains("mean_score")));
    world.joust("enter fixer --author ada").exits(0).says("1.000 on 2 problems");
    let published = &world.read_json("arena/lanes/main/commitments.json")["commitments"][0];
    assert_eq!(
        (&published["score"]["mean_score"], &published["revealed"]),
        (&json!(1.0), &json!("ada-1"))
    );
}

#[test]
fn rewards_follow_the_gain_the_labels_and_the_days() {
    let world = sandboxed!().without_anti_cheat().with_king(2);
    world.configure("rule = 'margin'");
    world.joust("rewards").exits(0).says("nothing to share");
    for (author, program) in [("ada", fixing(&["sum-0"])), ("bo", FIXER.to_owned())] {
        world.enter(author, &program);
        world.round();
    }
    let rewards = world.json("rewards");
    assert_eq!(each(&rewards["crowns"], "weight"), json!([2.0, 2.5]));
    assert_eq!(each(&rewards["authors"], "share"), json!([0.555_555_556, 0.444_444_444]));
    let csv =
        "author,share,parts,crowns\nbo,0.555555556,555555556,1\nada,0.444444444,444444444,1\n";
    assert_eq!(world.joust("rewards --csv").exits(0).stdout, csv);
    let tiers = "rewards --config lanes.main.rewards.scheme=tiers";
    assert_eq!(each(&world.json(tiers)["crowns"], "weight"), json!([3.0, 10.0]));

    let decay = json!({"grace_period_hours": 24, "sigmoid_midpoint_days": 14, "sigmoid_steepness": 0.35, "min_multiplier": 0.08});
    let figures = json!({
        "default_label_multiplier": 0.0, "label_multipliers": {"Agent-*": 2.0, "kata:reward:xl": 7.0, "docs": 0.5},
        "scoring": {"pr_lookback_days": 45, "time_decay": decay, "marginal_gain": {"champion_multiplier": 1.0}},
    });
    world.write("arena/hyperparameters.json", figures.to_string());
    assert_eq!(each(&world.json(tiers)["crowns"], "weight"), json!([0.0, 7.0]));
    let crowned: jiff::Timestamp =
        world.json("king show")["since"].as_str().unwrap().parse().unwrap();
    let weight = |hours| {
        world.json(&format!("rewards --at {}", crowned + jiff::SignedDuration::from_hours(hours)))["crowns"][1]["weight"].clone()
    };
    assert_eq!(
        [23, 14 * 24, 40 * 24, 46 * 24].map(weight),
        [3.0, 1.5, 0.24, 0.24],
        "an undefeated king keeps earning"
    );
    let [start, end] = [44, 48].map(|days| {
        crowned
            + jiff::SignedDuration::from_hours(days * 24 - 1)
            + jiff::SignedDuration::from_mins(30)
    });
    let period = |more| {
        each(&world.json(&format!("rewards --from {start} --to {end} {more}"))["authors"], "parts")
    };
    // For 24 of the 96 hours, `ada`'s crown is still in the window, and has 2 in 5 of the weight.
    assert_eq!(period(""), json!([900_000_000, 100_000_000]));
    assert_eq!(
        period("--config lanes.main.rewards.king_keeps_earning=false"),
        json!([600_000_000, 400_000_000])
    );
    world.joust("rewards --from 2090-01-01").exits(2).says("ends before it has begun");

    world.write(
        "arena/hyperparameters.json",
        r#"{"scoring": {"time_decay": {"min_multiplier": 2}}}"#,
    );
    world.joust("rewards").exits(2).says("hyperparameters.json").says("between 0 and 1");
}
