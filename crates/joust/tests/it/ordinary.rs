//! Files as people really have them, and files with no end.

use std::fs;
use std::process::Command;

use serde_json::json;

use crate::support::{BUGGY, Bug, CommandOutput, FIX, FIXER, World, git};

/// Under a cap on memory, with `input` piped in.
fn starved(world: &World, input: &str, line: &str) -> CommandOutput {
    let script = format!("ulimit -d 400000; {input} | \"$0\" {line}");
    let mut shell = Command::new("sh");
    shell.args(["-c", &script, env!("CARGO_BIN_EXE_joust")]).current_dir(world.root.join("arena"));
    CommandOutput::of(shell.env("JOUST_CACHE", world.root.join("cache")))
}

#[test]
fn endless_input_is_refused_quickly() {
    let world = sandboxed!().with_king(1);
    starved(&world, "yes", "validate --problem sum-0 --patch /dev/stdin").exits(2).says("4 MB");
    starved(&world, "yes", "verify /dev/null").exits(1);
    fs::remove_dir_all(world.root.join("arena/.joust")).unwrap();
    let index = fs::File::create(world.root.join("arena/lanes/main/practice.json")).unwrap();
    index.set_len(2 << 30).unwrap();
    starved(&world, "true", "problems").exits(2).says("practice.json").says("128 MB");
}

#[test]
fn a_diff_is_bytes() {
    let world = sandboxed!();
    Bug::new("sum").write(&world);
    // A fix whose context, and the line that it adds, are in Latin-1.
    let repo = world.root.join("repos/sum");
    let latin = |text: &str| Vec::from_iter(text.chars().map(|letter| letter as u8));
    let before = format!("# coding: latin-1\n# caf\u{e9}\n{BUGGY}");
    git(&repo, "reset --soft HEAD~");
    world.write("repos/sum/calc.py", latin(&before));
    git(&repo, "commit --message=base calc.py");
    let mut meta = world.read_json("pool/sum/meta.json");
    meta["base_commit"] = git(&repo, "rev-parse HEAD").trim().into();
    meta["pr_number"] = json!(12.0);
    world.write("pool/sum/meta.json", meta.to_string());
    world.write("repos/sum/calc.py", latin(&before.replace("a - b", "a + b  # d\u{e9}j\u{e0}")));
    git(&repo, "diff HEAD --output=../../pool/sum/reference.diff");
    world.joust("pool import ../pool").exits(0).says(" 0 skipped");
    world.joust("info sum").exits(0).says("12");
    world.joust("validate --problem sum --patch ../pool/sum/reference.diff --run-tests").exits(0);

    world.agent(
        "agent",
        &FIXER.replace("_text", "_bytes").replace("('a - b', 'a + b')", "(b'a - b', b'a + b')"),
    );
    assert_eq!(
        world.json("run --problem sum --agent agent --score --output ../out.diff")["score"],
        1.0
    );
    git(&repo, "reset --hard");
    git(&repo, "apply ../../out.diff");
}

#[test]
fn a_diff_may_end_in_a_line_of_spaces() {
    let world = sandboxed!().with_sum();
    for end in ["   \n", " ", "  \n\n"] {
        assert_eq!(world.validate("sum", &format!("{FIX}{end}"))["resolved"], true, "{end:?}");
    }
}

#[test]
fn duels_may_be_an_array_and_a_name_may_have_spaces_around_it() {
    let world = sandboxed!().with_king(1);
    let duel = json!({"king": [0, 0, 0, 0, 0, 0, 0, 0], "challenger": [1, 1, 1, 1, 1, 1, 1, 1]});
    world.write("arena/lines.json", format!("{duel}\n{duel}\n"));
    world.write("arena/array.json", format!("{:#}", json!([duel, duel])));
    let [array, lines] = ["array", "lines"]
        .map(|name| world.joust(&format!("simulate --duels {name}.json")).exits(0).stdout);
    assert_eq!((array.lines().count(), array), (2, lines));
    assert_eq!(world.json("commit fixer --author ' ada '")["author"], "ada");
    assert_eq!(world.json("enter fixer --author ' ada '")["entry"], "ada-1");
}
