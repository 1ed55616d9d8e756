//! gitminer's command line, on pools and checkouts in its layout.

mod catalog;
mod mining;
mod preset;

use serde_json::{Value, json};

use crate::support::{World, each, replacing};

/// A problem that is only ever listed, so it needs no repository.
fn listed(world: &World, folder: &str, repo: &str, runner: &str, added: usize, more: Value) {
    let id = folder.rsplit('/').next().unwrap();
    let mut meta = json!({
        "repo_name": repo, "base_commit": "0".repeat(40), "issue_title": format!("Fault {id}"),
        "issue_body": "It breaks.", "test_cmd": [runner, "test"],
    });
    meta.as_object_mut().unwrap().extend(more.as_object().cloned().unwrap_or_default());
    world.write(&format!("{folder}/meta.json"), meta.to_string());
    let diff = replacing(id, "old\n", &"new\n".repeat(added));
    world.write(&format!("{folder}/reference.diff"), diff);
}

/// 120 problems in all six categories and all three difficulties.
fn mixed_pool(world: &World, folder: &str) {
    let runners = ["cargo", "python", "npm", "python", "go", "bundle", "python", "./gradlew"];
    for number in 0..120 {
        let runner = runners[number % 8];
        let added = [5, 200, 40, 200, 40][number % 5];
        listed(world, &format!("{folder}/p{number:03}"), "test/mixed", runner, added, json!({}));
    }
}

/// The ids that a command lists, with spaces between.
#[track_caller]
fn ids(world: &World, line: &str) -> String {
    joined(&world.json(line))
}

fn joined(result: &Value) -> String {
    let ids = each(&result["problems"], "id");
    Vec::from_iter(ids.as_array().unwrap().iter().map(|id| id.as_str().unwrap())).join(" ")
}
