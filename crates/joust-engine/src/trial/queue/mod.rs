//! Steps that run on workers.

pub(crate) mod kit;
pub(crate) mod order;
mod turns;

use std::collections::HashSet;
use std::sync::Arc;

use joust_core::{Digest, Doubt, Result};
use joust_gateway::{Model, Purse};
use joust_ledger::StepRecord;
use joust_queue::{FinishedJob, Parcel, Queue};
use serde::de::DeserializeOwned;
use serde_json::value::to_raw_value;

use self::turns::Turns;
use crate::arena::Lane;
use crate::random::random;
use crate::trial::executor::{Executor, StepOutput};
use crate::trial::judge;
use crate::trial::queue::order::{Order, Reply, Step};
use crate::trial::step::{GradeResult, GradeStep, Solve, SolveResult, Verify, VerifyResult};

/// What `worker --packs` calls every pack that is a program.
pub const EXTERNAL: &str = "external";

/// A lane's way to its workers.
pub(crate) struct Workers {
    queue: Queue,
    /// Keeps two arenas on one queue from taking each other's results.
    arena: Digest,
    pack: String,
    kit: Vec<u8>,
    kit_digest: Digest,
    pub jobs: usize,
    model: Turns,
    judge: Turns,
    /// For what the engine still prepares itself.
    pub cores: Turns,
}

impl Workers {
    /// Without `jobs`, as many run at once as the workers have room for.
    pub fn reach(lane: &Lane, url: &str, jobs: Option<usize>) -> Result<Self> {
        let queue = Queue::connect(url, lane.arena.config.queue)?;
        let config = lane.config();
        let is_external = joust_pack::external::is_path(&config.pack);
        let pack = if is_external { EXTERNAL } else { &config.pack }.to_owned();
        let slots = queue.open_for(&pack)?;
        let jobs = jobs.unwrap_or(slots);
        let kit = kit::pack(lane)?;
        let pace = |model: Option<&Model>| model.and_then(Model::interval).unwrap_or_default();
        Ok(Self {
            queue,
            arena: lane.ledger().secret("queue", random()?)?,
            pack,
            kit_digest: Digest::of(&kit),
            kit,
            jobs,
            model: Turns::new(jobs, jobs, pace(lane.model().ok())),
            // The engine asks the judge too.
            judge: Turns::new(jobs, jobs + 1, pace(config.judge.as_ref())),
            cores: Turns::new(std::thread::available_parallelism()?.get(), 1, Default::default()),
        })
    }
}

pub(crate) struct QueueExecutor<'a> {
    pub lane: &'a Lane,
    pub workers: &'a Workers,
}

impl QueueExecutor<'_> {
    fn blobs(&self, digests: impl IntoIterator<Item = Digest>) -> Result<Vec<Vec<u8>>> {
        digests.into_iter().map(|digest| self.lane.ledger().blob(&digest)).collect()
    }

    fn order(&self, step: Step, among: usize) -> Order {
        let kit = self.workers.kit_digest;
        Order { kit, step, share: None, among: among as u32, rulings: Vec::new() }
    }

    /// `names` gives the content that a result names, or `None` if no worker could have made it.
    fn send<T: DeserializeOwned>(
        &self,
        (order, purse): (&mut Order, Option<&Purse>),
        mut blobs: Vec<Vec<u8>>,
        names: impl Fn(&T) -> Option<Vec<Digest>>,
    ) -> Result<(StepOutput<T>, Vec<StepRecord>)> {
        let Workers { queue, arena, pack, kit, .. } = self.workers;
        let step = Digest::of_json(&order.step);
        blobs.push(kit.clone());
        order.share = purse.map(Purse::whole);
        let read = |Parcel { body, blobs }| {
            let reply: Reply<T> =
                serde_json::from_str(body.get()).map_err(|_| "it is not of this kind of step")?;
            let sent: HashSet<_> = blobs.iter().map(Digest::of).collect();
            let named = names(&reply.result)
                .filter(|_| reply.step == step)
                .ok_or("it is another step's")?;
            let rulings = reply.rulings.iter().map(judge::exchange_of);
            let is_whole = named
                .into_iter()
                .map(Some)
                .chain(rulings)
                .all(|it| it.is_some_and(|it| sent.contains(&it)));
            if is_whole {
                Ok((reply, blobs))
            } else {
                Err("it lacks content that it names".to_owned())
            }
        };
        let id = Digest::of_json(&(arena, order.kit, step, &order.rulings));
        let parcel = Parcel { body: to_raw_value(order).expect("joust's types serialise"), blobs };
        let FinishedJob { result: (reply, blobs), worker, lost } =
            queue.run((pack, id), &parcel, &read, |(reply, _)| reply.doubt.is_none())?;
        if let Some((purse, rest)) = purse.zip(reply.rest) {
            purse.take_back(rest);
        }
        let doubt = reply.doubt.map(|doubt| match doubt {
            Doubt::Outage(error) => Doubt::Outage(error.about(format_args!("on {worker}"))),
            other => other,
        });
        Ok((StepOutput { result: reply.result, blobs, doubt, lost }, reply.rulings))
    }
}

