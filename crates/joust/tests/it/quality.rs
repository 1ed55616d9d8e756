//! Gittensor's quality score, and the scores that are made from it.

use joust_testkit::Reply;
use serde_json::{Value, json};

use crate::support::{BUGGY, Bug, FIXED, TESTS, World, each, has, replacing};

/// Beside `BUGGY`: an assignment (0.2) and two names (0.07 each). In Python, that is 0.51 points.
const MENDED: &str = "def add(a, b):\n    total = a + b\n    return total\n";

fn bug(id: &str) -> Bug {
    let more = "\n    def test_negative(self):\n        self.assertEqual(calc.add(2, -3), -1)\n";
    let tests = format!("{TESTS}{more}");
    // The tests change so little that they add nothing to the quality of 0.22.
    let unfinished =
        Bug::new(id).before("tests/test_calc.py", &tests.replace("assertEqual", "check"));
    unfinished.after("calc.py", MENDED).after("tests/test_calc.py", &tests)
}

fn scored_by(world: World, score: &str) -> World {
    world.configure(&format!("score = '{score}'"));
    world.import([bug("sum")]);
    world
}

fn padding() -> String {
    let functions: String =
        (0..400).map(|n| format!("def unused_{n}():\n    return {n}\n")).collect();
    let assertions: String = (0..80).map(|n| format!("assert {n} == {n}\n")).collect();
    replacing("padding.py", "", &functions) + &replacing("tests/test_padding.py", "", &assertions)
}

fn fields<const N: usize>(value: &Value, names: [&str; N]) -> Value {
    names.iter().map(|name| value[name].clone()).collect()
}

/// The one reference's `[source, total]` points.
fn points(world: &World, variant: &str) -> Value {
    let line = format!("parity --recompute --config lanes.main.patch.quality.variant={variant}");
    fields(&world.json(&line)["problems"][0], ["source_token_score", "total_token_score"])
}

/// A problem whose reference changes only what the test adds.
fn bare(id: &str) -> Bug {
    Bug::new(id).before("calc.py", FIXED).before("tests/test_calc.py", TESTS)
}

#[test]
fn quality_is_earned_only_by_a_fix_and_never_passes_the_references() {
    let world = scored_by(sandboxed!(), "quality");
    let mend = replacing("calc.py", BUGGY, MENDED);
    let smaller = replacing("calc.py", BUGGY, "def add(a, b):\n    return b + 0 + a\n");
    let wrong = replacing("calc.py", BUGGY, &MENDED.replace("a + b", "a + abs(b)"));
    for (patch, expected) in [
        (mend.clone(), json!([true, 0.22, 1.0, 1.0])),
        (mend + &padding(), json!([true, 0.22, 1.0, 1.0])),
        (smaller, json!([true, 0.02, 0.0909, 1.0])),
        (wrong, json!([false, 0.0, 0.0, 0.5])),
        (padding(), json!([false, 0.0, 0.0, 0.0])),
    ] {
        let result = world.validate("sum", &patch);
        assert_eq!(fields(&result, ["resolved", "quality", "score", "fail_to_pass"]), expected);
        assert_eq!(result["reference_quality"], 0.22);
    }
    let untested = world.json("validate --problem sum --patch answer.diff");
    assert_eq!((&untested["quality"], &untested["resolved"]), (&json!(0.22), &Value::Null));
    assert!(untested["measured_quality"].as_f64() > Some(29.0), "{untested}");

    let oracle = world.json("eval --oracle --all");
    assert_eq!(oracle["mean_score"], 1.0);
    assert_eq!(oracle["trials"][0]["metrics"]["quality"], 0.22);
    world
        .joust("eval --oracle --all")
        .says("Resolved 1 of 1")
        .says("100% of an issue's requirements")
        .says("quality is 0.22 of 30, beside the oracle's 0.22");
}

