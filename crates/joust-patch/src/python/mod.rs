//! Python repositories: their interpreter, their packages and their test runner.

mod environment;
pub mod files;
mod interpreter;
mod lock;
mod pins;
mod recipe;
mod requirements;
mod suite;

use joust_core::Result;
use serde::Serialize;

pub use self::{
    environment::{Environment, Packages},
    interpreter::Interpreter,
    pins::pinned,
    recipe::Recipe,
    suite::PythonSuite,
};

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Runner {
    Pytest,
    Unittest,
}

impl Runner {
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
