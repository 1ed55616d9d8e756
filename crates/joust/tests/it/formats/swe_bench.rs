use std::process::Command;

use serde_json::{Value, json};

use super::harbor::build_image;
use crate::support::{
    BUGGY, Bug, CommandOutput, FIX, FIXED, FIXER, TESTS, World, git, has, replacing, tool,
};

const ID: &str = "acme__calc-7";
const SUM: &str = "test_sum (checks.sums.Sums)";
const ZERO: &str = "test_zero (checks.sums.Sums.test_zero)";
/// Passes only with the reference's own wording, and is not listed.
const FUSSY: &str = "
    def test_wording(self):
        self.assertIn('a + b', open(calc.__file__).read())
";

/// Its tests are in a folder that joust would not take for one of tests.
fn instance(world: &World) -> Value {
    Bug::new("calc").before("checks/__init__.py", "").write(world);
    json!({
        "instance_id": ID,
        "repo": "acme/calc",
        "repo_url": world.root.join("repos/calc"),
        "base_commit": git(&world.root.join("repos/calc"), "rev-parse HEAD~").trim(),
        "problem_statement": "add subtracts\r\n`add(2, 3)` gives -1.",
        "hints_text": "Use a plus sign.",
        "created_at": "2023-01-02T03:04:05Z",
        "patch": FIX.trim_end(),
        "test_patch": replacing("checks/sums.py", "", &format!("{TESTS}{FUSSY}")),
        "FAIL_TO_PASS": json!([SUM]).to_string(),
        "PASS_TO_PASS": [ZERO, "test_gone (checks.sums.Sums)"],
    })
}

fn with(instance: &Value, changes: Value) -> Value {
    let mut changed = instance.clone();
    changed.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    changed
}

#[test]
fn an_instance_is_graded_on_its_listed_tests_and_its_agent_sees_none_of_them() {
    let world = sandboxed!();
    world.write("swe.jsonl", instance(&world).to_string());
    world.json("pool import ../swe.jsonl");
    let summary = &world.json("pool verify")["problems"][0]["summary"];
    has(summary, "1 test to fix, 1 to keep passing; 1 of PASS_TO_PASS left out");

    let other_wording = replacing("calc.py", BUGGY, "def add(a, b):\n    return b + a\n");
    assert_eq!(world.validate(ID, &other_wording)["resolved"], true);
    has(
        &world.validate(ID, &replacing("calc.py", BUGGY, "add = lambda a, b: 5\n"))["reason"],
        "broke 1",
    );
    let own_tests = replacing("checks/sums.py", "", &TESTS.replace(", 5)", ", -1)"));
    assert_eq!(world.validate(ID, &own_tests)["resolved"], false);

    world.agent("nosy", "answer(notes=[PROBLEM, sorted(os.listdir(WORKSPACE / 'checks'))])");
    let seen =
        world.json(&format!("run --problem {ID} --agent nosy"))["answer"]["reasoning"].to_string();
    assert!(seen.contains("gives -1"));
    assert!(
        ["plus sign", "sums", "test_sum", "a + b"].iter().all(|it| !seen.contains(it)),
        "{seen}"
    );
}

#[test]
fn lists_that_running_contradicts_set_the_instance_aside() {
    let world = sandboxed!();
    let instance = instance(&world);
    for (listed, why) in [(ZERO, "needs no fix"), ("test_gone (checks.sums.Sums)", "does not pass")]
    {
        world.write("swe.json", with(&instance, json!({"FAIL_TO_PASS": [listed]})).to_string());
        world.json("pool import ../swe.json");
        world.joust("pool verify").exits(1).says(why);
    }
}

