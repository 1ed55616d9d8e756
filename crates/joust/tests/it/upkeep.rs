//! `status`, `backup`, `restore`, `gc`, and the log.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::process::Stdio;

use joust_testkit::Reply;
use serde_json::{Value, json};

use crate::support::{FIXER, wait_until};

#[test]
fn a_backup_made_during_a_round_restores_to_an_arena_that_finishes_it() {
    let mut world = sandboxed!().without_anti_cheat().with_king(2);
    world.configure("rule = 'margin'");
    world.enter("bo", "");
    world.round();
    world.enter("ada", FIXER);
    world.script(|call| if call.index == 1 { Reply::never() } else { Reply::text("ok") });
    let mut round = world.command("round --jobs 1").stdout(Stdio::null()).spawn().unwrap();
    wait_until("ada has asked", || world.trials_of("ada") == 1);
    let lane = world.json("status")["lanes"][0].take();
    assert_eq!(
        json!([lane["king"], lane["rounds"], lane["open_round"]]),
        json!(["old", 1, { "round": 2, "trials": 1, "is_running": true, "last_failure": null }])
    );
    world.joust("gc").exits(3).says("running a round");
    world.joust("backup all.tar.gz").exits(2).says("outside the arena");
    world.json("backup ../saved/all.tar.gz");
    round.kill().and_then(|()| round.wait()).unwrap();
    let saved = world.root.join("saved/all.tar.gz");
    assert_eq!(saved.metadata().unwrap().mode() & 0o077, 0);

    let whole = fs::read(saved).unwrap();
    world.write("cut.tar.gz", &whole[..whole.len() - 4]);
    world.joust("restore ../cut.tar.gz ../new").exits(2).says("cut short");
    world.joust("restore ../saved/all.tar.gz .").exits(2).says("not an empty folder");
    assert!(!world.root.join("new").exists());
    world.json("restore ../saved/all.tar.gz ../new");
    fs::remove_dir_all(world.root.join("arena")).unwrap();
    fs::rename(world.root.join("new"), world.root.join("arena")).unwrap();
    assert_eq!(world.root.join("arena/.joust").metadata().unwrap().mode() & 0o077, 0);
    assert_eq!(
        (&world.round()["crowned"], world.trials_of("idle")),
        (&json!("ada-1"), 2),
        "none runs twice"
    );
}

#[test]
fn gc_takes_old_practice_and_spares_all_that_a_report_needs() {
    let world = sandboxed!().without_anti_cheat().with_king(2);
    world.configure("rule = 'margin'");
    world.named("noisy", "print('practice noise' * 9999)");
    world.json("eval noisy --all");
    world.json("eval fixer --all");
    world.json("enter fixer --author ada");
    world.round();
    for (path, text) in world.published() {
        world.write(&format!("clone/{}", path.display()), text);
    }
    let seen = world.json("-C ../clone status")["lanes"][0].take();
    assert_eq!(json!([seen["king"], seen["rounds"]]), json!(["ada", 1]));
    let noise = || {
        let sql = "SELECT count(*) FROM blobs WHERE CAST(bytes AS TEXT) LIKE '%practice noise%'";
        world.ledger().query_row(sql, (), |row| row.get::<_, u32>(0)).unwrap()
    };
    let recent = world.json("gc");
    assert_eq!(
        json!([recent["ledger"]["count"], recent["cache"]["count"], noise()]),
        json!([0, 0, 2])
    );
    let foreseen = world.json("gc --days 0 --dry-run");
    assert_eq!(noise(), 2);
    let gone = world.json("gc --days 0");
    assert_eq!(
        (&gone["ledger"], &gone["cache"], noise()),
        (&foreseen["ledger"], &foreseen["cache"], 0)
    );
    assert!(
        gone["cache"]["bytes"].as_u64() > Some(0)
            && world.root.join("cache/clones").read_dir().unwrap().count() > 0
    );
    for line in
        ["verify 1", "regrade", "replay", "export atif --output ../atif", "eval fixer --all"]
    {
        world.joust(line).exits(0);
    }
    assert!(world.serve("").crawl("")["/rounds/1/trials/ada-1/1"].contains("return a + b"));
}

#[test]
fn with_a_log_level_all_of_standard_error_is_json() {
    let world = sandboxed!().with_king(1);
    world.configure("rule = 'margin'");
    world.enter("ada", FIXER);
    let events = |line: &str, code| {
        let said = world.joust(line).exits(code).stderr;
        let lines = said.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        lines
            .map(|line| format!("{} {}", line["level"], line["event"]).replace('"', ""))
            .collect::<std::collections::BTreeSet<_>>()
    };
    assert_eq!(
        json!(events("round --log info", 0)),
        json!(["info round", "info step", "warn warning"])
    );
    assert_eq!(json!(events("round --log warn", 2)), json!(["error error"]));
    world.joust("round --log ''").exits(2).says("error: ");
}
