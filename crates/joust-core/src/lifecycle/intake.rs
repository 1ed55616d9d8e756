//! How an entry gets in, and how it leaves without a verdict.

use jiff::{SignedDuration, Timestamp};

use super::{Entry, EntryStatus, Event, Flag, PrivateScore, State};
use crate::{Author, Check, Digest, EntryId, Error, Finding, Result, SubmissionId, settings};

pub struct Submission {
    pub author: Author,
    pub bundle: Digest,
    /// The hash that a commitment to it would hold.
    pub sha256: Digest,
    /// Whether it may take the place of its author's open entry.
    pub replace: bool,
    pub fork_of: Option<Digest>,
    /// With any of these it waits for review.
    pub findings: Vec<Finding>,
    pub overtaken: Vec<Flag>,
    pub id: Option<SubmissionId>,
}

/// How often one author may enter, in any 24 hours and in any 7 days. So often may they commit.
#[derive(Clone, Copy, Default)]
pub struct Rates {
    pub per_day: Option<usize>,
    pub per_week: Option<usize>,
}

impl Rates {
    /// `earlier` is in order of time.
    fn check(
        self,
        author: &Author,
        what: &str,
        earlier: &[Timestamp],
        at: Timestamp,
    ) -> Result<()> {
        let windows = [(self.per_day, 24, "a day"), (self.per_week, 7 * 24, "a week")];
        let full = windows.into_iter().filter_map(|(most, hours, window)| {
            let oldest = earlier.get(earlier.len().checked_sub(most?)?)?;
            Some((*oldest + SignedDuration::from_hours(hours), most?, window))
        });
        match full.max().filter(|(free_at, ..)| at < *free_at) {
            None => Ok(()),
            Some((free_at, most, window)) => Err(Error::input(
                format!("{author} has reached the lane's limit on {what}, {most} {window}"),
                format!("try again after {}", free_at.strftime("%Y-%m-%d %H:%M:%S UTC")),
            )),
        }
    }
}

impl State {
    /// Committing to the same hash again keeps the first time.
    pub fn commit(
        &self,
        author: &Author,
        sha256: Digest,
        rates: Rates,
        at: Timestamp,
    ) -> Result<Option<Event>> {
        if self.open_commitment(author).is_some_and(|made| made.sha256 == sha256) {
            return Ok(None);
        }
        let own = self.commitments.iter().filter(|made| made.author.is(author));
        rates.check(author, "commitments", &Vec::from_iter(own.map(|made| made.at)), at)?;
        Ok(Some(Event::Committed { author: author.clone(), sha256, at }))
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

    /// From when a bundle is its author's: their open commitment to it, or else `at`.
    pub fn committed_at(&self, author: &Author, sha256: &Digest, at: Timestamp) -> Timestamp {
        self.open_commitment(author)
            .filter(|made| made.sha256 == *sha256)
            .map_or(at, |made| made.at)
    }

    /// All that the author's own history holds against a new entry.
    pub fn obstacles(
        &self,
        author: &Author,
        sha256: &Digest,
        replace: bool,
        rates: Rates,
        at: Timestamp,
    ) -> Vec<Finding> {
        let open =
            self.open_entry(author).filter(|open| !replace && open.status != EntryStatus::Stale);
        let open = open.map(|open| {
            Check::OneOpenEntry.finds(
                format!("{author} already has an open entry, {}", open.entry.entry),
                "wait for its verdict, or pass --replace to put this one in its place",
            )
        });
        let own =
            self.entries.iter().filter(|own| own.entry.author.is(author) && !own.entry.rematch);
        let times = Vec::from_iter(own.map(|listed| listed.entered_at));
        let refusals = [
            (Check::Commitment, self.matches_commitment(author, sha256)),
            (Check::RateLimit, rates.check(author, "entries", &times, at)),
        ];
        let refusals =
            refusals.into_iter().filter_map(|(check, was)| Some(check.because(was.err()?)));
        open.into_iter().chain(refusals).collect()
    }

    /// `None` if the same bundle is already waiting.
    pub fn enter(
        &self,
        submission: Submission,
        rates: Rates,
        at: Timestamp,
    ) -> Result<Option<Event>, Vec<Finding>> {
        let Submission { author, bundle, sha256, replace, fork_of, findings, overtaken, id } =
            submission;
        if self.open_entry(&author).is_some_and(|open| open.entry.bundle == bundle) {
            return Ok(None);
        }
        let obstacles = self.obstacles(&author, &sha256, replace, rates, at);
        if !obstacles.is_empty() {
            return Err(obstacles);
        }
        let committed_at = self.committed_at(&author, &sha256, at);
        let entry =
            Entry { fork_of, submission: id, ..self.next_entry(&author, bundle, committed_at) };
        Ok(Some(Event::Entered { entry, at, findings, overtaken }))
    }

    pub(super) fn next_entry(
        &self,
        author: &Author,
        bundle: Digest,
        committed_at: Timestamp,
    ) -> Entry {
        let earlier = self.entries.iter().filter(|listed| listed.entry.author.is(author)).count();
        let entry = format!("{author}-{}", earlier + 1).parse().expect("a name and a count fit");
        Entry {
            entry,
            author: author.clone(),
            bundle,
            committed_at,
            rematch: false,
            fork_of: None,
            submission: None,
        }
    }

    pub fn withdraw(&self, id: &EntryId) -> Result<Event> {
        self.find(id, EntryStatus::is_open, "open entry", "joust entries")?;
        Ok(Event::Withdrawn { entry: id.clone() })
    }

    pub fn approve(&self, id: &EntryId, at: Timestamp) -> Result<Event> {
        self.in_review(id).map(|()| Event::Approved { entry: id.clone(), at })
    }

    pub fn reject(&self, id: &EntryId, reason: Option<String>, at: Timestamp) -> Result<Event> {
        self.in_review(id).map(|()| Event::Rejected { entry: id.clone(), reason, at })
    }

    fn in_review(&self, id: &EntryId) -> Result<()> {
        self.find(
            id,
            |status| status == EntryStatus::Review,
            "entry in review named",
            "joust review",
        )
    }

    fn find(
        &self,
        id: &EntryId,
        is_wanted: fn(EntryStatus) -> bool,
        what: &str,
        list: &str,
    ) -> Result<()> {
        let wanted = self.entries.iter().filter(|listed| is_wanted(listed.status));
        let ids: Vec<_> = wanted.map(|listed| listed.entry.entry.as_str()).collect();
        if ids.contains(&id.as_str()) {
            return Ok(());
        }
        let fix = if ids.is_empty() {
            format!("see `{list}`")
        } else {
            settings::suggest(id.as_str(), ids)
        };
        Err(Error::missing(format!("there is no {what} `{id}`"), fix))
    }
}
