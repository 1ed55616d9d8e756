//! One pass: look at the forge, take in what is new, publish, and announce.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use joust_core::lifecycle::State;
use joust_core::{Error, LaneName, Result};
use joust_engine::{Lane, Runner};
use joust_forge::arena_repo::{ArenaRepo, Label, Pages, PullRequest};
use joust_ledger::Ledger;
use serde::Serialize;

use crate::labels::Labels;
use crate::lease::Lease;
use crate::tracked::{Pulls, TrackedPull};
use crate::vault::Vault;
use crate::{LaneSettings, Remote, Settings};

/// What the bot needs of the program that runs it.
pub trait Host: Sync {
    /// One that can run a round.
    fn runner(&self, lane: &Lane) -> Result<Runner>;

    fn labels(&self, lane: &Lane) -> Result<Labels>;

    /// What a comment may begin with in place of `/joust`.
    fn command_words(&self) -> &[&str];
    /// Runs one of joust's own commands in a lane.
    fn command(&self, lane: &Lane, words: &[String]) -> Result<()>;
    fn tell(&self, action: Action);
    fn warn(&self, warning: &str);
}

/// Something that the bot has done or, in a dry run, would do.
#[derive(Serialize)]
pub struct Action {
    pub action: &'static str,
    pub pull_request: Option<u64>,
    pub detail: String,
}

pub struct Bot<'a> {
    pub(crate) remote: Arc<Remote>,
    pub(crate) lanes: Vec<Lane>,
    pub(crate) host: &'a dyn Host,
    pub(crate) settings: Settings,
    pub(crate) vault: Option<Arc<Vault>>,
    pub(crate) is_dry: bool,
    pub(crate) lease: Lease,
    /// Whether the ledger has changed since the vault was saved.
    is_unsaved: AtomicBool,
    /// A pass and a promotion never overlap.
    turn: Mutex<()>,
}

/// What one pass knows.
pub struct Pass<'b> {
    pub bot: &'b Bot<'b>,
    pub branch: String,
    pub web_url: String,
    pub pulls: Pulls,
    /// The default branch's commit, and the repository's labels, once they are needed.
    pub base: Option<String>,
    pub labels: Option<Vec<Label>>,
    /// How many more pull requests it may turn to, so that a long queue does not keep news waiting.
    pub patience: usize,
    pub is_unfinished: bool,
    /// The first failure that did not stop the others.
    pub failure: Option<Error>,
    _turn: MutexGuard<'b, ()>,
}

impl<'a> Bot<'a> {
    pub fn new(
        remote: Remote,
        lanes: Vec<Lane>,
        host: &'a dyn Host,
        vault: Option<Vault>,
        is_dry: bool,
    ) -> Result<Self> {
        lanes[0].arena.require_ledger("run its bot")?;
        if !lanes.iter().any(|lane| lane.ledger().has_king(&lane.name).unwrap_or(false)) {
            let fix = "run the bot where the arena's ledger is; in a new arena, seat a king with `joust king bootstrap`";
            return Err(Error::input("this ledger has no king", fix));
        }
        let settings = Settings::of(&lanes[0].arena.config)?;
        Ok(Self {
            remote: remote.into(),
            lanes,
            host,
            settings,
            vault: vault.map(Arc::new),
            is_dry,
            lease: Lease::default(),
            is_unsaved: false.into(),
            turn: Mutex::new(()),
        })
    }

    pub(crate) fn arena_repo(&self) -> &ArenaRepo {
        &self.remote.arena_repo
    }

    pub(crate) fn ledger(&self) -> &Ledger {
        self.lanes[0].ledger()
    }

    pub(crate) fn lane(&self, name: &LaneName) -> Option<&Lane> {
        self.lanes.iter().find(|lane| lane.name == *name)
    }

    pub(crate) fn lane_settings(&self, lane: &Lane) -> Result<LaneSettings> {
        LaneSettings::of(&lane.arena.config, &lane.name)
    }