impl Executor for QueueExecutor<'_> {
    fn verify(&self, step: &Verify) -> Result<StepOutput<VerifyResult>> {
        let names = |result: &VerifyResult| match result {
            VerifyResult::Usable { criteria, .. } => Some(vec![*criteria]),
            VerifyResult::SetAside(_) | VerifyResult::Unrunnable(_) => Some(Vec::new()),
        };
        let mut order = self.order(Step::Verify(step.clone()), 1);
        Ok(self.send((&mut order, None), self.blobs([step.setting.problem])?, names)?.0)
    }

    fn solve(&self, step: &Solve, purse: Option<Arc<Purse>>) -> Result<StepOutput<SolveResult>> {
        let repair = step.repair.iter().flat_map(|&(answer, evidence)| [answer, evidence]);
        let mut blobs = self.blobs(repair.chain([step.setting.problem]))?;
        blobs.extend(self.lane.ledger().bundle_blobs(&step.bundle)?);
        let names = |result: &SolveResult| {
            let named = result.answer.into_iter().chain([result.exchanges, result.log]);
            (result.room.is_none() && !result.key_failed).then(|| named.collect())
        };
        let mut order = self.order(Step::Solve(step.clone()), self.workers.jobs);
        let _turn = (!step.model.is_silent()).then(|| self.workers.model.take());
        Ok(self.send((&mut order, purse.as_deref()), blobs, names)?.0)
    }

    fn grade(
        &self,
        step: &GradeStep,
        purse: Option<Arc<Purse>>,
    ) -> Result<StepOutput<GradeResult>> {
        let ledger = self.lane.ledger();
        let inputs = [step.setting.problem, step.criteria, step.answer];
        let names = |result: &GradeResult| Some(Vec::from_iter(result.evidence));
        let mut order = self.order(Step::Grade(step.clone()), self.workers.jobs + 1);
        let _turn = step.judge.as_ref().map(|_| self.workers.judge.take());
        let (first, rulings) =
            self.send((&mut order, purse.as_deref()), self.blobs(inputs)?, names)?;
        order.rulings = ledger.adopt(&rulings, &first.blobs, false)?;
        if order.rulings == rulings || step.is_control {
            return Ok(first);
        }
        // The judge had already ruled otherwise on one of those questions, and `regrade` will go by that.
        let exchanges = order.rulings.iter().filter_map(judge::exchange_of);
        let blobs = self.blobs(exchanges.chain(inputs))?;
        let (mut second, rulings) = self.send((&mut order, purse.as_deref()), blobs, names)?;
        ledger.adopt(&rulings, &second.blobs, true)?;
        second.result.usage += first.result.usage;
        Ok(second)
    }
}
