//! What the board holds in memory, and how it follows the ledger that other processes write.

mod history;
mod pool;

use std::{
    sync::{Arc, Mutex, OnceLock, PoisonError, RwLock},
    time::{Duration, Instant},
};

use jiff::Timestamp;
use joust_core::{Result, rewards::Award};
use joust_engine::{
    Lane,
    shard::Week,
    watch::{OpenRound, Watched},
};
use joust_ledger::{Ledger, board::Stamp};

pub use self::{
    history::History,
    pool::{Filter, Order, Pool, Problem},
};
use crate::{Settings, api, ask::Route, pages, server::Cache, settings::LaneSettings};

/// A live round is worked out no more often than this.
const LIVE_EVERY: Duration = Duration::from_secs(1);

pub struct Board {
    pub(crate) settings: Settings,
    pub(crate) routes: Vec<Route>,
    /// For quick questions, which must not wait behind a slow one.
    pub(crate) ledger: Ledger,
    latest: RwLock<Arc<Snapshot>>,
    refreshing: Mutex<()>,
}

pub struct Snapshot {
    stamp: Stamp,
    /// Rewards decay, and weeks turn, while the ledger stands still.
    pub at: Timestamp,
    made: Instant,
    /// The first is the one that is shown when none is named.
    pub lanes: Vec<Known>,
    pub cache: Cache,
}

pub struct Known {
    pub lane: Lane<'static>,
    pub settings: LaneSettings,
    pub pool: Arc<Pool>,
    pub history: Arc<History>,
    open: Option<Arc<OpenRound>>,
    pub live: Option<Arc<Watched>>,
    awards: OnceLock<Result<Vec<Award>>>,
}

impl Board {
    pub fn new(lanes: &[Lane<'static>]) -> Result<Self> {
        let (settings, ledger) =
            (Settings::of(&lanes[0].arena.config)?, lanes[0].ledger().again()?);
        let mut lanes = lanes.to_vec();
        lanes.sort_by_key(|lane| lane.name.as_str() != "main");
        let stamp = ledger.stamp()?;
        let lanes = lanes
            .into_iter()
            .map(|lane| Known::of(lane, None, History::read(&lane, None)?.into(), None))
            .collect::<Result<_>>()?;
        Ok(Self {
            settings,
            routes: api::routes().into_iter().chain(pages::routes()).collect(),
            ledger,
            latest: RwLock::new(Arc::new(Snapshot::of(stamp, lanes))),
            refreshing: Mutex::new(()),
        })
    }

    fn latest(&self) -> Arc<Snapshot> {
        self.latest.read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// The snapshot, unless the ledger has moved on. So a problem is hidden as soon as it is held out.
    pub(crate) fn fresh(&self) -> Result<Option<Arc<Snapshot>>> {
        let (latest, now) = (self.latest(), self.ledger.stamp()?);
        let is_live = latest.lanes.iter().any(|known| known.live.is_some());
        let trials = if is_live && latest.made.elapsed() >= LIVE_EVERY {
            now.trials
        } else {
            latest.stamp.trials
        };
        let is_same_minute = latest.at.as_second() / 60 == Timestamp::now().as_second() / 60;
        Ok((Stamp { trials, ..now } == latest.stamp && is_same_minute).then_some(latest))
    }

    /// Reads again only what has changed. It may block.
    pub(crate) fn current(&self) -> Result<Arc<Snapshot>> {
        let _alone = self.refreshing.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(fresh) = self.fresh()? {
            return Ok(fresh);
        }
        let (before, stamp, week) = (self.latest(), self.ledger.stamp()?, Week::now()?);
        let is_same_history =
            (stamp.events, stamp.conditions) == (before.stamp.events, before.stamp.conditions);
        let renew = |old: &Known| {
            let pool = Some(old.pool.clone())
                .filter(|pool| stamp.pool == before.stamp.pool && pool.week == week);
            let same_round = stamp.conditions == before.stamp.conditions;
            let history = if is_same_history {
                old.history.clone()
            } else {
                History::read(&old.lane, Some(&old.history))?.into()
            };
            Known::of(old.lane, pool, history, old.open.clone().filter(|_| same_round))
        };
        let snapshot =
            Arc::new(Snapshot::of(stamp, before.lanes.iter().map(renew).collect::<Result<_>>()?));
        *self.latest.write().unwrap_or_else(PoisonError::into_inner) = snapshot.clone();
        Ok(snapshot)
    }

    /// Boils down the rounds that nobody has looked at yet, so that the first reader need not wait.
    pub(crate) fn warm(&self) -> Result<()> {
        let lanes = Vec::from_iter(
            self.latest().lanes.iter().map(|known| (known.lane, known.history.rounds.clone())),
        );
        for (lane, rounds) in lanes {
            rounds.iter().rev().try_for_each(|round| lane.watch_closed(round).map(drop))?;
        }
        Ok(())
    }
}

impl Snapshot {
    fn of(stamp: Stamp, lanes: Vec<Known>) -> Self {
        Self { stamp, at: Timestamp::now(), made: Instant::now(), lanes, cache: Cache::default() }
    }

    pub fn lane(&self, name: &str) -> Option<&Known> {
        let is_katas = |known: &&Known| {
            known.lane.config().kata.as_ref().is_some_and(|kata| kata.lane_id.as_str() == name)
        };
        self.lanes
            .iter()
            .find(|known| known.lane.name.as_str() == name)
            .or_else(|| self.lanes.iter().find(is_katas))
    }
}

impl Known {
    /// From the parts that still hold.
    fn of(
        lane: Lane<'static>,
        pool: Option<Arc<Pool>>,
        history: Arc<History>,
        open: Option<Arc<OpenRound>>,
    ) -> Result<Self> {
        let open = match (history.rounds.last().filter(|round| round.report.is_none()), open) {
            (Some(round), Some(open)) if open.number == round.number => Some(open),
            (Some(round), _) => Some(Arc::new(lane.watch_open(round, history.rounds.len() - 1)?)),
            (None, _) => None,
        };
        Ok(Self {
            settings: LaneSettings::of(&lane.arena.config, lane.name)?,
            pool: pool.map_or_else(|| Pool::read(&lane).map(Arc::new), Ok)?,
            live: open.as_ref().map(|open| open.now(&lane).map(Arc::new)).transpose()?,
            lane,
            history,
            open,
            awards: OnceLock::new(),
        })
    }

    pub fn round(&self, number: u32) -> Result<Option<Arc<Watched>>> {
        let Some(round) = self.history.round(number) else { return Ok(None) };
        Ok(self.lane.watch_closed(round)?.map(Arc::new).or_else(|| self.live.clone()))
    }

    pub fn awards(&self) -> Result<&[Award]> {
        let awards = self
            .awards
            .get_or_init(|| self.lane.awards(&self.history.state, None, Timestamp::now()));
        awards.as_deref().map_err(Clone::clone)
    }
}