    pub(crate) fn states(&self) -> Result<BTreeMap<&LaneName, State>> {
        self.lanes.iter().map(|lane| Ok((&lane.name, lane.state()?))).collect()
    }

    /// Does something, under the lease, and tells of it. A dry run only tells.
    pub(crate) fn act<T>(
        &self,
        action: &'static str,
        pull_request: Option<u64>,
        detail: impl Into<String>,
        work: impl FnOnce() -> Result<T>,
    ) -> Result<Option<T>> {
        let done = (!self.is_dry).then(|| {
            self.lease.hold(&self.remote)?;
            self.is_unsaved.store(true, Ordering::Relaxed);
            work()
        });
        done.transpose()
            .inspect(|_| self.host.tell(Action { action, pull_request, detail: detail.into() }))
    }

    /// Before anything that a lost ledger could not undo or repeat.
    pub(crate) fn save(&self, surely: bool) -> Result<()> {
        let Some(vault) = self.vault.as_ref().filter(|_| !self.is_dry) else { return Ok(()) };
        if self.is_unsaved.swap(false, Ordering::Relaxed) || surely {
            vault
                .save(&self.remote, self.ledger())
                .inspect_err(|_| self.is_unsaved.store(true, Ordering::Relaxed))?;
        }
        Ok(())
    }

    /// A note of pages that the forge repeats for nothing while they are unchanged.
    pub(crate) fn with_pages<T: Serialize + serde::de::DeserializeOwned, R>(
        &self,
        key: &str,
        read: impl FnOnce(&mut Pages<T>) -> Result<R>,
    ) -> Result<R> {
        let mut pages: Pages<T> = self.ledger().note(key).unwrap_or_default().unwrap_or_default();
        let tags = |pages: &Pages<T>| {
            Vec::from_iter(pages.iter().map(|(path, page)| (path.clone(), page.etag.clone())))
        };
        let before = tags(&pages);
        let read = read(&mut pages)?;
        if !self.is_dry && tags(&pages) != before {
            self.ledger().set_note(key, &pages)?;
        }
        Ok(read)
    }

    pub(crate) fn begin(&self, patience: usize) -> Result<Pass<'_>> {
        let _turn = self.turn.lock().unwrap_or_else(PoisonError::into_inner);
        let (branch, web_url) = self.with_pages("front", |pages| self.arena_repo().front(pages))?;
        let pulls = TrackedPull::all(self.ledger())?;
        Ok(Pass {
            bot: self,
            branch,
            web_url,
            pulls,
            base: None,
            labels: None,
            patience,
            is_unfinished: false,
            failure: None,
            _turn,
        })
    }

    /// Gives whether work is left for a pass that follows at once.
    pub(crate) fn pass(&self, patience: usize) -> Result<bool> {
        let mut pass = self.begin(patience)?;
        // Comments are read after the pull requests and obeyed before them, so that a commitment
        // precedes its reveal, and an approval never falls on a later push.
        let open: Vec<PullRequest> =
            self.with_pages("pulls", |pages| self.arena_repo().open_pulls(pages))?;
        pass.obey()?;
        pass.take_in(open)?;
        let published = pass.publish();
        let is_published = published.is_ok();
        pass.failure = pass.failure.take().or(published.err());
        pass.announce(is_published)?;
        pass.failure.map_or(Ok(pass.is_unfinished), Err)
    }
}

impl Pass<'_> {
    pub fn base(&mut self) -> Result<String> {
        if self.base.is_none() {
            let base =
                self.bot.remote.fetch(&format!("refs/heads/{}", self.branch)).map_err(|error| {
                    Error {
                        fix: format!("{}; a new repository needs its first `git push`", error.fix),
                        ..error
                    }
                })?;
            self.check_is_own(&base)?;
            self.base = Some(base);
        }
        Ok(self.base.clone().expect("it has been fetched"))
    }

    pub fn keep(&mut self, tracked: TrackedPull) -> Result<()> {
        if !self.bot.is_dry {
            tracked.save(self.bot.ledger())?;
        }
        self.pulls.insert(tracked.pull.number, tracked);
        Ok(())
    }
}
