//! Which problems can be used.

use std::any::Any;
use std::collections::BTreeMap;

use joust_core::{Digest, Error, ErrorKind, ProblemId, Result, text};
use joust_ledger::PoolProblem;
use joust_pack::{Locking, PracticeOnly};

use crate::trial::problem::UsableProblem;
use crate::trial::runner::Runner;
use crate::trial::step::{Setting, Verify, VerifyResult};

pub struct ProblemCheck {
    pub id: ProblemId,
    /// The problem, or why it is set aside.
    pub ready: Result<UsableProblem, String>,
    pub cause: Cause,
}

/// Why a problem is set aside, if it is.
#[derive(Clone, Copy, PartialEq)]
pub enum Cause {
    /// Its tests ran, or it repeats another problem.
    Lasting,
    /// It could not be built, and other settings may mend that.
    Settings,
    /// The machine or the network may be to blame.
    Machine,
}

impl ProblemCheck {
    pub fn usable(self) -> Result<UsableProblem> {
        let fix = "choose another; `joust pool verify` lists the usable ones";
        self.ready
            .map_err(|why| Error::input(format!("problem `{}` is set aside: {why}", self.id), fix))
    }
}

/// Prepares and verifies each problem, unless that is already done. `again` does it regardless.
pub fn all(runner: &Runner, problems: &[PoolProblem], again: bool) -> Result<Vec<ProblemCheck>> {
    runner.each("Verifying problems", problems, |problem| {
        let Some(first) = &problem.same_as else {
            return one(runner, &problem.id, problem.digest, again);
        };
        let ready = Err(format!("the same problem as `{first}`"));
        Ok(ProblemCheck { id: problem.id.clone(), ready, cause: Cause::Lasting })
    })
}

pub fn ready(runner: &Runner, problem: &PoolProblem) -> Result<UsableProblem> {
    all(runner, std::slice::from_ref(problem), false)?.remove(0).usable()
}

/// Why a usable problem decides no crown, if it decides none.
pub(crate) fn why_practice_only(
    runner: &Runner,
    problem: &UsableProblem,
) -> Result<Option<String>> {
    let look = || {
        let task = runner.lane.pack.prepare(&runner.lane.data(&problem.setting.problem)?)?;
        task.practice_only(&runner.lane.data(&problem.criteria)?)
    };
    Ok(match runner.lane.pack.info().cache.undisturbed(look)?? {
        None => None,
        Some(PracticeOnly::UncheckedGrader(_)) if runner.lane.config().trust_entrants => None,
        Some(PracticeOnly::UncheckedGrader(why)) => {
            Some(format!("{why}; if the lane trusts its entrants, set `trust_entrants = true`"))
        }
        Some(PracticeOnly::Unfit(why)) => Some(why),
    })
}

/// Those of `problems` that decide no crown, each with the reason.
pub fn practice_only(
    runner: &Runner,
    problems: &[&UsableProblem],
) -> Result<BTreeMap<ProblemId, String>> {
    let reasons = runner.each("Checking which can decide a crown", problems, |problem| {
        Ok(why_practice_only(runner, problem)?.map(|why| (problem.id.clone(), why)))
    })?;
    Ok(reasons.into_iter().flatten().collect())
}

/// As `check`, for the problem as it is posed under `salt`.
pub(crate) fn varied(
    runner: &Runner,
    id: &ProblemId,
    problem: Digest,
    salt: &Digest,
) -> Result<ProblemCheck> {
    let varied = match &runner.lane.pack.info().extras.vary {
        Some(vary) => vary(&runner.lane.data(&problem)?, salt)?,
        None => None,
    };
    let problem = varied.map_or(Ok(problem), |varied| runner.lane.ledger().put(&varied.0))?;
    one(runner, id, problem, false)
}

