//! A contestant's way through an adopted checkout: `init`, `doctor`, `commit`, `submit` and `mine`.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use joust_core::Digest;
use joust_testkit::{Provider, Reply};
use serde_json::{Value, json};

use crate::support::{Bug, CommandOutput, FIX, World, each, git, has, wait_until};

const ADA: &str = "agent/submissions/ada/agent.py";

/// A `BaseAgent` that tells the model its name, and answers with `diff` unless the model is silent.
fn agent(name: &str, diff: &str) -> String {
    format!(
        r#"import json, os, urllib.request
from agent.base import BaseAgent, Patch

class Agent(BaseAgent):
    def solve(self, problem):
        body = {{"model": "dear", "messages": [{{"role": "user", "content": "{name} " + problem.id}}]}}
        reply = urllib.request.urlopen(os.environ["OPENAI_BASE_URL"] + "/chat/completions", json.dumps(body).encode())
        return Patch({diff:?} if json.load(reply)["choices"][0]["message"]["content"] else "")
"#
    )
}

/// `arena/` is a clone of a gitminer checkout with two problems, adopted. Its origin is `fork.git`.
fn adopted(world: &World, champion: Option<&str>) -> PathBuf {
    let arena = world.root.join("arena");
    fs::remove_file(arena.join("joust.toml")).unwrap();
    Bug::many(2).for_each(|bug| bug.write(world));
    world.write("arena/gitminer.py", "");
    world.write("arena/benchmark/pool_config.json", "{}");
    world.write("arena/benchmark/harness/allowed_models.txt", "usual\ncheap\n");
    fs::rename(world.root.join("pool"), arena.join("benchmark/problems")).unwrap();
    if let Some(code) = champion {
        world.write("arena/agent/champion/agent.py", code);
        world.write(
            "arena/agent/champion/meta.json",
            r#"{"handle": "old", "model": "usual", "score": 3}"#,
        );
    }
    git(&world.root, "init --bare fork.git");
    for line in [
        "init --initial-branch=main",
        "config user.name Ada",
        "config user.email ada@localhost",
        "add --all",
        "commit --message=checkout",
        "remote add origin ada/arena.git",
        "config url.../fork.git.insteadOf ada/arena.git",
    ] {
        git(&arena, line);
    }
    world.joust("init ada").exits(2).says("joust init --preset gitminer");
    world.json(&format!(
        "init --preset gitminer --model-url {} --model usual",
        world.provider.url()
    ));
    // So that no package index is needed.
    world.write("arena/joust.toml", world.read("arena/joust.toml").replace("[\"httpx\"]", "[]"));
    arena
}

fn reply(status: u16, body: Value) -> Reply {
    Reply::status(status, &body.to_string())
}

/// A forge that allows one pull request, and a board, in one server.
fn server() -> Provider {
    let opened = std::sync::atomic::AtomicBool::new(false);
    Provider::start(move |call| match call.path.as_str() {
        "/v1/api/commit" => {
            let hash = &call.body["agent_hash"];
            reply(201, json!({ "agent_hash": hash, "timestamp": "2026-06-14T08:00:00Z" }))
        }
        "/v1/repos/host/arena" => reply(
            200,
            json!({ "full_name": "host/arena", "private": false, "default_branch": "trunk" }),
        ),
        "/v1/repos/host/arena/pulls" if opened.swap(true, std::sync::atomic::Ordering::Relaxed) => {
            reply(422, json!({ "errors": [{ "message": "A pull request already exists" }] }))
        }
        "/v1/repos/host/arena/pulls" => reply(201, json!({ "number": 9, "html_url": "pull/9" })),
        _ => reply(404, json!({ "error": "not found" })),
    })
}

fn with_forge(world: &World, server: &Provider, line: &str) -> Command {
    let forge = format!(
        "forge = {{ api_url = '{}', repo = 'host/arena', token_env = 'TOKEN' }}",
        server.url()
    );
    let mut command = world.command(line);
    command.args(["--json", "--config", &forge]).env("TOKEN", "made-up");
    command
}

fn posts(server: &Provider) -> Vec<Value> {
    server.calls().into_iter().map(|call| call.body).filter(|body| !body.is_null()).collect()
}

