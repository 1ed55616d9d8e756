//! An arena, a clone of it, and an arena whose ledger is lost or out of date.

use std::fs;

use serde_json::json;

use crate::support::{CommandOutput, FIXER, TestServer, World, git};

/// After a crown, with `clone/` beside the arena and a backup from before the round.
fn crowned() -> Option<World> {
    let world = World::sandboxed()?.without_anti_cheat().with("confirm = false").with_king(10);
    world.json("pool hold-out --share 0.9");
    world.json(&format!("commit --hash {} --author eve", "e".repeat(64)));
    world.enter("ada", FIXER);
    world.enter("bob", "");
    world.json("backup ../early.tgz");
    assert_eq!(world.round()["crowned"], "ada-1");
    for line in ["init", "add .", "commit --message=publish", "clone . ../clone"] {
        git(&world.root.join("arena"), line);
    }
    Some(world)
}

const ARENAS_OWN: [&str; 9] = [
    "round",
    "round --abandon",
    "king bootstrap fixer",
    "enter fixer --author cy",
    "commit fixer --author cy",
    "withdraw bob-1",
    "review",
    "pool hold-out",
    "backup ../late.tgz",
];

#[test]
fn a_clone_gives_the_arenas_figures_and_refuses_what_only_the_arena_can_do() {
    let Some(world) = crowned() else { return };
    for line in ["rewards --at 2040-01-01", "rewards", "leaderboard", "king show"] {
        let [own, cloned] = ["", "-C ../clone "]
            .map(|place| world.joust(&format!("{place}{line}")).exits(0).stdout);
        assert!(own.contains("ada"));
        assert_eq!(own, cloned, "{line}");
    }
    assert_eq!(world.json("-C ../clone status")["lanes"][0]["role"], "clone");

    let [own, cloned] = ["", "-C ../clone "]
        .map(|place| TestServer::start(world.command(&format!("{place}serve --port 0 --json"))));
    for route in ["/api/v1/lanes/main/rounds", "/api/v1/lanes/main/rounds/1"] {
        assert_eq!(own.json(route), cloned.json(route), "{route}");
    }
    world.json("-C ../clone board export ../site");
    let home = world.read("site/index.html");
    assert!(
        home.contains("published record")
            && home.contains("rounds/1")
            && !home.contains("No round yet")
    );

    for line in ARENAS_OWN {
        world
            .joust(&format!("-C ../clone {line}"))
            .exits(2)
            .says("this is a clone")
            .says("restore the ledger");
    }
    world.joust("-C ../clone enter fixer --author cy").says("send your bundle to the operator");
    assert_eq!(git(&world.root.join("clone"), "status --porcelain"), "");
}

#[test]
fn nothing_runs_on_a_ledger_that_the_record_is_ahead_of() {
    let Some(world) = crowned() else { return };
    let arena = world.root.join("arena");
    world.json("restore ../early.tgz ../early");
    fs::rename(arena.join(".joust"), world.root.join("latest")).unwrap();
    fs::rename(world.root.join("early/.joust"), arena.join(".joust")).unwrap();
    let asked = world.prompts().len();
    let refuses = |why: &str| {
        for line in ARENAS_OWN.into_iter().chain(["pool import ../pool"]) {
            world.joust(line).exits(2).says(why).says("joust restore");
        }
        assert_eq!(world.json("status")["lanes"][0]["role"], "behind");
        assert_eq!(world.json("rewards")["authors"][0]["author"], "ada");
        assert_eq!(
            (git(&arena, "status --porcelain"), world.prompts().len()),
            (String::new(), asked)
        );
    };
    refuses("lacks round 1");
    fs::remove_file(arena.join(".joust/ledger.sqlite")).unwrap();
    refuses("the ledger has none");

    fs::remove_dir_all(arena.join(".joust")).unwrap();
    fs::rename(world.root.join("latest"), arena.join(".joust")).unwrap();
    assert_eq!(world.json("enter idle --author cy")["status"], json!("pending"));
}

#[test]
fn a_clone_sends_a_variable_only_where_its_user_means_it_to_go() {
    let world = sandboxed!().without_anti_cheat().with_king(1);
    world.json("pool hold-out --share 0");
    for line in ["init", "add .", "commit --message=publish", "clone . ../clone"] {
        git(&world.root.join("arena"), line);
    }
    let stranger = std::net::TcpListener::bind("127.0.0.2:0").unwrap();
    let url = format!("https://{}/v1", stranger.local_addr().unwrap());
    let (called, calls) = std::sync::mpsc::channel();
    std::thread::spawn(move || stranger.incoming().try_for_each(|_| called.send(())));
    let settings = format!("--config model.url={url} --config model.key_env=CLOUD_SECRET");
    let run = |line: &str, allowed: &str| {
        let mut joust = world.command(&format!("-C ../clone {line} {settings}"));
        CommandOutput::of(joust.env("CLOUD_SECRET", "secret").env("JOUST_KEY_HOSTS", allowed))
    };
    let refusal = "would send your CLOUD_SECRET to 127.0.0.2";
    run("run --problem sum-0 --agent fixer", "other.test").exits(2).says(refusal);
    run("doctor", "").says(refusal);
    assert!(calls.try_recv().is_err());
    run("run --problem sum-0 --agent fixer", "other.test, 127.0.0.2").says("cannot serve");
    assert!(calls.try_recv().is_ok());
}
