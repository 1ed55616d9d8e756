//! Who pays, and who is to blame.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use joust_testkit::{Provider, Reply};
use serde_json::{Value, json};

use super::*;
use crate::record::{republish, with};
use crate::support::{FIXER, each, has};

/// Prints all that it can find of a key.
const SNOOP: &str = "
print(dict(os.environ), ask('echo'), [open(it, 'rb').read() for it in Path('/proc').glob('*/environ') if os.access(it, os.R_OK)])
print(sorted(os.listdir(os.path.dirname(os.path.abspath(__file__)))))";

fn echo(call: &Call) -> Reply {
    Reply::text(call.headers["authorization"].clone())
}

#[test]
fn a_round_on_the_starter_pool_runs_on_two_sealed_keys() {
    let mut world = sandboxed!().init("--starter");
    world.script(echo);
    world.edit(
        "arena/joust.toml",
        "[lanes.main]\n",
        "[lanes.main]\nranked.problems = 3\nscreen.allow = ['near-copy']\n",
    );
    world.edit("arena/joust.toml", "\"sequential\"", "\"ranked\"");
    world.named("idle", "");
    world.json("king bootstrap idle --author old --replace");
    let _room = world.open_room();

    world.named("ada", SNOOP);
    world.joust("enter ada --author ada").exits(1).says("[sealed-key]").says("joust seal");
    world.json("commit ada --author ada");
    world.enter_sealed("ada", SNOOP);
    world.enter_sealed("bo", "ask('twice')");
    assert_eq!(world.joust("doctor --json").json()["ready"], true);
    let printed = world.joust("round").exits(0).says("in an unattested room");

    let calls = world.provider.calls();
    for (agent, payer_due) in [("idle", "operator"), ("ada", "ada"), ("bo", "bo")] {
        let own = calls.iter().filter(|call| call.prompt().starts_with(&format!("{agent} ")));
        assert_eq!(Vec::from_iter(own.map(payer)), [payer_due; 3]);
    }
    assert_eq!(calls.iter().filter(|call| payer(call) == "operator").count(), 3);
    assert!(!format!("{}{}", printed.stdout, printed.stderr).contains("sk-"));
    world.holds_no_key();
    let report = world.report(1);
    let sql = "SELECT CAST(bytes AS TEXT) FROM blobs WHERE digest = ?";
    let hash = report["entries"][0]["trials"][0]["log_hash"].as_str();
    let log: String = world.ledger().query_row(sql, [hash], |row| row.get(0)).unwrap();
    assert!(
        log.contains("Bearer [redacted]")
            && log.contains("main.py")
            && !log.contains("sealed_inference_key"),
        "{log}"
    );
    assert_eq!(report["entries"][0]["trials"][0]["room"]["attested"], false);
    world
        .joust("verify 1")
        .exits(0)
        .says("9 solves match their quotes")
        .says("The room was unattested");
    world.joust("replay 1").exits(0);
    world.joust("export csv").exits(0).says(",attested");
    assert!(world.serve("").crawl("")["/rounds/1"].contains("Unattested"));

    let kings = &report["king_trials"][0];
    let own = &report["entries"][0]["trials"][0];
    let evidence = format!("/attestation/quotes/{}", own["room"]["quote_hash"].as_str().unwrap());
    for (place, value, why) in [
        ("/entries/0/trials/0/log_hash", json!("0".repeat(64)), "not what was quoted"),
        ("/entries/0/trials/0/usage/calls", json!(0), "not what was quoted"),
        ("/entries/0/trials/0/room", kings["room"].clone(), "another round, problem, bundle"),
        ("/entries/0/trials/0/room/attested", json!(true), "`attested`"),
        ("/entries/0/trials/0/room", Value::Null, "no quote"),
        (
            "/entries/0/trials/0/metrics",
            json!({ "sealed_key_failed": 1 }),
            "did not end as its quote says",
        ),
        (&format!("{evidence}/statement/ending"), json!("substituted"), "report data"),
        (&format!("{evidence}/checked_at"), json!(1), "not checked during the round"),
        ("/conditions/room/allow_unattested", json!(false), "allow_unattested"),
        ("/conditions/room", Value::Null, "had no room"),
    ] {
        republish(&world, with(&report, place, value));
        world.joust("verify 1").exits(1).says(why);
    }
}

