//! The inside of a room. Its own settings choose the provider, the model and the limits, so no
//! request can send a key elsewhere or spend it on something dearer.

use joust_core::{Bundle, Digest, Doubt, Error, LaneName, Result};
use joust_gateway::{Gateway, Pin, Purse};
use joust_room::{
    Details, Ending, KeyFault, PosedProblem, Solver, Subject, Terms, Work, WorkResult,
};
use joust_sandbox::Sandbox;

use crate::arena::{Lane, bundles};
use crate::pool;
use crate::progress::Progress;
use crate::trial::executor::{Solving, StepOutput};

pub struct Host {
    lanes: Vec<RoomLane>,
    sandbox: Sandbox,
    progress: &'static dyn Progress,
}

struct RoomLane {
    lane: Lane,
    /// With the operator's key.
    gateway: Gateway,
    agent_environment: Digest,
}

impl Host {
    pub fn new(lanes: &[Lane], sandbox: Sandbox, progress: &'static dyn Progress) -> Result<Self> {
        let serve = |lane: &Lane| {
            let model = lane.model()?;
            if !model.is_private() {
                let message = "over plain http, the network could read contestants' keys";
                return Err(lane.about(Error::input(message, "give `model.url` an https address")));
            }
            let gateway = Gateway::new(model)?;
            let agent_environment = lane.pack.prepare_agents(&sandbox)?;
            Ok(RoomLane { lane: lane.clone(), gateway, agent_environment })
        };
        Ok(Self { lanes: lanes.iter().map(serve).collect::<Result<_>>()?, sandbox, progress })
    }

    fn served(&self, name: &LaneName) -> Result<&RoomLane> {
        let found = self.lanes.iter().find(|served| served.lane.name == *name);
        found.ok_or_else(|| Error::input(format!("the room has no lane `{name}`"), ""))
    }
}

impl RoomLane {
    fn pin(&self, bundle: &Bundle) -> Result<Pin> {
        let pin = self.lane.model()?.pin();
        let picked = bundles::picked_model(&self.lane, bundle).unwrap_or_default();
        Ok(Pin { name: picked.unwrap_or_else(|| pin.name.clone()), ..pin })
    }

    /// A key is to blame only if the operator's works where it does not. Neither error is passed
    /// on from the contestant's account, since a provider may quote part of the key.
    fn blame(&self, theirs: &Gateway, pin: &Pin) -> Result<KeyFault, Doubt> {
        let refusal = theirs.refusal();
        self.gateway.pinned(pin).check().map_err(Doubt::Outage)?;
        match refusal {
            Some(401) => Ok(KeyFault::Rejected),
            Some(402) => Ok(KeyFault::OutOfCredit),
            _ if theirs.pinned(pin).check().is_ok() => {
                Err(Doubt::Possible("the provider failed for a while".to_owned()))
            }
            Some(429) => Ok(KeyFault::Throttled),
            _ => Ok(KeyFault::Rejected),
        }
    }
}

impl Solver for Host {
    fn terms(&self, subject: &Subject, bundle: &Bundle) -> Result<Terms> {
        let served @ RoomLane { lane, .. } = self.served(&subject.lane)?;
        let pack = lane.pack.info().id.clone();
        let differences = [
            ("pack", subject.pack != (pack.name, pack.version)),
            ("model", subject.model != served.pin(bundle)?),
            ("limits", subject.limits != lane.config().limits),
        ];
        if let Some((what, _)) = differences.iter().find(|(_, differs)| *differs) {
            return Err(lane.about(Error::input(
                format!("the room and the arena differ in their {what}"),
                "",
            )));
        }
        let settings = lane.config().room.clone().unwrap_or_default();
        Ok(Terms {
            provider: settings.provider(lane.model()?),
            contestants_pay: settings.sealed_keys,
        })
    }

    fn pose(&self, id: &str, bundle: &Bundle) -> Result<PosedProblem> {
        let unknown = || Error::input("the room's pool has no such `project_key`", "");
        let (served, problem) = self
            .lanes
            .iter()
            .find_map(|served| Some((served, pool::problem(&served.lane, id).ok()?)))
            .ok_or_else(unknown)?;
        let lane = &served.lane;
        let pack = served.lane.pack.info().id.clone();
        let subject = Subject {
            lane: lane.name.clone(),
            problem: problem.id,
            replica: String::new(),
            bundle: bundle.without_sealed_key().hash(),
            pack: (pack.name, pack.version),
            model: served.pin(bundle)?,
            limits: lane.config().limits,
            sealed_key: None,
        };
        Ok(PosedProblem { subject, problem: lane.data(&problem.digest)?.0 })
    }

    fn solve(&self, Work { subject, problem, bundle, key, share }: Work) -> Result<WorkResult> {
        let served = self.served(&subject.lane)?;
        let problem = joust_pack::Data(problem);
        let began = std::time::Instant::now();
        let theirs = key.map(|key| served.gateway.clone().paid_with(key));
        let solving = Solving {
            task: &*served.lane.pack.prepare(&problem)?,
            problem: problem.digest(),
            bundle: &bundle,
            model: &subject.model,
            limits: &subject.limits,
            repair: None,
        };
        let gateway = theirs.as_ref().unwrap_or(&served.gateway);
        let purse = share.map(Purse::of);
        let run = || solving.run(&self.sandbox, gateway, purse.clone());
        let StepOutput { result, blobs, doubt, .. } =
            served.lane.pack.info().cache.undisturbed(run)??.logged(began);
        let mut worked = WorkResult {
            ending: match result.answer {
                _ if result.substituted => Ending::Substituted,
                Some(_) => Ending::Answered,
                None => Ending::NoAnswer,
            },
            agent_environment: served.agent_environment,
            usage: result.usage,
            fault: result.fault,
            fault_kind: result.fault_kind,
            doubt,
            rest: purse.as_deref().map(Purse::whole),
            artifacts: Default::default(),
        };
        match (&theirs, &worked.doubt) {
            (Some(theirs), Some(Doubt::Outage(_))) => match served.blame(theirs, &subject.model) {
                Ok(fault) => {
                    return Ok(WorkResult { usage: worked.usage, ..WorkResult::key_failed(fault) });
                }
                Err(doubt) => worked.doubt = Some(doubt),
            },
            // A contestant can throttle their own key, and must not buy a second try by it.
            (Some(theirs), Some(_)) if theirs.refusal().is_some() => worked.doubt = None,
            (Some(_), Some(_)) => {
                worked.doubt = Some(Doubt::Possible("the trial was disturbed".to_owned()))
            }
            _ => {}
        }
        for (name, bytes) in
            [Details::LOG, Details::EXCHANGES, Details::ANSWER].iter().zip(blobs.into_iter().rev())
        {
            worked.artifacts.insert(name, bytes);
        }
        Ok(worked)
    }

    fn log(&self, failure: &str) {
        self.progress.warn(failure);
    }
}
