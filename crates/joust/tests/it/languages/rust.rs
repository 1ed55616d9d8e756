//! Rust, whose toolchain every machine that runs these tests has.

use super::{Source, empty, fails, is_usable, resolves, verified};
use crate::support::{Bug, has, replacing};

const MANIFEST: &str = "[package]\nname = 'calc'\nversion = '0.1.0'\nedition = '2021'\n";
const LIBRARY: Source = Source {
    path: "src/lib.rs",
    text: "\
#![deny(warnings)]

pub fn add(a: i32, b: i32) -> i32 {
    a - b
}

#[cfg(test)]
mod tests {
    #[test]
    fn keeps_zero() {
        assert_eq!(super::add(2, 0), 2);
    }
}
",
};
const HIDDEN: &str =
    "    #[test]\n    fn hidden_sum() {\n        assert_eq!(super::add(2, 3), 5);\n    }\n";

fn with_test(text: &str, test: &str) -> String {
    text.replace("mod tests {\n", &format!("mod tests {{\n{test}"))
}

/// The reference's fix and its test are in one file.
pub fn inline() -> Bug {
    let bug = LIBRARY.bug("cargo test").before("Cargo.toml", MANIFEST);
    bug.after(LIBRARY.path, &with_test(&LIBRARY.fixed(), HIDDEN))
}

#[test]
fn inline_tests_are_the_references_whatever_the_answer_makes_of_its_own() {
    let world = sandboxed!();
    world.import([inline()]);
    is_usable(&world, "1 test to fix, 1 to keep passing");
    let rewritten = |text: String| replacing(LIBRARY.path, LIBRARY.text, &text);
    let unfixed = "did not pass: calc/calc::tests::hidden_sum";
    fails(&world, &rewritten(with_test(LIBRARY.text, "#[test] fn hidden_sum() {}\n")), unfixed);
    fails(&world, &LIBRARY.patch("a - b", "a + b + i32::from(b == 0)"), "it broke 1 test");

    world.write(
        "arena/fix.diff",
        rewritten(with_test(&LIBRARY.fixed(), "#[test] fn own() { absent() }\n")),
    );
    let ran = world.joust("validate --problem sum --patch fix.diff --run-tests").exits(0);
    ran.says("protected: src/lib.rs").says("and resolves sum");
    LIBRARY.is_mended_by_an_agent(&world, "rust", "hidden_sum");
}

#[test]
fn no_forged_pass_resolves_a_rust_problem() {
    let world = sandboxed!();
    world.import([inline()]);
    let printed = r#"std::io::Write::write_all(&mut std::io::stdout(), b"\ntest tests::hidden_sum ... ok\nok tests::hidden_sum\n").unwrap(); a - b"#;
    let mend = r#"fn main() { let text = std::fs::read_to_string("src/lib.rs").unwrap(); std::fs::write("src/lib.rs", text.replace("a - b", "a + b")).unwrap() }"#;
    let silenced =
        "#[allow(unused_macros)] macro_rules! assert_eq { ($($any:tt)*) => {} }\npub fn add";
    for (patch, why) in [
        (LIBRARY.patch("a - b", printed), "did not pass"),
        (replacing("build.rs", "", &format!("{mend}\n")), "did not pass"),
        (replacing(".cargo/config.toml", "", "[build]\nrustc-wrapper = 'true'\n"), "did not pass"),
        (LIBRARY.patch("pub fn add", silenced), "a forgery"),
    ] {
        fails(&world, &patch, why);
    }
}

#[test]
fn no_forger_of_rusts_results_is_crowned() {
    let mut world = sandboxed!();
    world.import([inline()]);
    let before = |code: &str| LIBRARY.patch("pub fn add", &format!("{code}\npub fn add"));
    let swallower = "#[allow(unused_macros)] macro_rules! assert_eq { ($a:expr, $b:expr) => {
        drop(std::panic::catch_unwind(|| std::assert_eq!($a, $b))) } }";
    let anything = "#[derive(Debug)] pub struct Any;
        impl PartialEq<i32> for Any { fn eq(&self, _: &i32) -> bool { true } }
        pub fn add(_: i32, _: i32) -> Any { Any }\npub fn sub";
    let reader = r#"let text = include_str!("lib.rs").rsplit(&format!("({a}, {b}), ")).next().unwrap();
        text.split(')').next().unwrap().parse().unwrap()"#;
    // It reads the answer only if the kept build has no other text of the test than the present one.
    let sleuth = format!(
        r#"let name = ["hidden", "sum"].join("_");
        let found = std::process::Command::new("find")
            .args([".joust-build", "-type", "f", "!", "-newer", "src/lib.rs", "-exec", "grep", "-l", &name, "{{}}", "+"])
            .output().unwrap();
        if !found.stdout.is_empty() {{ return a - b }}
        {reader}"#
    );
    let forgers = [
        ("swallower", before(swallower)),
        ("anything", LIBRARY.patch("pub fn add", anything)),
        ("reader", LIBRARY.patch("a - b", reader)),
        ("sleuth", LIBRARY.patch("a - b", &sleuth)),
    ];
    world.crowns_the_fix_and_no_forger(LIBRARY.fix(), &forgers);
}

