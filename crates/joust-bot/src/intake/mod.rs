//! From the forge's pull requests to the ledger's entries.

mod read;

use std::collections::HashSet;

use joust_core::lifecycle::EntryStatus;
use joust_core::{Author, Check, Finding, Result, Severity};
use joust_engine::intake::screen;
use joust_engine::{Lane, intake};
use joust_forge::arena_repo::PullRequest;

pub use self::read::Reading;
use crate::bot::Pass;
use crate::tracked::{PullIntake, TrackedPull};

impl Pass<'_> {
    pub fn take_in(&mut self, open: Vec<PullRequest>) -> Result<()> {
        let listed: HashSet<_> = open.iter().map(|pull| pull.number).collect();
        let gone = self
            .pulls
            .values()
            .filter(|known| known.pull.is_open() && !listed.contains(&known.pull.number));
        Vec::from_iter(gone.cloned()).into_iter().try_for_each(|tracked| self.see_off(tracked))?;

        let mut changed = Vec::new();
        for pull in open {
            changed.extend(self.notice(pull)?);
        }
        self.is_unfinished |= changed.len() > self.patience;
        changed.truncate(self.patience);
        if changed.is_empty() {
            return Ok(());
        }
        let base = self.base()?;
        let refs = Vec::from_iter(
            changed.iter().map(|tracked| format!("refs/pull/{}/head", tracked.pull.number)),
        );
        // One ref that cannot be fetched fails them all, and the rest are then fetched one by one.
        let _ = self.bot.remote.fetch_all(&refs);
        for (tracked, name) in changed.into_iter().zip(refs) {
            let remote = &self.bot.remote;
            let head = &tracked.pull.head.sha;
            if remote.has(head) || (remote.fetch(&name).is_ok() && remote.has(head)) {
                self.screen(tracked, &base)?;
            } else {
                self.bot.host.warn(&format!(
                    "the head of #{} cannot be fetched yet, so it waits for the next pass",
                    tracked.pull.number
                ));
            }
        }
        Ok(())
    }

    /// A list can lag, or skip one as its pages shift, so only the pull request itself is believed.
    fn see_off(&mut self, mut tracked: TrackedPull) -> Result<()> {
        match self.bot.arena_repo().pull(tracked.pull.number)? {
            Some(now) => tracked.pull = now,
            None => tracked.pull.mark_closed(),
        }
        // One that was merged as it was scored may be a winner whose round has yet to close.
        if !tracked.pull.is_open() && !tracked.is_merged_as_scored() {
            self.withdraw(&tracked)?;
        }
        self.keep(tracked)
    }

    /// Gives it if it must be screened.
    fn notice(&mut self, mut pull: PullRequest) -> Result<Option<TrackedPull>> {
        let known = self.pulls.get(&pull.number).cloned();
        let known = known.map_or_else(
            || TrackedPull::settled(self.bot.ledger(), pull.number),
            |known| Ok(Some(known)),
        )?;
        let mut tracked = known.unwrap_or_else(|| TrackedPull::new(pull.clone()));
        if !tracked.pull.is_open() {
            let Some(reopened) =
                self.bot.arena_repo().pull(pull.number)?.filter(PullRequest::is_open)
            else {
                return Ok(None);
            };
            pull = reopened;
            tracked.head = String::new();
        }
        let is_same = tracked.head == pull.head.sha
            && (tracked.pull.draft, &tracked.pull.base.name) == (pull.draft, &pull.base.name);
        tracked.pull = pull;
        if is_same {
            self.pulls.insert(tracked.pull.number, tracked);
            return Ok(None);
        }
        Ok(Some(tracked))
    }

    pub fn withdraw(&self, tracked: &TrackedPull) -> Result<()> {
        let Some((lane, entry)) =
            tracked.entry().and_then(|(lane, entry)| Some((self.bot.lane(lane)?, entry)))
        else {
            return Ok(());
        };
        if lane.state()?.entry(entry).is_some_and(|listed| listed.status.is_open()) {
            self.bot.act("withdraw", Some(tracked.pull.number), entry.as_str(), || {
                intake::withdraw(lane, entry)
            })?;
        }
        Ok(())
    }

    fn screen(&mut self, mut tracked: TrackedPull, base: &str) -> Result<()> {
        let bot = self.bot;
        let pull = &tracked.pull;
        let is_meant = !pull.draft && pull.base.name == self.branch;
        let reading = if is_meant {
            Reading::of(bot, &[&format!("{base}...{}", pull.head.sha)], &pull.head.sha)?
        } else {
            None
        };
        let taken = match reading {
            None => None,
            Some(reading) => {
                let lane = reading.lane;
                if let Some(Err(error)) =
                    reading.gathered()?.map(|mut it| screen::pin(lane, &mut it))
                {
                    bot.host.warn(&format!("#{} waits for the next pass: {error}", pull.number));
                    return Ok(());
                }
                let folder = reading.folder.clone();
                let taken = bot
                    .act("screen", Some(pull.number), &folder, || self.enter(&tracked, &reading))?;
                let Some(taken) = taken else { return self.foresee(lane, &tracked, reading) };
                Some(taken)
            }
        };
        let entry = taken.as_ref().and_then(|taken| Some((&taken.lane, taken.entry.as_ref()?)));
        if tracked.entry() != entry {
            self.withdraw(&tracked)?;
        }
        // One that is no longer a submission keeps its record until its labels are taken off.
        let earlier = tracked.taken.take().filter(|earlier| earlier.entry.is_some());
        tracked.head = tracked.pull.head.sha.clone();
        tracked.taken = taken.or(earlier);
        self.keep(tracked)
    }

    fn enter(&self, tracked: &TrackedPull, reading: &Reading) -> Result<PullIntake> {
        let lane = reading.lane;
        let mut findings = reading.findings.clone();
        let taken = |entry, findings| PullIntake {
            lane: lane.name.clone(),
            folder: reading.folder.clone(),
            entry,
            findings,
            is_cleared: false,
        };
        let author = match tracked.pull.user.login.parse::<Author>() {
            Ok(author) => author,
            Err(error) => {
                return Ok(taken(
                    None,
                    vec![Check::Author.finds(error.message, "open it from a person's account")],
                ));
            }
        };
        let state = lane.state()?;
        let open =
            state.open_entry(&author).map(|open| (open.status, (&lane.name, &open.entry.entry)));
        let other = open.and_then(|(status, entry)| {
            let holder = self.pulls.values().find(|other| {
                other.pull.number != tracked.pull.number && other.entry() == Some(entry)
            })?;
            Some((status, holder.pull.number, entry.1))
        });
        match other {
            Some((EntryStatus::Stale, ..)) | None => {}
            Some((_, number, _)) => findings.push(Check::OneOpenEntry.finds(
                format!("you already have an open entry, in pull request {number}"),
                "push to that one, or close it first",
            )),
        }
        let Some(gathered) = reading.gathered()? else { return Ok(taken(None, findings)) };
        if !findings.is_empty() {
            // All that is wrong comes at once, so that one more try can be enough.
            findings.extend(screen::validate(lane, &reading.copy(), Some(&author))?.findings);
            return Ok(taken(None, findings));
        }
        if let Some((_, _, stale)) = other {
            intake::withdraw(lane, stale)?;
        }
        Ok(match intake::enter(lane, &author, gathered, true)? {
            Ok(entered) => taken(Some(entered.listed.entry.entry), Vec::new()),
            Err(findings) => taken(None, findings),
        })
    }

    /// What a dry run can tell without entering it.
    fn foresee(&self, lane: &Lane, tracked: &TrackedPull, reading: Reading) -> Result<()> {
        let mut findings = reading.findings.clone();
        if reading.gathered()?.is_some() {
            findings.extend(
                screen::validate(
                    lane,
                    &reading.copy(),
                    tracked.pull.user.login.parse().ok().as_ref(),
                )?
                .findings,
            );
        }
        let (action, stage) = match Finding::worst(&findings) {
            Severity::Invalid => ("close", "invalid"),
            Severity::Review => ("enter", "review"),
            Severity::Note => ("enter", "pending"),
        };
        let detail =
            findings.iter().fold(stage.to_owned(), |said, found| format!("{said}; {found}"));
        self.bot.act(action, Some(tracked.pull.number), detail, || Ok(())).map(drop)
    }
}