#[test]
fn under_benchmark_nothing_beats_the_oracle() {
    let world = scored_by(sandboxed!(), "benchmark");
    let mend = |source: &str| replacing("calc.py", BUGGY, source);
    let own_test = replacing("tests/test_own.py", "", "assert calc.add(1, 1) == 2\n");
    for (patch, expected) in [
        (world.read("pool/sum/reference.diff"), 1.0),
        (mend(MENDED), 0.85),
        (mend(MENDED) + &padding(), 0.85),
        // One assertion to the reference's three.
        (mend(MENDED) + &own_test, 0.9),
        // One of the two requirements.
        (mend(&MENDED.replace("a + b", "a + abs(b)")) + &padding(), 0.425),
        // Both, and it breaks `test_zero`.
        (mend(&MENDED.replace("a + b", "a + (b or 1)")), 0.0),
        (padding(), 0.0),
    ] {
        assert_eq!(world.validate("sum", &patch)["score"], expected, "{:.300}", patch);
    }
}

#[test]
fn removing_assertions_costs_only_beyond_what_the_reference_removes() {
    let world = sandboxed!();
    world.configure("score = 'benchmark'");
    let checks =
        |count| -> String { (0..count).map(|n| format!("assert calc.f({n})\n")).collect() };
    world
        .import([bug("sum").before("tests/old.py", &checks(12)).after("tests/old.py", &checks(7))]);
    for (kept, expected) in [(4, 0.85), (2, 0.68)] {
        let patch = replacing("calc.py", BUGGY, MENDED)
            + &replacing("tests/old.py", &checks(12), &checks(kept));
        assert_eq!(world.validate("sum", &patch)["score"], expected);
    }
    assert_eq!(world.json("eval --oracle --all")["mean_score"], 1.0);
}

#[test]
fn the_result_file_has_gitminers_fields_and_charges_metered_tokens() {
    let mut world = scored_by(sandboxed!(), "benchmark");
    world.import([bug("crash")]);
    world.script(|_| Reply::text("ok").tokens(5, 6000));
    world.agent(
        "wordy",
        &format!("assert PROBLEM['id'] == 'sum'\nfor _ in range(5): ask('hi')\n(WORKSPACE / 'calc.py').write_text({MENDED:?})"),
    );
    // 30,000 tokens are half of the way from the free ones to the budget: 0.85 × 0.925.
    let trials = world.json("eval wordy --all --output results.json")["trials"].take();
    assert_eq!(each(&trials, "score"), json!([0.0, 0.7863]));
    let benchmark = world.read_json("arena/results.json");
    world.json("eval wordy --all --output results.json --config lanes.main.score=resolved");
    for results in [benchmark, world.read_json("arena/results.json")] {
        let totals =
            ["weighted_benchmark_score", "weighted_mean_score", "total_tokens_used", "pool_size"];
        assert_eq!(fields(&results, totals), json!([0.3931, 0.11, 30_000, 2]));
        let crash = &results["problems"][0];
        let sum = &results["problems"][1];
        has(&crash["error"], "AssertionError");
        assert_eq!(
            fields(crash, ["final_score", "patch_applied", "timed_out"]),
            json!([0.0, false, false])
        );
        let expected = json!({
            "problem_id": "sum", "patch_applied": true, "tests_passed": true, "test_output": null,
            "tests_passed_count": 3, "tests_total_count": 3, "test_pass_rate": 1.0,
            "source_token_score": 0.51, "base_score": 0.22, "final_score": 0.22,
            "oracle_base_score": 0.22, "relative_score": 1.0, "benchmark_score": 0.7863,
            "test_quality_factor": 0.85, "ref_assertions_added": 3, "efficiency_factor": 0.925,
            "file_coverage": 1.0, "difficulty": "easy", "category": "python",
        });
        expected
            .as_object()
            .unwrap()
            .iter()
            .for_each(|(name, value)| assert_eq!(&sum[name], value, "{name}"));
    }
}