#[test]
fn every_layout_of_the_file_reads_the_same_and_a_bad_instance_is_named() {
    let world = World::new();
    let good = instance(&world);
    let import = |text: String| {
        world.write("swe.json", text);
        world.joust("pool import ../swe.json")
    };
    import(good.to_string()).exits(0).says("1 new");
    let as_pandas =
        with(&good, json!({"created_at": 1_672_628_645_000_i64, "FAIL_TO_PASS": [SUM]}));
    for text in [
        format!("\u{feff}\r\n{as_pandas}\r\n\r\n"),
        format!("[{good:#}]"),
        json!({ID: good}).to_string(),
    ] {
        import(text).exits(0).says("1 unchanged");
    }
    for (change, why) in [
        (json!({"FAIL_TO_PASS": "[]"}), "FAIL_TO_PASS is empty"),
        (json!({"PASS_TO_PASS": "a, b"}), "PASS_TO_PASS: the text does not hold a list"),
        (json!({"eval_type": "fail_only"}), "eval_type `fail_only` is not supported"),
        (json!({"base_commit": "main"}), "not a full commit id"),
        (json!({"test_patch": "no diff"}), "test_patch"),
    ] {
        let bad = with(&with(&good, change), json!({"instance_id": "bad"}));
        import(format!("{good}\n{bad}")).exits(0).says("1 skipped").says(why);
    }
    import(format!("{good}\n{}", with(&good, json!({"hints_text": ""}))))
        .exits(0)
        .says("1 unchanged");
    let other = with(&good, json!({"problem_statement": "Another"}));
    import(format!("{good}\n{other}")).exits(2).says("two problems have the id");
    import(format!("{good}\n{{\"instance_id\": ")).exits(2).says("line 2");
    import("[{}]".to_owned()).exits(2).says("instance 1 has no `instance_id`");
    world.write("test.parquet", "PAR1");
    world.joust("pool import ../test.parquet").exits(2).says("test.parquet").says("too small");

    let mut cells = good.as_object().unwrap().clone();
    cells["PASS_TO_PASS"] = json!(format!("['{ZERO}'\n 'test_gone (checks.sums.Sums)']"));
    cells["instance_id"] = json!(format!(" {} ", cells["instance_id"].as_str().unwrap()));
    let quoted = |text: &str| format!("\"{}\"", text.replace('"', "\"\""));
    for separator in [",", ";"] {
        let names = Vec::from_iter(cells.keys().map(|name| name.to_uppercase().replace('_', " ")))
            .join(separator);
        let row =
            Vec::from_iter(cells.values().map(|it| quoted(it.as_str().unwrap()))).join(separator);
        world.write(
            "swe.CSV",
            format!("\u{feff}My rows\r\n{names}\r\n{row}\r\n{separator}{separator}\r\n"),
        );
        world.joust("pool import ../swe.CSV").exits(0).says("1 unchanged");
    }
}

#[test]
#[ignore = "needs pyarrow"]
fn parquet_reads_as_json_does_however_it_is_compressed() {
    let Some(python) = tool("JOUST_TEST_FORMATS_PYTHON") else { return };
    let world = World::new();
    world.write("swe.jsonl", instance(&world).to_string());
    world.json("pool import ../swe.jsonl");
    let write = "import pyarrow.json, pyarrow.parquet\nfor way in ('snappy', 'zstd', 'gzip'):\n \
        pyarrow.parquet.write_table(pyarrow.json.read_json('swe.jsonl'), way + '.parquet', compression=way)";
    CommandOutput::of(Command::new(python).args(["-c", write]).current_dir(&world.root)).exits(0);
    for way in ["snappy", "zstd", "gzip"] {
        assert_eq!(world.json(&format!("pool import ../{way}.parquet"))["unchanged"], 1, "{way}");
    }
}

#[test]
#[ignore = "needs PyPI"]
fn pytest_ids_find_their_tests_even_when_cut_short() {
    let world = sandboxed!();
    let tests = "import calc, pytest\n\n@pytest.mark.parametrize('sum', ['1 + 1', '1 + 2'])\n\
        def test_p(sum):\n    assert calc.add(1, int(sum[-1])) == eval(sum)\n";
    let changes = json!({"test_patch": replacing("tests/test_p.py", "", tests),
        "FAIL_TO_PASS": ["tests/test_p.py::test_p[1"], "PASS_TO_PASS": "[]"});
    world.write("swe.jsonl", with(&instance(&world), changes).to_string());
    world.json("pool import ../swe.jsonl");
    world.joust("pool verify").exits(0).says("2 tests to fix");
    assert_eq!(world.validate(ID, FIX)["resolved"], true);
    assert_eq!(
        world.validate(ID, &replacing("calc.py", BUGGY, "add = lambda a, b: 2\n"))["resolved"],
        false
    );
}

#[test]
#[ignore = "needs an image"]
fn a_lane_can_grade_with_the_instances_own_script_in_its_own_image() {
    let world = sandboxed!();
    let Some(base) = World::image() else { return };
    world.configure("patch.eval_script = true");
    let instance = instance(&world);
    world.write("image/testbed/calc.py", BUGGY);
    world.write("image/testbed/.git/the-fix", FIXED);
    world.write("image/Dockerfile", format!("FROM {base}\nCOPY testbed /testbed\n"));
    let script = format!(
        "#!/bin/bash\nset -uxo pipefail\ncd /testbed\ngit apply -v - <<'EOF'\n{}\nEOF\n\
         : '>>>>> Start Test Output'\npython3 -m unittest -v checks.sums\n: '>>>>> End Test Output'\n",
        instance["test_patch"].as_str().unwrap()
    );
    let harness = json!({"image": build_image(&world.root.join("image"), "joust-test-swe"),
        "eval_script": script, "log_parser": "parse_log_django"});
    world.write("swe.jsonl", with(&instance, harness).to_string());
    world.json("pool import ../swe.jsonl");
    world
        .joust("pool verify")
        .exits(0)
        .says("1 test to fix, 1 to keep passing")
        .says("eval_script");
    world.agent("fixer", &format!("assert not Path('/testbed/.git/the-fix').exists()\n{FIXER}"));
    assert_eq!(world.json(&format!("run --problem {ID} --agent fixer --score"))["score"], 1.0);
    let constant = replacing("calc.py", BUGGY, "add = lambda a, b: 5\n");
    has(&world.validate(ID, &constant)["reason"], "1 of 2 listed tests did not pass");
}
