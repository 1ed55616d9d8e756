//! A lane with the means to run its trials.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::thread;

use joust_core::{Digest, Error, Result};
use joust_gateway::{Gateway, Pin};
use joust_pack::JudgeUse;
use joust_sandbox::Sandbox;

use crate::arena::Lane;
use crate::progress::Progress;
use crate::trial::executor::{Executor, Local};
use crate::trial::queue::{QueueExecutor, Workers};
use crate::trial::room::{InRoom, Room};

pub struct Runner {
    pub lane: Lane,
    pub(crate) sandbox: Sandbox,
    pub(crate) jobs: usize,
    pub progress: &'static dyn Progress,
    agents: Option<Agents>,
    pub(crate) judge: Option<(Pin, Gateway)>,
    pub(crate) room: Option<Room>,
    pub(crate) workers: Option<Workers>,
}

/// What solving needs and grading does not.
pub(crate) struct Agents {
    gateway: Gateway,
    pub model: Pin,
    pub environment: Digest,
}

impl Runner {
    /// An engine that verifies and grades, and so needs no model or key.
    pub fn new(lane: Lane, sandbox: Sandbox, jobs: usize, progress: &'static dyn Progress) -> Self {
        Self {
            lane,
            sandbox,
            jobs: jobs.max(1),
            progress,
            agents: None,
            judge: None,
            room: None,
            workers: None,
        }
    }

    /// Has workers run its steps. This comes before the rest. `jobs` is as for `Workers::reach`.
    pub fn with_queue(self, url: &str, jobs: Option<usize>) -> Result<Self> {
        // The kit holds the versions of the agents' packages, which this may be the first to pin.
        self.lane.pack.prepare_agents(&self.sandbox)?;
        self.progress.begin("Waiting for a worker", 0);
        let workers = Workers::reach(&self.lane, url, jobs);
        self.progress.end();
        workers.map(|workers| Self { jobs: workers.jobs, workers: Some(workers), ..self })
    }

    /// Makes it able to run agents too.
    pub fn with_agents(self) -> Result<Self> {
        let runner = match (self.lane.pack.info().judge_use, &self.lane.config().judge) {
            (JudgeUse::ForScores, None) => {
                return Err(Error::input(
                    "the lane has no judge, so its agents cannot be scored",
                    "add `judge = { name = \"MODEL\" }` to the lane in joust.toml",
                ));
            }
            (JudgeUse::ForScores, Some(_)) => self.with_judge()?,
            _ => self,
        };
        runner.with_graders()?.with_ungraded_agents()
    }

    /// Makes it able to run rounds. In a lane with a room, only the judge needs a key here.
    pub fn for_rounds(self) -> Result<Self> {
        let Some(settings) = &self.lane.config().room else {
            return self.with_agents()?.with_judge();
        };
        let room = Some(Room::reach(&self.lane, settings)?);
        let model = self.lane.model()?.clone();
        Self { room, ..self }
            .with_graders()?
            .with_gateway(Gateway::silent(&model)?, model.pin())?
            .with_judge()
    }

    /// For answers that nobody will grade.
    pub fn with_ungraded_agents(self) -> Result<Self> {
        let model = self.lane.model()?;
        // Workers have their own keys.
        let gateway = if self.workers.is_some() {
            Gateway::silent(model)
        } else {
            self.lane.gateway(model).map(Gateway::sharing_replies)
        };
        let pin = model.pin();
        self.with_gateway(gateway?, pin)
    }

    /// Makes it able to run agents on a model that gives only empty replies, and needs no key.
    pub fn with_silent_model(self) -> Result<Self> {
        let model = self.lane.model()?.clone();
        self.with_graders()?.with_gateway(Gateway::silent(&model)?, model.pin().silenced())
    }

    fn with_graders(self) -> Result<Self> {
        if self.workers.is_none() {
            self.prepare_graders()?;
        }
        if self.lane.pack.info().judge_use == JudgeUse::Always {
            self.with_judge()
        } else {
            Ok(self)
        }
    }

    pub(crate) fn prepare_graders(&self) -> Result<()> {
        self.progress.begin("Preparing the graders", 0);
        let prepared = self.lane.pack.prepare_graders();
        self.progress.end();
        prepared.map(drop)
    }

    /// Makes it grade with the lane's judge, if there is one.
    pub fn with_judge(mut self) -> Result<Self> {
        if let Some(judge) = &self.lane.config().judge
            && self.lane.pack.info().judge_use != JudgeUse::Never
        {
            let gateway = self.lane.gateway(judge).map_err(|error| error.about("the judge"))?;
            let shares = self.workers.as_ref().map_or(1, |workers| workers.jobs + 1);
            self.judge = Some((judge.pin(), gateway.shared_among(shares as u32)));
        }
        Ok(self)
    }

    pub(crate) fn judge_pin(&self) -> Option<Pin> {
        self.judge.as_ref().map(|(pin, _)| pin.clone())
    }

    fn with_gateway(mut self, gateway: Gateway, model: Pin) -> Result<Self> {
        self.progress.begin("Preparing the agents' environment", 0);
        let environment = self.lane.pack.prepare_agents(&self.sandbox);
        self.progress.end();
        self.agents = Some(Agents { gateway, model, environment: environment? });
        Ok(self)
    }

    pub(crate) fn agents(&self) -> &Agents {
        self.agents.as_ref().expect("`with_agents` comes before any solve")
    }

    pub(crate) fn executor(&self) -> Box<dyn Executor + '_> {
        let lane = &self.lane;
        let usual: Box<dyn Executor> = match &self.workers {
            Some(workers) => Box::new(QueueExecutor { lane, workers }),
            None => Box::new(Local {
                pack: &*lane.pack,
                ledger: lane.ledger(),
                sandbox: &self.sandbox,
                gateway: self.agents.as_ref().map(|agents| &agents.gateway),
                judge: self.judge.as_ref().map(|(_, gateway)| gateway),
            }),
        };
        match &self.room {
            Some(room) => Box::new(InRoom { lane, room, otherwise: usual }),
            None => usual,
        }
    }

    /// Works on `jobs` items at a time, and gives the results in order. An error stops new work.
    pub(crate) fn each<T: Sync, R: Send>(
        &self,
        doing: &str,
        items: &[T],
        work: impl Fn(&T) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        let next = AtomicUsize::new(0);
        let failed = AtomicBool::new(false);
        let worker = || {
            let indexes = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
            let run = |index: usize| {
                let result =
                    work(&items[index]).inspect_err(|_| failed.store(true, Ordering::Relaxed));
                self.progress.advance();
                (index, result)
            };
            indexes
                .take_while(|&index| index < items.len() && !failed.load(Ordering::Relaxed))
                .map(run)
                .collect::<Vec<_>>()
        };
        self.progress.begin(doing, items.len());
        let mut results: Vec<_> = thread::scope(|scope| {
            let workers: Vec<_> =
                (0..self.jobs.min(items.len())).map(|_| scope.spawn(worker)).collect();
            workers
                .into_iter()
                .flat_map(|worker| {
                    worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
                })
                .collect()
        });
        self.progress.end();
        results.sort_by_key(|(index, _)| *index);
        results.into_iter().map(|(_, result)| result).collect()
    }
}
