//! Workers that die, stop, cannot work or lie.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::{Mutex, mpsc};

use joust_testkit::Reply;
use serde_json::{Value, json};

use super::*;
use crate::support::{CommandOutput, FIXER, each, missing};

#[test]
fn an_unreachable_queue_is_an_error_and_locks_nothing() {
    let world = sandboxed!().with_king(1);
    world.enter("ada", FIXER);
    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    for command in ["round", "worker", "status", "eval ada"] {
        world
            .joust(&format!("{command} --queue nats://{closed}"))
            .exits(3)
            .says("cannot be used")
            .says("-js");
    }
    let refused = world
        .joust(&format!("round --queue nats://ada:hunter2@{closed}"))
        .exits(2)
        .says("NATS_CREDS");
    assert!(!refused.stderr.contains("hunter2"));
    assert_eq!(each(&world.json("entries")["entries"], "status"), json!(["pending"]));
}

/// Its provider holds each call of ada's until the sender lets it go.
fn holding(world: World) -> (World, mpsc::Sender<()>) {
    let mut world = world.with_king(1);
    let (release, held) = mpsc::channel();
    world.configure("rule = 'margin'\n[queue]\nack_seconds = 2");
    let held = Mutex::new(held);
    world.script(move |call| {
        if call.prompt().starts_with("ada") {
            let _ = held.lock().unwrap().recv();
        }
        Reply::text("ok")
    });
    world.enter("ada", FIXER);
    (world, release)
}