/// What the machine or the network may have caused is not recorded, and so is tried again next time.
pub(crate) fn one(
    runner: &Runner,
    id: &ProblemId,
    problem: Digest,
    again: bool,
) -> Result<ProblemCheck> {
    let turn = runner.workers.as_ref().map(|workers| workers.cores.take());
    let pack = &runner.lane.pack;
    let prepared = match locked(runner, problem, again)? {
        Ok(problem) => {
            let data = runner.lane.data(&problem)?;
            let task = pack.info().cache.undisturbed(|| pack.prepare(&data))?;
            task.map(|task| (problem, task.environment()))
        }
        Err(error) => Err(error),
    };
    let (problem, environment) = match prepared {
        Ok(prepared) => prepared,
        Err(error) => {
            let ready = Err(format!("cannot be built: {}", error.with_fix()));
            let cause =
                if error.kind == ErrorKind::Machine { Cause::Machine } else { Cause::Settings };
            return Ok(ProblemCheck { id: id.clone(), ready, cause });
        }
    };
    drop(turn);
    let setting = Setting {
        problem,
        environment,
        pack: runner.lane.pack.info().id.clone(),
        sandboxed: runner.sandbox.is_confined(),
        image: runner.sandbox.image().map(str::to_owned),
    };
    let step = Verify { setting, limits: runner.lane.config().limits.for_grading() };
    let ledger = runner.lane.ledger();
    let began = std::time::Instant::now();
    if again {
        ledger.forget(&step)?;
    }
    let (result, is_doubtful) = match ledger.result(&step)? {
        Some(result) => (result, false),
        None => match runner.executor().verify(&step)?.logged(began) {
            ran if ran.doubt.is_none() => (ledger.record(&step, ran.result, &ran.blobs)?, false),
            ran => (ran.result, true),
        },
    };
    let cause = match result {
        _ if is_doubtful => Cause::Machine,
        VerifyResult::Unrunnable(_) => Cause::Settings,
        _ => Cause::Lasting,
    };
    let ready = match result {
        VerifyResult::Usable { criteria, summary } => Ok(UsableProblem {
            id: id.clone(),
            summary,
            setting: step.setting,
            criteria,
            is_renamed: false,
            judge: runner.judge_pin(),
            shown_as: None,
        }),
        VerifyResult::SetAside(why) | VerifyResult::Unrunnable(why) => Err(why),
    };
    Ok(ProblemCheck { id: id.clone(), ready, cause })
}

/// The problem with the lock of its environment in it, by which that reaches workers, rooms and
/// clones. The inner error is the pack's.
fn locked(runner: &Runner, problem: Digest, again: bool) -> Result<Result<Digest>> {
    let lane = &runner.lane;
    let Some(lock) = lane.pack.info().extras.lock else { return Ok(Ok(problem)) };
    let problem = lane.ledger().with_latest_lock(&lane.name, problem)?;
    let data = lane.data(&problem)?;
    let limits = &lane.config().limits.for_grading();
    let locking = Locking { sandbox: &runner.sandbox, limits, again };
    let pack: &dyn Any = &*lane.pack;
    Ok(match lane.pack.info().cache.undisturbed(|| lock(pack, &data, &locking))? {
        Ok(Some(locked)) => Ok(lane.ledger().record_lock(&lane.name, problem, &locked.0)?),
        Ok(None) => Ok(problem),
        Err(error) => Err(error),
    })
}

/// Problems that cannot be used, each with the reason.
pub type SetAside = Vec<(ProblemId, String)>;

/// The usable problems and the rest. It is an error for there to be none usable.
pub(crate) fn split(checked: Vec<ProblemCheck>) -> Result<(Vec<UsableProblem>, SetAside)> {
    let mut usable = Vec::new();
    let mut set_aside = Vec::new();
    for ProblemCheck { id, ready, .. } in checked {
        match ready {
            Ok(ready) => usable.push(ready),
            Err(why) => set_aside.push((id, why)),
        }
    }
    match set_aside.first() {
        Some((id, why)) if usable.is_empty() => Err(Error::input(
            format!(
                "no usable problem among {}; `{id}` is set aside: {why}",
                text::count(set_aside.len(), "problem")
            ),
            "see each one's reason with `joust pool verify`",
        )),
        _ => Ok((usable, set_aside)),
    }
}

/// A problem that a round has met.
pub(crate) fn still_ready(
    runner: &Runner,
    id: &ProblemId,
    problem: Digest,
) -> Result<UsableProblem> {
    one(runner, id, problem, false)?
        .ready
        .map_err(|why| Error::machine(format!("a problem is no longer usable: {why}"), "mend that"))
}

/// For a problem whose reference has stopped passing. A test's name can hold the date, so if
/// verifying finds as many tests under other names, those take the old ones' place.
pub(crate) fn renamed(runner: &Runner, problem: &UsableProblem) -> Result<Option<UsableProblem>> {
    let limits = runner.lane.config().limits.for_grading();
    let step = Verify { setting: problem.setting.clone(), limits };
    let Ok(ran) = runner.executor().verify(&step) else { return Ok(None) };
    let VerifyResult::Usable { criteria, summary } = &ran.result else { return Ok(None) };
    if *criteria == problem.criteria || *summary != problem.summary {
        return Ok(None);
    }
    let ledger = runner.lane.ledger();
    ran.blobs.iter().try_for_each(|blob| ledger.put(blob).map(drop))?;
    ledger.replace(&step, &ran.result)?;
    Ok(Some(UsableProblem { criteria: *criteria, is_renamed: true, ..problem.clone() }))
}
