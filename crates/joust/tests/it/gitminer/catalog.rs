//! `shard`, `problems`, `info`, `cache` and the model's cutoff.

use serde_json::json;

use super::{ids, joined, listed, mixed_pool};
use crate::support::{Bug, CommandOutput, FIXER, World, each, has};

/// What gitminer 7aec8c54 draws from `mixed_pool` in week 126, without a secret and with `joust`.
const WEEK_126: [&str; 2] = [
    "p002 p007 p008 p010 p013 p014 p016 p023 p024 p027 p029 p033 p044 p048 p049 p051 p054 p058 p060 p065 p070 p072 p073 p075 p080 p082 p083 p104 p106 p116",
    "p000 p011 p013 p016 p024 p026 p032 p034 p038 p042 p044 p048 p056 p057 p059 p064 p065 p066 p076 p078 p083 p089 p090 p094 p100 p103 p109 p110 p115 p119",
];

fn secret_shard(world: &World, secret: &str) -> String {
    let mut command = world.command("shard --date 2026-06-03 --json");
    joined(&CommandOutput::of(command.env("SHARD_SECRET", secret)).exits(0).json())
}

#[test]
fn the_shard_is_the_one_that_gitminer_draws() {
    let world = World::new();
    world.joust("shard").exits(1).says("no problems");
    mixed_pool(&world, "pool");
    world.json("pool import ../pool");
    assert_eq!([secret_shard(&world, ""), secret_shard(&world, "joust")], WEEK_126);
    for same_week in [
        "shard --date 2026/6/7",
        "shard --config lanes.main.shard.date=2026-06-01",
        "problems --shard --date 2026-06-03",
    ] {
        assert_eq!(ids(&world, same_week), WEEK_126[0], "{same_week}");
    }
    assert_ne!(ids(&world, "shard --date 2026-06-08"), WEEK_126[0]);
    world
        .joust("shard --date 2026-06-03")
        .exits(0)
        .says("30 problems for week 126, until 2026-06-08")
        .says("go 3, jvm 2, python 11, ruby 2, rust 7, typescript 5");
    world.joust("shard --date 03/06/2026").exits(2).says("year first");

    let challenge = |id| ids(&world, &format!("shard --challenge {id}"));
    assert_eq!(challenge("one"), challenge("one"));
    assert_ne!(challenge("one"), challenge("two"));
    world.configure("shard.budget = [['go', 1], ['Go', 2]]");
    world.joust("shard").exits(2).says("names `Go` twice");
}

fn three_problems() -> World {
    let world = World::new();
    let about = |title: &str, date: &str| json!({ "issue_title": title, "merged_at": date, "pr_number": 7 });
    let long = format!("{} ÉCLAIR\u{1b}[2J at 100%", "word ".repeat(20));
    listed(&world, "pool/a", "Acme/Parser", "cargo", 5, about(&long, "2025-01-01T23:59:59Z"));
    listed(&world, "pool/b", "acme/web", "npm", 200, about("Crash on save", "2025-01-02"));
    listed(&world, "pool/c_crash", "other/web", "cargo", 40, json!({}));
    let baselines =
        json!([{ "id": "a", "base_score": 2.5 }, { "id": "c_crash", "base_score": 9.0 }]);
    std::fs::create_dir_all(world.root.join("checkout/benchmark")).unwrap();
    std::fs::rename(world.root.join("pool"), world.root.join("checkout/benchmark/problems"))
        .unwrap();
    world.write("checkout/results/baselines.json", json!({ "problems": baselines }).to_string());
    world.json("pool import ../checkout");
    world
}

#[test]
fn problems_are_filtered_sorted_and_cut_short() {
    let world = three_problems();
    for (flags, found) in [
        ("", "a b c_crash"),
        ("--cat Rust", "a c_crash"),
        ("--cat go", ""),
        ("--difficulty HARD", "b"),
        ("--repo ACME/", "a b"),
        ("--search CRASH", "b c_crash"),
        ("--search éclair", "a"),
        ("--search %", "a"),
        ("--search crash --cat rust --repo web", "c_crash"),
        ("--sort baseline", "c_crash a b"),
        ("--sort difficulty --limit 2", "b c_crash"),
        ("--limit 0", "a b c_crash"),
        ("--cat go --config 'lanes.main.shard.categories.\"ACME/web\"=go'", "b"),
    ] {
        assert_eq!(ids(&world, &format!("problems {flags}")), found, "{flags}");
    }
    world.joust("problems --limit 1").exits(0).says("1 of 3 problems shown").says("2.50");
    world.joust("problems --cat rsut").exits(2).says("did you mean `rust`?");
    world.joust("problems --difficulty tough").exits(2).says("easy, medium or hard");

    let info = world.json("info a");
    assert_eq!(info["diff_stats"]["add"], 5);
    assert_eq!(
        [&info["category"], &info["difficulty"], &info["baseline"], &info["test_cmd"]],
        [&json!("rust"), &json!("easy"), &json!(2.5), &json!(["cargo", "test"])]
    );
    let shown = world.joust("info a").exits(0).says("https://github.com/Acme/Parser/pull/7");
    assert!(!shown.says("It breaks.").stdout.contains('\u{1b}'));
    world.joust("info c_crsh").exits(1).says("did you mean `c_crash`?");
}

