//! What can happen in a lane. These are stored, so a field can be added but never changed.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Entry;
use crate::rule::{Summary, Verdict};
use crate::{Author, Digest, EntryId, Finding, SubmissionId};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    /// The operator seats a king without a round.
    Seated {
        bundle: Digest,
        author: Author,
        at: Timestamp,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        submission: Option<SubmissionId>,
    },
    Committed {
        author: Author,
        sha256: Digest,
        at: Timestamp,
    },
    /// The author's open commitment is given its sealed score.
    Evaluated {
        author: Author,
        score: PrivateScore,
    },
    /// It takes the place of any open entry by its author, and reveals their open commitment.
    Entered {
        entry: Entry,
        at: Timestamp,
        /// With any of these it waits for review.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        findings: Vec<Finding>,
        /// Entries that are too like it, and were committed to after it.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        overtaken: Vec<Flag>,
    },
    /// The operator lets an entry out of review.
    Approved {
        entry: EntryId,
        at: Timestamp,
    },
    /// The operator closes an entry in review.
    Rejected {
        entry: EntryId,
        reason: Option<String>,
        at: Timestamp,
    },
    Withdrawn {
        entry: EntryId,
    },
    Locked {
        round: u32,
        entries: Vec<EntryId>,
    },
    Closed(Closing),
}

/// The end of a round. An abandoned one has no matches.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Closing {
    pub round: u32,
    pub at: Timestamp,
    pub matches: Vec<Match>,
    /// The entry that gives a dethroned king its rematch.
    pub rematch: Option<Entry>,
    /// Why the winner goes to review.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub findings: Vec<Finding>,
    /// The entries whose duels ended in a forgery.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub forgeries: Vec<Flag>,
    /// Whether a crown that is won here earns nothing until it is confirmed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub needs_confirming: bool,
}

/// What a lane adds to a crown.
#[derive(Clone, Copy, Default)]
pub struct Sequels {
    /// A king that falls gets one, unless it fell in one.
    pub rematch: bool,
    pub confirmation: bool,
}

/// Why a round sends entries to review.
#[derive(Default)]
pub struct Objections {
    pub winner: Vec<Finding>,
    pub forgeries: Vec<Flag>,
}

/// Sends an entry to review.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Flag {
    pub entry: EntryId,
    pub finding: Finding,
}

/// One bundle against a king, in one round.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Match {
    pub round: u32,
    pub king: Digest,
    pub bundle: Digest,
    /// The baseline has no entry, no author and no verdict.
    pub entry: Option<EntryId>,
    pub author: Option<Author>,
    pub verdict: Option<Verdict>,
    #[serde(flatten)]
    pub summary: Summary,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PrivateScore {
    pub mean_score: f64,
    pub problems: usize,
    pub held_out: bool,
    pub model: String,
    pub at: Timestamp,
}

impl Event {
    /// As the record knows an entry.
    pub fn entered(entry: Entry) -> Self {
        Self::Entered { at: entry.committed_at, entry, findings: Vec::new(), overtaken: Vec::new() }
    }
}

impl Closing {
    /// As the record knows a round.
    pub fn of(round: u32, at: Timestamp, matches: Vec<Match>, needs_confirming: bool) -> Self {
        Self {
            round,
            at,
            matches,
            rematch: None,
            findings: Vec::new(),
            forgeries: Vec::new(),
            needs_confirming,
        }
    }
}
