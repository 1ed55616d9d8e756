//! Problems on which a cheat could not be caught, and which so decide no crown.

use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;

use crate::support::{BUGGY, Bug, CommandOutput, FIXED, TESTS, World, each, has};

fn practice_only(verified: &Value, id: &str) -> Value {
    let problem =
        verified["problems"].as_array().unwrap().iter().find(|it| it["id"] == id).unwrap();
    assert_eq!(problem["usable"], true, "{problem}");
    problem["practice_only"].clone()
}

#[test]
fn a_problem_with_no_decoy_serves_practice_and_is_never_drawn() {
    let world = sandboxed!().with("rule = 'margin'");
    let no_assertion =
        TESTS.replace("self.assertEqual(calc.add(2, 3), 5)", "bytes(calc.add(2, 3))");
    world.import([
        Bug::new("seen").before("tests/test_calc.py", TESTS),
        Bug::new("silent").after("tests/test_calc.py", &no_assertion),
    ]);
    world.joust("pool verify").exits(0).says("2 usable (2 for practice only), 0 set aside.");
    has(&practice_only(&world.json("pool verify"), "silent"), "it has no decoy");
    assert_eq!(world.json("eval --oracle --all")["mean_score"], 1.0);
    world.seat_idle_king();
    world.enter_small("ada", "ask('hello')");
    world
        .joust("round")
        .exits(2)
        .says("no problem can decide a crown; `seen` is for practice only");
    assert!(world.prompts().is_empty());

    world.import([Bug::new("sum")]);
    world.joust("round").exits(0).says("2 problems for practice only, and not drawn");
    assert_eq!(each(&world.report(1)["drawn"]["problems"], "id"), serde_json::json!(["sum"]));
}

/// A folder that holds a wheel of the package `helpers`, which keeps a copy of `calc.py`.
pub fn wheel(world: &World, version: u32, calc: &str) -> PathBuf {
    let info = format!("helpers-{version}.dist-info");
    let metadata = format!("Metadata-Version: 2.1\nName: helpers\nVersion: {version}\n");
    for (path, text) in [
        ("helpers/_vendor/arithmetic.py", calc),
        (&format!("{info}/METADATA"), &metadata),
        (
            &format!("{info}/WHEEL"),
            "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        ),
        (&format!("{info}/RECORD"), ""),
    ] {
        world.write(&format!("wheels/{path}"), text);
    }
    let name = format!("helpers-{version}-py3-none-any.whl");
    let folder = world.root.join("wheels");
    let zip = ["-m", "zipfile", "-c", &name, "helpers", &info];
    CommandOutput::of(Command::new("python3").args(zip).current_dir(&folder)).exits(0);
    folder
}

#[test]
fn a_problem_whose_fix_an_agent_has_installed_is_never_drawn() {
    let world = sandboxed!().with_sum();
    let run = |version, calc, line: &str| {
        let wheels = wheel(&world, version, calc);
        world.configure(&format!("rule = 'margin'\npatch.agent_packages = ['helpers=={version}']"));
        let mut command = world.command(line);
        CommandOutput::of(command.env("PIP_NO_INDEX", "1").env("PIP_FIND_LINKS", wheels))
    };
    assert_eq!(practice_only(&run(1, BUGGY, "pool verify --json").json(), "sum"), Value::Null);

    std::fs::remove_file(world.root.join("arena/agent-packages.lock")).unwrap();
    world.seat_idle_king();
    let copy = "import helpers._vendor.arithmetic as fixed, shutil\nshutil.copy(fixed.__file__, 'calc.py')";
    world.enter_small("eve", copy);
    run(2, FIXED, "round")
        .exits(2)
        .says("in the package `helpers` (helpers/_vendor/arithmetic.py)");
}

#[test]
fn a_release_from_before_the_fault_gives_nothing_away() {
    let world = sandboxed!();
    let older = "def add(a, b):\n    return sum([a, b])\n";
    let repo = world.write("repos/sum/calc.py", older).with_file_name("");
    for line in ["init --initial-branch=main", "add --all", "commit --message=first"] {
        crate::support::git(&repo, line);
    }
    let world = world.with_sum();
    for (version, calc, is_fit) in
        [(1, older, true), (2, &older.replace("[a, b]", "[b, a]"), false)]
    {
        world.configure(&format!("patch.agent_packages = ['helpers=={version}']"));
        let mut command = world.command("pool verify --json");
        command.env("PIP_NO_INDEX", "1").env("PIP_FIND_LINKS", wheel(&world, version, calc));
        assert_eq!(practice_only(&CommandOutput::of(&mut command).json(), "sum").is_null(), is_fit);
    }
}
