//! How one reign follows another. The ledger's events and the published reports both go through this.
//!
//! A king whose crown awaits confirmation can be challenged, and so several crowns can await it.
//! They are tested oldest first. Taking one back takes back the later ones too, or a lucky king
//! could throw its duels, and so let its author's other names skip their first test.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Entry;
use crate::{Author, Digest, EntryId, SubmissionId};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct King {
    pub bundle: Digest,
    pub author: Author,
    /// Rounds in which it beat off a challenger and kept the crown.
    pub defenses: u32,
    /// The entry and round that crowned it. A king that the operator seated has neither.
    pub entry: Option<EntryId>,
    pub round: Option<u32>,
    pub since: Timestamp,
    /// The king's bundle that it was made from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fork_of: Option<Digest>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub submission: Option<SubmissionId>,
    /// Absent if it was seated, or its crown needed none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub confirmation: Option<Confirmation>,
    /// In a reign that goes on from an earlier one, the round that took back its successor's crown.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub restored_in: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "status", rename_all = "snake_case")]
pub enum Confirmation {
    /// It reigns, and earns nothing yet.
    Awaited,
    Confirmed {
        round: u32,
        at: Timestamp,
    },
    /// It failed its second test in that round.
    Refuted {
        round: u32,
    },
    /// It never had its second test, as the line of kings was broken in that round.
    Undone {
        round: u32,
    },
}

impl King {
    pub fn seated(
        bundle: Digest,
        author: Author,
        submission: Option<SubmissionId>,
        since: Timestamp,
    ) -> Self {
        Self {
            bundle,
            author,
            defenses: 0,
            entry: None,
            round: None,
            since,
            fork_of: None,
            submission,
            confirmation: None,
            restored_in: None,
        }
    }

    pub(super) fn crowned(
        entry: &Entry,
        round: u32,
        since: Timestamp,
        needs_confirming: bool,
    ) -> Self {
        Self {
            entry: Some(entry.entry.clone()),
            round: Some(round),
            fork_of: entry.fork_of,
            confirmation: needs_confirming.then_some(Confirmation::Awaited),
            ..Self::seated(entry.bundle, entry.author.clone(), entry.submission.clone(), since)
        }
    }

    pub fn awaits_confirmation(&self) -> bool {
        self.confirmation == Some(Confirmation::Awaited)
    }

    /// When its crown began to earn, if it has. A restored king's earns on from its first reign.
    pub fn earns_since(&self) -> Option<Timestamp> {
        let since = match self.confirmation {
            None => self.round.map(|_| self.since),
            Some(Confirmation::Confirmed { at, .. }) => Some(at),
            Some(_) => None,
        };
        since.filter(|_| self.restored_in.is_none())
    }

    /// Adds its standing to `words`.
    pub fn with_standing(&self, words: String) -> String {
        match self.standing() {
            Some(standing) => format!("{words}, {standing}"),
            None => words,
        }
    }

    /// Such as `confirmed in round 4`, if there is anything to say.
    pub fn standing(&self) -> Option<String> {
        Some(match (self.restored_in, self.confirmation) {
            (Some(round), _) => format!("restored in round {round}"),
            (_, None) => return None,
            (_, Some(Confirmation::Awaited)) => "not yet confirmed".to_owned(),
            (_, Some(Confirmation::Confirmed { round, .. })) => {
                format!("confirmed in round {round}")
            }
            (_, Some(Confirmation::Refuted { round })) => format!("refuted in round {round}"),
            (_, Some(Confirmation::Undone { round })) => format!("undone in round {round}"),
        })
    }
}

/// The next crown to be tested.
#[derive(Clone, Copy)]
pub struct Heir<'a> {
    pub king: &'a King,
    /// The last confirmed king, whom it beat and must beat again.
    pub fallen: &'a King,
}

/// The index of the first crown that awaits confirmation, or the length. All later ones await it too.
fn first_awaiting(reigns: &[King]) -> usize {
    reigns
        .iter()
        .rposition(|king| !king.awaits_confirmation())
        .map_or(reigns.len(), |last| last + 1)
}

pub(super) fn heir(reigns: &[King]) -> Option<Heir<'_>> {
    let (settled, awaiting) = reigns.split_at(first_awaiting(reigns));
    Some(Heir { king: awaiting.first()?, fallen: settled.last()? })
}

/// A crown that needs no confirmation ends the wait of earlier ones, unpaid.
pub(super) fn crown(reigns: &mut Vec<King>, king: King, round: u32) {
    if !king.awaits_confirmation() {
        let first = first_awaiting(reigns);
        reigns[first..]
            .iter_mut()
            .for_each(|king| king.confirmation = Some(Confirmation::Undone { round }));
    }
    reigns.push(king);
}

pub(super) fn confirm(reigns: &mut [King], round: u32, at: Timestamp) {
    let first = first_awaiting(reigns);
    reigns[first].confirmation = Some(Confirmation::Confirmed { round, at });
}

/// Restores the last confirmed king, and gives the entries whose crowns are undone with the heir's.
pub(super) fn refute(reigns: &mut Vec<King>, round: u32, at: Timestamp) -> Vec<EntryId> {
    let first = first_awaiting(reigns);
    reigns[first].confirmation = Some(Confirmation::Refuted { round });
    let undo = |king: &mut King| {
        king.confirmation = Some(Confirmation::Undone { round });
        king.entry.clone()
    };
    let undone = reigns[first + 1..].iter_mut().filter_map(undo).collect();
    reigns.push(King {
        defenses: 0,
        since: at,
        restored_in: Some(round),
        ..reigns[first - 1].clone()
    });
    undone
}
