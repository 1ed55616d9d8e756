//! Importing and verifying problems.

use serde_json::{Value, json};

use crate::support::{Bug, FIX, FIXED, TESTS, World, git, has};

fn edit_meta(world: &World, id: &str, edit: impl FnOnce(&mut Value)) {
    let path = format!("pool/{id}/meta.json");
    let mut meta = serde_json::from_str(&world.read(&path)).unwrap();
    edit(&mut meta);
    world.write(&path, meta.to_string());
}

#[test]
fn verify_sets_aside_each_unusable_problem_and_says_why() {
    let world = sandboxed!();
    let every_second = "
    def test_turns(self):
        with open('runs', 'a') as runs:
            runs.write('x')
            self.assertEqual(runs.tell() % 2, 1)
";
    for bug in [
        Bug::new("good"),
        Bug::new("flaky").after("tests/test_calc.py", &format!("{TESTS}{every_second}")),
        Bug::new("mended").before("calc.py", FIXED),
        Bug::new("unmended").after("calc.py", "def add(a, b):\n    return a\n"),
        Bug::new("needy").after("tests/test_calc.py", "import absent_package\n"),
        Bug::new("make").tested_by("make test"),
        Bug::new("lost"),
        Bug::new("stale"),
    ] {
        bug.write(&world);
    }
    edit_meta(&world, "lost", |meta| meta["base_commit"] = json!("1".repeat(40)));
    world.write("pool/stale/reference.diff", FIX.replace("a - b", "a / b"));
    for file in ["meta.json", "reference.diff"] {
        world.write(&format!("pool/twin/{file}"), world.read(&format!("pool/good/{file}")));
    }
    world.import([]);

    let verified = world.json("pool verify");
    let problem = |id: &str| {
        verified["problems"].as_array().unwrap().iter().find(|problem| problem["id"] == id).unwrap()
    };
    assert_eq!(
        (&problem("good")["usable"], &problem("good")["reason"]),
        (&json!(true), &Value::Null)
    );
    for (id, why) in [
        ("flaky", "flaky: `tests.test_calc.Sums.test_turns`"),
        ("mended", "needs no fix"),
        ("unmended", "fails even with it"),
        ("needy", "absent_package"),
        ("make", "its tests run with `make test`"),
        ("lost", "cannot be built: cannot fetch commit"),
        ("stale", "the reference does not apply"),
        ("twin", "the same problem as `good`"),
    ] {
        assert_eq!(problem(id)["usable"], false);
        has(&problem(id)["reason"], why);
    }
    let oracle = world.json("eval --oracle --all");
    assert_eq!(
        (&oracle["mean_score"], oracle["trials"].as_array().unwrap().len()),
        (&json!(1.0), 1)
    );
    world.joust("run --problem mended --score").exits(2).says("is set aside: needs no fix");
}

#[test]
fn one_bad_problem_does_not_stop_an_import() {
    let world = World::new();
    ["good", "cut", "short", "bare", "prose", "secret"]
        .iter()
        .for_each(|id| Bug::new(id).write(&world));
    world.write("pool/cut/meta.json", "{\"repo_name\": ");
    edit_meta(&world, "short", |meta| meta["base_commit"] = json!("abc123"));
    edit_meta(&world, "secret", |meta| {
        meta["repo_url"] = json!("https://me:hunter2@git.invalid/a")
    });
    std::fs::remove_file(world.root.join("pool/bare/reference.diff")).unwrap();
    world.write("pool/prose/reference.diff", "Not a diff.\n");

    let import = world.json("pool import ../pool");
    assert_eq!(import["added"], 1);
    let reasons = [
        "bare/reference.diff: no such file",
        "cut/meta.json",
        "prose/reference.diff",
        "password",
        "all 40 digits",
    ];
    assert_eq!(import["skipped"].as_array().unwrap().len(), reasons.len());
    reasons
        .iter()
        .enumerate()
        .for_each(|(index, why)| has(&import["skipped"][index]["reason"], why));
    assert!(!import.to_string().contains("hunter2"));

    assert_eq!(world.json("pool import ../pool --problems good")["unchanged"], 1);
    world.joust("pool import ../pool/cut").exits(2).says("cut/meta.json").says("fix:");
    world.joust("pool import ../repos").exits(2).says("no problems in it");
    world.joust("pool import ../pool --problems god").exits(2).says("did you mean `good`?");
}

#[test]
fn a_problem_reads_the_same_however_its_files_were_saved() {
    let world = World::new();
    Bug::new("0930").write(&world);
    edit_meta(&world, "0930", |meta| {
        meta["merged_at"] = json!("2026-06-03T00:00:00Z");
        meta["das_score"] = json!(12.5);
    });
    world.import([]);
    edit_meta(&world, "0930", |meta| {
        meta["base_commit"] = json!(meta["base_commit"].as_str().unwrap().to_uppercase());
        meta["test_cmd"] = json!("python -m unittest tests/test_calc.py");
        meta["merged_at"] = json!("2026-06-03");
        meta["das_score"] = json!("12.5");
    });
    world.write(
        "pool/0930/meta.json",
        format!("\u{feff}{}\r\n\r\n", world.read("pool/0930/meta.json")),
    );
    assert_eq!(world.json("pool import ../pool")["unchanged"], 1);
    world.joust("run --problem 0930 --show-ref").exits(0).says("+    return a + b");
    world.joust("run --problem 930 --show-ref").exits(1).says("did you mean `0930`?");
}

