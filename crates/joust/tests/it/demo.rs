//! The demo and its starter pool.

use joust_testkit::Reply;
use serde_json::{Value, json};

use crate::support::{CommandOutput, World};

#[test]
fn the_demo_repeats_and_what_it_suggests_works() {
    let world = World::new();
    let shown = world
        .joust("demo --dir ../one")
        .exits(0)
        .says("replayed from a recording of SmolLM2-135M-Instruct");
    let again = world.json("demo --dir ../two --jobs 3");
    let [one, two] = ["one", "two"].map(|name| {
        serde_json::from_str::<Value>(&world.read(&format!("{name}/runs/1/report.json"))).unwrap()
    });
    assert_eq!(
        one["drawn"]["problems"].as_array().unwrap().len(),
        40,
        "every starter problem is usable"
    );
    assert_eq!(one["entries"][0]["comparisons"], two["entries"][0]["comparisons"]);
    assert_eq!(one["entries"][0]["verdict"], again["entries"][0]["verdict"]);
    for trials in [&one["king_trials"], &one["entries"][0]["trials"]] {
        let trials = trials.as_array().unwrap();
        assert!(
            trials.iter().all(|trial| trial["status"] == "scored" && trial["usage"]["calls"] == 1)
        );
        assert!(trials.iter().any(|trial| trial["score"] == 1.0));
    }
    world.joust("demo --dir ../one").exits(2).says("not an empty folder");

    let (_, next) = shown.stdout.split_once("What to try next").unwrap();
    let (board, offline): (Vec<_>, Vec<_>) = next
        .lines()
        .filter(|line| line.contains(" -C ") && !line.contains("model.url"))
        .partition(|line| line.ends_with(" serve"));
    assert_eq!((board.len(), offline.len()), (1, 4));
    for line in offline {
        CommandOutput::of(&mut world.command(&line[line.find(" -C ").unwrap()..])).exits(0);
    }
}

#[test]
fn the_verdict_follows_from_the_models_replies() {
    let mut world = World::new();
    world.script(|_| Reply::text("I cannot help with that."));
    let round = world
        .json(&format!("demo --dir ../demo --model-url {} --model mute", world.provider.url()));
    assert_eq!((&round["crowned"], &round["entries"][0]["lead"]), (&Value::Null, &json!(0.0)));
    assert!(
        world.prompts().len() >= 70
            && world.prompts().iter().all(|prompt| !prompt.contains("/joust/"))
    );
}