#[test]
fn the_champion_is_the_first_king_until_a_crown_replaces_its_folder() {
    let mut world = sandboxed!();
    world.script(|_| Reply::text(FIX));
    adopted(&world, Some(&agent("old", "")));
    assert_eq!(world.json("king show")["author"], "old");
    world.write(&format!("arena/{ADA}"), agent("ada", FIX));
    world.json(&format!("submit {ADA} --model cheap"));
    world.json(&format!("enter {ADA} --author ada"));
    assert_eq!(world.round()["crowned"], "ada-1");
    assert_eq!(world.read("arena/agent/champion/agent.py"), agent("ada", FIX));
    let calls = world.provider.calls();
    let pinned = |name: &str| {
        let theirs = calls.iter().filter(|call| call.prompt().starts_with(name));
        Value::from_iter(theirs.map(|call| call.body["model"].clone()))
    };
    assert_eq!(
        [pinned("old"), pinned("ada")],
        [json!(["usual", "usual"]), json!(["cheap", "cheap"])]
    );
}

#[test]
fn init_starts_an_agent_that_doctor_passes_until_its_meta_json_is_stale() {
    let world = sandboxed!();
    adopted(&world, None);
    world.joust("init ada --model dear").exits(1).says("choose from usual, cheap");
    world.joust("init ada --model cheap").exits(0).says("agent/submissions/ada");
    world.joust("init ada").exits(1).says("exists");
    let doctor = || world.joust(&format!("doctor --agent {ADA}"));
    doctor().exits(0).says("by ada, on cheap").says("Ready for `joust mine`");
    world.json(&format!("submit {ADA}"));
    world.write(&format!("arena/{ADA}"), world.read(&format!("arena/{ADA}")) + "\nEDITED = True\n");
    doctor().exits(1).says("does not match the agent");
    assert_eq!(world.json(&format!("submit {ADA}"))["model"], "cheap");
    doctor().exits(0);
    world.joust("doctor --agent nowhere.py").exits(1).says("no such file");
    assert_eq!(world.json("init ./inner")["problems"], 0);
}

#[test]
fn submit_writes_nothing_for_an_agent_that_would_be_refused() {
    let world = sandboxed!();
    adopted(&world, None);
    for (code, flags, why) in [
        (format!("import absent_package\n{}", agent("ada", FIX)), "", "absent_package"),
        ("def broken(:\n".to_owned(), "", "agent.py:1"),
        (agent("ada", FIX), "--model dear", "choose from usual, cheap"),
        (agent("ada", FIX), "--handle bo", "is ada's folder"),
    ] {
        world.write(&format!("arena/{ADA}"), code);
        world.joust(&format!("submit {ADA} {flags}")).exits(1).says(why);
        assert!(!world.root.join("arena/agent/submissions/ada/meta.json").exists(), "{why}");
    }
    world.joust("submit nowhere.py").exits(1);
}

#[test]
fn the_printed_steps_push_the_agent_and_nothing_else() {
    let world = sandboxed!();
    let arena = adopted(&world, None);
    let code = agent("ada", FIX);
    world.write("elsewhere/mine.py", &code);
    let line = "submit ../elsewhere/mine.py --handle ada";
    let submitted = world.json(line);
    assert_eq!(world.json(line), submitted);
    assert_eq!(
        world.read_json("arena/agent/submissions/ada/meta.json"),
        json!({ "handle": "ada", "model": "usual", "sha256": Digest::of(&code) })
    );
    assert_eq!(git(&arena, "branch --list submission/*"), "");

    world.write("arena/agent/submissions/ada/.env", "KEY=private");
    git(&arena, "add joust.toml");
    for command in submitted["commands"].as_array().unwrap() {
        git(&arena, command.as_str().unwrap().strip_prefix("git ").unwrap());
    }
    let pushed = git(&world.root.join("fork.git"), "show --name-only --format=%s submission/ada");
    assert_eq!(pushed, format!("Submit ada agent\n\n{ADA}\nagent/submissions/ada/meta.json\n"));

    world.write("elsewhere/mine.py", agent("other", FIX));
    world.joust(line).exits(1).says("exists");
    assert_eq!(world.read(&format!("arena/{ADA}")), code);
}

