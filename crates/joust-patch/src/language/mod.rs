//! The languages that joust can test, and how to tell which one a problem is in.

pub mod fetch;
pub mod go;
pub mod jvm;
pub mod node;
pub mod project;
pub mod python;
#[cfg(test)]
mod reports;
mod repository;
pub mod ruby;
pub mod rust;
pub mod script;
pub mod toolchain;

use std::path::Path;

use joust_core::{Changes, Error, Result, text};
use serde::Serialize;

pub use self::repository::Repository;
use crate::tree::{self, Tree};

/// Changes whenever a project would be installed, built or run in another way.
pub const VERSION: u32 = 2;
/// In a workspace, the folder that holds dependencies and compiled files.
pub const BUILD_FOLDER: &str = ".joust-build";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Language {
    #[default]
    Python,
    Rust,
    TypeScript,
    Go,
    Jvm,
    Ruby,
}

impl Language {
    pub const ALL: [Self; 6] =
        [Self::Python, Self::Rust, Self::TypeScript, Self::Go, Self::Jvm, Self::Ruby];

    /// The language of a source file.
    pub fn of_file(path: &str) -> Option<Self> {
        Some(match path.rsplit_once('.')?.1 {
            "py" | "pyi" | "pyx" => Self::Python,
            "rs" => Self::Rust,
            "ts" | "tsx" | "mts" | "cts" | "js" | "jsx" | "mjs" | "cjs" | "vue" => Self::TypeScript,
            "go" => Self::Go,
            "java" | "kt" | "scala" | "groovy" => Self::Jvm,
            "rb" => Self::Ruby,
            _ => return None,
        })
    }

    pub fn of_command(command: &[String]) -> Result<Self> {
        Ok(match command.first().map_or("", |program| tree::name(program)) {
            program if program.starts_with("python") => Self::Python,
            "pytest" | "py.test" | "manage.py" | "runtests.py" => Self::Python,
            "cargo" => Self::Rust,
            "npm" | "npx" | "pnpm" | "yarn" | "bun" | "node" | "vitest" | "jest" | "mocha"
            | "ava" | "tape" => Self::TypeScript,
            "go" => Self::Go,
            "gradle" | "gradlew" | "mvn" | "mvnw" => Self::Jvm,
            "bundle" | "rspec" | "ruby" | "rake" | "rails" => Self::Ruby,
            _ => return Err(unknown_runner(command)),
        })
    }

    /// What runs the tests in these files, where a repository says nothing else. Not for the JVM or Ruby.
    pub fn usual_command(self, named: &[String]) -> Vec<String> {
        match self {
            Self::Python => [&project::words("python -m pytest --tb=short -q"), named].concat(),
            Self::Rust => project::words("cargo test"),
            Self::Go => project::words("go test ./..."),
            _ => project::words("npm test"),
        }
    }

    /// Whether the file is a test, or something that only tests use.
    pub fn is_test(self, path: &str) -> bool {
        match self {
            Self::Python => python::is_test(path),
            Self::Rust => rust::is_test(path),
            Self::TypeScript => node::is_test(path),
            Self::Go => go::is_test(path),
            Self::Jvm => jvm::is_test(path),
            Self::Ruby => ruby::is_test(path),
        }
    }

    /// Whether the file decides what is installed. Python's recipe reads its own.
    pub fn is_manifest(self, path: &str) -> bool {
        match self {
            Self::Python => false,
            Self::Rust => rust::is_manifest(path),
            Self::TypeScript => node::is_manifest(path),
            Self::Go => go::is_manifest(path),
            Self::Jvm => jvm::is_manifest(path),
            Self::Ruby => ruby::is_manifest(path),
        }
    }

    /// Whether the file decides how the tests are built or run.
    pub fn steers_runner(self, path: &str) -> bool {
        self.is_manifest(path)
            || tree::lies_in(path, &[BUILD_FOLDER])
            || match self {
                Self::Python => python::steers_runner(path),
                Self::Rust => rust::steers_runner(path),
                Self::TypeScript => node::steers_runner(path),
                Self::Go => go::steers_runner(path),
                Self::Jvm => jvm::steers_runner(path),
                Self::Ruby => ruby::steers_runner(path),
            }
    }

    /// Whether a runner would find tests in the file.
    pub fn holds_tests(self, tree: Tree, path: &str) -> bool {
        Self::of_file(path) == Some(self)
            && tree.has(path)
            && match self {
                Self::Python => python::holds_tests(tree, path),
                Self::Rust => rust::holds_tests(tree, path),
                Self::TypeScript => node::holds_tests(tree, path),
                Self::Go => go::holds_tests(tree, path),
                Self::Jvm => jvm::holds_tests(tree, path),
                Self::Ruby => ruby::holds_tests(path),
            }
    }

    /// The files whose tests the reference adds to or changes.
    pub fn changed_tests(self, fixed: Tree) -> Vec<String> {
        let is_changed = |path: &&str| {
            self.holds_tests(fixed, path) && (self != Self::Rust || rust::tests_differ(fixed, path))
        };
        let changed = fixed.changes.keys().map(|path| path.as_str());
        changed.filter(is_changed).map(str::to_owned).collect()
    }
}

/// A command that runs the tests which `reference` changes, if it changes any.
pub fn guess_test_cmd(checkout: &Path, reference: &Changes) -> Option<Vec<String>> {
    let fixed = Tree::new(checkout, reference);
    let changed = Language::ALL.map(|language| (language, language.changed_tests(fixed)));
    let (mut language, mut files) =
        changed.into_iter().rev().max_by_key(|(_, files)| files.len())?;
    if files.is_empty() {
        let paths = reference.keys().map(|path| path.as_str());
        let data = Vec::from_iter(paths.filter(|path| python::is_test(path) && fixed.has(path)));
        language = Language::Python;
        files = if data.is_empty() { Vec::new() } else { python::tests_using(fixed, &data) };
    }
    let first = files.first()?;
    let (command, names_files) = match language {
        Language::Python | Language::Rust | Language::TypeScript | Language::Go => {
            return Some(language.usual_command(&files));
        }
        Language::Jvm if fixed.nearest(first, &["pom.xml"]).is_some() => ("mvn test", false),
        Language::Jvm => ("gradle test", false),
        Language::Ruby if first.ends_with("_spec.rb") => ("rspec", true),
        Language::Ruby => ("ruby -Itest", true),
    };
    let words = command.split(' ').map(str::to_owned);
    Some(words.chain(files.into_iter().filter(|_| names_files)).collect())
}

/// A pool's command was guessed without running anything, and can be for the wrong half of a
/// repository that has two languages.
pub fn mend_test_cmd(given: &[String], fixed: Tree) -> Vec<String> {
    let is_wrong = Language::of_command(given).is_ok_and(|language| {
        let is_its_test =
            |path: &str| Language::of_file(path) == Some(language) && language.is_test(path);
        !fixed.changes.keys().any(|path| is_its_test(path.as_str()))
            && language.changed_tests(fixed).is_empty()
    });
    let guessed = is_wrong.then(|| guess_test_cmd(fixed.checkout, fixed.changes));
    guessed.flatten().unwrap_or_else(|| given.to_vec())
}

pub fn unknown_runner(command: &[String]) -> Error {
    Error::input(
        format!(
            "its tests run with `{}`, which joust cannot read results from",
            text::one_line(&command.join(" "), 40)
        ),
        "set `test_cmd` to a command of pytest, unittest, Django, `cargo test`, vitest, jest, mocha, `node --test`, ava, tape, `go test`, Maven, Gradle, rspec or minitest",
    )
}
