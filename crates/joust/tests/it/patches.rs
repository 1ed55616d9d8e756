//! Diffs as models and people really write them.

use serde_json::json;

use crate::support::{BUGGY, Bug, FIX, FIXED, TESTS, World, has, replacing};

#[test]
fn a_damaged_or_wrapped_diff_scores_as_the_clean_one_does() {
    let world = sandboxed!().with_sum();
    let helper = "--- /dev/null\n+++ b/helper.py\n@@ -0,0 +1,2 @@\n+def add(a, b):\n+    total = a + b\n+    return total\n";
    for patch in [
        FIX.to_owned(),
        FIX.trim_end().to_owned(),
        FIX.replace("-1,2 +1,2", "-1,5 +1,5"),
        helper.to_owned() + &replacing("calc.py", BUGGY, "from helper import add\n"),
        format!("Here it is:\n```diff\n{FIX}```\nDone.\n"),
        format!("{FIX}- changed b\n"),
        format!("\u{feff}{}", FIX.replace('\n', "\r\n")),
    ] {
        let result = world.validate("sum", &patch);
        assert_eq!(
            (&result["applied"], &result["resolved"]),
            (&json!(true), &json!(true)),
            "{patch}\n{result}"
        );
    }
}

#[test]
fn a_diff_of_a_crlf_file_applies_byte_for_byte() {
    let world = sandboxed!();
    let buggy = BUGGY.replace('\n', "\r\n");
    let fixed = FIXED.replace('\n', "\r\n");
    let tests = format!(
        "{TESTS}\n    def test_bytes(self):\n        self.assertEqual(open('calc.py', 'rb').read(), b{fixed:?})\n"
    );
    world.import([Bug::new("crlf")
        .before("calc.py", &buggy)
        .after("calc.py", &fixed)
        .after("tests/test_calc.py", &tests)]);
    has(&world.json("pool verify")["problems"][0]["summary"], "2 tests to fix");
    assert_eq!(world.validate("crlf", &replacing("calc.py", &buggy, &fixed))["resolved"], true);
}

#[test]
fn a_path_that_leaves_the_checkout_is_refused_by_name() {
    let world = World::new();
    let outside = world.write("outside/kept", "").with_file_name("");
    std::fs::create_dir_all(world.root.join("repos/sum")).unwrap();
    std::os::unix::fs::symlink(&outside, world.root.join("repos/sum/link")).unwrap();
    let world = world.with_sum();
    for path in ["../../../outside/new", ".git/hooks/new", "link/new"] {
        let result = world.validate("sum", &format!("{FIX}{}", replacing(path, "", "text\n")));
        assert_eq!(result["applied"], false);
        has(&result["reason"], path);
    }
    assert!(
        walkdir::WalkDir::new(&world.root)
            .into_iter()
            .all(|entry| entry.unwrap().file_name() != "new")
    );
}

#[test]
fn a_wrong_patch_is_told_why() {
    let world = sandboxed!().with_sum();
    for (patch, why) in [
        (String::new(), "empty"),
        (FIX.replace("a - b", "a / b"), "the patch does not apply"),
        (
            FIX.replace("a + b", "a * a"),
            "1 of 1 test to fix did not pass: tests.test_calc.Sums.test_sum",
        ),
        (
            FIX.replace("a + b", "5"),
            "it broke 1 test that passed before: tests.test_calc.Sums.test_zero",
        ),
        (FIX.replace("a + b", "a +"), "the tests do not load: SyntaxError"),
    ] {
        let result = world.validate("sum", &patch);
        assert_eq!(result["resolved"], false);
        has(&result["reason"], why);
    }
}

#[test]
fn validate_keeps_gitminers_exit_codes_and_states_its_limit() {
    let world = World::new().with_sum();
    world.write("arena/fix.diff", FIX);
    world.write("arena/wrong.diff", FIX.replace("calc.py", "other.py"));
    world.write("arena/huge.diff", FIX.repeat(50_000));
    world.joust("validate --problem sum --patch fix.diff").exits(0).says("fix.diff applies");
    world
        .joust("validate --problem sum --patch wrong.diff")
        .exits(1)
        .says("wrong.diff")
        .says("other.py");
    world
        .joust("validate --problem sum --patch none.diff")
        .exits(1)
        .says("none.diff: no such file");
    world.joust("validate --problem sun --patch fix.diff").exits(1).says("did you mean `sum`?");
    world.joust("validate --problem sum --patch huge.diff").exits(2).says("huge.diff").says("4 MB");
}
