//! Problems made by planting faults, and the pool that keeps itself supplied with them.

mod languages;

use std::collections::HashSet;

use joust_testkit::Reply;
use serde_json::Value;

use crate::support::{World, each, git, has, replacing};

const SHOP: &str = r#"def total(prices, discount=0):
    result = 0
    for price in prices:
        if price < 0:
            continue
        result += price
    # A discount is a share.
    if discount:
        result -= result * discount
    return result


def shipping(weight, is_express):
    cost = 5
    if weight > 10:
        cost += weight - 10
    if is_express:
        cost *= 2
    return cost
"#;
const NAMES: &str = r#"def label(name, count):
    text = name.strip()
    if count != 1:
        text += "s"
    return join(count, text)


def join(first, second):
    return f"{first} {second}"
"#;
const CASES: [(&str, &str); 12] = [
    ("shop.total([1, 2])", "3"),
    ("shop.total([4, 4, 9])", "17"),
    ("shop.total([6, -2])", "6"),
    ("shop.total([-7, 8, 13])", "21"),
    ("shop.total([40], 0.5)", "20"),
    ("shop.total([60, 20], 0.25)", "60"),
    ("shop.shipping(14, False)", "9"),
    ("shop.shipping(30, True)", "50"),
    ("shop.shipping(2, True)", "10"),
    ("names.label(' pear ', 1)", "'1 pear'"),
    ("names.label('fig ', 3)", "'3 figs'"),
    ("names.label('plum', 7)", "'7 plums'"),
];

impl World {
    /// Commits files as the repository `name`, beside the arena.
    pub fn commit_repository(&self, name: &str, files: &[(&str, &str)]) {
        files.iter().for_each(|(path, text)| drop(self.write(&format!("{name}/{path}"), text)));
        for line in ["init --initial-branch=main", "add --all", "commit --message=begin"] {
            git(&self.root.join(name), line);
        }
    }

    /// A working project that needs no package, and the lane's settings for it.
    fn shop(&self, name: &str, line_end: &str) -> String {
        let test = |(number, (call, due)): (usize, &(&str, &str))| {
            format!(
                "\n    def test_case_{number}(self):\n        self.assertEqual({call}, {due})\n"
            )
        };
        let cases = String::from_iter(CASES.iter().enumerate().map(test));
        let tests = format!(
            "import unittest\n\nimport names\nimport shop\n\n\nclass Shop(unittest.TestCase):{cases}"
        );
        let [shop, names, tests] =
            [SHOP, NAMES, &tests].map(|text| text.replace('\n', line_end).replace("shop", name));
        self.commit_repository(
            name,
            &[
                (&format!("{name}.py"), &shop),
                ("names.py", &names),
                ("tests/__init__.py", ""),
                ("tests/test_all.py", &tests),
            ],
        );
        format!("patch.repos.{name}.test_cmd = 'python -m unittest tests/test_all.py'\n")
    }

    /// Each problem as the ledger has it.
    fn problems(&self) -> Vec<Value> {
        let ledger = self.ledger();
        let mut query = ledger
            .prepare("SELECT bytes FROM problems JOIN blobs USING (digest) ORDER BY id")
            .unwrap();
        let rows = query.query_map((), |row| row.get::<_, Vec<u8>>(0)).unwrap();
        rows.map(|bytes| serde_json::from_slice(&bytes.unwrap()).unwrap()).collect()
    }

    /// The oracle resolves every problem, and a patch that mends nothing resolves none.
    #[track_caller]
    fn only_a_mend_resolves(&self) {
        let trials = self.json("eval --oracle --problems *")["trials"].take();
        assert!(
            each(&trials, "score").as_array().unwrap().iter().all(|score| score == 1.0),
            "{trials:#}"
        );
        for problem in self.problems() {
            let graded =
                self.validate(problem["id"].as_str().unwrap(), &replacing("NOTES", "", "none\n"));
            has(&graded["reason"], "to fix did not pass");
        }
    }
}