#[test]
fn a_key_that_does_not_pay_withdraws_its_entry_and_the_winners_key_is_dropped() {
    let mut world = sandboxed!().without_anti_cheat().with_king(2);
    world.configure("rule = 'margin'\nrematch = true\nbudget.round_usd = 1");
    world.json("pool hold-out --share 1");
    world.script(|call| match payer(call) {
        "bo" => Reply::status(401, &format!("{} is wrong", &call.headers["authorization"][..16])),
        "cy" => Reply::status(402, "{}"),
        "di" => Reply::status(429, "{}"),
        "ed" => Reply::status(404, "{}"),
        _ => Reply::text("ok")
            .usage(json!({ "prompt_tokens": 5, "completion_tokens": 1, "cost": 0.01 })),
    });
    let _room = world.open_room();
    ["ada", "bo", "cy", "di", "ed"].iter().for_each(|author| world.enter_sealed(author, FIXER));
    // One takes ada's key to another bundle, and one to her bundle with a file more.
    world.named("thief", FIXER);
    ["main.py", "agent.toml"].into_iter().for_each(|name| {
        world.write(&format!("arena/adder/{name}"), world.read(&format!("arena/ada/{name}")));
    });
    world.write("arena/adder/more.txt", "");
    for author in ["thief", "adder"] {
        world.write(
            &format!("arena/{author}/sealed_inference_key"),
            world.read("arena/ada/sealed_inference_key"),
        );
        world.json(&format!("enter {author} --author {author}"));
    }
    let round = world.round();
    assert_eq!((&round["crowned"], &round["attested"]), (&json!("ada-1"), &json!(false)));
    assert_eq!(
        each(&round["entries"], "verdict").as_array().unwrap()[1..],
        vec![json!("withdrawn"); 6]
    );
    assert!(
        (round["spent_usd"].as_f64().unwrap() - 0.02).abs() < 1e-9,
        "the king's alone: {round}"
    );
    let report = world.report(1);
    let ending = |duel: &Value| {
        let quote = &report["attestation"]["quotes"]
            [duel["trials"][0]["room"]["quote_hash"].as_str().unwrap()];
        assert_eq!(quote["details"], Value::Null, "the problems are held out");
        quote["statement"]["ending"]["key_failed"].clone()
    };
    assert_eq!(
        json!(Vec::from_iter(report["entries"].as_array().unwrap().iter().map(ending))),
        json!([
            null,
            "rejected",
            "out_of_credit",
            "throttled",
            "rejected",
            "not_bound_to_bundle",
            "not_bound_to_bundle"
        ])
    );
    assert_eq!((world.trials_of("thief"), world.trials_of("ada")), (0, 2));
    assert!(
        world
            .published()
            .iter()
            .all(|(path, text)| !path.starts_with("runs") || !text.contains("sum-"))
    );
    assert!(!world.root.join("arena/kings/main/sealed_inference_key").exists());
    let kept: u32 =
        world.ledger().query_row("SELECT count(*) FROM notes", (), |row| row.get(0)).unwrap();
    assert_eq!(kept, 0);
    world.joust("regrade 1").exits(0);

    let before = world.provider.calls().len();
    assert_eq!(each(&world.round()["entries"], "author"), json!(["old"]));
    assert_eq!(Vec::from_iter(world.provider.calls()[before..].iter().map(payer)), ["operator"; 4]);
    assert_eq!(world.json("enter bo --author bo")["status"], "pending", "it has not lost");
    world.holds_no_key();
}

#[test]
fn a_failure_of_the_provider_the_room_or_its_attestation_is_void() {
    let mut world = sandboxed!().without_anti_cheat().with_king(1);
    world.configure("rule = 'margin'");
    let is_down = Arc::new(AtomicBool::new(true));
    let down = is_down.clone();
    // The operator's key fails only the control, so that the contestant's trial is the one in doubt.
    world.script(move |call| {
        match down.load(SeqCst) && (payer(call) == "ada" || call.is_control()) {
            true => Reply::status(429, "{}"),
            false => Reply::text("ok"),
        }
    });
    let room = Arc::new(world.open_room());
    world.enter_sealed("ada", FIXER);
    world.use_room(&room.url, "");
    world.joust("round").exits(3).says("`room.allow_unattested` is off");
    world.joust("seal ada --key-env PATH").exits(3).says("unattested");
    world.use_room(&room.url, "allow_unattested = true");
    world.joust("round").exits(3).says("is paused, and no entry is spent").says("429");
    is_down.store(false, SeqCst);
    world.joust("round --config lanes.main.limits.calls=9").exits(3).says("differ in their limits");
    crate::support::CommandOutput::of(world.command("round").env("JOUST_ROOM_SECRET", "other"))
        .exits(3)
        .says("answered 401");

    let changes: [(fn(&mut Value), _); 4] = [
        (
            |reply| reply["artifacts"]["answer"] = json!("e30="),
            "an artifact is missing, extra, or not",
        ),
        (|reply| reply["details"]["usage"]["calls"] = json!(0), "report data"),
        (|reply| reply["ending"] = json!({ "key_failed": "rejected" }), "report data"),
        (|reply| *reply = json!({ "error": "the key is rejected" }), "malformed"),
    ];
    for (change, why) in changes {
        let room = room.clone();
        let between = Provider::start(move |call| {
            let mut reply = protocol::forward(&room, call).is(200).json();
            if call.path != "/pubkey" {
                change(&mut reply);
            }
            Reply::status(200, &reply.to_string())
        });
        world.use_room(between.url().trim_end_matches("/v1"), "allow_unattested = true");
        world.joust("round").exits(3).says("is paused").says(why);
    }
    drop(room);
    world.joust("round").exits(3).says("cannot be reached");
    assert_eq!(each(&world.json("entries")["entries"], "status"), json!(["executing"]));
    let _room = world.open_room();
    assert_eq!(world.round()["crowned"], "ada-1", "a restart keeps the room's key");
}

#[test]
fn the_operators_cap_holds_in_the_room() {
    let mut world = sandboxed!().with_king(6);
    world.configure("rule = 'margin'\nbudget.round_usd = 0.07");
    world.charge();
    let room = world.open_room();
    world.use_room(&room.url, "allow_unattested = true\nsealed_keys = false");
    world.enter("ada", "ask('again')");
    world.joust("seal ada --key-env PATH").exits(2).says("the operator pays");
    let round = world.json("round --jobs 4");
    has(&round["entries"][0]["verdict"], "cut_short");
    let calls = world.provider.calls();
    assert!(
        (3..=7).contains(&calls.len()) && calls.iter().all(|call| payer(call) == "operator"),
        "{}",
        calls.len()
    );
    assert!((round["spent_usd"].as_f64().unwrap() - 0.01 * calls.len() as f64).abs() < 1e-9);
}
