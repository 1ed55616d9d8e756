//! What screening has against a bundle.

use std::fmt;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::{Digest, Error, ProblemId, RelPath};

/// A finding's rule id. These are stable, for scripts and for a lane's `screen.allow`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Check {
    Shape,
    Path,
    Size,
    FileCount,
    Symlink,
    Compiled,
    Manifest,
    Model,
    Encoding,
    Nesting,
    Syntax,
    EntryPoint,
    Id,
    Author,
    Secret,
    AnswerKey,
    Copy,
    NearCopy,
    NoModel,
    MatchedAnswer,
    /// Another check could not run.
    Unchecked,
    RateLimit,
    OneOpenEntry,
    Commitment,
    Stale,
    Sentinel,
    SealedKey,
    Forgery,
    Packages,
    StartUp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    /// It keeps nothing out.
    Note,
    /// The entry waits for the operator.
    Review,
    Invalid,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub rule: Check,
    pub severity: Severity,
    pub file: Option<RelPath>,
    pub line: Option<usize>,
    pub message: String,
    pub fix: String,
    /// For the operator alone: the problem may be held out.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub evidence: Vec<Evidence>,
}

/// An answer that shows what a finding says.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Evidence {
    pub problem: ProblemId,
    pub answer_hash: Digest,
    pub detail: String,
}

impl Check {
    fn severity(self) -> Severity {
        match self {
            Self::Stale => Severity::Note,
            Self::AnswerKey | Self::NearCopy | Self::NoModel | Self::MatchedAnswer => {
                Severity::Review
            }
            Self::Unchecked | Self::Forgery => Severity::Review,
            _ => Severity::Invalid,
        }
    }

    pub fn finds(self, message: impl Into<String>, fix: impl Into<String>) -> Finding {
        let message = message.into();
        let fix = fix.into();
        Finding {
            rule: self,
            severity: self.severity(),
            file: None,
            line: None,
            message,
            fix,
            evidence: Vec::new(),
        }
    }

    pub fn because(self, error: Error) -> Finding {
        self.finds(error.message, error.fix)
    }
}

impl fmt::Display for Check {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl Finding {
    #[must_use]
    pub fn in_file(self, file: &RelPath) -> Self {
        Self { file: Some(file.clone()), ..self }
    }

    #[must_use]
    pub fn at(self, file: &RelPath, line: usize) -> Self {
        Self { line: Some(line), ..self.in_file(file) }
    }

    pub fn worst(findings: &[Self]) -> Severity {
        findings.iter().map(|finding| finding.severity).max().unwrap_or(Severity::Note)
    }

    /// The first few findings on the bundle at `path`, for a command that cannot go on without it.
    pub fn error(findings: Vec<Self>, path: &Path) -> Error {
        let (messages, fixes): (Vec<_>, Vec<_>) =
            findings.into_iter().take(5).map(|found| (found.to_string(), found.fix)).unzip();
        Error::input(messages.join("; "), fixes.join("; ")).about(path.display())
    }
}

/// The place and the message, as a compiler prints them.
impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.file, self.line) {
            (Some(file), Some(line)) => write!(f, "{file}:{line}: {}", self.message),
            (Some(file), None) => write!(f, "{file}: {}", self.message),
            (None, _) => f.write_str(&self.message),
        }
    }
}
