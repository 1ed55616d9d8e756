//! Copies, forks, priority and review.

use serde_json::json;

use super::{AGENT, told};
use crate::support::{Bug, FIXER, World, each, has};

/// Renamed, reordered, commented and padded.
fn disguised(source: &str) -> String {
    let start = source.find("def rank").unwrap();
    let end = source.find("def window").unwrap();
    let moved = format!("{}{}\n{}", &source[..start], &source[end..], &source[start..end]);
    let renamed =
        [("rank", "order"), ("window", "view"), ("hits", "n"), ("Mine", "Ours"), ("PROMPT", "P")];
    let renamed = renamed.iter().fold(moved, |text, (old, new)| text.replace(old, new));
    format!("# All my own work.\nUNUSED = 1\n{renamed}\ndef spare():\n    print(UNUSED)\n")
}

fn reworded(source: &str) -> String {
    source.replace("Fix the bug.", "Fix the bug, briefly.")
}

#[test]
fn a_disguised_king_is_invalid_and_a_changed_prompt_is_a_fork() {
    let world = World::new();
    world.write("arena/first/agent.py", AGENT);
    let king = world.json("king bootstrap first --author old");
    for (author, source) in [("ada", AGENT), ("ada", &disguised(AGENT)), ("old", &disguised(AGENT))]
    {
        let copy = world.offer(author, source);
        assert_eq!(told(&copy), "invalid copy");
        has(&copy["findings"][0]["message"], "the king, by old");
    }
    let fork = world.offer("ada", &reworded(AGENT));
    assert_eq!((told(&fork), &fork["fork_of"]), ("pending".to_owned(), &king["bundle"]));
    let sibling = world.offer("bo", &AGENT.replace("[:3]", "[:4]"));
    assert_eq!(told(&sibling), "pending", "what two forks share is the king's");
    assert_eq!(told(&world.offer("cy", &disguised(&reworded(AGENT)))), "invalid copy");

    world.json("king bootstrap --replace");
    has(&world.offer("cy", &disguised(AGENT))["findings"][0]["message"], "an earlier king");
    assert_eq!(told(&world.offer("old", AGENT)), "pending", "a fallen king may try again");
}

#[test]
fn a_near_copy_of_an_unpublished_entry_waits_for_the_operator() {
    let world = sandboxed!().with_sum().with("rule = 'margin'");
    world.json("king bootstrap");
    let original = world.offer("ada", AGENT);
    assert_eq!((told(&original), &original["fork_of"]), ("pending".to_owned(), &json!(null)));
    let near = world.offer("bo", &disguised(&reworded(AGENT)));
    assert_eq!(told(&near), "review near-copy");
    has(&near["findings"][0]["message"], "ada's earlier entry ada-1");
    assert_eq!(
        told(&world.offer("ada", &AGENT.replace("[:3]", "[:4]"))),
        "pending",
        "it was hers first"
    );

    world.json("withdraw ada-2");
    world.joust("round").exits(2).says("bo-1 is in review");
    assert_eq!(told(&world.offer("cy", &AGENT.replace("[:3]", "[:5]"))), "review near-copy");
    assert_eq!(each(&world.json("review")["entries"], "entry"), json!(["bo-1", "cy-1"]));
    world.joust("review bo-1 --export read").exits(0).says("[near-copy]");
    assert_eq!(world.read("arena/read/agent.py"), world.read("arena/bo/agent.py"));

    assert_eq!(world.json("review approve bo-1")["status"], "pending");
    assert_eq!(world.json("review close cy-1 --reason stolen")["status"], "invalid");
    world.joust("review approve cy-1").exits(2).says("no entry in review");
    assert_eq!(each(&world.round()["entries"], "entry"), json!(["bo-1"]));
    has(
        &world.offer("cy", &AGENT.replace("[:3]", "[:5]"))["findings"][0]["message"],
        "the operator closed",
    );
}