#[test]
fn a_pull_request_is_opened_through_the_forge_or_gh_and_then_updated() {
    let world = sandboxed!();
    let server = server();
    adopted(&world, None);
    let line = format!("submit {ADA} --open-pr");
    let submit = |name: &str| {
        world.write(&format!("arena/{ADA}"), agent(name, FIX));
        CommandOutput::of(&mut with_forge(&world, &server, &line)).exits(0).json()["pull_request"]
            .take()
    };
    assert_eq!(
        [submit("first"), submit("second"), submit("second")],
        [json!("pull/9"), json!(null), json!(null)]
    );
    let pull = &posts(&server)[0];
    assert_eq!(
        [&pull["title"], &pull["head"], &pull["base"]],
        ["[Submission] ada", "ada:submission/ada", "trunk"]
    );
    has(&pull["body"], &Digest::of(agent("first", FIX)).to_string());
    let fork = world.root.join("fork.git");
    assert_eq!(git(&fork, "rev-list --count submission/ada"), "3\n");
    assert_eq!(git(&fork, &format!("show submission/ada:{ADA}")), agent("second", FIX));

    let gh = world.write("bin/gh", "#!/bin/sh\necho \"$1 $2 $4\"\n");
    fs::set_permissions(gh, fs::Permissions::from_mode(0o755)).unwrap();
    let path = format!("{}/bin:{}", world.root.display(), std::env::var("PATH").unwrap());
    CommandOutput::of(world.command(&line).env("PATH", path))
        .exits(0)
        .says("Opened pr create [Submission] ada");
}

#[test]
fn commit_takes_the_handle_from_meta_json_and_needs_no_arena_to_reach_a_board() {
    let world = World::new();
    let server = server();
    world.write("arena/own/agent.py", agent("ada", FIX));
    world.joust("commit own/agent.py").exits(1).says("--author");
    world.write("arena/own/meta.json", r#"{"handle": "ada"}"#);
    assert_eq!(world.json("commit own/agent.py")["author"], "ada");
    fs::remove_file(world.root.join("arena/joust.toml")).unwrap();
    let made = world.json(&format!("commit own/agent.py --api {}/", server.url()));
    assert_eq!(made["at"], "2026-06-14T08:00:00Z");
    assert_eq!(
        posts(&server),
        [json!({ "handle": "ada", "agent_hash": Digest::of(agent("ada", FIX)) })]
    );
    world
        .joust(&format!("commit own/agent.py --api {}/wrong", server.url()))
        .exits(1)
        .says("did not record");
}

#[test]
fn mine_submits_only_a_winner_and_only_after_its_commitment() {
    let world = sandboxed!();
    let server = server();
    let arena = adopted(&world, Some(&agent("old", "")));
    world.json("pool hold-out --problems sum-1");
    let mine = |board: &str| {
        let line = format!("mine --agent {ADA} --open-pr --api {}{board}", server.url());
        CommandOutput::of(&mut with_forge(&world, &server, &line))
    };
    world.write(&format!("arena/{ADA}"), agent("ada", ""));
    assert_eq!(mine("").exits(0).json()["beats_king"], false);
    assert!(server.calls().is_empty());

    world.write(&format!("arena/{ADA}"), agent("ada", FIX));
    mine("/wrong").exits(2).says("did not record");
    assert_eq!(git(&arena, "branch --list submission/*"), "");
    let mined = mine("").exits(0).json();
    assert_eq!(
        (&mined["problems"], &mined["submission"]["pull_request"]),
        (&json!(1), &json!("pull/9"))
    );
    assert_eq!(each(&posts(&server)[1..].into(), "handle"), json!(["ada", null]));
    assert!(!world.prompts().iter().any(|prompt| prompt.ends_with("sum-1")));
}

#[test]
fn a_loop_takes_up_an_edited_agent_and_submits_it_once() {
    let world = sandboxed!();
    let arena = adopted(&world, None);
    world.write(&format!("arena/{ADA}"), agent("idle", ""));
    let log = fs::File::create(world.root.join("log")).unwrap();
    let mut command = world.command(&format!("mine --agent {ADA} --loop --every 1s"));
    let mut miner = command.stdout(log).stderr(Stdio::null()).spawn().unwrap();
    let said = |words: &str| world.read("log").matches(words).count();
    let waited = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
        wait_until("the idle agent is judged", || said("Nothing is submitted") > 0);
        world.write(&format!("arena/{ADA}"), agent("ada", FIX));
        wait_until("the new one is judged twice", || said("submitted already") > 0);
    }));
    miner.kill().and_then(|()| miner.wait()).unwrap();
    waited.unwrap();
    assert_eq!((said("ada is committed"), said("git push")), (1, 1));
    let commitments = world.read("arena/lanes/main/commitments.json");
    assert!(commitments.contains(&Digest::of(agent("ada", FIX)).to_string()));
    assert_eq!(git(&arena, "branch --list submission/*"), "");
}
