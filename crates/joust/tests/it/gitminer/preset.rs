//! `init --preset gitminer`

use serde_json::json;

use super::{ids, mixed_pool};
use crate::support::World;

#[test]
fn a_checkouts_own_settings_are_taken_over_as_an_editor_saved_them() {
    let world = World::new();
    mixed_pool(&world, "old/tasks");
    let config = r#"{"pool_dir": "tasks", "shard_size": 6, "rotation_policy": "fixed",
        "rotation_seed": 7, "shard_budget": {"rust": 4, "go": 2}, "_comment": ""}"#;
    world.write("old/benchmark/pool_config.json", format!("\u{feff}{config}"));
    world.write(
        "old/benchmark/harness/allowed_models.txt",
        "# cheap\r\n\r\n one/a \r\ntwo/b # new\r\n",
    );
    let made = world.json("init ../old --preset gitminer");
    assert_eq!((&made["problems"], &made["king"]), (&json!(120), &json!(null)));
    // As gitminer 7aec8c54 draws it.
    assert_eq!(ids(&world, "-C ../old shard"), "p024 p056 p084 p096 p108 p112");
    let settings: toml::Table = world.read("old/joust.toml").parse().unwrap();
    assert_eq!(settings["lanes"]["main"]["allowed_models"], vec!["one/a", "two/b"].into());
    assert_eq!(settings["model"]["name"].as_str(), Some("one/a"));
    world.joust("init ../old --preset gitminer").exits(2).says("already exists");
}

#[test]
fn an_empty_folder_gets_the_preset_and_a_broken_checkout_is_left_alone() {
    let world = World::new();
    assert_eq!(world.json("init ../empty --preset gitminer")["problems"], 0);
    assert!(world.read("empty/joust.toml").contains("name = \"deepseek/deepseek-chat\""));
    mixed_pool(&world, "pool");
    world.json("-C ../empty pool import ../pool");
    assert_eq!(world.json("-C ../empty shard")["shard_size"], 30);

    world.write("bad/benchmark/pool_config.json", r#"{"shard_size": "many"}"#);
    world.joust("init ../bad --preset gitminer").exits(2).says("pool_config.json").says("line 1");
    world.write("bad/benchmark/pool_config.json", "{}");
    world.write("bad/benchmark/harness/weights/token_weights.json", "{");
    world.joust("init ../bad --preset gitminer").exits(2).says("token_weights.json");
    assert!(!world.root.join("bad/joust.toml").exists());
}