#[test]
fn a_test_that_prints_in_the_middle_of_its_result_is_read_correctly() {
    let world = sandboxed!();
    let loud = TESTS.replace(
        "(self):\n",
        "(self):\n        __import__('os').write(2, b'ok\\nFAILED test_zero ... ')\n",
    );
    world.import([Bug::new("sum").after("tests/test_calc.py", &loud)]);
    assert_eq!(
        world.json("pool verify")["problems"][0]["summary"],
        "1 test to fix, 1 to keep passing"
    );
    assert_eq!(world.validate("sum", FIX)["resolved"], true);
}

#[test]
fn a_repository_is_cloned_through_the_users_mirror_and_then_needed_no_more() {
    let world = sandboxed!();
    Bug::new("sum").write(&world);
    edit_meta(&world, "sum", |meta| meta["repo_url"] = json!("mirrored:sum"));
    world.import([]);
    let repos = world.root.join("repos");
    git(
        &world.root,
        &format!("config --file gitconfig 'url.{}/.insteadOf' mirrored:", repos.display()),
    );
    let mut verify = world.command("pool verify");
    crate::support::CommandOutput::of(
        verify.env("GIT_CONFIG_GLOBAL", world.root.join("gitconfig")),
    )
    .exits(0);
    std::fs::remove_dir_all(repos).unwrap();
    assert_eq!(world.json("eval --oracle")["mean_score"], 1.0);
}

#[test]
fn overrides_correct_a_repositorys_command_paths_and_variables() {
    let world = sandboxed!();
    let tests = format!("import os, vendored\nassert os.environ['MODE'] == 'quick'\n{TESTS}");
    world.import([Bug::new("sum")
        .before("lib/vendored.py", "")
        .after("tests/test_calc.py", &tests)
        .tested_by("tox")]);
    world.joust("pool verify").exits(1).says("set `test_cmd`");
    world.configure("[lanes.main.patch.repos.'Test/Calc']\ntest_cmd = 'python -m unittest'\npaths = ['lib']\nenv.MODE = 'quick'");
    world.joust("pool verify").exits(0).says("1 usable");
}

#[test]
fn a_rare_failure_of_an_unrelated_test_costs_neither_the_problem_nor_a_fix() {
    // The count is kept outside the workspace, so these runs go without the sandbox.
    let world = World::new();
    let racing = |name: &str| {
        let count = world.write(&format!("{name}.count"), "");
        let fails = world.root.join(format!("{name}.fails"));
        format!(
            "    def test_{name}(self):
        open({count:?}, 'a').write('.')
        self.assertNotIn(str(len(open({count:?}).read())), open({fails:?}).read().split())
"
        )
    };
    let tests = format!("{TESTS}{}{}", racing("seen"), racing("missed"));
    world.import([Bug::new("sum").after("tests/test_calc.py", &tests)]);
    world.write("seen.fails", "5");
    world.write("missed.fails", "");
    let verified = world.json("pool verify --no-sandbox");
    assert_eq!(verified["problems"][0]["summary"], "1 test to fix, 2 to keep passing");

    for (fails, score) in [("1 2", 1.0), ("1 2 3", 0.0)] {
        world.write("missed.count", "");
        world.write("missed.fails", fails);
        assert_eq!(world.json("eval --oracle --all --no-sandbox")["mean_score"], score);
    }
}

#[test]
fn an_operator_reads_rewords_and_removes_any_problem() {
    let world = sandboxed!();
    world.import(Bug::many(3));
    world.seat_idle_king();
    world.json("pool hold-out --problems sum-0");
    world.joust("info sum-0").exits(1);
    world
        .joust("pool show sum-0")
        .exits(0)
        .says("gives -1")
        .says("held out")
        .says("+    return a + b");

    world.write("issue.md", "\u{feff}# Sums are wrong\r\n\r\nTwo and three make five.\r\n");
    for id in ["sum-0", "sum-1"] {
        assert_eq!(world.json(&format!("pool edit {id} --issue ../issue.md"))["changed"], true);
    }
    let shown = world.json("pool show sum-0");
    assert_eq!([&shown["title"], &shown["held_out"]], [&json!("Sums are wrong"), &json!(true)]);
    let mut edit = world.command("pool edit sum-1");
    crate::support::CommandOutput::of(edit.env("VISUAL", "sed -i s/five/5/"))
        .exits(0)
        .says("Reworded");
    has(&world.read_json("arena/lanes/main/practice/sum-1.json")["issue_body"], "make 5.");
    world.write("issue.md", "\n");
    world.joust("pool edit sum-1 --issue ../issue.md").exits(2).says("it is empty");

    world.joust("pool remove sum-1 sum-9").exits(2).says("no problem `sum-9`");
    assert_eq!(world.json("pool remove sum-0,sum-1")["removed"], json!(["sum-0", "sum-1"]));
    assert!(!world.root.join("arena/lanes/main/practice/sum-1.json").exists());
    assert_eq!(
        world.json("pool hold-out --share 0"),
        json!({"held_out": [], "practice": ["sum-2"]})
    );
}
