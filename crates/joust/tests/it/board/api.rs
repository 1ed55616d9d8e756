//! The routes: gitminer's, Kata's and joust's own.

use std::sync::{Arc, Barrier};
use std::thread;

use joust_testkit::Reply;
use serde_json::json;

use crate::support::{CommandOutput, FIXER, World, each, has};

/// Three problems that differ in all that can be searched for.
fn with_pool() -> World {
    let world = World::new();
    for (id, repo, runner, added, day) in [
        ("a", "Own/Alpha", "cargo", 200, 3),
        ("b", "own/beta", "python", 1, 1),
        ("c", "own/beta", "python", 40, 2),
    ] {
        let meta = json!({
            "repo_name": repo, "base_commit": "1".repeat(40), "issue_title": format!("Fault {id}{added}"), "issue_body": "Why?",
            "test_cmd": [runner, "test"], "pr_number": day, "merged_at": format!("2026-01-0{day}T00:00:00Z"), "file_tree": ["f"],
        });
        world.write(&format!("pool/{id}/meta.json"), meta.to_string());
        world.write(&format!("pool/{id}/context/tests/test_f.py"), "");
        let diff = format!(
            "diff --git a/f b/f\n--- a/f\n+++ b/f\n@@ -1 +1,{added} @@\n-old\n{}",
            "+new\n".repeat(added)
        );
        world.write(&format!("pool/{id}/reference.diff"), diff);
    }
    world.json("pool import ../pool");
    world
}

#[test]
fn gitminers_routes_keep_their_fields_and_filters() {
    let world = with_pool();
    let board = world.serve("--config lanes.main.board.references=true");
    assert!(board.url.starts_with("http://127.0.0.1:"));
    for (query, ids) in [
        ("", "abc"),
        ("cat=python", "bc"),
        ("lang=rust&difficulty=", "a"),
        ("difficulty=medium", "c"),
        ("repo=ALPHA", "a"),
        ("q=fault+B1", "b"),
        ("q=beta", "bc"),
        ("limit=1&offset=1", "b"),
        ("sort=difficulty", "acb"),
        ("sort=merged_at&order=asc&limit=9999", "bca"),
        ("offset=7", ""),
    ] {
        let listed = each(&board.json(&format!("/api/problems/?{query}"))["problems"], "id");
        assert_eq!(listed, json!(Vec::from_iter(ids.chars())), "{query}");
    }
    let summary = json!({
        "id": "b", "repo": "own/beta", "pr": 1, "issue_number": null, "issue_title": "Fault b1", "merged_at": "2026-01-01T00:00:00Z",
        "category": "python", "difficulty": "easy", "baseline_score": 0.0, "test_cmd": ["python", "test"],
    });
    assert_eq!(
        board.json("/api/problems?difficulty=easy"),
        json!({"total": 1, "offset": 0, "limit": 100, "problems": [summary]})
    );
    let one = board.json("/api/problems/b");
    assert_eq!(one["diff_stats"], json!({"add": 1, "remove": 1, "files": 1, "bytes": 59}));
    assert_eq!(
        [&one["file_tree"], &one["test_files"]],
        [&json!(["f"]), &json!(["tests/test_f.py"])]
    );
    assert_eq!(
        board.get(one["diff_url"].as_str().unwrap()).text(),
        world.read("pool/b/reference.diff")
    );
    assert_eq!(
        each(&board.json("/api/problems/random?seed=42&n=2")["problems"], "id"),
        json!(["c", "a"])
    );
    assert_eq!(
        each(&board.json("/api/shard")["problems"], "id"),
        each(&world.json("shard")["problems"], "id")
    );
    assert_eq!(
        [&board.json("/api/health")["pool_size"], &board.json("/api/stats")["repos"]],
        [3, 2]
    );
    assert_eq!(board.json("/api/agents")["api"]["base"], "http://board");
    assert_eq!(board.json("/api/agents/nobody/history")["submissions"], json!([]));
    let options = board.send("OPTIONS /api/commit", "", "").is(200).says("{}");
    assert_eq!(options.headers["access-control-allow-origin"], "*");
    world.serve("").get("/api/problems/b/diff").is(404).says("does not show reference");
}

