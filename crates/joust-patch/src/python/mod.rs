//! Python repositories: their interpreter, their packages and their test runner.

mod bytecode;
mod lock;
mod recipe;
mod requirements;
mod suite;

use joust_core::Result;
use joust_pack::python::Support;
pub use joust_pack::python::{Environment, Interpreter, Packages};
use serde::Serialize;

pub use self::recipe::Recipe;
pub use self::suite::PythonSuite;

/// joust's own Python, which starts agents and tests.
pub static SUPPORT: Support = Support::new(&[
    ("agent/__init__.py", include_str!("../../python/agent/__init__.py")),
    ("agent/base.py", include_str!("../../python/agent/base.py")),
    ("joust_agent.py", include_str!("../../python/joust_agent.py")),
    ("joust_pytest.py", include_str!("../../python/joust_pytest.py")),
    ("joust_tests.py", include_str!("../../python/joust_tests.py")),
    ("joust_unittest.py", include_str!("../../python/joust_unittest.py")),
]);

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum TestRunner {
    Pytest,
    Unittest,
}

impl TestRunner {
    /// The runner that a test command starts, and the arguments it gives it.
    pub fn of(command: &[String]) -> Result<(Self, Vec<String>)> {
        let words: Vec<_> =
            command.iter().map(|word| word.rsplit('/').next().unwrap_or(word)).collect();
        let (runner, skip) = match words[..] {
            [python, "-m", "pytest", ..] if python.starts_with("python") => (Self::Pytest, 3),
            [python, "-m", "unittest", ..] if python.starts_with("python") => (Self::Unittest, 3),
            ["pytest" | "py.test", ..] => (Self::Pytest, 1),
            _ => return Err(crate::language::unknown_runner(command)),
        };
        Ok((runner, command[skip..].to_vec()))
    }

    pub fn module(self) -> &'static str {
        match self {
            Self::Pytest => "pytest",
            Self::Unittest => "unittest",
        }
    }
}