#[test]
fn each_of_the_pools_languages_is_weighed_as_gittensor_weighs_it() {
    let world = World::new();
    // The points are those that gitminer's own scorer gives.
    let files = [
        ("py", "class A:\n    def f(self):\n        return g(self.x, 1)  # one\n", 8.93),
        ("rs", "impl A { fn f(&self) -> u8 { let x = g(1); x } } // one\n", 6.22),
        ("ts", "interface A { x: number }\nconst f = (a: A) => g(a.x, \"one\");\n", 4.8),
        ("tsx", "const F = () => <b id=\"a\">{g(1)}</b>;\n", 2.35),
        ("js", "function f({ a }) { return new A(a, null); }\n", 3.69),
        ("go", "package a\nfunc (a A) f() int { if a.x { return g(1) }; return 0 }\n", 8.5),
        ("java", "class A { int f() { for (;;) { return g(true); } } }\n", 11.32),
        ("kt", "class A {\n    fun f(): B {\n        return g(1, \"one\")\n    }\n}\n", 9.45),
        ("scala", "class A { def f(x: B) = g(x, 1) }\n", 6.7),
        ("rb", "def f(x)\n  y = g(x, nil)\nend\n", 1.58),
        ("sh", "f() { if true; then echo \"one\" 1; fi; }\n", 3.84),
        ("sql", "CREATE TABLE a (b INT, c TEXT);\n", 0.32),
    ];
    world.import(files.map(|(id, text, _)| bare(id).after(&format!("a.{id}"), text)));
    let report = world.json("parity --recompute");
    for (id, _, expected) in files {
        let row =
            report["problems"].as_array().unwrap().iter().find(|row| row["id"] == id).unwrap();
        assert_eq!(fields(row, ["source_token_score", "unscored"]), json!([expected, []]), "{id}");
    }
}

#[test]
fn the_two_variants_differ_on_prose_inline_tests_test_folders_and_moves() {
    let moved = "x = 1\ny = 2\nz = 3\nw = 4\n";
    for (bug, gitminer, validator) in [
        (bare("sum").after("ci.yml", &"a: 1\n".repeat(400)), [300.0, 300.0], [0.0, 300.0]),
        (bare("sum").after("tests/help.py", &"x = 1\n".repeat(20)), [9.0, 9.0], [0.0, 0.45]),
        (bare("sum").after("a.rs", "#[test]\nfn f() {}\n"), [0.78, 0.78], [0.0, 0.04]),
        (bare("sum").after("a.py", "# x = 1\r\nx = 1\r\n"), [0.45, 0.45], [0.45, 0.45]),
    ] {
        let world = World::new();
        world.import([bug]);
        assert_eq!(
            [points(&world, "gitminer"), points(&world, "validator")],
            [json!(gitminer), json!(validator)]
        );
    }

    let world = World::new();
    bare("sum").before("a.py", moved).after("NAME", "other").write(&world);
    let rename = "diff --git a/a.py b/b.py\nrename from a.py\nrename to b.py\n";
    let edit = "--- a/a.py\n+++ b/b.py\n@@ -4 +4,2 @@\n w = 4\n+v = 5\n";
    for (reference, expected) in
        [(rename.to_owned(), [0.0, 0.0]), (format!("{rename}{edit}"), [2.25, 0.45])]
    {
        world.write("pool/sum/reference.diff", reference);
        world.json("pool import ../pool");
        assert_eq!(
            ["gitminer", "validator"].map(|variant| points(&world, variant)[0].take()),
            expected
        );
    }
}