#[test]
fn a_held_out_problem_is_never_shown_under_any_of_its_ids() {
    let world = three_problems();
    world.json("pool hold-out --problems c_crash");
    for file in ["meta.json", "reference.diff"] {
        let text = world.read(&format!("checkout/benchmark/problems/c_crash/{file}"));
        world.write(&format!("later/copy/{file}"), text);
    }
    world.json("pool import ../later");
    for line in ["problems", "shard", "shard --challenge x", "problems --shard"] {
        assert_eq!(ids(&world, line), "a b", "{line}");
    }
    assert_eq!(world.json("problems --search crash")["total"], 1);
    world.joust("info copy").exits(1);
    let refused = world.joust("info c_crash").exits(1).stderr;
    assert_eq!(refused.replace("c_crash", "c_crasx"), world.joust("info c_crasx").exits(1).stderr);
}

#[test]
fn the_cutoff_leaves_out_older_problems_unless_they_were_never_public() {
    let world = three_problems();
    let cutoff = "--config model.cutoff=2025-01-02";
    for command in ["shard", "problems"] {
        let result = world.joust(&format!("{command} {cutoff} --json")).exits(0);
        let result = result.says("1 problem left out as older than the model's cutoff").json();
        assert_eq!((joined(&result).as_str(), &result["too_old"]), ("b c_crash", &json!(1)));
    }
    assert_eq!(world.json(&format!("info a {cutoff}"))["too_old"], true);
    world.joust("shard --config model.cutoff=soon").exits(2).says("`model.cutoff`");
    world.configure("never_public = [' Acme/parser ']");
    assert_eq!(ids(&world, &format!("shard {cutoff}")), "a b c_crash");
    world.json("king bootstrap");
    let published = world.read_json("arena/lanes/main/practice.json");
    assert!(!each(&published["problems"], "repo").to_string().contains("acme/parser"));
}

#[test]
fn evaluations_and_rounds_keep_to_the_shard_and_the_cutoff() {
    let world = sandboxed!().with_king(5);
    let mut meta = world.read_json("pool/sum-0/meta.json");
    meta["merged_at"] = "2020-01-01".into();
    world.write("pool/sum-0/meta.json", meta.to_string());
    world.json("pool import ../pool");
    world.configure("rule = 'margin'\nshard = { size = 2, date = 2026-06-03 }");
    let tried = |result: serde_json::Value| each(&result["trials"], "problem");
    assert_eq!(tried(world.json("eval --oracle")), each(&world.json("shard")["problems"], "id"));

    let cutoff = "--config model.cutoff=2024-06-01";
    let all = world.joust(&format!("eval --oracle --all {cutoff} --json")).exits(0);
    assert_eq!(
        tried(all.says("1 problem left out").json()),
        json!(["sum-1", "sum-2", "sum-3", "sum-4"])
    );
    world.joust(&format!("eval --oracle --problems sum-0 {cutoff}")).exits(2).says("never_public");
    world.enter("ada", FIXER);
    let round = world.joust(&format!("round {cutoff} --json")).exits(0);
    assert_eq!(round.json()["entries"][0]["problems"], 4);
    assert!(!world.prompts().iter().any(|prompt| prompt.ends_with("sum-0")));
}

#[test]
fn a_copy_can_be_tried_when_the_problem_that_it_repeats_is_not() {
    let world = sandboxed!();
    Bug::new("0930").write(&world);
    for file in ["meta.json", "reference.diff"] {
        world.write(&format!("pool/930/{file}"), world.read(&format!("pool/0930/{file}")));
    }
    world.json("pool import ../pool");
    assert_eq!(world.json("eval --oracle --problems 930")["mean_score"], 1.0);
    assert_eq!(each(&world.json("eval --oracle")["set_aside"], "id"), json!(["930"]));
}

#[test]
fn cache_fetches_what_later_trials_need_and_names_what_it_cannot() {
    let world = sandboxed!().with_sum();
    let gone = json!({ "repo_url": world.root.join("nowhere") });
    listed(&world, "more/lost", "test/lost", "python", 1, gone);
    world.json("pool import ../more");
    let repos = world.joust("cache --json").exits(3).json()["repos"].take();
    assert_eq!(each(&repos, "cached"), json!([1, 0]));
    has(&repos[1]["error"], "nowhere");
    std::fs::remove_dir_all(world.root.join("repos")).unwrap();
    world.joust("cache --repo calc").exits(0).says("1 of 1");
    assert_eq!(world.json("eval --oracle --problems sum")["mean_score"], 1.0);
}
