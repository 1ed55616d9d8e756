//! Runs the steps that a queue brings. It keeps nothing but a cache.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Instant;

use joust_core::{Digest, Error, Result};
use joust_gateway::{Gateway, Model, Pin, Purse};
use joust_ledger::Ledger;
use joust_pack::{Cache, Pack};
use joust_queue::{Handler, Parcel};
use joust_sandbox::Sandbox;
use serde::Serialize;
use serde_json::value::to_raw_value;

use crate::arena::{Config, Extensions};
use crate::trial::executor::{Executor, Local, StepOutput};
use crate::trial::judge;
use crate::trial::queue::kit;
use crate::trial::queue::order::{Order, Reply, Step};

/// Each holds a sandbox's spawner and a gateway's threads.
const MOST_KITS: usize = 8;

pub struct Worker {
    cache: PathBuf,
    /// Its own `--config`, which is laid over each arena's settings.
    changes: Vec<String>,
    extensions: &'static Extensions,
    kits: Mutex<HashMap<Digest, Arc<OpenKit>>>,
}

struct OpenKit {
    /// In the cache, which may be deleted.
    folder: PathBuf,
    pack: Arc<dyn Pack>,
    sandbox: Sandbox,
    model: Option<LazyGateway>,
    judge: Option<LazyGateway>,
    agent_environment: OnceLock<Digest>,
}

/// A model whose key is read only once a step needs it.
struct LazyGateway {
    model: Model,
    live: OnceLock<Result<Gateway>>,
    silent: OnceLock<Result<Gateway>>,
}

impl Worker {
    pub fn new(cache: PathBuf, changes: Vec<String>, extensions: &'static Extensions) -> Self {
        Self { cache, changes, extensions, kits: Mutex::default() }
    }

    fn kits(&self) -> MutexGuard<'_, HashMap<Digest, Arc<OpenKit>>> {
        self.kits.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn open(&self, digest: Digest, inputs: &Ledger) -> Result<Arc<OpenKit>> {
        let mut kits = self.kits();
        kits.retain(|_, opened| opened.folder.join(Config::FILE).exists());
        if let Some(opened) = kits.get(&digest) {
            return Ok(opened.clone());
        }
        let cache = Cache::open(&self.cache)?;
        let folder =
            cache.folder("kits", &digest, |folder| kit::unpack(&inputs.blob(&digest)?, folder))?;
        let config = Config::load(&folder, &self.changes, self.extensions)?;
        let name = config.choose_lane(None)?;
        let lane = &config.lanes[&name];
        let sandbox = Sandbox::chosen(&config.sandbox, cache.root(), Vec::new())?;
        let serve = |model: &Model| LazyGateway {
            model: model.clone(),
            live: OnceLock::new(),
            silent: OnceLock::new(),
        };
        let opened = OpenKit {
            pack: config.open_pack(&folder, &name, cache)?,
            sandbox,
            model: lane.model.as_ref().or(config.model.as_ref()).map(serve),
            judge: lane.judge.as_ref().map(serve),
            agent_environment: OnceLock::new(),
            folder,
        };
        if kits.len() >= MOST_KITS {
            kits.clear();
        }
        Ok(kits.entry(digest).or_insert(opened.into()).clone())
    }
}

fn differs(what: &str) -> Error {
    Error::machine(
        format!("{what} differs from the arena's"),
        "run the arena and its workers from one image, with the same settings",
    )
}

impl LazyGateway {
    fn gateway(this: Option<&Self>, pin: &Pin, among: u32) -> Result<Gateway> {
        let Self { model, live, silent } = this.ok_or_else(|| differs("its model"))?;
        if pin.is_silent() {
            return silent.get_or_init(|| Gateway::silent(model)).clone();
        }
        if *pin != (Pin { name: pin.name.clone(), ..model.pin() }) {
            return Err(differs("its model"));
        }
        Ok(live.get_or_init(|| Gateway::new(model)).clone()?.shared_among(among))
    }
}

impl OpenKit {
    fn run(&self, order: &Order, ledger: &Ledger) -> Result<Parcel> {
        let pack = &*self.pack;
        let purse = order.share.clone().map(Purse::of);
        let local = Local { pack, ledger, sandbox: &self.sandbox, gateway: None, judge: None };
        let setting = match &order.step {
            Step::Verify(step) => &step.setting,
            Step::Solve(step) => &step.setting,
            Step::Grade(step) => &step.setting,
        };
        if setting.pack != pack.info().id.clone()
            || !setting.sandboxed
            || setting.image.as_deref() != self.sandbox.image()
        {
            return Err(differs("its pack or its sandbox"));
        }
        let began = Instant::now();
        match &order.step {
            Step::Verify(step) => reply((order, None), ledger, local.verify(step)?.logged(began)),
            Step::Solve(step) => {
                if self.agent_environment.get().is_none() {
                    // No model is paid for an answer that could not be graded.
                    pack.prepare_graders()?;
                    let environment = pack.prepare_agents(&self.sandbox)?;
                    self.agent_environment.get_or_init(|| environment);
                }
                if self.agent_environment.get() != Some(&step.agent_environment) {
                    return Err(differs("the agents' Python, with its packages,"));
                }
                let gateway = LazyGateway::gateway(self.model.as_ref(), &step.model, order.among)?;
                let ran = Local { gateway: Some(&gateway), ..local }.solve(step, purse.clone())?;
                reply((order, purse.as_deref()), ledger, ran.logged(began))
            }
            Step::Grade(step) => {
                let judge = step
                    .judge
                    .as_ref()
                    .map(|pin| LazyGateway::gateway(self.judge.as_ref(), pin, order.among));
                let judge = judge.transpose()?;
                let ran = Local { judge: judge.as_ref(), ..local }.grade(step, purse.clone())?;
                reply((order, purse.as_deref()), ledger, ran.logged(began))
            }
        }
    }
}

fn reply<T: Serialize>(
    (order, purse): (&Order, Option<&Purse>),
    ledger: &Ledger,
    StepOutput { result, mut blobs, doubt, .. }: StepOutput<T>,
) -> Result<Parcel> {
    let rulings = ledger.all_steps()?;
    for exchange in rulings.iter().filter_map(judge::exchange_of) {
        blobs.push(ledger.blob(&exchange)?);
    }
    let reply = Reply {
        step: Digest::of_json(&order.step),
        result,
        doubt,
        rest: purse.map(Purse::whole),
        rulings,
    };
    Ok(Parcel { body: to_raw_value(&reply).expect("joust's types serialise"), blobs })
}

impl Handler for Worker {
    fn has(&self, digest: &Digest) -> bool {
        self.kits.try_lock().is_ok_and(|kits| kits.contains_key(digest))
    }

    fn run(&self, Parcel { body, blobs }: Parcel) -> Result<Parcel> {
        let order: Order =
            serde_json::from_str(body.get()).map_err(|_| differs("its release of joust"))?;
        let ledger = Ledger::open(Path::new(":memory:"))?;
        ledger.adopt(&order.rulings, &blobs, true)?;
        drop(blobs);
        let ran = self.open(order.kit, &ledger).and_then(|opened| opened.run(&order, &ledger));
        // An opened kit remembers what failed, and the next job should try again.
        ran.inspect_err(|_| drop(self.kits().remove(&order.kit)))
    }
}
