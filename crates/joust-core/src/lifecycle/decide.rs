//! What may happen next in a lane.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Closing, Entry, EntryStatus, Event, King, Match, PrivateScore, State};
use crate::{Author, Digest, EntryId, Error, Result, rule::Verdict, settings};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Schedule {
    /// Every waiting entry fights in the next round.
    #[default]
    Batch,
    /// Only the oldest does.
    OneAtATime,
}

pub struct Submission {
    pub author: Author,
    pub bundle: Digest,
    /// The hash that a commitment to it would hold.
    pub sha256: Digest,
    /// Whether it may take the place of its author's open entry.
    pub replace: bool,
}

/// Why a submission is not entered.
#[derive(Debug)]
pub struct Refusal {
    /// Stable, for scripts.
    pub rule: &'static str,
    pub error: Error,
}

impl State {
    pub fn crowned(&self) -> Result<&King> {
        let fix = "seat one with `joust king bootstrap [BUNDLE]`";
        self.king().ok_or_else(|| Error::input("the lane has no king yet", fix))
    }

    /// A king that has won the crown, or is in a round, cannot be replaced.
    pub fn seat(
        &self,
        bundle: Digest,
        author: &Author,
        replace: bool,
        at: Timestamp,
    ) -> Result<Option<Event>> {
        let seated = Event::Seated { bundle, author: author.clone(), at };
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

    /// Committing to the same hash again keeps the first time.
    pub fn commit(&self, author: &Author, sha256: Digest, at: Timestamp) -> Option<Event> {
        let is_new = self.open_commitment(author).is_none_or(|made| made.sha256 != sha256);
        is_new.then(|| Event::Committed { author: author.clone(), sha256, at })
    }

    /// A commitment is evaluated once, so that nobody can pick the best of several scores.
    pub fn may_evaluate(&self, author: &Author, sha256: &Digest) -> Result<()> {
        let fix = format!("commit first, with `joust commit BUNDLE --author {author}`");
        let Some(made) = self.open_commitment(author) else {
            return Err(Error::input(format!("{author} has no open commitment"), fix));
        };
        self.matches_commitment(author, sha256)?;
        let mut same = self.commitments.iter().filter(|other| other.sha256 == made.sha256);
        if same.any(|other| other.author.is(author) && other.score.is_some()) {
            let message = format!("{author}'s commitment to this bundle has been evaluated");
            return Err(Error::input(message, "`joust enter` reveals it, and publishes the score"));
        }
        Ok(())
    }

    pub fn evaluate(&self, author: &Author, sha256: &Digest, score: PrivateScore) -> Result<Event> {
        self.may_evaluate(author, sha256)?;
        Ok(Event::Evaluated { author: author.clone(), score })
    }

    fn matches_commitment(&self, author: &Author, sha256: &Digest) -> Result<()> {
        match self.open_commitment(author) {
            Some(made) if made.sha256 != *sha256 => Err(Error::input(
                format!("{author} committed to {}, and this bundle is {sha256}", made.sha256),
                "give the bundle that was committed to, or `joust commit` to this one",
            )),
            _ => Ok(()),
        }
    }

    /// `None` if the same bundle is already waiting.
    pub fn enter(&self, submission: &Submission, at: Timestamp) -> Result<Option<Event>, Refusal> {
        let Submission { author, bundle, sha256, replace } = submission;
        match self.open_entry(author) {
            Some(open) if open.entry.bundle == *bundle => return Ok(None),
            Some(open) if !replace && open.status != EntryStatus::Stale => {
                let message = format!("{author} already has an open entry, {}", open.entry.entry);
                let fix = "wait for its verdict, or pass --replace to put this one in its place";
                return Err(Refusal { rule: "one-open-entry", error: Error::input(message, fix) });
            }
            _ => {}
        }
        self.matches_commitment(author, sha256)
            .map_err(|error| Refusal { rule: "commitment", error })?;
        let committed_at = self.open_commitment(author).map_or(at, |made| made.at);
        Ok(Some(Event::Entered { entry: self.next_entry(author, *bundle, committed_at), at }))
    }

    fn next_entry(&self, author: &Author, bundle: Digest, committed_at: Timestamp) -> Entry {
        let earlier = self.entries.iter().filter(|listed| listed.entry.author.is(author)).count();
        let entry = format!("{author}-{}", earlier + 1).parse().expect("a name and a count fit");
        Entry { entry, author: author.clone(), bundle, committed_at, rematch: false }
    }

    pub fn withdraw(&self, id: &EntryId) -> Result<Event> {
        let open = || self.entries.iter().filter(|listed| listed.status.is_open());
        if open().any(|listed| listed.entry.entry == *id) {
            return Ok(Event::Withdrawn { entry: id.clone() });
        }
        let ids: Vec<_> = open().map(|listed| listed.entry.entry.as_str()).collect();
        let fix = if ids.is_empty() {
            "see `joust entries`".to_owned()
        } else {
            settings::suggest(id.as_str(), ids)
        };
        Err(Error::missing(format!("there is no open entry `{id}`"), fix))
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

    /// Who fights in the next round, in order of commitment. A rematch is fought alone.
    pub fn line_up(&self, schedule: Schedule) -> Result<Vec<Entry>> {
        self.crowned()?;
        let mut entries = self.waiting()?;
        if entries[0].rematch || schedule == Schedule::OneAtATime {
            entries.truncate(1);
        }
        entries.sort_by_key(|entry| entry.committed_at);
        Ok(entries)
    }

    fn nobody_waits(&self) -> Error {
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
        let is_open = |entry: &Entry| self.entry(&entry.entry).is_some_and(|e| e.status.is_open());
        if self.open_round.is_some() || !entries.iter().all(is_open) {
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
            Some("the entry was replaced or withdrawn during the round")
        } else {
            self.king().is_none_or(|now| now.bundle != *king).then_some("the king has changed")
        }
    }

    /// Ends the open round. With `rematch`, a king that falls gets one, unless it fell in one.
    pub fn close(
        &self,
        round: u32,
        matches: Vec<Match>,
        rematch: bool,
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
        let mut winners = matches.iter().filter(|fought| fought.verdict == Some(Verdict::Crowned));
        let winner = winners.next().and_then(|won| Some((won.entry.as_ref()?, &won.king)));
        if winners.next().is_some() {
            return Err(refuse("it has two winners"));
        }
        if let Some(why) = winner.and_then(|(entry, king)| self.why_not_fresh(entry, king)) {
            return Err(refuse(why));
        }
        let fallen = self.crowned()?;
        let rematch = winner
            .filter(|(id, _)| rematch && self.entry(id).is_some_and(|won| !won.entry.rematch))
            .map(|_| Entry { rematch: true, ..self.next_entry(&fallen.author, fallen.bundle, at) });
        Ok(Event::Closed(Closing { round, at, matches, rematch }))
    }
}