#[test]
fn the_earlier_commitment_has_priority_whoever_enters_first() {
    let world = World::new();
    world.write("arena/ada/agent.py", AGENT);
    world.json("commit ada --author ada");
    assert_eq!(told(&world.offer("thief", &disguised(AGENT))), "pending");
    let revealed = world.offer("ada", AGENT);
    assert_eq!(
        (told(&revealed), &revealed["overtaken"]),
        ("pending".to_owned(), &json!(["thief-1"]))
    );
    assert_eq!(each(&world.json("entries")["entries"], "status"), json!(["review", "pending"]));
}

#[test]
fn the_scaffold_is_everyones() {
    let world = World::new();
    for author in ["ada", "bo"] {
        let made = world.json(&format!("submission init --author {author}"));
        let path = format!("{}/agent.py", made["path"].as_str().unwrap());
        assert_eq!(
            told(&world.offer(author, &format!("{}\nprint('{author}')", world.read(&path)))),
            "pending"
        );
    }
}

#[test]
fn a_disguise_buys_no_second_duel_and_a_crown_records_its_ancestry() {
    let world = sandboxed!();
    world.configure("rule = 'margin'\nscreen.allow = ['no-model']");
    world.import(Bug::many(1));
    world.agent("first", "ask('first')");
    let king = world.json("king bootstrap first");
    world.agent("ada", "ask('ada')");
    world.json("enter ada --author ada");
    assert_eq!(world.round()["entries"][0]["verdict"], "not_better");
    assert_eq!(told(&world.json("enter ada --author ada")), "pending stale");
    world.agent("ada", "ask('ada')  # new");
    has(
        &world.joust("enter ada --author ada --json").json()["findings"][0]["message"],
        "already lost",
    );

    world.named("ada", FIXER);
    world.json("enter ada --author ada");
    assert_eq!(world.round()["crowned"], "ada-3");
    assert_eq!(world.json("king show")["fork_of"], king["bundle"]);
    assert_eq!(world.report(2)["entries"][0]["fork_of"], king["bundle"]);
}

#[test]
fn an_entry_that_cannot_be_compared_waits() {
    let world = World::new();
    world.offer("ada", AGENT);
    world.ledger().execute("UPDATE blobs SET bytes = x'00'", []).unwrap();
    let blind = world.offer("bo", &disguised(AGENT));
    assert_eq!(told(&blind), "review unchecked");
    has(&blind["findings"][0]["message"], "missing or damaged");
}

#[test]
fn a_bundle_picks_an_allowed_model_and_another_model_is_a_change() {
    let world =
        sandboxed!().with_sum().with("rule = 'margin'\nallowed_models = ['pinned', 'big/other']");
    world.agent("first", "ask('hello', model='mine')");
    world.json("king bootstrap first");
    for (model, outcome) in
        [("pinned", "invalid copy"), ("mine", "invalid model copy"), ("Big/Other", "pending")]
    {
        world.write("arena/first/meta.json", json!({ "model": model }).to_string());
        assert_eq!(told(&world.joust("enter first --author ada --json").json()), outcome);
    }
    world.round();
    let mut models =
        Vec::from_iter(world.provider.calls().iter().map(|call| call.body["model"].to_string()));
    models.sort();
    assert_eq!(models, ["\"big/other\"", "\"pinned\""]);
    assert_eq!(world.json("replay")["same"], true);
    world.json("verify 1");
}

#[test]
fn a_shared_library_makes_no_copy_and_its_folder_hides_none() {
    let world = World::new().with("screen.allow = ['start-up']");
    let words = |stem: &str, count| String::from_iter((0..count).map(|n| format!("{stem}{n} ")));
    let offer = |author: &str, main: &str, library: &str| {
        world.write(&format!("arena/{author}/agent.toml"), "command = ['node', 'main.js']");
        world.write(&format!("arena/{author}/main.js"), format!("console.log('{main}')"));
        world.write(&format!("arena/{author}/node_modules/lib/index.js"), format!("'{library}'"));
        told(&world.joust(&format!("enter {author} --author {author} --json")).json())
    };
    world.json("king bootstrap");
    let library = words("shared", 2000);
    assert_eq!(offer("ada", &words("ada", 100), &library), "pending");
    assert_eq!(offer("bo", &words("bo", 100), &library), "pending");
    assert_eq!(offer("cy", "cy", &(library + &words("ada", 100))), "review near-copy");
}
