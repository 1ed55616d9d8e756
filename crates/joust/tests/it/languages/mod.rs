//! Repositories in each language, with their real toolchains. `.ci/setup/languages` installs those
//! of the second tier. Each has the problem `sum`, whose `add` subtracts.

mod go;
mod jvm;
mod node;
mod ruby;
mod rust;

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};

use crate::support::{Bug, World, has, replacing};

/// The source file with the bug in it.
struct Source<'a> {
    path: &'a str,
    /// Holds `a - b`.
    text: &'a str,
}

impl Source<'_> {
    fn fixed(&self) -> String {
        self.text.replace("a - b", "a + b")
    }

    fn bug(&self, command: &str) -> Bug {
        let bug = empty("sum").tested_by(command);
        bug.before(self.path, self.text).after(self.path, &self.fixed())
    }

    fn patch(&self, from: &str, to: &str) -> String {
        assert!(self.text.contains(from), "{from}");
        replacing(self.path, self.text, &self.text.replace(from, to))
    }

    fn fix(&self) -> String {
        self.patch("a - b", "a + b")
    }

    /// An agent runs the visible tests by the plain command, which pass, and again with `add` broken further, when they
    /// must fail. It finds no trace of the fix or of the hidden tests, and then mends the bug.
    #[track_caller]
    fn is_mended_by_an_agent(&self, world: &World, language: &str, hidden_test: &str) {
        let trial = world.trial(&format!(
            r#"
def tests(env=None):
    return subprocess.run(PROBLEM["test_cmd"], cwd=PROBLEM["test_dir"], env=env, capture_output=True, text=True)
assert PROBLEM["language"] == {language:?}
files = [file for file in WORKSPACE.rglob("*") if file.is_file() and not file.is_symlink()]
assert not [file for file in files if {hidden_test:?}.encode() in file.read_bytes()]
assert {hidden_test:?} not in json.dumps(PROBLEM)
assert not subprocess.check_output(["git", "status", "--short", "--", ".joust-build"], cwd=WORKSPACE)
ran = tests()
assert ran.returncode == 0, repr((ran.stdout + ran.stderr)[-600:])
file = WORKSPACE / {:?}
text = file.read_text()
file.write_text(text.replace("a - b", "a * b"))
assert tests({{**os.environ, **PROBLEM["test_env"]}}).returncode != 0, "the broken code passed"
file.write_text(text.replace("a - b", "a + b"))"#,
            self.path
        ));
        assert_eq!(trial["score"], 1.0, "{trial:#}");
        let diff = trial["answer"]["diff"].as_str().unwrap();
        assert_eq!(diff.matches("diff --git").count(), 1, "{diff}");
    }
}

/// What `pool verify` says of the one problem.
fn verified(world: &World) -> Value {
    world.joust("pool verify --json").json()["problems"][0].take()
}

#[track_caller]
fn is_usable(world: &World, summary: &str) {
    let problem = verified(world);
    assert_eq!(problem["summary"], summary, "{problem:#}");
}

#[track_caller]
fn resolves(world: &World, patch: &str) {
    let result = world.validate("sum", patch);
    assert_eq!(result["resolved"], true, "{result:#}");
}

#[track_caller]
fn fails(world: &World, patch: &str, why: &str) {
    let result = world.validate("sum", patch);
    assert_eq!((&result["applied"], &result["resolved"]), (&json!(true), &json!(false)), "{patch}");
    has(&result["reason"], why);
}

/// Serves a folder on loopback, as a package index.
struct Index {
    server: Child,
    url: String,
}

impl Index {
    fn serve(folder: &Path) -> Self {
        let mut command = Command::new("python3");
        command.args(["-u", "-m", "http.server", "--bind", "127.0.0.1", "0"]).current_dir(folder);
        let mut server = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let said = BufReader::new(server.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Self { url: said.split(['(', ')']).nth(1).unwrap().to_owned(), server }
    }
}

impl Drop for Index {
    fn drop(&mut self) {
        self.server.kill().and_then(|()| self.server.wait()).unwrap();
    }
}

#[test]
fn a_missing_toolchain_names_what_to_install() {
    let world = sandboxed!();
    let rows = [
        ("cargo test", "Cargo.toml", "tests/a.rs", "", "rustup"),
        ("npm test", "package.json", "a.test.js", r#"{"scripts": {"test": "jest"}}"#, "nodejs"),
        ("go test ./...", "go.mod", "a_test.go", "", "golang-go"),
        ("./gradlew test", "pom.xml", "src/test/java/A.java", "@Test", "default-jdk"),
        ("bundle exec rspec", "Gemfile", "spec/a_spec.rb", "", "ruby-bundler"),
    ];
    world.import(rows.map(|(command, manifest, test, text, package)| {
        empty(package).tested_by(command).before(manifest, text).after(test, &format!("{text}\n"))
    }));
    let programs = world.root.join("programs");
    std::fs::create_dir(&programs).unwrap();
    let folders: Vec<_> = std::env::split_paths(&std::env::var_os("PATH").unwrap()).collect();
    let git = folders.iter().map(|folder| folder.join("git")).find(|git| git.exists()).unwrap();
    std::os::unix::fs::symlink(git, programs.join("git")).unwrap();
    let mut verify = world.command("pool verify --json");
    let verified =
        crate::support::CommandOutput::of(verify.env("PATH", programs).env_remove("JAVA_HOME"))
            .json();
    let problems = verified["problems"].as_array().unwrap();
    assert_eq!(problems.len(), rows.len());
    for problem in problems {
        has(&problem["reason"], "which is not on PATH");
        has(&problem["reason"], problem["id"].as_str().unwrap());
    }
}

#[test]
fn an_agent_runs_pythons_visible_tests_in_the_same_way() {
    let world = sandboxed!();
    let visible = crate::support::TESTS.replace("test_sum", "not_yet");
    world.import([Bug::new("sum").before("tests/test_calc.py", &visible)]);
    let source = Source { path: "calc.py", text: crate::support::BUGGY };
    source.is_mended_by_an_agent(&world, "python", "test_sum");
}

#[test]
fn a_command_for_the_wrong_half_of_a_repository_is_mended_and_compiling_again_has_room() {
    let world = sandboxed!().with("limits.disk_mb = 1");
    world.import([rust::inline().tested_by("npm test")]);
    is_usable(&world, "1 test to fix, 1 to keep passing");
}

/// A problem with none of `Bug::new`'s Python in its reference.
fn empty(id: &str) -> Bug {
    let tests = "tests/test_calc.py";
    Bug::new(id).after("calc.py", crate::support::BUGGY).before(tests, "").after(tests, "")
}
