//! Python repositories: their interpreter, their packages and their test runner.

mod environment;
mod interpreter;
mod lock;
mod recipe;
mod requirements;

use joust_core::{Error, Result, text};
use serde::Serialize;

pub use self::{
    environment::{Environment, Packages},
    interpreter::Interpreter,
    recipe::Recipe,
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
            _ => {
                return Err(Error::input(
                    format!(
                        "its tests run with `{}`, and joust grades only pytest and unittest",
                        text::one_line(&command.join(" "), 40)
                    ),
                    "for a Python repository, set `test_cmd` in its overrides",
                ));
            }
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