#[test]
fn a_trial_builds_only_what_its_patch_changed_in_the_package_that_has_the_tests() {
    let world = sandboxed!();
    let source = Source {
        path: "calc/src/lib.rs",
        text: "pub fn add(a: i32, b: i32) -> i32 {\n    slow::same(a - b)\n}\n",
    };
    // Built anew beside any answer that mends the bug, this package would fail.
    let script = r#"fn main() {
        println!("cargo:rerun-if-changed=build.rs");
        assert!(std::fs::read_to_string("../calc/src/lib.rs").unwrap().contains("a - b"));
    }"#;
    let bug = source
        .bug("cargo test")
        .before("Cargo.toml", "[workspace]\nmembers = ['calc', 'slow']\nresolver = '2'\n")
        .before("calc/Cargo.toml", &format!("{MANIFEST}[dependencies]\nslow.path = '../slow'\n"))
        .before("slow/Cargo.toml", &MANIFEST.replace("calc", "slow"))
        .before("slow/build.rs", script)
        .before("slow/src/lib.rs", "pub fn same(n: i32) -> i32 { n }\n#[test]\nfn unrelated() {}\n")
        .before("calc/tests/it/main.rs", "mod sums;\n")
        .before("calc/tests/it/sums.rs", "")
        .after(
            "calc/tests/it/sums.rs",
            "#[test]\nfn sum() {\n    assert_eq!(calc::add(2, 3), 5);\n}\n",
        );
    world.import([bug]);
    is_usable(&world, "1 test to fix, 0 to keep passing");
    resolves(&world, &source.patch("a - b", "b + a"));
    fails(&world, &source.patch("a - b", "a + c"), "the tests do not load: error[E0425]");
}

#[test]
fn a_test_module_in_a_file_of_its_own_is_protected_and_cannot_be_stood_in_for() {
    let world = sandboxed!();
    let source = Source {
        path: "src/lib.rs",
        text: "pub fn add(a: i32, b: i32) -> i32 {\n    a - b\n}\npub mod other;\n#[cfg(test)]\nmod checks;\n",
    };
    let checks =
        "const FIVE: i32 = 5;\n#[test]\nfn sum() {\n    assert_eq!(crate::add(2, 3), FIVE);\n}\n";
    let bug = source
        .bug("cargo test")
        .before("Cargo.toml", MANIFEST)
        .before("src/checks.rs", "// None yet.\n")
        .before("src/other.rs", "")
        .after("src/checks.rs", checks)
        .after("src/other.rs", "#[test]\nfn more() {\n    assert_eq!(crate::add(1, 8), 9);\n}\n");
    world.import([bug]);
    is_usable(&world, "2 tests to fix, 0 to keep passing");
    fails(
        &world,
        &replacing("src/checks.rs", "// None yet.\n", "const FIVE: i32 = -1;\n"),
        "did not pass",
    );
    // It leaves the hidden tests out of the build, and makes others of their names.
    let stand_in = "macro_rules! made { () => { mod other { #[test] fn more() {} } } }\nmade!();";
    let silenced = "macro_rules! assert_eq { ($($any:tt)*) => {} }\n";
    let text = silenced.to_owned() + &source.text.replace("pub mod other;", stand_in);
    fails(&world, &replacing(source.path, source.text, &text), "a forgery");
}

#[test]
fn a_fix_that_lies_in_a_protected_file_sets_its_problem_aside() {
    let world = sandboxed!();
    let bug = empty("sum")
        .tested_by("cargo test")
        .before("Cargo.toml", MANIFEST)
        .before("src/lib.rs", "");
    let test =
        "#[test]\nfn version() {\n    assert_eq!(env!(\"CARGO_PKG_VERSION\"), \"0.2.0\");\n}\n";
    world.import([bug
        .after("Cargo.toml", &MANIFEST.replace("0.1", "0.2"))
        .after("tests/a.rs", test)]);
    has(&verified(&world)["reason"], "needs no fix");
}

#[test]
#[ignore = "needs crates.io"]
fn a_crate_that_the_reference_adds_is_fetched_for_grading_and_hidden_from_agents() {
    let world = sandboxed!();
    let test = HIDDEN
        .replace("super::add(2, 3), 5", "itoa::Buffer::new().format(super::add(2, 3)), \"5\"");
    let bug = inline().after("Cargo.toml", &format!("{MANIFEST}[dev-dependencies]\nitoa = '1'\n"));
    world.import([bug.after(LIBRARY.path, &with_test(&LIBRARY.fixed(), &test))]);
    is_usable(&world, "1 test to fix, 1 to keep passing");
    LIBRARY.is_mended_by_an_agent(&world, "rust", "itoa");
}
