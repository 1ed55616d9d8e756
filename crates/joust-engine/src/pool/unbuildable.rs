//! Problems that cannot be prepared. One may be broken for good, or the network may be down for a
//! minute, and joust cannot tell which. So only the operator's word takes one out of a round.

use joust_core::{Digest, Error, Result, text};
use joust_ledger::PoolProblem;
use serde::Serialize;

use crate::arena::Lane;
use crate::trial::ProblemCheck;
use crate::trial::verify::Cause;

/// The step by which the operator has seen a problem fail, and does without it.
#[derive(Serialize)]
#[serde(tag = "step", rename = "do_without")]
struct DoWithout {
    problem: Digest,
}

/// For `pool verify`. A problem that was usable once is given up only if `surely`.
pub fn accept_failures(
    lane: &Lane,
    problems: &[PoolProblem],
    checked: &[ProblemCheck],
    surely: bool,
) -> Result<()> {
    let ledger = lane.ledger();
    let has_failures = checked.iter().any(|checked| checked.cause == Cause::Machine);
    let spared = if has_failures && !surely { ledger.once_usable()? } else { [].into() };
    for (problem, checked) in problems.iter().zip(checked) {
        let step = DoWithout { problem: problem.digest };
        let is_accepted = ledger.result::<()>(&step)?.is_some();
        if checked.cause == Cause::Machine && !is_accepted && !spared.contains(&problem.digest) {
            ledger.replace(&step, &())?;
        } else if checked.ready.is_ok() && is_accepted {
            ledger.forget(&step)?;
        }
    }
    Ok(())
}

/// Refuses a pool that a passing failure would shrink.
pub(crate) fn check_none_is_missing(
    lane: &Lane,
    problems: &[PoolProblem],
    checked: &[ProblemCheck],
) -> Result<()> {
    let mut missing = Vec::new();
    for (problem, checked) in
        problems.iter().zip(checked).filter(|(_, it)| it.cause == Cause::Machine)
    {
        if lane.ledger().result::<()>(&DoWithout { problem: problem.digest })?.is_none() {
            missing.extend(checked.ready.as_ref().err());
        }
    }
    let Some(why) = missing.first() else { return Ok(()) };
    Err(Error::machine(
        format!(
            "the round is paused before its lock, and no entry is spent, as {} cannot be prepared now: {why}",
            text::count(missing.len(), "problem")
        ),
        "mend that, and run `joust round` again; to do without them, run `joust pool verify`, \
             with `--again --problems IDS` for any that were usable before",
    ))
}
