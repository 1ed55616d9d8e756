//! Rounds and evaluations that workers run.

use std::io::{Read, Write};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use joust_testkit::Reply;
use serde_json::json;

use super::*;
use crate::support::{FIXER, each};

#[test]
#[ignore = "needs nats-server"]
fn two_workers_with_no_arena_decide_a_round_on_their_own_keys() {
    let world = sandboxed!().without_anti_cheat().with_king(8);
    let Some(nats) = world.nats("") else { return };
    world.edit("arena/joust.toml", "[model]\n", "[model]\nkey_env = 'WORKERS_KEY'\n");
    let _workers = ["one", "two"].map(|name| {
        let mut command = world.worker_command(&nats, name, "--jobs 1 --metrics 127.0.0.1:0");
        command.env("WORKERS_KEY", format!("sk-{name}-0123456789"));
        start(command)
    });
    // Both the bundle and the log are too large for a message.
    world.write("arena/ada/notes.md", "word\n".repeat(300_000));
    world.enter("ada", &format!("print('x' * 900_000)\n{FIXER}"));
    let round = world.json(&format!("round --queue {}", nats.url));
    assert_eq!((&round["crowned"], &round["entries"][0]["problems"]), (&json!("ada-1"), &json!(8)));
    for line in ["verify 1", "regrade", "replay --entry ada-1"] {
        world.joust(line).exits(0);
    }
    let payers = std::collections::BTreeSet::from_iter(
        world.provider.calls().iter().map(|call| crate::room::payer(call).to_owned()),
    );
    assert_eq!((json!(payers), world.prompts().len()), (json!(["one", "two"]), 16));
    world.holds_no_key();

    let status = world.json(&format!("status --queue {}", nats.url));
    assert_eq!(
        json!([status["queue"]["jobs"], each(&status["queue"]["workers"], "running")]),
        json!([0, [0, 0]])
    );
    let solves = world.events("one", "step").iter().filter(|step| step["kind"] == "solve").count();
    let address = world.events("one", "listening")[0]["metrics"]
        .as_str()
        .unwrap()
        .split('/')
        .nth(2)
        .unwrap()
        .to_owned();
    let mut stream = std::net::TcpStream::connect(address).unwrap();
    let mut metrics = String::new();
    stream.write_all(b"GET /metrics HTTP/1.0\r\n\r\n").unwrap();
    stream.read_to_string(&mut metrics).unwrap();
    for name in ["step", "step_calls"] {
        assert!(
            metrics.contains(&format!(
                "joust_{name}_total{{kind=\"solve\",outcome=\"done\"}} {solves}.0\n"
            )),
            "{metrics}"
        );
    }
}

#[test]
#[ignore = "needs nats-server"]
fn a_cap_and_a_rate_hold_across_workers() {
    let mut world = sandboxed!().with_king(6);
    let Some(nats) = world.nats("") else { return };
    let _workers = ["one", "two"].map(|name| world.worker(&nats, name, "--jobs 3"));
    world.configure("rule = 'margin'\nbudget.round_usd = 0.13");
    world.charge();
    world.enter("ada", "from concurrent.futures import ThreadPoolExecutor\nlist(ThreadPoolExecutor(4).map(ask, 'xxxx'))");
    let round = world.json(&format!("round --queue {}", nats.url));
    let calls = world.prompts().len();
    assert!(round["entries"][0]["verdict"] == "cut_short" && (6..=13).contains(&calls), "{calls}");
    assert!((round["spent_usd"].as_f64().unwrap() - 0.01 * calls as f64).abs() < 1e-9);

    let times = Arc::new(Mutex::new(Vec::new()));
    let heard = times.clone();
    world.script(move |_| {
        heard.lock().unwrap().push(Instant::now());
        Reply::text("ok")
    });
    let began = Instant::now();
    world.json(&format!(
        "eval ada --all --queue {} --config model.requests_per_minute=300",
        nats.url
    ));
    // A slow machine only makes calls later, so this cannot fail by chance.
    let times = times.lock().unwrap();
    assert_eq!(times.len(), 30);
    assert!(
        times
            .iter()
            .enumerate()
            .all(|(before, at)| (*at - began).as_millis() >= 200 * before as u128)
    );
}

#[test]
#[ignore = "needs nats-server"]
fn a_worker_gets_an_external_pack_and_a_recording_from_the_arena() {
    let world = sandboxed!();
    world.json("pack new sums");
    let world = world.init("--pack ./sums --starter");
    let Some(nats) = world.nats("") else { return };
    let here = world.json("eval --all --record ../replies.jsonl");
    let url = &nats.url;
    let _patches = world.worker(&nats, "one", "--packs patch");
    let eval = format!("eval --all --queue {url} --config queue.wait_seconds=1");
    world.joust(&eval).exits(3).says("takes other packs");
    let _worker = world.worker(&nats, "two", "");
    world.edit(
        "arena/joust.toml",
        &format!("url = \"{}\"", world.provider.url()),
        "replay = '../replies.jsonl'",
    );
    let asked = world.prompts().len();
    let there = world.json(&format!("eval --all --queue {url}"));
    assert_eq!(each(&there["trials"], "answer"), each(&here["trials"], "answer"));
    assert_eq!((world.prompts().len(), world.events("one", "job").len()), (asked, 0));
}
