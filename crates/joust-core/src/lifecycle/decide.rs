//! Who is king, who competes next, and how a round may end.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Closing, Entry, EntryStatus, Event, King, Match, Objections, Sequels, State};
use crate::rule::Verdict;
use crate::{Author, Digest, EntryId, Error, Result, SubmissionId};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Schedule {
    /// Every waiting entry competes in the next round.
    #[default]
    Batch,
    /// Only the oldest does.
    OneAtATime,
}

impl Schedule {
    /// Who of those that wait competes next, in order of commitment. A rematch runs alone.
    pub fn choose(self, mut entries: Vec<Entry>) -> Vec<Entry> {
        if entries.first().is_some_and(|first| first.rematch) || self == Self::OneAtATime {
            entries.truncate(1);
        }
        entries.sort_by_key(|entry| entry.committed_at);
        entries
    }
}

impl State {
    pub fn crowned(&self) -> Result<&King> {
        let fix = "seat one with `joust king bootstrap [BUNDLE]`";
        self.king().ok_or_else(|| Error::input("the lane has no king yet", fix))
    }

    /// A king that has won the crown, or is in a round, cannot be replaced.
    pub fn seat(
        &self,
        (bundle, submission): (Digest, Option<SubmissionId>),
        author: &Author,
        replace: bool,
        at: Timestamp,
    ) -> Result<Option<Event>> {
        let seated = Event::Seated { bundle, author: author.clone(), at, submission };
        let Some(king) = self.king() else { return Ok(Some(seated)) };
        let fix = match king.round {
            _ if (king.bundle, &king.author) == (bundle, author) => return Ok(None),
            Some(_) => "it won its crown; challenge it with `joust enter`",
            None if !replace => "challenge it with `joust enter`, or pass --replace",
            None if self.open_round.is_some() => {
                "it is in a round; finish that with `joust round`, or pass it --abandon"
            }
            None => return Ok(Some(seated)),
        };
        Err(Error::input(format!("the lane already has a king, by {}", king.author), fix))
    }

    pub fn with_status(&self, status: EntryStatus) -> impl Iterator<Item = &Entry> {
        self.entries
            .iter()
            .filter(move |listed| listed.status == status)
            .map(|listed| &listed.entry)
    }

    /// Oldest first, but for a rematch. It is an error for there to be none.
    pub fn waiting(&self) -> Result<Vec<Entry>> {
        let is_waiting = |status| matches!(status, EntryStatus::Pending | EntryStatus::Held);
        let waiting = self.entries.iter().filter(|listed| is_waiting(listed.status));
        let mut entries: Vec<_> = waiting.map(|listed| listed.entry.clone()).collect();
        entries.sort_by_key(|entry| !entry.rematch);
        if entries.is_empty() { Err(self.nobody_waits()) } else { Ok(entries) }
    }

    pub fn line_up(&self, schedule: Schedule) -> Result<Vec<Entry>> {
        self.crowned()?;
        Ok(schedule.choose(self.waiting()?))
    }

    fn nobody_waits(&self) -> Error {
        if let Some(Entry { entry, .. }) = self.with_status(EntryStatus::Review).next() {
            return Error::input(
                format!("no entry is waiting: {entry} is in review"),
                "see why with `joust review`, then approve or close it",
            );
        }
        match self.with_status(EntryStatus::Stale).next() {
            Some(Entry { entry, .. }) => Error::input(
                format!(
                    "no entry is waiting: {entry} is stale, as its bundle has already lost to this king"
                ),
                "change the bundle, and enter it again",
            ),
            None => Error::input(
                "no entry is waiting",
                "add one with `joust enter BUNDLE --author NAME`",
            ),
        }
    }

    /// Refused if the line-up has changed since `entries` was taken from it.
    pub fn lock(&self, round: u32, entries: &[Entry]) -> Result<Event> {
        let may_compete = |entry: &Entry| {
            let status = self.entry(&entry.entry).map(|listed| listed.status);
            let is_heir =
                self.heir().is_some_and(|heir| heir.king.entry.as_ref() == Some(&entry.entry));
            is_heir
                || status.is_some_and(|status| status.is_open() && status != EntryStatus::Review)
        };
        if self.open_round.is_some() || !entries.iter().all(may_compete) {
            return Err(Error::machine(
                "an entry changed while the round was being prepared",
                "run `joust round` again",
            ));
        }
        Ok(Event::Locked {
            round,
            entries: entries.iter().map(|entry| entry.entry.clone()).collect(),
        })
    }

    /// Why a match that was won cannot be crowned after all, as far as the lane's history shows.
    pub fn why_not_fresh(&self, entry: &EntryId, king: &Digest) -> Option<&'static str> {
        if self.entry(entry).is_none_or(|listed| listed.status != EntryStatus::Executing) {
            Some("the entry was replaced or withdrawn during the round, or sent to review")
        } else {
            self.king().is_none_or(|now| now.bundle != *king).then_some("the king has changed")
        }
    }

    /// Ends the open round.
    pub fn close(
        &self,
        round: u32,
        matches: Vec<Match>,
        Objections { winner: findings, forgeries }: Objections,
        sequels: Sequels,
        at: Timestamp,
    ) -> Result<Event> {
        let refuse = |why: &str| {
            Error::machine(
                format!("round {round} cannot be closed: {why}"),
                "run `joust round` again",
            )
        };
        if self.open_round != Some(round) {
            return Err(refuse("it is not open"));
        }
        let mut winners = matches.iter().filter(|duel| duel.verdict == Some(Verdict::Crowned));
        let winner = winners.next().and_then(|won| Some((won.entry.as_ref()?, &won.king)));
        if winners.next().is_some() {
            return Err(refuse("it has two winners"));
        }
        if let Some(why) = winner.and_then(|(entry, king)| self.why_not_fresh(entry, king)) {
            return Err(refuse(why));
        }
        let fallen = self.crowned()?;
        let rematch = winner
            .filter(|(id, _)| {
                sequels.rematch && self.entry(id).is_some_and(|won| !won.entry.rematch)
            })
            .map(|_| Entry {
                rematch: true,
                submission: fallen.submission.clone(),
                ..self.next_entry(&fallen.author, fallen.bundle, at)
            });
        let needs_confirming = sequels.confirmation;
        Ok(Event::Closed(Closing {
            round,
            at,
            matches,
            rematch,
            findings,
            forgeries,
            needs_confirming,
        }))
    }
}
