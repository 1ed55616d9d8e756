//! The reference agent, with a scripted model.

use joust_testkit::Reply;
use serde_json::{Value, json};

use crate::support::{Bug, World, has};

const AGENT: &str = include_str!("../../../../agents/reference/agent.py");
const VISIBLE: &str = "import unittest\nimport calc\n\nclass Old(unittest.TestCase):\n    def test_zero(self):\n        open('litter.txt', 'w').close()\n        self.assertEqual(calc.add(2, 0), 2)\n\n    def test_failed_already(self):\n        self.fail()\n";

fn edit(path: &str, old: &str, new: &str) -> String {
    format!("<edit path=\"{path}\">\n<old>\n{old}</old>\n<new>\n{new}</new>\n</edit>\n")
}

/// A trial with one reply for each call, and then empty ones.
fn trial(world: &mut World, problem: &str, replies: &[&str]) -> Value {
    let replies: Vec<_> = replies.iter().map(|reply| reply.to_string()).collect();
    world.script(move |call| Reply::text(replies.get(call.index).map_or("", String::as_str)));
    world.write("arena/agent.py", AGENT);
    world.json(&format!("run --problem {problem} --agent agent.py --score"))
}

/// What the agent last said in each of its calls.
fn asked(world: &World) -> Vec<Value> {
    let last = |call: joust_testkit::Call| call.body["messages"].as_array()?.last().cloned();
    world
        .provider
        .calls()
        .into_iter()
        .filter_map(last)
        .map(|said| said["content"].clone())
        .collect()
}

#[test]
fn it_looks_plans_edits_and_repairs_what_the_visible_tests_catch() {
    let mut world = sandboxed!();
    let aside: String = (0..3000).map(|n| format!("UNRELATED_{n} = 'filler text'\n")).collect();
    world.import([Bug::new("sum").before("tests/test_old.py", VISIBLE).before("aside.py", &aside)]);
    let trial = trial(
        &mut world,
        "sum",
        &[
            "<read path=\"NAME\"/> <find>calc.add</find> <read path=\"../problem.json\"/>",
            "The operator is wrong.",
            &edit("calc.py", "    return a / b\n", "    return a + b\n"),
            &edit("calc.py", "return a - b\n", "return a * b\n"),
            &edit("calc.py", "    return a * b\n", "    return a + b\n"),
        ],
    );
    assert_eq!((&trial["score"], &trial["usage"]["calls"]), (&json!(1.0), &json!(5)), "{trial:#}");
    let asked = asked(&world);
    has(&asked[0], "return a - b");
    assert!(asked[0].as_str().unwrap().len() < aside.len() / 2);
    for shown in ["line=\"1\">\nsum", "tests/test_old.py:7:", "outside the repository"] {
        has(&asked[1], shown);
    }
    has(&asked[3], "`return a / b`, is not in the file");
    has(&asked[4], "AssertionError: 0 != 2");
    assert_eq!(trial["answer"]["diff"].as_str().unwrap().matches("diff --git").count(), 1);
}

#[test]
fn its_diff_keeps_line_ends_and_covers_new_and_deleted_files() {
    let mut world = sandboxed!();
    let bug = Bug::new("sum")
        .before("calc.py", "import gone\r\n\r\ndef add(a, b):\r\n    return a - b")
        .before("gone.py", "\n")
        .before(".gitignore", "lib/\n");
    world.import([bug]);
    let edits = [
        edit("calc.py", "import gone\n", "from lib.plus import plus\n"),
        edit("calc.py", "    return a - b\n", "    return plus(a, b)\n"),
        edit("lib/plus.py", "", "def plus(a, b):\n\n    return a + b\n"),
        "<delete path=\"gone.py\"/>".to_owned(),
    ];
    let trial = trial(&mut world, "sum", &["A helper.", &edits.concat()]);
    assert_eq!(trial["score"], 1.0, "{trial:#}");
    for part in
        ["+from lib.plus import plus\r\n", "+    return plus(a, b)\n\\ No newline", "deleted file"]
    {
        has(&trial["answer"]["diff"], part);
    }
}

#[test]
fn when_its_budget_or_the_tests_time_runs_out_it_still_answers() {
    let mut world = sandboxed!();
    world.import([Bug::new("sum").before("tests/test_old.py", "import time\ntime.sleep(600)\n")]);
    world.configure("limits = { calls = 1, seconds = 16 }");
    let edits =
        edit("calc.py", "    return a - b\n", "    return a + b\n") + &edit("NAME", "", "x\n");
    let trial = trial(&mut world, "sum", &[&edits]);
    assert_eq!((&trial["score"], &trial["usage"]["calls"]), (&json!(1.0), &json!(1)), "{trial:#}");
}
