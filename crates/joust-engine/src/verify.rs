//! Which problems can be used.

use std::collections::BTreeMap;

use joust_core::{Digest, Error, ErrorKind, ProblemId, Result};
use joust_gateway::Pin;
use joust_ledger::PoolProblem;
use joust_pack::PracticeOnly;

use crate::{
    Engine,
    step::{Setting, Verify, VerifyResult},
};

/// A problem that is prepared and verified.
#[derive(Clone)]
pub struct Ready {
    pub id: ProblemId,
    /// What verifying found, for people.
    pub summary: String,
    pub(crate) setting: Setting,
    pub(crate) criteria: Digest,
    pub(crate) judge: Option<Pin>,
    /// What a round's report calls it.
    pub(crate) shown_as: Option<ProblemId>,
}

pub struct Checked {
    pub id: ProblemId,
    /// The problem, or why it is set aside.
    pub ready: Result<Ready, String>,
    /// The machine or the network may be why.
    pub may_pass: bool,
}

impl Checked {
    pub fn usable(self) -> Result<Ready> {
        let fix = "choose another; `joust pool verify` lists the usable ones";
        self.ready
            .map_err(|why| Error::input(format!("problem `{}` is set aside: {why}", self.id), fix))
    }
}

impl Engine<'_> {
    /// Prepares and verifies each problem, unless that is already done. `again` does it regardless.
    pub fn verify(&self, problems: &[PoolProblem], again: bool) -> Result<Vec<Checked>> {
        self.each("Verifying problems", problems, |problem| {
            let Some(first) = &problem.same_as else {
                return self.check(&problem.id, problem.digest, again);
            };
            let ready = Err(format!("the same problem as `{first}`"));
            Ok(Checked { id: problem.id.clone(), ready, may_pass: false })
        })
    }

    pub fn ready(&self, problem: &PoolProblem) -> Result<Ready> {
        self.verify(std::slice::from_ref(problem), false)?.remove(0).usable()
    }

    /// Why a usable problem decides no crown, if it decides none.
    pub(crate) fn why_practice_only(&self, problem: &Ready) -> Result<Option<String>> {
        let look = || {
            let task = self.lane.pack.prepare(&self.lane.data(&problem.setting.problem)?)?;
            task.practice_only(&self.lane.data(&problem.criteria)?)
        };
        Ok(match self.lane.pack.cache().undisturbed(look)?? {
            None => None,
            Some(PracticeOnly::UncheckedGrader(_)) if self.lane.config().trust_entrants => None,
            Some(PracticeOnly::UncheckedGrader(why)) => {
                Some(format!("{why}; if the lane trusts its entrants, set `trust_entrants = true`"))
            }
            Some(PracticeOnly::Unfit(why)) => Some(why),
        })
    }

    /// Those of `problems` that decide no crown, each with the reason.
    pub fn practice_only(&self, problems: &[&Ready]) -> Result<BTreeMap<ProblemId, String>> {
        let reasons = self.each("Checking which can decide a crown", problems, |problem| {
            Ok(self.why_practice_only(problem)?.map(|why| (problem.id.clone(), why)))
        })?;
        Ok(reasons.into_iter().flatten().collect())
    }

    /// As `check`, for the problem as it is posed under `salt`.
    pub(crate) fn check_varied(
        &self,
        id: &ProblemId,
        problem: Digest,
        salt: &Digest,
    ) -> Result<Checked> {
        let varied = self.lane.pack.vary(&self.lane.data(&problem)?, salt)?;
        let problem = varied.map_or(Ok(problem), |varied| self.lane.ledger().put(&varied.0))?;
        self.check(id, problem, false)
    }

    /// What the machine or the network may have caused is not recorded, and so is tried again next time.
    pub(crate) fn check(&self, id: &ProblemId, problem: Digest, again: bool) -> Result<Checked> {
        let turn = self.workers.as_ref().map(|workers| workers.cores.take());
        let (pack, data) = (self.lane.pack, self.lane.data(&problem)?);
        let environment = match pack.cache().undisturbed(|| pack.prepare(&data))? {
            Ok(task) => task.environment(),
            Err(error) => {
                let ready = Err(format!("cannot be built: {}", error.with_fix()));
                let may_pass = error.kind == ErrorKind::Machine;
                return Ok(Checked { id: id.clone(), ready, may_pass });
            }
        };
        drop(turn);
        let setting = Setting {
            problem,
            environment,
            pack: self.lane.pack.id(),
            sandboxed: self.sandbox.is_confined(),
            image: self.sandbox.image().map(str::to_owned),
        };
        let step = Verify { setting, limits: self.lane.config().limits.for_grading() };
        let (ledger, began) = (self.lane.ledger(), std::time::Instant::now());
        if again {
            ledger.forget(&step)?;
        }
        let (result, may_pass) = match ledger.result(&step)? {
            Some(result) => (result, false),
            None => match self.executor().verify(&step)?.logged(began) {
                ran if ran.doubt.is_none() => {
                    (ledger.record(&step, ran.result, &ran.blobs)?, false)
                }
                ran => (ran.result, true),
            },
        };
        let ready = match result {
            VerifyResult::Usable { criteria, summary } => Ok(Ready {
                id: id.clone(),
                summary,
                setting: step.setting,
                criteria,
                judge: self.judge_pin(),
                shown_as: None,
            }),
            VerifyResult::SetAside(why) => Err(why),
        };
        Ok(Checked { id: id.clone(), ready, may_pass })
    }
}