#[test]
fn replies_are_compressed_tagged_and_counted() {
    let world = with_pool();
    let board = world.serve("");
    let plain = board.get("/problems");
    let packed = board.send("GET /problems", "Accept-Encoding: br, gzip\r\n", "");
    world.write("page.gz", &packed.bytes);
    assert_eq!(
        CommandOutput::of(
            std::process::Command::new("gzip").arg("-dc").arg(world.root.join("page.gz"))
        )
        .stdout,
        plain.text()
    );
    assert_eq!(board.send("GET /problems", "Accept-Encoding: gzip;q=0\r\n", "").bytes, plain.bytes);
    let tag = format!("If-None-Match: {}\r\n", plain.headers["etag"]);
    assert!(board.send("GET /problems", &tag, "").is(304).bytes.is_empty());
    world.json("pool hold-out --problems a");
    board.send("GET /problems", &tag, "").is(200).says("2 problems");
    board
        .get("/metrics?from=prometheus")
        .says(r#"joust_board_request_seconds_count{route="/problems",status="304"} 1"#)
        .says(r#"joust_problems{lane="main"} 3"#);
}

#[test]
fn a_commitment_needs_its_authors_token() {
    let world = World::new();
    world.configure("screen.entries_per_day = 2");
    let board = world.serve("");
    let hash = "ab".repeat(32);
    let post = |token: &str, handle: &str, hash: &str| {
        board.send(
            "POST /api/commit",
            token,
            &json!({"handle": handle, "agent_hash": hash}).to_string(),
        )
    };
    let replaced = world.token("--author Ada");
    let ada = world.token("--author ada");
    post("", "ada", &hash).is(401).says("JOUST_BOARD_TOKEN");
    post(&replaced, "ada", &hash).is(401);
    post(&ada, "bob", &hash).is(403);
    post(&world.token("--operator"), "ada", &hash).is(403);
    post(&ada, "../ada", &hash).is(400).says("`handle`");
    post(&ada, "ada", "abc").is(400).says("`agent_hash`");
    assert_eq!(board.json("/api/commitments/ada")["total"], 0);
    assert_eq!(post(&ada, "ADA", &hash).is(201).json()["committed"], true);

    let commit = format!("commit --hash {} --author ada --api {}", "cd".repeat(32), board.url);
    world.joust(&commit).exits(1).says("JOUST_BOARD_TOKEN");
    let token = ada.trim().rsplit(' ').next().unwrap();
    CommandOutput::of(world.command(&commit).env("JOUST_BOARD_TOKEN", token)).exits(0);
    assert_eq!(
        each(&board.json("/api/commitments/ada")["commitments"], "agent_hash"),
        json!([hash, "cd".repeat(32)])
    );
    post(&ada, "ada", &hash).is(403).says("limit on commitments");
    assert_eq!(each(&world.json("board tokens")["tokens"], "author"), json!([null, "ada"]));
    world.json("board token --author ada --revoke");
    post(&ada, "ada", &hash).is(401);
}

#[test]
fn a_round_is_streamed_as_it_runs_with_its_draw_kept_secret() {
    let mut world = sandboxed!().without_anti_cheat().with("confirm = false").with_king(8);
    let gate = Arc::new(Barrier::new(2));
    world.script({
        let gate = gate.clone();
        move |call| {
            if call.index == 6 {
                gate.wait();
                gate.wait();
            }
            Reply::text("ok")
        }
    });
    world.enter("ada", FIXER);
    let board = world.serve("");
    let operator = world.token("--operator");
    let mut events = board.events("/api/v1/lanes/main/events");
    let mut katas = board.events("/api/stream");
    assert_eq!(events.next().unwrap()["open_entries"], 1);
    let round = "/api/v1/lanes/main/rounds/1";
    let live = thread::scope(|scope| {
        scope.spawn(|| world.json("round --jobs 1"));
        gate.wait();
        let seen = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
            assert_eq!(
                events.find(|event| event["trials"] == 6).unwrap()["duels"][0]["result"]["won"],
                3
            );
            assert!(katas.any(|status| status["challenge"]["liveProgress"]["king"]["done"] == 3));
            let api = [round, &format!("{round}/trials/king/1")]
                .map(|target| board.get(target).is(200).text());
            let pages = board
                .crawl("")
                .into_iter()
                .filter(|(path, _)| path.starts_with("/rounds"))
                .map(|(_, page)| page);
            pages.chain(api).for_each(|text| assert!(!text.contains("sum-"), "{text}"));
            board.send(&format!("GET {round}"), &operator, "").json()
        }));
        gate.wait();
        seen.unwrap()
    });
    assert!(events.any(|event| event["open_round"].is_null()));

    let closed = board.json(round);
    let report = world.report(1);
    let duel = &closed["duels"][0];
    let reported = &report["entries"][0];
    assert_eq!(
        [&duel["result"]["interval"], &each(&duel["grid"], "problem")],
        [&reported["interval"], &each(&reported["trials"], "problem")]
    );
    assert_eq!(
        [&live["duels"][0]["course"][2], &live["duels"][0]["grid"][2]],
        [&duel["course"][2], &duel["grid"][2]]
    );
    has(&duel["sentence"], "ada-1 beat the king, and takes the crown");
    let trial = board.json(&format!("{round}/trials/ada-1/1"))["details"].take();
    assert_eq!(
        [&trial["answer"][0]["kind"], &each(&trial["conversation"], "role")],
        [&json!("diff"), &json!(["user", "assistant"])]
    );
    assert_eq!(
        each(&board.json("/api/v1/lanes/main/standings")["items"], "author"),
        json!(["ada", "old"])
    );
    assert_eq!(board.json("/api/v1/lanes/main/authors/ADA")["share"], 1.0);
    let leader = &board.json("/api/leaderboard")["entries"][1];
    assert_eq!(
        [&leader["agent"], &leader["rank"], &leader["breakdown"][0]["passed"]],
        [&json!("ada"), &json!(1), &json!(true)]
    );
    let status = board.json("/api/status");
    assert_eq!(
        [
            &status["lanes"][0]["currentHolder"],
            &status["challengeHistory"][0]["winnerSubmissionId"]
        ],
        ["ada", "ada-1"]
    );
}