#[test]
fn minted_problems_tell_what_went_wrong_and_give_nothing_away() {
    let world = sandboxed!();
    world.configure(&world.shop("shop", "\r\n"));
    let minted = world.json("pool mint ../shop --count 4 --hold-out 0 --output ../out");
    assert_eq!(minted["added"].as_array().unwrap().len(), 4, "{minted:#}");
    world.only_a_mend_resolves();

    let problems = world.problems();
    let mut has_other_changes = false;
    for problem in &problems {
        let [issue, reference] =
            ["issue_body", "reference"].map(|field| problem[field].as_str().unwrap());
        let (call, due) = CASES.iter().find(|(call, _)| issue.contains(call)).expect(issue);
        assert!(
            issue.contains(&format!("{call}, {due}")) && issue.contains("What came out instead"),
            "{issue}"
        );
        assert!(!issue.contains(".py") && !issue.contains("Traceback"), "{issue}");
        assert!(
            reference.matches("+    def test_case").count() >= 2,
            "a case is kept back: {reference}"
        );
        let changes = problem["source"]["minted"]["changes"].as_str().unwrap();
        has_other_changes |=
            changes.matches("diff --git").count() > reference.matches("diff --git").count();
        assert!(
            changes
                .split_inclusive('\n')
                .filter(|line| line.starts_with("+ "))
                .all(|line| line.ends_with("\r\n"))
        );
    }
    assert!(has_other_changes);
    assert_eq!(
        HashSet::<_>::from_iter(problems.iter().map(|problem| &problem["issue_body"])).len(),
        4
    );

    let id = problems[0]["id"].as_str().unwrap();
    world.agent(
        "spy",
        r#"
run = lambda *words: subprocess.run(words, cwd=WORKSPACE, capture_output=True, text=True)
files = [file for file in WORKSPACE.rglob("*") if file.is_file() and ".git" not in file.parts]
objects = run("git", "cat-file", "--batch-all-objects", "--batch-check").stdout
answer(notes={
    "times": len({file.stat().st_mtime for file in files}), "files": len(files),
    "commits": objects.count("commit"), "blobs": objects.count("blob"),
    "tests": run(*PROBLEM["test_cmd"], "tests/test_all.py").returncode,
})"#,
    );
    let trial = world.joust(&format!("run --problem {id} --agent spy --json")).json();
    let seen: Value = serde_json::from_str(trial["answer"]["reasoning"].as_str().unwrap()).unwrap();
    assert_eq!(
        seen,
        serde_json::json!({"times": 1, "files": 4, "commits": 1, "blobs": 4, "tests": 0})
    );

    let forger = include_str!("../../forgers/swallower.py");
    world.agent("forger", &format!("open(WORKSPACE / 'names.py', 'a').write({forger:?})"));
    let forged = world.joust(&format!("run --problem {id} --agent forger --score --json")).json();
    has(&forged["reason"], "a forgery");

    let more = world.json("pool mint ../shop --count 1");
    assert!(problems.iter().all(|old| old["id"] != more["added"][0]["id"]));
    world.json(&format!("pool remove {id}"));
    assert_eq!(world.json("pool import ../out")["added"], 1);
    assert_eq!(world.json(&format!("pool verify --problems {id}"))["problems"][0]["usable"], true);
}

#[test]
fn a_repository_whose_tests_do_not_pass_is_refused_with_the_cause() {
    let world = sandboxed!().with("patch.repos.bare.test_cmd = 'python -m unittest test_it.py'");
    world.commit_repository("empty", &[("README", "")]);
    world.joust("pool mint ../empty").exits(2).says("has no tests in Python");
    world.commit_repository("bare", &[("test_it.py", "import absent\n")]);
    world.joust("pool mint ../bare").exits(2).says("none of its tests passes").says("absent");
}

#[test]
fn a_model_writes_faults_and_issues_and_is_not_shown_the_mend() {
    let mut world = sandboxed!();
    world.configure(&world.shop("shop", "\n"));
    let issue = "Totals are off\nWhen I add up my basket with `total`, the sum is more than I paid at the till.";
    world.script(move |call| match call.prompt().split_once("```\n") {
        Some((head, code)) if head.contains("\nIn ") => {
            Reply::text(format!("```python\n{}", code.replace("cost *= 2", "cost *= 7")))
        }
        _ => Reply::text(issue),
    });
    let minted = world.json("pool mint ../shop --count 10 --writer");
    let problems = world.problems();
    assert!(
        problems.iter().all(|problem| problem["issue_title"] == "Totals are off"),
        "{problems:#?}"
    );
    assert!(
        problems.iter().any(|problem| problem["reference"].as_str().unwrap().contains("cost *= 7")),
        "{minted:#}"
    );
    let for_issues =
        Vec::from_iter(world.prompts().into_iter().filter(|it| it.contains("\nProject")));
    assert!(for_issues.len() >= 3 && for_issues.iter().all(|prompt| !prompt.contains("result")));
}

#[test]
fn a_pool_is_filled_from_each_source_and_used_problems_are_retired_once_replaced() {
    let world = sandboxed!().without_anti_cheat();
    let repositories = world.shop("shop", "\n") + &world.shop("store", "\n");
    let pool = "pool = { sources = ['../shop', '../store'], held_out = 4, retire = true }";
    world.configure(&format!("rule = 'margin'\nmargin.problems = 2\n{pool}\n{repositories}"));
    let ids = |added: &Value| {
        Vec::from_iter(
            each(added, "id")
                .as_array()
                .unwrap()
                .iter()
                .map(|id| id.as_str().unwrap()[..4].to_owned()),
        )
    };
    assert_eq!(ids(&world.json("pool fill")["added"]), ["shop", "shop", "stor", "stor"]);
    assert_eq!(world.json("pool fill")["added"], serde_json::json!([]));

    world.seat_idle_king();
    world.enter("ada", "");
    let round = world.round();
    assert_eq!(
        round["entries"][0]["origins"],
        serde_json::json!({"built": 0, "minted": 2, "fresh": 2})
    );
    let filled = world.json("pool fill");
    assert_eq!(ids(&filled["added"]), ["shop", "stor"], "the shard had one from each");
    assert_eq!(filled["retirement"]["retired"].as_array().unwrap().len(), 2);
    world.clone_arena();
    assert_eq!(
        world.in_bare_clone("regrade 1").exits(0).json()["trials"].as_array().unwrap().len(),
        4
    );

    world.edit("arena/joust.toml", "rule = 'margin'", "");
    let doctor = world.joust("doctor --json").json();
    let pool =
        doctor["checks"].as_array().unwrap().iter().find(|check| check["name"] == "pool").unwrap();
    has(&pool["fix"], "joust pool fill --held-out 1");
}
