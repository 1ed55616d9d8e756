//! A patch problem as the ledger keeps it.

pub mod fields;
mod given;
mod lock;
mod recorded;
mod script;

use std::collections::BTreeMap;

use joust_core::{ProblemId, RelPath};
use serde::{Deserialize, Serialize};

pub use self::given::{GivenTests, dotted};
pub use self::lock::{BuildLock, Lock};
pub use self::recorded::{RecordedScores, figure};
pub use self::script::{HarborTask, Harness, Script, SeparateVerifier, Variables};

#[derive(Serialize, Deserialize)]
pub struct PatchProblem {
    pub id: ProblemId,
    pub repo_name: String,
    pub source: Source,
    pub issue_title: String,
    pub issue_body: String,
    pub test_cmd: Vec<String>,
    /// The accepted change, tests included.
    pub reference: String,
    #[serde(flatten)]
    pub origin: Origin,
}

/// Where a real problem came from.
#[derive(Default, Serialize, Deserialize)]
pub struct Origin {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pr_number: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub issue_number: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub merged_at: Option<jiff::Timestamp>,
    /// The paths in a gitminer pool's `context/`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub context_files: Vec<RelPath>,
    /// Its `file_tree`, for its API. That list is cut short, so agents get another.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub file_tree: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub recorded: Option<RecordedScores>,
    /// What another benchmark says of how the problem is judged.
    #[serde(default, skip_serializing_if = "GivenTests::is_empty")]
    pub given: GivenTests,
    /// Found when the problem is first verified.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lock: Option<Lock>,
}

/// The repository before the fix.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    Git {
        url: String,
        commit: String,
    },
    Files(BTreeMap<RelPath, String>),
    /// A commit with a diff applied: a planted fault, harmless changes and the removal of some tests.
    Minted {
        url: String,
        commit: String,
        changes: String,
    },
}

impl Source {
    /// The repository and the commit that it comes from.
    pub fn upstream(&self) -> Option<(&str, &str)> {
        match self {
            Self::Git { url, commit } | Self::Minted { url, commit, .. } => Some((url, commit)),
            Self::Files(_) => None,
        }
    }

    pub fn is_minted(&self) -> bool {
        matches!(self, Self::Minted { .. })
    }
}