#[test]
fn a_file_that_cannot_be_measured_is_reported_and_adds_nothing() {
    let world = scored_by(sandboxed!(), "quality");
    world.configure("score = 'quality'\npatch.quality.seconds = 1");
    // The Python grammar takes quadratic time over continued lines.
    let slow = "x = 1\n".to_owned() + &"\\\n".repeat(150_000);
    let patch =
        [("a.zig", "const a = 1;\n"), ("a.py", &slow), ("big.py", &"x = 1\n".repeat(170_000))]
            .map(|(path, text)| replacing(path, "", text))
            .concat();
    let result = world.validate("sum", &(patch + &replacing("calc.py", BUGGY, MENDED)));
    assert_eq!(fields(&result, ["resolved", "measured_quality"]), json!([true, 0.22]));
    has(&result["unscored"][0], "a.py could not be parsed in time");
    has(&result["unscored"][1], "a.zig needs the zig grammar");
    has(&result["unscored"][2], "big.py is over the size limit");

    world.import([bug("slow").after("slow.py", &slow)]);
    let verified = world.joust("pool verify --problems slow --json").json();
    has(&verified["problems"][0]["reason"], "slow.py could not be parsed in time");
    let report =
        world.joust("parity --recompute --problems slow --json").exits(1).says("in time").json();
    assert_eq!(report["problems"][0]["quality"], Value::Null);
}

#[test]
fn a_lane_may_take_its_weights_from_upstreams_files() {
    let world = World::new();
    world.import([bug("sum")]);
    world.configure("[lanes.main.patch.quality]\ntoken_weights = 'nodes.json'\nprogramming_languages = 'files.json'\nsaturation = 20");
    world.write(
        "arena/nodes.json",
        "\u{feff}{\"structural_bonus\": {\"assignment\": 10},\r\n\"leaf_tokens\": {}}",
    );
    world.write("arena/files.json", r#"{".PY": {"weight": 2, "language": "python"}}"#);
    // 25 × (1 − e⁻¹), and 5 × 20 / 1500.
    assert_eq!(world.json("parity --recompute")["problems"][0]["quality"], 15.87);

    world.write("arena/files.json", r#"{"py": {"weight": -2}}"#);
    world.joust("parity").exits(2).says("files.json: `py` cannot be -2");
    world.write("arena/nodes.json", r#"{"py": {"weight": 2}}"#);
    world.joust("parity").exits(2).says("nodes.json: missing field `structural_bonus`");
    world.configure("score = 'best'");
    world.joust("parity").exits(2).says("choose from resolved, quality, benchmark");
}

#[test]
fn parity_sets_a_pools_recorded_scores_beside_each_other_and_beside_its_own() {
    let world = World::new();
    std::fs::create_dir_all(world.root.join("checkout/benchmark")).unwrap();
    for (id, das) in
        [("a", json!("0.220000")), ("b", json!(2)), ("c", Value::Null), ("d", json!(9))]
    {
        bug(id).write(&world);
        let mut meta = world.read_json(&format!("pool/{id}/meta.json"));
        meta["das_base_score"] = das;
        world.write(&format!("pool/{id}/meta.json"), meta.to_string());
    }
    std::fs::rename(world.root.join("pool"), world.root.join("checkout/benchmark/problems"))
        .unwrap();
    world.write("checkout/results/baselines.json", "{\"problems\": [{\"id\": \"a\"");
    world.joust("pool import ../checkout").exits(2).says("baselines.json");
    let rows = [("a", 0.22), ("b", 0.22), ("c", 4.06), ("d", 30.0)]
        .map(|(id, score)| json!({"id": id, "base_score": score}));
    world.write("checkout/results/baselines.json", json!({ "problems": rows }).to_string());
    world.json("pool import ../checkout");
    world.json("pool import ../checkout --problems d --held-out");

    let recorded = world.json("parity");
    assert_eq!(each(&recorded["problems"], "id"), json!(["b", "a", "c"]));
    assert_eq!(fields(&recorded, ["oracle", "das"]), json!([1.5, {"compared": 2, "equal": 1}]));
    let again = world.json("parity --recompute --top 1");
    assert_eq!(each(&again["problems"], "id"), json!(["c"]));
    assert_eq!(fields(&again, ["oracle", "baselines"]), json!([0.22, {"compared": 3, "equal": 2}]));
    assert!(!world.root.join("cache/checkouts").exists());
    world.joust("parity --problems d").exits(2).says("held out");
    world.joust("parity --problems a,e").exits(2).says("no problem `e`");
}
