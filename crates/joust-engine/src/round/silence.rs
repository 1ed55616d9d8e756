//! Tries a winner with a model that says nothing.

use joust_core::{Digest, Evidence, ProblemId, Replica, Result, Trial};
use joust_pack::JudgeUse;

use crate::trial;
use crate::trial::funds::Funds;
use crate::trial::{Runner, UsableProblem, verify};

/// Gives the answer if it scores, or holds what a judge gave credit for in one of `counted`.
pub(crate) fn trial(
    runner: &Runner,
    replica: &Replica,
    (id, problem): (&ProblemId, Digest),
    bundle: Digest,
    counted: &[&Trial],
    funds: &Funds,
) -> Result<Option<Evidence>> {
    // Where it can, the check costs the operator nothing, whatever the winner reports.
    let judge =
        runner.judge_pin().filter(|_| runner.lane.pack.info().judge_use == JudgeUse::Always);
    let problem = UsableProblem { judge, ..verify::still_ready(runner, id, problem)? };
    let mut step = trial::solve_step(runner, &problem, bundle, replica, funds)?;
    step.model = step.model.silenced();
    let tried = trial::grade_trial(
        runner,
        &problem,
        trial::solved(runner, &problem, &step, funds)?,
        None,
        funds,
    )?;
    let Trial { score, answer_hash, .. } = tried.failure.map_or(Ok(tried.trial), Err)?;
    let Some(answer_hash) = answer_hash else { return Ok(None) };
    let found = |detail| Ok(Some(Evidence { problem: id.clone(), answer_hash, detail }));
    if let Some(score) = score.map(|score| score.get()).filter(|&score| score > 0.0) {
        return found(format!("scores {score:.2}"));
    }
    let Some(repeats_credited) = runner.lane.pack.info().extras.repeats_credited else {
        return Ok(None);
    };
    for evidence in
        counted.iter().filter(|trial| trial.problem == *id).filter_map(|trial| trial.evidence_hash)
    {
        if repeats_credited(&runner.lane.data(&answer_hash)?, &runner.lane.data(&evidence)?)? {
            return found("holds what it was given credit for".to_owned());
        }
    }
    Ok(None)
}
