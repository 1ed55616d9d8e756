//! Where problems come from: a pool before it is read, and a project's past changes.

use std::path::PathBuf;

use joust_core::{Digest, ProblemId, Result};

use crate::Problem;

/// A problem found in a pool, not yet read.
pub struct PoolItem {
    pub name: String,
    pub path: PathBuf,
    /// Its own part, if it shares a file with others.
    pub text: Option<String>,
}

impl PoolItem {
    /// A problem in a folder of its own, which names it.
    pub fn folder(path: PathBuf) -> Self {
        Self {
            name: path.file_name().unwrap_or_default().to_string_lossy().into_owned(),
            path,
            text: None,
        }
    }
}

/// A change that might make a problem.
pub struct Candidate {
    pub id: ProblemId,
    pub title: String,
    /// The problem, not yet verified, or why there is none.
    pub posed: Result<Problem, Unfit>,
}

/// Why a change makes no problem.
#[derive(Clone)]
pub struct Unfit {
    pub reason: String,
    /// False if the machine or a setting may be the cause. Such a reason is not remembered.
    pub is_lasting: bool,
}

impl From<String> for Unfit {
    fn from(reason: String) -> Self {
        Self { reason, is_lasting: true }
    }
}

/// One project's changes, newest first.
pub trait Candidates {
    /// The same from one build to the next.
    fn source(&self) -> &str;

    /// The next one that `is_known` does not pass over.
    fn next(&mut self, is_known: &mut dyn FnMut(&ProblemId) -> bool) -> Result<Option<Candidate>>;
}

/// Something that no two problems in a pool should share, such as their `issue`.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Likeness {
    pub what: &'static str,
    pub digest: Digest,
}

impl Unfit {
    pub fn for_now(reason: impl Into<String>) -> Self {
        Self { reason: reason.into(), is_lasting: false }
    }
}

impl From<&str> for Unfit {
    fn from(reason: &str) -> Self {
        reason.to_owned().into()
    }
}
