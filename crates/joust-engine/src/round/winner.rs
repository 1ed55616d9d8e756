//! The trials that a winner's checks look at, and what those checks report.

use joust_core::lifecycle::Entry;
use joust_core::{Author, Check, Digest, Evidence, Finding};
use joust_record::Lock;

use crate::duel::StoredTrial;

/// A finding keeps the evidence of so many problems.
const MOST_EVIDENCE: usize = 20;

/// A round's trials, with who competed in it.
pub struct RoundTrials<'a> {
    pub lock: &'a Lock,
    pub stored: &'a [StoredTrial],
}

impl RoundTrials<'_> {
    pub fn authors(&self, bundle: Digest) -> impl Iterator<Item = &Author> {
        let entries =
            self.lock.entries.iter().map(|locked| (locked.entry.bundle, &locked.entry.author));
        let king = (self.lock.king.bundle, &self.lock.king.author);
        entries.chain([king]).filter(move |(known, _)| *known == bundle).map(|(_, author)| author)
    }
}

/// One of the winner's trials, and the round that it was in.
pub struct WinnersTrial<'a> {
    pub round_trials: &'a RoundTrials<'a>,
    pub stored: &'a StoredTrial,
}

pub fn finding(
    check: Check,
    entry: &Entry,
    message: String,
    mut evidence: Vec<Evidence>,
) -> Finding {
    let fix = format!(
        "read the agent, then approve or close it; `joust review {}` shows the answers",
        entry.entry
    );
    evidence.truncate(MOST_EVIDENCE);
    Finding { evidence, ..check.finds(message, fix) }
}
