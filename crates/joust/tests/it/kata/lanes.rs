//! Adopting a checkout, and `joust lane`.

use serde_json::json;

use super::{KING, KINGS_HASH, LANE};
use crate::support::{CommandOutput, World, git};

#[test]
fn a_checkout_keeps_its_king_and_its_files() {
    let world = World::new().checkout();
    let files = [
        format!("{LANE}/king.json"),
        format!("arena/{KING}/king.json"),
        "arena/lanes/registry.json".to_owned(),
    ];
    let before = files.each_ref().map(|file| world.read(file));
    let world = world.init("--preset KATA");
    assert_eq!(files.each_ref().map(|file| world.read(file)), before);
    let king = world.json("king show --lane sn60__bitsec");
    assert_eq!(
        [&king["bundle"], &king["author"], &king["submission"]],
        [KINGS_HASH, "old-hand", "old-hand-20260701-01"]
    );

    world.write("arena/runs/1/report.json", "");
    world.write("arena/runs/sn60-round-1/round_summary.json", "");
    for line in [
        "init",
        "add --all",
        "ls-files --error-unmatch runs/1/report.json",
        "check-ignore runs/sn60-round-1",
    ] {
        git(&world.root.join("arena"), line);
    }
}

#[test]
fn a_corrupt_registry_is_an_error_that_changes_nothing() {
    let fresh = World::new().checkout();
    let adopted = World::new().adopted();
    std::fs::remove_file(fresh.root.join("arena/joust.toml")).unwrap();
    let whole = fresh.read("arena/lanes/registry.json");
    let entry = adopted.submission("ada-20260801-01");
    let files = |world: &World| {
        let files = walkdir::WalkDir::new(world.root.join("arena"))
            .sort_by_file_name()
            .into_iter()
            .flatten();
        Vec::from_iter(files.map(|file| (std::fs::read(file.path()).ok(), file.into_path())))
    };
    let enter = format!("enter {entry} --author ada");
    for corrupt in [
        "",
        "[]",
        &whole[..40],
        &whole.replace("sn60__bitsec", "../up"),
        &whole.replace(":1,", ":2,"),
    ] {
        for (world, line) in [(&fresh, "init --preset kata"), (&adopted, &enter)] {
            world.write("arena/lanes/registry.json", corrupt);
            let before = files(world);
            for line in [
                line,
                "lane list",
                "lane sync-registry",
                "lane init --lane-id x --evaluator-id sn60_bitsec",
            ] {
                world.joust(line).exits(2).says("registry.json");
            }
            assert!(files(world) == before, "{corrupt}");
        }
    }
}

#[test]
fn the_registry_is_kept_with_or_without_an_arena() {
    let world = World::new();
    let root = "--public-root ../plain";
    let made = world.json(&format!(
        "lane init --lane-id b --evaluator-id other --repo-pack p --inactive {root}"
    ));
    let created = world.read_json("plain/lanes/b/lane.json")["created_at"].take();
    assert!(made["lane_metadata_path"].as_str().unwrap().ends_with("lanes/b/lane.json"));
    world.json(&format!("lane init --lane-id a --evaluator-id sn60_bitsec {root}"));
    world.json(&format!(
        "lane init --lane-id b --evaluator-id other --subnet-pack q --inactive {root}"
    ));
    assert_eq!(world.read_json("plain/lanes/b/lane.json")["created_at"], created);

    std::fs::remove_file(world.root.join("plain/lanes/registry.json")).unwrap();
    assert_eq!(world.json(&format!("lane sync-registry {root}"))["packs"], json!(["a", "b"]));
    let listed = CommandOutput::of(
        world.command("lane list --active-only --json").env("KATA_ROOT", "../plain"),
    )
    .json();
    let pack = json!({"lane_id": "a", "subnet_pack": "a", "repo_pack": "a", "mode": "miner", "evaluator_id": "sn60_bitsec", "active": true});
    assert_eq!(listed["packs"], json!([pack]));
    world
        .joust(&format!("lane init --lane-id ../c --evaluator-id x {root}"))
        .exits(2)
        .says("not a valid lane name");
}

#[test]
fn one_arena_holds_lanes_of_different_packs_each_with_its_king() {
    let world = World::new().init("--preset kata");
    world.json("pack new packs/queries");
    world.json("lane init --lane-id bugs --pack patch --starter");
    world.json("lane init --lane-id v1.0 --pack packs/queries --starter");
    world.json("lane init --lane-id second --evaluator-id sn60_bitsec");
    for (lane, author) in [("main", "ada"), ("bugs", "bob"), ("v1.0", "cy"), ("second", "di")] {
        world.json(&format!("king bootstrap --lane {lane} --author {author}"));
    }
    let listed = world.json("lane list");
    let lanes = listed["lanes"]
        .as_array()
        .unwrap()
        .iter()
        .map(|lane| json!([lane["name"], lane["pack"], lane["king"]["author"]]));
    let due = json!([
        ["bugs", "patch", "bob"],
        ["main", "audit", "ada"],
        ["second-miner", "audit", "di"],
        ["v1.0", "./packs/queries", "cy"]
    ]);
    assert_eq!(json!(Vec::from_iter(lanes)), due);
    assert_eq!(
        world.read("arena/kings/second/miner/agent.py"),
        world.read(&format!("arena/{KING}/agent.py"))
    );

    let settings = world.read("arena/joust.toml");
    world.write("arena/packs/broken/pack.toml", "protocol = 1");
    world.joust("lane init --lane-id bugs --pack audit").exits(2).says("already");
    world.joust("lane init --lane-id x --pack audti").exits(2).says("did you mean `audit`");
    world.joust("lane init --lane-id x --pack packs/broken").exits(2).says("`name` is missing");
    assert_eq!(world.read("arena/joust.toml"), settings);
}
