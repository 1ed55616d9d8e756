//! What a caller can add to a round.

use joust_core::lifecycle::Entry;
use joust_core::rule::Rule;
use joust_core::{Digest, ProblemId, Result};
use joust_record::Lock;
use serde::{Deserialize, Serialize};

use crate::trial::SaveLedger;

/// Keeps something outside the arena in step with a round. An error pauses the round.
pub trait RoundHooks: Sync {
    /// Before the draw, and again whenever the round goes on after a pause.
    fn locked(&self, lock: &Lock) -> Result<()>;
    /// If the ledger is lost when this machine is, what keeps a copy of it elsewhere.
    fn save_ledger(&self) -> Option<SaveLedger>;
    /// Just before a fresh winner is crowned. It may give a reason to hold it instead.
    fn promote(&self, winner: &Entry) -> Result<Option<String>>;
}

#[derive(Clone, Copy, Default)]
pub struct Options<'a> {
    pub hooks: Option<&'a dyn RoundHooks>,
    /// Leaves out the warning that no problem is held out.
    pub is_demo: bool,
    pub ratified: Option<&'a Ratification<'a>>,
}

impl Options<'_> {
    pub(super) fn save_ledger(&self) -> Option<SaveLedger> {
        self.hooks.and_then(RoundHooks::save_ledger)
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Exhibition {
    /// Never used twice.
    pub name: String,
    pub king: Digest,
    pub problems: Vec<ProblemId>,
    pub rule: Rule,
}

/// An exhibition's winner, for which a round takes the same trials and signs for them.
pub struct Ratification<'a> {
    pub exhibition: &'a Exhibition,
    pub entry: Entry,
}
