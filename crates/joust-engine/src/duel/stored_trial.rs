//! A round's trial as the ledger keeps it.

use joust_core::{Digest, Evidence, Score, Trial};
use serde::{Deserialize, Serialize};

/// A round's trial, unveiled.
#[derive(Serialize, Deserialize)]
pub struct StoredTrial {
    pub bundle: Digest,
    pub problem: Digest,
    pub trial: Trial,
}

impl StoredTrial {
    pub(crate) fn has_scored(&self) -> bool {
        self.trial.score > Some(Score::ZERO)
    }

    /// `detail` completes "this answer".
    pub(crate) fn evidence(&self, detail: String) -> Option<Evidence> {
        let problem = self.trial.problem.clone();
        Some(Evidence { problem, answer_hash: self.trial.answer_hash?, detail })
    }
}
