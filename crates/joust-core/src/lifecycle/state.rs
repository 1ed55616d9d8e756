//! What a lane's events add up to.

use foldhash::HashMap;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Closing, Event, Flag, Heir, King, Match, PrivateScore, succession};
use crate::rule::Verdict;
use crate::{Author, Check, Digest, EntryId, Finding, SubmissionId};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub entry: EntryId,
    pub author: Author,
    pub bundle: Digest,
    /// When its author committed to it, or else entered it. The earlier one wins a tie.
    pub committed_at: Timestamp,
    /// A dethroned king's second chance.
    pub rematch: bool,
    /// The king's bundle that it was made from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fork_of: Option<Digest>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub submission: Option<SubmissionId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum EntryStatus {
    Pending,
    /// Rounds skip it until the operator approves it.
    Review,
    /// Locked in the open round.
    Executing,
    /// Its author has already lost to this king with this bundle, so it waits for either to change.
    Stale,
    /// Won, was not fresh, and competes again in the next round.
    Held,
    Crowned,
    Lost,
    Withdrawn,
    /// The operator closed it in review.
    Invalid,
}

impl EntryStatus {
    pub fn is_open(self) -> bool {
        !matches!(self, Self::Crowned | Self::Lost | Self::Withdrawn | Self::Invalid)
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct EntryState {
    #[serde(flatten)]
    pub entry: Entry,
    pub status: EntryStatus,
    pub entered_at: Timestamp,
    /// Why it is in review, or was closed there.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub findings: Vec<Finding>,
    /// The checks whose findings the operator has approved.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub approved: Vec<Check>,
    /// What the operator said on closing it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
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
    pub entries: Vec<EntryState>,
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

    pub fn heir(&self) -> Option<Heir<'_>> {
        succession::heir(&self.reigns)
    }

    /// The latest round in which the present king forged a pass.
    pub fn king_forged_in(&self) -> Option<u32> {
        let king = self.king()?.bundle;
        let is_caught = |duel: &&Match| duel.king == king && duel.summary.king_forged;
        self.matches.iter().rfind(is_caught).map(|duel| duel.round)
    }

    pub fn entry(&self, id: &EntryId) -> Option<&EntryState> {
        self.positions.get(id).map(|&position| &self.entries[position])
    }

    /// A rematch is not the author's own doing, and does not count.
    pub fn open_entry(&self, author: &Author) -> Option<&EntryState> {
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
            Event::Seated { bundle, author, at, submission } => {
                self.reigns.push(King::seated(bundle, author, submission, at));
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
            Event::Entered { entry, at, findings, overtaken } => {
                if let Some(position) = self.open_commitment_at(&entry.author) {
                    self.commitments[position].revealed = Some(entry.entry.clone());
                }
                if let Some(replaced) = self.latest.insert(entry.author.key(), self.entries.len()) {
                    self.set_at(replaced, EntryStatus::Withdrawn);
                }
                let id = entry.entry.clone();
                self.add(entry, at);
                findings.into_iter().for_each(|finding| self.flag(&id, finding));
                overtaken
                    .into_iter()
                    .for_each(|Flag { entry, finding }| self.flag(&entry, finding));
            }
            Event::Approved { entry, .. } => {
                let Some(&position) = self.positions.get(&entry) else { return };
                let listed = &mut self.entries[position];
                listed.approved.extend(listed.findings.drain(..).map(|finding| finding.rule));
                listed.approved.dedup();
                self.set_at(position, EntryStatus::Pending);
                self.mark_stale(position);
            }
            Event::Rejected { entry, reason, .. } => {
                let Some(&position) = self.positions.get(&entry) else { return };
                self.entries[position].reason = reason;
                self.set_at(position, EntryStatus::Invalid);
            }
            Event::Withdrawn { entry } => self.set(&entry, EntryStatus::Withdrawn),
            Event::Locked { round, entries } => {
                entries.iter().for_each(|entry| self.set(entry, EntryStatus::Executing));
                self.open_round = Some(round);
                self.locked = entries;
            }
            Event::Closed(closing) => self.end_round(closing),
        }
    }

    fn end_round(&mut self, closing: Closing) {
        let Closing { round, at, matches, rematch, findings, forgeries, needs_confirming } =
            closing;
        self.open_round = None;
        std::mem::take(&mut self.locked)
            .iter()
            .for_each(|id| self.release(id, EntryStatus::Pending));
        let verdicts = || matches.iter().filter_map(|duel| duel.verdict);
        let is_defended = verdicts().any(Verdict::is_loss)
            && verdicts().all(|verdict| {
                verdict.is_loss() || matches!(verdict, Verdict::CutShort | Verdict::Withdrawn)
            });
        self.reigns.last_mut().into_iter().for_each(|king| king.defenses += u32::from(is_defended));
        for duel in &matches {
            let (Some(id), Some(author)) = (&duel.entry, &duel.author) else { continue };
            if self.heir().is_some_and(|heir| heir.king.entry == duel.entry) {
                self.end_confirmation(id, duel.verdict, round, at);
            }
            match duel.verdict {
                Some(Verdict::Crowned) => {
                    self.set(id, EntryStatus::Crowned);
                    let won = self
                        .entry(id)
                        .map(|won| King::crowned(&won.entry, round, at, needs_confirming));
                    won.into_iter()
                        .for_each(|king| succession::crown(&mut self.reigns, king, round));
                }
                Some(Verdict::Held) => self.release(id, EntryStatus::Held),
                Some(Verdict::Withdrawn) => self.set(id, EntryStatus::Withdrawn),
                Some(Verdict::Review) if !duel.summary.forged => {
                    findings.iter().for_each(|found| self.flag(id, found.clone()))
                }
                Some(verdict) if verdict.is_loss() || verdict == Verdict::Refuted => {
                    self.set(id, EntryStatus::Lost);
                    self.losses.entry((author.key(), duel.bundle)).or_default().push(duel.king);
                }
                _ => {}
            }
        }
        forgeries.into_iter().for_each(|Flag { entry, finding }| self.flag(&entry, finding));
        self.matches.extend(matches);
        self.mark_all_stale();
        if let Some(entry) = rematch {
            self.add(entry, at);
        }
    }

    /// The entries of crowns that are taken back wait again, and the verdict then applies to the heir's.
    fn end_confirmation(
        &mut self,
        heir: &EntryId,
        verdict: Option<Verdict>,
        round: u32,
        at: Timestamp,
    ) {
        match verdict {
            Some(Verdict::Confirmed) => succession::confirm(&mut self.reigns, round, at),
            Some(Verdict::Refuted | Verdict::Review) => {
                let undone = succession::refute(&mut self.reigns, round, at);
                undone.iter().for_each(|id| self.reopen(id, false));
                self.reopen(heir, verdict == Some(Verdict::Refuted));
                // A king that has its crown back needs no rematch, and one that is undone has none due.
                for listed in &mut self.entries {
                    if listed.entry.rematch
                        && listed.status.is_open()
                        && listed.entry.entry != *heir
                    {
                        listed.status = EntryStatus::Withdrawn;
                    }
                }
            }
            _ => {}
        }
    }

    /// Unless it `has_lost`, it gives way to a later entry by its author.
    fn reopen(&mut self, id: &EntryId, has_lost: bool) {
        let Some(&position) = self.positions.get(id) else { return };
        let listed = &mut self.entries[position];
        let is_latest = self.latest.get(&listed.entry.author.key()) == Some(&position);
        listed.status =
            if is_latest || has_lost { EntryStatus::Pending } else { EntryStatus::Withdrawn };
        self.waiting.push(position);
    }

    /// An entry that went to review during its round stays there.
    fn release(&mut self, id: &EntryId, status: EntryStatus) {
        if self.entry(id).is_some_and(|listed| listed.status != EntryStatus::Review) {
            self.set(id, status);
        }
    }

    fn flag(&mut self, id: &EntryId, finding: Finding) {
        let listed = self.positions.get(id).map(|&position| &mut self.entries[position]);
        if let Some(listed) = listed.filter(|listed| listed.status.is_open()) {
            listed.status = EntryStatus::Review;
            listed.findings.push(finding);
        }
    }

    fn add(&mut self, entry: Entry, entered_at: Timestamp) {
        self.positions.insert(entry.entry.clone(), self.entries.len());
        self.waiting.push(self.entries.len());
        self.entries.push(EntryState {
            entry,
            status: EntryStatus::Pending,
            entered_at,
            findings: Vec::new(),
            approved: Vec::new(),
            reason: None,
        });
        self.mark_stale(self.entries.len() - 1);
    }

    fn set(&mut self, id: &EntryId, status: EntryStatus) {
        if let Some(&position) = self.positions.get(id) {
            self.set_at(position, status);
        }
    }

    /// A closed entry never changes, unless its crown is taken back.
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
        let EntryState { entry, status, .. } = &mut self.entries[position];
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
    let is_try = |duel: &&Match| {
        duel.king == *king
            && duel.summary.problems > 0
            && duel.author.as_ref().is_some_and(|author| author.is(&entry.author))
    };
    let mut earlier = std::collections::HashSet::new();
    for id in matches.iter().filter(is_try).filter_map(|duel| duel.entry.as_ref()) {
        if *id == entry.entry {
            break;
        }
        earlier.insert(id);
    }
    earlier.len() as u32 + 1
}
