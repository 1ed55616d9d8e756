//! What a contestant can do in a fresh clone of an arena.

use joust_testkit::Reply;
use serde_json::{Value, json};

use super::{AGENT, told};
use crate::support::{Bug, FIXED, World, each, git, has};

const ASKER: &str = "(WORKSPACE / 'calc.py').write_text(ask('be vague'))";

impl World {
    /// Commits the arena, and brings `clone/` up to date with it, as git on Windows would.
    fn share(&self) {
        let arena = self.root.join("arena");
        for line in ["init --initial-branch=main", "add --all", "commit --message=publish"] {
            git(&arena, line);
        }
        match self.root.join("clone").exists() {
            true => git(&self.root.join("clone"), "pull"),
            false => git(&self.root, "clone --config core.autocrlf=true arena clone"),
        };
    }

    fn in_clone(&self, line: &str) -> Value {
        self.joust(&format!("-C ../clone {line} --json")).json()
    }
}

#[test]
fn a_fresh_clone_forks_the_king_checks_the_fork_and_challenges_it() {
    let mut world = sandboxed!();
    world.script(|call| Reply::text(if call.prompt() == "be exact" { FIXED } else { "pass" }));
    world.import(Bug::many(14).chain([Bug::new("secret")]));
    world.json("pool hold-out --problems secret");
    world.write("fallen/agent.py", AGENT);
    world.json("king bootstrap ../fallen --author older");
    world.agent("first", ASKER);
    let king = world.json("king bootstrap first --author old --replace");
    world.share();
    assert!(!world.root.join("clone/.joust").exists());

    let made = world.in_clone("submission init --author ada --from-king");
    let path = made["path"].as_str().unwrap();
    let validate = |path: &str| world.in_clone(&format!("submission validate --path {path}"));
    assert_eq!(told(&validate(path)), "invalid copy");
    has(&validate("../fallen")["findings"][0]["message"], "an earlier king, by older");
    let twin = world.in_clone(&format!("eval {path} --against king --problems sum-1,sum-2"));
    assert_eq!((&twin["verdict"], &twin["tied"]), (&json!("not_proven"), &json!(2)));

    let main = format!("{path}/main.py");
    world.write(&main, world.read(&main).replace("be vague", "be exact"));
    let fork = validate(path);
    assert_eq!((&fork["valid"], &fork["fork_of"]), (&json!(true), &king["bundle"]));
    let duel = world.in_clone(&format!("eval {path} --against king"));
    assert_eq!((&duel["verdict"], &duel["lead"]), (&json!("crowned"), &json!(1.0)));
    assert!(duel["problems"].as_u64() < Some(14) && !duel.to_string().contains("secret"));
    world.joust("eval first --against king --problems secret").exits(2).says("held out");

    let entered = world.json(&format!("enter {path} --author ada"));
    assert_eq!((told(&entered), &entered["bundle"]), ("pending".to_owned(), &fork["bundle_hash"]));
}

#[test]
fn a_clone_follows_the_published_pool_and_the_operator_does_not() {
    let world = World::new();
    world.import(Bug::many(2));
    world.json("pool hold-out --share 0");
    world.json("king bootstrap");
    world.share();
    let ids = |listed: Value| each(&listed["problems"], "id");
    assert_eq!(ids(world.in_clone("problems")), json!(["sum-0", "sum-1"]));

    world.import([Bug::new("sum-2")]);
    world
        .joust("pool hold-out --problems sum-0")
        .exits(0)
        .says("1 problem that had been published");
    assert!(!world.root.join("arena/lanes/main/practice/sum-0.json").exists());
    world.share();
    assert_eq!(ids(world.in_clone("problems")), json!(["sum-1", "sum-2"]));

    world.write("arena/lanes/main/practice.json", r#"{"format": 1, "problems": []}"#);
    assert_eq!(ids(world.json("problems")), json!(["sum-1", "sum-2"]));
    world.json("pool release --all --config lanes.main.publish_practice=false");
    assert!(!world.root.join("arena/lanes/main/practice/sum-1.json").exists());
}

#[test]
fn the_scaffold_works_and_takes_the_next_free_id() {
    let world = sandboxed!().with_sum();
    let ids = ["ada", "Ada", "bo"]
        .map(|author| world.json(&format!("submission init --author {author}")));
    let ids = ids.each_ref().map(|made| made["id"].as_str().unwrap());
    assert_eq!(ids.map(|id| &id[id.len() - 3..]), ["-01", "-02", "-01"]);
    let path = format!("submissions/main/{}", ids[0]);
    assert_eq!(told(&world.json(&format!("submission validate --path {path}"))), "pending");
    let trial = &world.json(&format!("eval {path}"))["trials"][0];
    assert_eq!(trial["status"], "scored");
    assert!(trial["usage"]["calls"].as_u64() > Some(0));

    world
        .joust(&format!("submission init --submission-id {}", ids[0]))
        .exits(2)
        .says("already exists");
    world.joust("submission init --submission-id ../x").exits(2).says("not a submission id");
    world.joust("submission init --author cy --from-king").exits(2).says("no king yet");
}
