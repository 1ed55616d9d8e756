//! `submission init`, `validate` and `inspect-pr`, with Kata's flags.

use serde_json::json;

use super::SUBMISSIONS;
use crate::support::{World, has};

#[test]
fn a_submission_is_held_to_katas_form() {
    let world = World::new().adopted();
    world.json("lane init --lane-id bugs --pack patch");
    let init = "submission init --repo-pack sn60__bitsec --mode miner --submission-id ada-20260801-01 --author ada";
    world.json(&format!("{init} --title Mine --notes 'First try' --output-root submissions"));
    let folder = format!("{SUBMISSIONS}/ada-20260801-01");
    let validate = format!("submission validate --path {folder} --repo-root . --json");
    let valid =
        world.joust(&format!("{validate} --changed-path {folder}/agent.py")).exits(0).json();
    assert_eq!(
        [&valid["submission_id"], &valid["evaluator_id"], &valid["metadata"]["title"]],
        ["ada-20260801-01", "sn60_bitsec", "Mine"]
    );
    assert_eq!([&valid["reasons"], &valid["metadata"]["schema_version"]], [&json!([]), &json!(2)]);

    let stray = world
        .joust(&format!("{validate} --changed-path {folder}/agent.py --changed-path README.md"))
        .exits(2)
        .json();
    assert_eq!(stray["off_scope_paths"], json!(["README.md"]));
    for (file, old, new, reason) in [
        ("submission.json", "miner", "judge", "`mode` is \"judge\"; set it to \"miner\""),
        ("agent_manifest.json", "python", "node", "`runtime`"),
        ("agent.py", "def agent_main", "def main", "agent_main"),
    ] {
        let path = format!("arena/{folder}/{file}");
        let before = world.read(&path);
        world.edit(&path, old, new);
        has(&world.joust(&validate).exits(2).json()["reasons"][0], reason);
        world.write(&path, before);
    }
    world.json("lane init --lane-id sn60__bitsec --evaluator-id sn60_bitsec --inactive");
    world.write(&format!("arena/{folder}/notes.txt"), "");
    world.joust(&validate).exits(2).says("is not active").says("does not take such a file");
}

#[test]
fn a_pull_request_must_change_one_agent_and_nothing_else() {
    let world = World::new().adopted();
    let inspect = |paths: &[&str], code| {
        let paths = Vec::from_iter(paths.iter().map(|path| path.replace('@', SUBMISSIONS)));
        world.write("changed.txt", format!("\u{feff}{}\r\n\r\n", paths.join("\r\n")));
        world.joust("submission inspect-pr --repo-root ../elsewhere --changed-path-file ../changed.txt --json").exits(code).json()
    };
    let taken = inspect(&["@/a/agent.py", "@/a/submission.json", "@/a/helpers/b.py"], 0);
    assert_eq!(
        [&taken["action"], &taken["submission_id"], &taken["mode"]],
        ["evaluate", "a", "miner"]
    );
    for (paths, reason) in [
        (&[][..], "no submission"),
        (&["README.md"], "no submission"),
        (&["@/a/agent.py", "@/b/agent.py"], "several"),
        (&["@/a/agent.py", "joust.toml"], "`joust.toml`"),
        (&["@/a/agent.py", "@/a/helpers/../../b/agent.py"], "cannot hold"),
        (&["@/a/agent.py", "@/a/run.sh"], "run.sh"),
        (&["@/a/submission.json"], "no file of the agent"),
    ] {
        let refused = inspect(paths, 2);
        assert_eq!(refused["action"], "close-invalid");
        has(&refused["reasons"][0], reason);
    }
}