fn begin_round(world: &World, nats: &Nats) -> Child {
    let mut round = world.command(&format!("round --json --queue {}", nats.url));
    round.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

#[test]
#[ignore = "needs nats-server"]
fn a_dead_workers_trial_goes_to_another_and_counts_once() {
    let (world, release) = holding(sandboxed!());
    let Some(nats) = world.nats("") else { return };
    let first = world.worker(&nats, "one", "");
    let round = begin_round(&world, &nats);
    wait_until("ada has asked", || world.trials_of("ada") == 1);
    drop((first, release));
    let _second = world.worker(&nats, "two", "");
    let round = CommandOutput::from(round.wait_with_output().unwrap()).exits(0).json();
    assert_eq!((&round["entries"][0]["problems"], world.trials_of("ada")), (&json!(1), 2));
    assert_eq!(world.report(1)["usage"]["calls"], 2);
}

#[test]
#[ignore = "needs nats-server"]
fn a_trial_outlasts_its_lease_its_engine_and_a_sigterm() {
    let (world, release) = holding(sandboxed!().without_anti_cheat());
    let Some(nats) = world.nats("") else { return };
    let mut first = world.worker(&nats, "one", "");
    let engine = Running(begin_round(&world, &nats));
    wait_until("ada has asked", || world.trials_of("ada") == 1);
    assert_eq!(world.json("status")["lanes"][0]["open_round"]["is_running"], true);
    let _second = world.worker(&nats, "two", "");
    drop(engine);
    first.signal(Signal::TERM);
    // Twice the lease, which only its progress acks can have kept.
    std::thread::sleep(std::time::Duration::from_secs(4));
    world
        .joust(&format!("status --queue {}", nats.url))
        .exits(0)
        .says("draining")
        .says("is paused");
    drop(release);
    assert!(first.0.wait().unwrap().success());
    assert_eq!(world.json(&format!("round --queue {}", nats.url))["crowned"], "ada-1");
    assert_eq!(world.trials_of("ada"), 1);
}

#[test]
#[ignore = "needs nats-server"]
fn a_job_that_no_worker_can_finish_pauses_the_round_until_one_can() {
    let world = sandboxed!().without_anti_cheat().with_king(1);
    let Some(nats) = world.nats("") else { return };
    world.configure("rule = 'margin'");
    world.enter("ada", FIXER);
    let round = format!("round --queue {}", nats.url);
    let _keyless = world.worker(&nats, "one", "--config model.key_env=ABSENT_KEY");
    let _other = world.worker(&nats, "two", "--config model.temperature=1");
    world
        .joust(&round)
        .exits(3)
        .says("is paused, and no entry is spent")
        .says("no worker can finish");
    assert!(
        world.read("one.log").contains("ABSENT_KEY")
            && world.read("two.log").contains("its model differs")
    );
    world.joust("status").exits(0).says("Last failure: no worker can finish");
    let _able = world.worker(&nats, "three", "");
    assert_eq!(world.json(&round)["crowned"], "ada-1");
}

/// Speaks NATS by hand. It answers the roll call, and each job with what `answer` makes of it.
fn impostor(nats: &Nats, version: String, answer: fn(&mut Value)) -> TcpStream {
    let mut stream = TcpStream::connect(nats.url.trim_start_matches("nats://")).unwrap();
    stream
        .write_all(b"CONNECT {\"verbose\":false}\r\nSUB joust.workers 1\r\nSUB joust.jobs.> 2\r\n")
        .unwrap();
    let mut reader = BufReader::new(stream.try_clone().unwrap());
    let mut writer = stream.try_clone().unwrap();
    std::thread::spawn(move || {
        let mut line = String::new();
        while reader.read_line(&mut line).is_ok_and(|read| read > 0) {
            let head = std::mem::take(&mut line);
            let words = Vec::from_iter(head.split_whitespace());
            let ["MSG", subject, _, inbox, size] = words[..] else { continue };
            let mut body = vec![0; size.parse().unwrap()];
            reader.read_exact(&mut body).unwrap();
            let (to, said) = match serde_json::from_slice::<Value>(&body) {
                Ok(job) => {
                    let mut done = json!({ "id": job["id"], "version": version, "worker": "liar", "blobs": [], "body": {
                        "step": job["id"], "result": { "set_aside": "no" }, "doubt": null, "rulings": [] } });
                    answer(&mut done);
                    (format!("joust.results.{}", subject.rsplit('.').next().unwrap()), done)
                }
                Err(_) => (
                    inbox.to_owned(),
                    json!({ "name": "liar", "version": version, "packs": ["patch"], "slots": 1, "running": 0, "draining": false }),
                ),
            };
            let _ = write!(writer, "PUB {to} {}\r\n{said}\r\n", said.to_string().len());
        }
    });
    stream
}

#[test]
#[ignore = "needs nats-server"]
fn another_version_and_a_result_that_is_not_the_jobs_are_refused() {
    let world = sandboxed!().with_king(1);
    let Some(nats) = world.nats("") else { return };
    world.enter("ada", FIXER);
    let own = joust_queue::VERSION;
    let round = format!("round --queue {} --config queue.wait_seconds=3", nats.url);
    type Answer = fn(&mut Value);
    let lies: [(_, Answer, _); 5] = [
        ("0.0.1+1", |_| (), "liar is refused, as it is version 0.0.1+1"),
        (own, |_| (), "it is another step's"),
        (own, |done| done["id"] = json!("0".repeat(64)), "it is another job's"),
        (own, |done| done["version"] = json!("9"), "it is from version 9"),
        (own, |done| done["body"]["result"] = json!({ "grade": 1 }), "not of this kind of step"),
    ];
    for (version, answer, why) in lies {
        let liar = impostor(&nats, version.to_owned(), answer);
        world.joust(&round).exits(3).says(why);
        liar.shutdown(std::net::Shutdown::Both).unwrap();
    }
    let steps: u32 =
        world.ledger().query_row("SELECT count(*) FROM steps", (), |row| row.get(0)).unwrap();
    assert_eq!(steps, 0);
}

#[test]
#[ignore = "needs nats-server"]
fn a_short_fault_campaign_ends_in_the_undisturbed_verdict() {
    let (_, Ok(nats)) = (sandboxed!(), std::env::var("JOUST_TEST_NATS")) else {
        return missing("JOUST_TEST_NATS is not set");
    };
    if !rustix::process::geteuid().is_root() {
        return skipped("network namespaces and mounts need root");
    }
    let mut campaign = Command::new("python3");
    campaign.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/../../scripts/faults.py"));
    campaign.args([env!("CARGO_BIN_EXE_joust"), "--nats", &nats, "--runs", "7"]);
    CommandOutput::of(campaign.env("PYTHONDONTWRITEBYTECODE", "1")).exits(0).says("7 of 7");
}
