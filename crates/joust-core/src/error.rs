//! The one error type: what happened, and what to do about it.

use std::fmt::Display;

use serde::{Deserialize, Serialize};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Whose move it is. The command line turns this into an exit code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ErrorKind {
    /// Bad usage, or a broken pool, config, bundle or patch.
    Input,
    /// A problem or file that the user named is not there.
    Missing,
    /// The machine or a provider failed.
    Machine,
    /// The operator's cap on spending is reached.
    Budget,
}

#[derive(Clone, Debug, thiserror::Error, Serialize, Deserialize)]
#[error("{message}")]
pub struct Error {
    pub kind: ErrorKind,
    pub message: String,
    pub fix: String,
}

impl Error {
    pub fn input(message: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { kind: ErrorKind::Input, message: message.into(), fix: fix.into() }
    }

    pub fn missing(message: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { kind: ErrorKind::Missing, message: message.into(), fix: fix.into() }
    }

    pub fn machine(message: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { kind: ErrorKind::Machine, message: message.into(), fix: fix.into() }
    }

    pub fn budget(message: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { kind: ErrorKind::Budget, message: message.into(), fix: fix.into() }
    }

    /// Names the file or thing that the error is about.
    #[must_use]
    pub fn about(mut self, subject: impl Display) -> Self {
        self.message = format!("{subject}: {}", self.message);
        self
    }

    /// Cause and fix on one line, for a table or a stored reason.
    pub fn with_fix(&self) -> String {
        format!("{}; {}", self.message, self.fix)
    }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Self::machine(error.to_string(), "check the path, its permissions and the free disk space")
    }
}
