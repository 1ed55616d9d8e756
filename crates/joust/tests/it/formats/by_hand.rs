use std::fs;

use crate::support::{Bug, FIX, TESTS, World, replacing};

const UNITTEST: &str = "test_cmd = 'python -m unittest tests/test_calc.py'";

#[test]
fn the_example_verifies_as_it_is_and_is_never_written_over() {
    let world = sandboxed!();
    world.joust("pool new mine/mean").exits(0).says("pool import");
    world.joust("pool new mine/mean").exits(2).says("is there already");
    assert_eq!(world.json("pool import mine")["added"], 1);
    assert_eq!(
        world.json("pool verify")["problems"][0]["summary"],
        "1 test to fix, 1 to keep passing"
    );

    for file in ["issue.md", "problem.toml"].map(|name| format!("arena/mine/mean/{name}")) {
        world.write(&file, format!("\u{feff}\r\n{}", world.read(&file).replace('\n', "\r\n")));
    }
    world.write("arena/mine/mean/before/__pycache__/stats.pyc", [0xff, 0]);
    assert_eq!(world.json("pool import mine/mean/issue.md")["unchanged"], 1);
}

#[test]
fn a_fix_in_a_repository_can_be_a_commit_a_diff_or_files() {
    let world = sandboxed!();
    Bug::new("calc").write(&world);
    let write = |id: &str, config: &str| {
        world.write(&format!("mine/{id}/issue.md"), "add subtracts\n\n`add(2, 3)` gives -1.");
        let config = format!("repo = '../../repos/calc'\n{UNITTEST}\n{config}");
        world.write(&format!("mine/{id}/problem.toml"), config);
    };
    write("commit", "fix = 'main'");
    write("diff", "base = 'main~'");
    world.write(
        "mine/diff/reference.diff",
        FIX.to_owned() + &replacing("tests/test_calc.py", "", TESTS),
    );
    write("files", "base = 'HEAD^'");
    world.write("mine/files/after/calc.py", "def add(a, b):\n    return b + a\n");
    world.write("mine/files/after/tests/test_calc.py", TESTS);
    world.joust("pool import ../mine").exits(0).says("3 new");
    world.joust("pool verify").exits(0).says("3 usable");
    assert_eq!(world.validate("commit", FIX)["resolved"], true);
}

#[test]
fn a_mistake_is_named() {
    let world = World::new();
    let refused = |said: &str| drop(world.joust("pool import mean").exits(2).says(said));
    world.json("pool new mean");
    world.write("arena/mean/problem.toml", "test_command = 'x'");
    refused("did you mean `test_cmd`?");
    world.write("arena/mean/problem.toml", "fix = 'main'");
    refused("once, what the fix and its tests are");
    world.write("arena/mean/problem.toml", "");
    fs::remove_file(world.root.join("arena/mean/after/test_stats.py")).unwrap();
    refused("comes with no test");
    world.write("arena/mean/before/logo.png", [0xff, 0]);
    refused("`logo.png` is not a file of UTF-8 text");
    fs::remove_file(world.root.join("arena/mean/issue.md")).unwrap();
    refused("issue.md: no such file");
}
