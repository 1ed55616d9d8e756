//! What real repositories hold besides text, and what their tests do besides asserting.

use serde_json::{Value, json};

use crate::support::{BUGGY, Bug, FIX, FIXED, TESTS, World, git, has, replacing};

fn with_test(body: &str) -> String {
    format!("{TESTS}\n    def test_more(self):\n        {body}\n")
}

fn summary(world: &World) -> Value {
    let problem = world.joust("pool verify --json").json()["problems"][0].take();
    assert_eq!(problem["usable"], true, "{problem:#}");
    problem["summary"].clone()
}

#[test]
fn binary_files_and_line_ends_are_as_git_makes_them() {
    let world = sandboxed!();
    let long = String::from_iter((0..3000).map(|number| format!("\0{number}")));
    let check = "self.assertEqual([open(name, 'rb').read()[-4:] for name in ('new.bin', 'long.bin', 'old.bat', 'tests/new.bat')], \
        [b'\\0new', b'more', b'ld\\r\\n', b'ew\\r\\n'])";
    world.import([Bug::new("sum")
        .before(".gitattributes", "*.bat text eol=crlf\n")
        .before("old.bat", "old\n")
        .before("long.bin", &long)
        .after("long.bin", &format!("{long}more"))
        .after("new.bin", "\0new")
        .after("tests/new.bat", "new\n")
        .after("tests/test_calc.py", &with_test(check))]);
    let reference = world.read("pool/sum/reference.diff");
    assert!(reference.contains("\ndelta ") && reference.contains("\nliteral 4"));
    assert_eq!(summary(&world), "1 test to fix, 2 to keep passing");

    let repo = world.root.join("repos/sum");
    world.write("repos/sum/stray.bin", "\0stray");
    git(&repo, "add stray.bin");
    let stray = git(&repo, "diff --cached --binary");
    for patch in [format!("{stray}{FIX}"), format!("{FIX}{stray}"), reference] {
        assert_eq!(world.validate("sum", &patch)["resolved"], true, "{patch}");
    }
}

#[test]
fn a_submodule_is_checked_out_and_one_that_is_gone_is_named() {
    let world = sandboxed!();
    Bug::new("cases").write(&world);
    let cases = world.root.join("repos/cases");
    for id in ["kept", "lost"] {
        let repo = world.write(&format!("repos/{id}/NAME"), "").with_file_name("");
        git(&repo, "init --initial-branch=main");
        git(
            &repo,
            &format!("-c protocol.file.allow=always submodule add {} cases", cases.display()),
        );
        let url = if id == "kept" { "../cases" } else { "../gone" };
        git(&repo, &format!("config --file .gitmodules submodule.cases.url {url}"));
        let tests = format!("assert open('cases/NAME').read() == 'cases'\n{TESTS}");
        Bug::new(id).after("tests/test_calc.py", &tests).write(&world);
    }
    world.json("pool import ../pool --problems kept,lost");
    let verified = world.json("pool verify");
    assert_eq!(verified["problems"][0]["usable"], true, "{verified:#}");
    has(&verified["problems"][1]["reason"], "its submodule `cases` could not be fetched");
}

#[test]
fn source_may_lie_in_a_packages_test_module_and_tests_may_be_loud() {
    let world = sandboxed!();
    let tests =
        with_test("print('x' * (6 << 20))").replace("import calc", "from shop.test import calc");
    world.import([Bug::new("sum")
        .before("shop/__init__.py", "")
        .before("shop/test/__init__.py", "")
        .before("shop/test/calc.py", BUGGY)
        .after("shop/test/calc.py", FIXED)
        .after("tests/test_calc.py", &tests)]);
    assert_eq!(summary(&world), "1 test to fix, 2 to keep passing");
    assert_eq!(
        world.validate("sum", &replacing("shop/test/calc.py", BUGGY, FIXED))["resolved"],
        true
    );
}

#[test]
fn a_test_named_by_an_address_is_left_out_and_one_named_by_the_year_is_found_again() {
    // The year is kept outside the workspace, so these runs go without the sandbox.
    let world = World::new();
    let year = world.write("year", "2026");
    let names = format!(
        "setattr(Sums, f'test_at_{{id(unittest)}}', Sums.test_zero)\n\
         setattr(Sums, 'test_in_' + open({year:?}).read(), Sums.test_zero)\n"
    );
    world.import([Bug::new("sum").after("tests/test_calc.py", &format!("{TESTS}{names}"))]);
    let verified = world.json("pool verify --no-sandbox");
    assert_eq!(verified["problems"][0]["summary"], "1 test to fix, 2 to keep passing");
    world.write("year", "2027");
    assert_eq!(world.json("eval --oracle --all --no-sandbox")["mean_score"], json!(1.0));
}
