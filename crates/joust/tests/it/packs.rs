//! External packs.

use joust_testkit::Reply;
use serde_json::{Value, json};

use crate::support::{World, has};

/// A pack in shell, which gives 1 to the answer 42. It runs `otherwise` on the answer 7.
fn in_shell(world: World, otherwise: &str) -> World {
    world.write(
        "arena/sums/pack.toml",
        "protocol = 1\r\nname = 'sums'\r\ncommand = 'sh pack.sh'\r\n",
    );
    let problem = json!({"id": "one", "question": "6 x 7", "key": "the-key", "reference": 42, "files": {"hint.txt": "even"}});
    world.write(
        "arena/sums/pack.sh",
        format!(
            r#"case "$(cat)" in
  *'"request":"list"'*) echo '{{"problems": [{problem}]}}' ;;
  *'"answer":42}}') echo '{{"score": 1}}' ;;
  *'"answer":7}}') {otherwise} ;;
  *) echo '{{"score": 0, "reason": "not that"}}' ;;
esac"#
        ),
    );
    world.init("--pack ./sums --starter")
}

fn answering(world: &World, answer: &str) -> Value {
    world.write(
        "arena/agent/agent.py",
        format!("import os\ndef solve(question):\n    return {answer}\n"),
    );
    world.joust("run --problem one --agent agent --score --json --config lanes.main.limits.grade_seconds=1").json()
}

#[test]
fn the_scaffold_conforms_and_holds_a_whole_round() {
    let mut world = sandboxed!();
    world.json("pack new queries");
    world.joust("pack new queries").exits(2).says("already exists");
    assert_eq!(world.json("pack check queries")["conforms"], true);
    let problems = world.read_json("arena/queries/problems.json");
    world.script(move |call| {
        let asked = problems
            .as_array()
            .unwrap()
            .iter()
            .find(|it| call.prompt().contains(it["ask"].as_str().unwrap()));
        Reply::text(format!(
            "```sql\n{}\n```",
            asked.and_then(|it| it["sql"].as_str()).unwrap_or_default()
        ))
    });
    let world = world.init("--pack queries --starter");
    world.json("king bootstrap agents/asker");
    world.json("enter agents/queries --author ada");
    world.round();
    let report = world.report(1);
    assert_eq!([&report["crowned"], &report["conditions"]["pack"]["name"]], ["ada-1", "queries"]);
    for line in ["regrade --entry ada-1", "info count-books", "export csv"] {
        world.joust(line).exits(0);
    }
}

#[test]
fn a_pack_can_be_in_any_language_and_its_key_stays_with_it() {
    let world = in_shell(sandboxed!(), "echo '{\"score\": 0.5}'");
    assert_eq!([&answering(&world, "42")["score"], &answering(&world, "7")["score"]], [1.0, 0.5]);
    let read = "[open(path).read() for path in [os.environ['JOUST_PROBLEM'], os.environ['JOUST_WORKSPACE'] + '/hint.txt']]";
    let trial = answering(&world, read);
    assert_eq!(
        [&trial["reason"], &trial["graded_by"], &trial["answer"][1]],
        ["not that", "pack sums", "even"]
    );
    has(&trial["answer"][0], "6 x 7");
    assert!(!trial.to_string().contains("the-key"));
    assert_eq!(answering(&world, "object()")["status"], "agent_fault");
}

#[test]
fn a_pack_that_crashes_hangs_or_prints_nonsense_on_one_answer_gives_it_0_and_is_named() {
    for (otherwise, reason) in [
        ("echo broken >&2; exit 3", "broken"),
        ("sleep 60", "1 s"),
        ("echo hello", "not a reply"),
        (r#"echo '{"score": 2}'"#, "not a score from 0 to 1"),
        (r#"echo '{"score": 1, "metrics": {"new": 1}}'"#, "its manifest does not list"),
    ] {
        let trial = answering(&in_shell(sandboxed!(), otherwise), "7");
        assert_eq!([&trial["status"], &trial["score"]], [&json!("scored"), &json!(0.0)]);
        has(&trial["reason"], "pack `sums`");
        has(&trial["reason"], reason);
    }
}

#[test]
fn a_pack_that_fails_on_the_reference_too_voids_the_trial() {
    let world = in_shell(sandboxed!(), "exit 3");
    world.json("pool verify --config lanes.main.limits.grade_seconds=1");
    // The pack is as it was verified, and the machine is not.
    let stored = std::fs::read_dir(world.root.join("cache/packs")).unwrap().flatten();
    for folder in stored.map(|entry| entry.path()).filter(|path| path.is_dir()) {
        std::fs::write(folder.join("pack.sh"), "echo broken >&2; exit 3").unwrap();
    }
    let trial = answering(&world, "7");
    assert_eq!(trial["status"], "void", "{trial:#}");
    has(&trial["reason"], "fails on the reference");
}

#[test]
fn the_conformance_check_finds_each_fault() {
    let world = in_shell(sandboxed!(), "true");
    let whole = world.read("arena/sums/pack.sh");
    for (old, new, says) in [
        (r#""question""#, r#""ask""#, "missing field `question`"),
        ("6 x 7", "'$(od -N4 -An -tu4 /dev/urandom)'", "other problems the second time"),
        (r#""score": 1"#, r#""score": 0.9"#, "0.9, not 1"),
        (r#""score": 0,"#, r#""score": 1,"#, "given null: pack `sums` gives the full score"),
        (" *) echo", " *) exit 1; echo", "given null"),
    ] {
        world.write("arena/sums/pack.sh", whole.replace(old, new));
        world.joust("pack check sums").exits(1).says("FAILED").says(says);
    }
    world.write("arena/sums/pack.toml", "protocol = 2\nnew = true");
    world.joust("pack check sums").exits(2).says("upgrade joust");
}
