//! The gateway from inside a real trial. Its own crate tests it in depth.

use std::time::Duration;

use joust_testkit::{Reply, Step};
use serde_json::json;

use crate::support::{CommandOutput, FIXER, has};

#[test]
fn the_provider_sees_the_pin_and_the_key_and_nothing_else_does() {
    const KEY: &str = "sk-made-up-for-this-test";
    let mut world = sandboxed!().with_sum();
    world.script(|call| Reply::text(format!("You sent {}", call.headers["authorization"])));
    world.agent("agent", "print(ask('hi', model='dearer', temperature=1.5), dict(os.environ))");
    let line = "run --problem sum --agent agent --verbose --config model.key_env=MADE_UP_KEY";
    world.joust(line).exits(2).says("MADE_UP_KEY");
    let ran = CommandOutput::of(world.command(line).env("MADE_UP_KEY", KEY))
        .exits(0)
        .says("You sent")
        .says("OPENAI_API_KEY");

    let call = &world.provider.calls()[0];
    assert_eq!(
        (&call.body["model"], call.body["temperature"].as_f64()),
        (&json!("pinned"), Some(0.0))
    );
    assert_eq!(call.headers["authorization"], format!("Bearer {KEY}"));
    assert!(!format!("{}{}", ran.stdout, ran.stderr).contains(KEY));
    for file in walkdir::WalkDir::new(&world.root).into_iter().flatten() {
        let bytes = std::fs::read(file.path()).unwrap_or_default();
        assert!(!String::from_utf8_lossy(&bytes).contains(KEY), "{file:?}");
    }
}

#[test]
fn ways_around_the_pin_never_reach_the_provider_and_the_agent_is_told_why() {
    let world = sandboxed!().with_sum();
    let refusals = world.notes(
        r#"answer(notes={
    "models": ask("hi", models=["other"]),
    "plugins": ask("hi", plugins=[{"id": "web"}]),
    "preset": ask("hi", preset="mine"),
    "tools": ask("hi", tools=[{"type": "web_search"}]),
    "image_url": ask([{"type": "image_url", "image_url": {"url": "http://images.invalid/a.png"}}]),
})"#,
    );
    for field in ["models", "plugins", "preset", "tools", "image_url"] {
        has(&refusals[field], "400 ");
        has(&refusals[field], field);
    }
    assert!(world.provider.calls().is_empty());
}

#[test]
fn a_budget_of_one_call_holds_against_32_at_once() {
    let mut world = sandboxed!().with_sum();
    world.configure("limits.calls = 1");
    world.script(|_| Reply::text("slow").after(Duration::from_millis(500)));
    let replies = world.notes(
        "from concurrent.futures import ThreadPoolExecutor\n\
         replies = [reply[:4] for reply in ThreadPoolExecutor(32).map(ask, ['hi'] * 32)]\n\
         answer(notes=[replies.count('slow'), replies.count('402 ')])",
    );
    assert_eq!((replies, world.prompts().len()), (json!([1, 31]), 1));
}

#[test]
fn hanging_up_before_a_streams_usage_is_still_charged() {
    let mut world = sandboxed!().with_sum();
    let pause = Step::Pause(Duration::from_millis(300));
    world.script(move |call| match call.is_control() {
        true => Reply::text("ok"),
        false => Reply::stream([
            Step::delta("all of it"),
            Step::finish(),
            pause.clone(),
            Step::usage(5, 40),
            Step::done(),
        ]),
    });
    let trial =
        world.trial("with post('hi', stream=True, max_tokens=40) as reply:\n    reply.readline()");
    assert_eq!(
        (&trial["usage"]["calls"], &trial["usage"]["output_tokens"]),
        (&json!(1), &json!(40)),
        "{trial:#}"
    );
}

#[test]
fn a_recording_replays_with_no_provider() {
    let world = sandboxed!().with_sum();
    world.agent("agent", &format!("assert ask('hi') == 'hello'\n{FIXER}"));
    assert_eq!(world.json("eval agent --record replies.jsonl")["mean_score"], 1.0);
    world.write(
        "arena/joust.toml",
        "model = { name = 'pinned', replay = 'replies.jsonl' }\nlanes.main.pack = 'patch'",
    );
    assert_eq!(world.json("eval agent")["mean_score"], 1.0);
    assert_eq!(world.prompts(), ["hi"]);
    assert_eq!(world.trial("ask('something else')")["status"], "void");
}
