//! Retired problems, and rounds that are graded again in a clone.

use serde_json::{Value, json};

use crate::record::{republish, with};
use crate::support::{Bug, CommandOutput, FIXER, World, each, git, has};

impl World {
    /// Commits what the arena has published, and clones it afresh as `clone/`.
    pub fn clone_arena(&self) {
        let _ = std::fs::remove_dir_all(self.root.join("clone"));
        for line in ["init", "add .", "commit --allow-empty --message=publish", "clone . ../clone"]
        {
            git(&self.root.join("arena"), line);
        }
    }

    /// With a cache of its own.
    pub fn in_bare_clone(&self, line: &str) -> CommandOutput {
        let mut command = self.command(&format!("-C ../clone {line} --json"));
        CommandOutput::of(command.env("JOUST_CACHE", self.root.join("clone-cache")))
    }
}

/// `ada` has won a round on three of four held-out problems.
fn after_a_round(world: World, settings: &str) -> World {
    let world = world
        .without_anti_cheat()
        .with(&format!("rule = 'margin'\nmargin.problems = 3\n{settings}"))
        .with_king(4);
    world.json("pool hold-out --share 1");
    world.enter("ada", FIXER);
    assert_eq!(world.round()["entries"][0]["origins"]["built"], 3);
    world
}

#[test]
fn a_retired_round_is_graded_again_in_a_clone_and_an_invented_score_is_caught() {
    let world = after_a_round(sandboxed!(), "");
    assert_eq!(world.report(1)["entries"][0]["origins"]["fresh"], 0, "their fixes may be public");
    world.clone_arena();
    world.in_bare_clone("regrade 1").exits(2).says("joust pool retire");

    let met: String = world
        .ledger()
        .query_row("SELECT trial ->> 'problem' FROM trials", (), |row| row.get(0))
        .unwrap();
    assert_eq!(
        world.json(&format!("pool retire --problems {met}")),
        json!({"retired": [met], "rounds": [1]})
    );
    for (path, text) in world.published() {
        let names_another =
            (0..4).map(|number| format!("sum-{number}")).any(|id| id != met && text.contains(&id));
        assert!(!names_another, "{path:?} gives a held-out problem away");
    }
    world.clone_arena();
    let partly = world.in_bare_clone("regrade 1").exits(0).json();
    assert_eq!(
        (each(&partly["trials"], "problem"), &partly["withheld"]),
        (json!([met, met]), &json!(4))
    );

    assert_eq!(world.json("pool retire --round 1")["retired"].as_array().unwrap().len(), 3);
    assert_eq!(world.json("pool hold-out --share 1")["held_out"].as_array().unwrap().len(), 1);
    world.clone_arena();
    has(
        &world.in_bare_clone("verify 1").exits(0).json()["checks"][6]["detail"],
        "6 of 6 are published",
    );
    assert_eq!(
        each(
            &world.in_bare_clone("replay 1 --entry ada-1").exits(0).json()["trials"],
            "same_answer"
        ),
        json!([true, true, true])
    );
    assert_eq!(
        world.in_bare_clone("export atif --retired --output ../training").exits(0).json()["trials"],
        6
    );
    assert!(
        world
            .read(&format!("training/ada-1/{met}/trajectory.json"))
            .contains(&format!("ada {met}"))
    );

    // The operator raises one of the king's scores, in the report and beside it, and signs again.
    let report = world.report(1);
    let path = "arena/lanes/main/trials/1.json";
    let trials = world.read_json(path);
    republish(&world, with(&report, "/king_trials/0/score", json!(1.0)));
    world.write(path, with(&trials, "/trials/0/score", json!(1.0)).to_string());
    world.clone_arena();
    let caught = world.in_bare_clone("regrade 1 --entry king").exits(1).json();
    assert_eq!(each(&caught["trials"], "same"), json!([false, true, true]));

    // Nor can another answer take the place of the one that was committed to, or a trial be dropped.
    let swapped =
        with(&trials, "/trials/0/answer_hash", trials["trials"][3]["answer_hash"].clone());
    let dropped = with(&trials, "/trials", Value::from(&trials["trials"].as_array().unwrap()[..5]));
    republish(&world, report);
    for (changed, why) in
        [(swapped, "not those that the report committed to"), (dropped, "is left out")]
    {
        world.write(path, changed.to_string());
        world.joust("verify 1").exits(1).says(why);
    }
}

#[test]
fn problems_of_a_private_repository_are_fresh_and_are_never_retired() {
    let world = after_a_round(sandboxed!(), "never_public = ['Test/Calc']");
    assert_eq!(world.report(1)["entries"][0]["origins"]["fresh"], 3);
    world.joust("pool retire --problems sum-0").exits(2).says("never_public");
    assert_eq!(world.json("pool retire --round 1")["retired"], json!([]));
    assert!(world.published().iter().all(|(_, text)| !text.contains("sum-")));
}

#[test]
fn a_round_on_practice_problems_is_graded_again_in_a_clone() {
    let world = sandboxed!().without_anti_cheat().with("rule = 'margin'").with_king(2);
    world.json("pool release --all");
    world.enter("ada", FIXER);
    world.round();
    world.clone_arena();
    assert_eq!(
        each(&world.in_bare_clone("regrade").exits(0).json()["trials"], "score"),
        json!([0.0, 0.0, 1.0, 1.0])
    );
}

#[test]
fn a_report_names_its_pool_by_one_hash_and_a_fix_is_fresh_until_it_is_public() {
    let world = sandboxed!().without_anti_cheat().with("rule = 'margin'\nmargin.problems = 4");
    let bugs = ["old", "new", "newer", "newest"];
    bugs.iter().for_each(|id| Bug::new(id).write(&world));
    for (id, day) in bugs.into_iter().zip(["2020-01-01", "2090-01-01", "2091-01-01", "2092-01-01"])
    {
        world.edit(
            &format!("pool/{id}/meta.json"),
            "\"issue_title\"",
            &format!("\"merged_at\": \"{day}\", \"issue_title\""),
        );
    }
    world.json("pool import ../pool");
    world.seat_idle_king();
    world.json("pool release --problems newest");
    world.json("pool hold-out --share 1");
    world.enter("ada", "");
    assert_eq!(
        world.round()["entries"][0]["origins"],
        json!({"built": 4, "minted": 0, "fresh": 2}),
        "`newest` was once published"
    );
    let report = world.report(1);
    assert_eq!(
        (&report["format"], &report["lock"]["pool"]["repositories"]),
        (&json!(2), &json!([4]))
    );
    let problems = &report["drawn"]["problems"];
    republish(&world, with(&report, "/drawn/problems/0/hash", problems[1]["hash"].clone()));
    world
        .joust("verify 1")
        .exits(1)
        .says("not those that the secret, the pool and the entries draw");
}
