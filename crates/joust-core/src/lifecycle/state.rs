//! What a lane's events add up to.

use std::collections::HashMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Closing, Event, Match, PrivateScore};
use crate::{Author, Digest, EntryId, rule::Verdict};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub entry: EntryId,
    pub author: Author,
    pub bundle: Digest,
    /// When its author committed to it, or else entered it. The earlier one wins a tie.
    pub committed_at: Timestamp,
    /// A dethroned king's second chance.
    pub rematch: bool,
}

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
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum EntryStatus {
    Pending,
    /// Locked in the open round.
    Executing,
    /// Its author has already lost to this king with this bundle, so it waits for either to change.
    Stale,
    /// Won, was not fresh, and fights again in the next round.
    Held,
    Crowned,
    Lost,
    Withdrawn,
}

impl EntryStatus {
    pub fn is_open(self) -> bool {
        !matches!(self, Self::Crowned | Self::Lost | Self::Withdrawn)
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Listed {
    #[serde(flatten)]
    pub entry: Entry,
    pub status: EntryStatus,
}

#[derive(Clone, Debug, Serialize)]
pub struct Commitment {
    pub author: Author,
    pub sha256: Digest,
    pub at: Timestamp,
    /// The entry that revealed it.
    pub revealed: Option<EntryId>,
    pub score: Option<PrivateScore>,
}

#[derive(Clone, Debug, Default)]
pub struct State {
    /// The last is the king.
    pub reigns: Vec<King>,
    /// In order of entry.
    pub entries: Vec<Listed>,
    pub commitments: Vec<Commitment>,
    pub matches: Vec<Match>,
    pub open_round: Option<u32>,
    /// The entries of the open round.
    pub(super) locked: Vec<EntryId>,
    positions: HashMap<EntryId, usize>,
    /// Each author's latest entry of their own making, which is the only one that can be open.
    latest: HashMap<String, usize>,
    latest_commitment: HashMap<String, usize>,
    /// The kings that an author's bundle has lost to.
    losses: HashMap<(String, Digest), Vec<Digest>>,
    /// Entries that may still be open, so that a new king need not look through them all.
    waiting: Vec<usize>,
}

impl FromIterator<Event> for State {
    fn from_iter<I: IntoIterator<Item = Event>>(events: I) -> Self {
        let mut state = Self::default();
        events.into_iter().for_each(|event| state.apply(event));
        state
    }
}

impl State {
    pub fn king(&self) -> Option<&King> {
        self.reigns.last()
    }

    pub fn entry(&self, id: &EntryId) -> Option<&Listed> {
        self.positions.get(id).map(|&position| &self.entries[position])
    }

    /// A rematch is not the author's own doing, and does not count.
    pub fn open_entry(&self, author: &Author) -> Option<&Listed> {
        let latest = self.latest.get(&author.key()).map(|&position| &self.entries[position]);
        latest.filter(|listed| listed.status.is_open())
    }

    /// An author's latest commitment, until it is revealed.
    pub fn open_commitment(&self, author: &Author) -> Option<&Commitment> {
        self.open_commitment_at(author).map(|position| &self.commitments[position])
    }

    fn open_commitment_at(&self, author: &Author) -> Option<usize> {
        let latest = self.latest_commitment.get(&author.key()).copied();
        latest.filter(|&position| self.commitments[position].revealed.is_none())
    }

    pub fn apply(&mut self, event: Event) {
        match event {
            Event::Seated { bundle, author, at } => {
                self.reigns.push(King {
                    bundle,
                    author,
                    defenses: 0,
                    entry: None,
                    round: None,
                    since: at,
                });
                self.mark_all_stale();
            }
            Event::Committed { author, sha256, at } => {
                self.latest_commitment.insert(author.key(), self.commitments.len());
                self.commitments.push(Commitment {
                    author,
                    sha256,
                    at,
                    revealed: None,
                    score: None,
                });
            }
            Event::Evaluated { author, score } => {
                if let Some(position) = self.open_commitment_at(&author) {
                    self.commitments[position].score = Some(score);
                }
            }
            Event::Entered { entry, .. } => {
                if let Some(position) = self.open_commitment_at(&entry.author) {
                    self.commitments[position].revealed = Some(entry.entry.clone());
                }
                if let Some(replaced) = self.latest.insert(entry.author.key(), self.entries.len()) {
                    self.set_at(replaced, EntryStatus::Withdrawn);
                }
                self.add(entry);
            }
            Event::Withdrawn { entry } => self.set(&entry, EntryStatus::Withdrawn),
            Event::Locked { round, entries } => {
                entries.iter().for_each(|entry| self.set(entry, EntryStatus::Executing));
                (self.open_round, self.locked) = (Some(round), entries);
            }
            Event::Closed(closing) => self.end_round(closing),
        }
    }

    fn end_round(&mut self, Closing { round, at, matches, rematch }: Closing) {
        self.open_round = None;
        std::mem::take(&mut self.locked).iter().for_each(|id| self.set(id, EntryStatus::Pending));
        let verdicts = || matches.iter().filter_map(|fought| fought.verdict);
        let is_defended = verdicts().any(Verdict::is_loss)
            && verdicts().all(|verdict| verdict.is_loss() || verdict == Verdict::CutShort);
        self.reigns.last_mut().into_iter().for_each(|king| king.defenses += u32::from(is_defended));
        for fought in &matches {
            let (Some(id), Some(author)) = (&fought.entry, &fought.author) else { continue };
            match fought.verdict {
                Some(Verdict::Crowned) => {
                    self.set(id, EntryStatus::Crowned);
                    self.reigns.push(King {
                        bundle: fought.bundle,
                        author: author.clone(),
                        defenses: 0,
                        entry: Some(id.clone()),
                        round: Some(round),
                        since: at,
                    });
                }
                Some(Verdict::Held) => self.set(id, EntryStatus::Held),
                Some(verdict) if verdict.is_loss() => {
                    self.set(id, EntryStatus::Lost);
                    self.losses.entry((author.key(), fought.bundle)).or_default().push(fought.king);
                }
                _ => {}
            }
        }
        self.matches.extend(matches);
        self.mark_all_stale();
        if let Some(entry) = rematch {
            self.add(entry);
        }
    }

    fn add(&mut self, entry: Entry) {
        self.positions.insert(entry.entry.clone(), self.entries.len());
        self.waiting.push(self.entries.len());
        self.entries.push(Listed { entry, status: EntryStatus::Pending });
        self.mark_stale(self.entries.len() - 1);
    }

    fn set(&mut self, id: &EntryId, status: EntryStatus) {
        if let Some(&position) = self.positions.get(id) {
            self.set_at(position, status);
        }
    }

    /// A closed entry never changes.
    fn set_at(&mut self, position: usize, status: EntryStatus) {
        if self.entries[position].status.is_open() {
            self.entries[position].status = status;
        }
    }

    fn mark_all_stale(&mut self) {
        self.waiting.retain(|&position| self.entries[position].status.is_open());
        (0..self.waiting.len()).for_each(|index| self.mark_stale(self.waiting[index]));
    }

    fn mark_stale(&mut self, position: usize) {
        let Listed { entry, status } = &mut self.entries[position];
        if matches!(status, EntryStatus::Pending | EntryStatus::Stale) && !entry.rematch {
            let lost_to =
                self.losses.get(&(entry.author.key(), entry.bundle)).zip(self.reigns.last());
            let is_stale = lost_to.is_some_and(|(kings, king)| kings.contains(&king.bundle));
            *status = if is_stale { EntryStatus::Stale } else { EntryStatus::Pending };
        }
    }
}

/// Which of its author's tries at `king` an entry is, given the earlier matches. An entry is one
/// try however many rounds it takes, and none until it has met a problem.
pub fn attempt(matches: &[Match], king: &Digest, entry: &Entry) -> u32 {
    let is_try = |fought: &&Match| {
        fought.king == *king
            && fought.summary.problems > 0
            && fought.author.as_ref().is_some_and(|author| author.is(&entry.author))
    };
    let mut earlier = std::collections::HashSet::new();
    for id in matches.iter().filter(is_try).filter_map(|fought| fought.entry.as_ref()) {
        if *id == entry.entry {
            break;
        }
        earlier.insert(id);
    }
    earlier.len() as u32 + 1
}
