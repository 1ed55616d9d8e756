//! How many held-out problems a lane still wants, and which ones it can do without.

use crate::pool::fresh::SecondTest;
use std::collections::HashSet;

use jiff::Timestamp;
use joust_core::{ProblemId, Result};
use joust_ledger::PoolProblem;

use crate::arena::Lane;
use crate::pool::cutoff;

/// When anyone could first have had its answer. `None` if nobody can yet.
pub fn public_since(lane: &Lane, problem: &PoolProblem) -> Option<Timestamp> {
    let is_private = lane.config().is_never_public(&problem.facets.repo);
    match problem.held_out || lane.pack.info().extras.generator.is_some() {
        true => problem.facets.public_since.filter(|_| !is_private),
        false => Some(Timestamp::UNIX_EPOCH),
    }
}

/// How many held-out problems the lane keeps.
pub fn wanted(lane: &Lane) -> Result<usize> {
    let rule = lane.rule()?;
    Ok(lane.config().pool.held_out.unwrap_or(rule.cap(usize::MAX) / rule.run_length()))
}

/// The held-out problems that a round could draw.
pub(super) fn held_out(lane: &Lane) -> Result<Vec<PoolProblem>> {
    let cutoff = cutoff::of(lane)?;
    let mut pool = lane.ledger().pool(&lane.name)?;
    pool.retain(|problem| {
        problem.held_out
            && problem.same_as.is_none()
            && cutoff.as_ref().is_none_or(|it| !it.leaves_out(&problem.facets))
    });
    Ok(pool)
}

/// Those that count towards `wanted`: all but the used ones that wait to be replaced.
pub fn in_stock(lane: &Lane) -> Result<Vec<PoolProblem>> {
    let mut pool = held_out(lane)?;
    let used = HashSet::<_>::from_iter(to_replace(lane, &pool)?);
    pool.retain(|problem| !used.contains(&problem.id));
    Ok(pool)
}

/// A crown that awaits confirmation wants as many that neither of its sides has met, if it could use them.
pub fn shortfall(lane: &Lane, wanted: usize) -> Result<usize> {
    let test = SecondTest::of(lane, &lane.state()?)?;
    let for_test = test.map_or(0, |test| test.shortfall(wanted));
    Ok(wanted.saturating_sub(in_stock(lane)?.len()).max(for_test))
}

/// Those that were used first come first.
fn to_replace(lane: &Lane, held_out: &[PoolProblem]) -> Result<Vec<ProblemId>> {
    let may_retire = |problem: &&PoolProblem| {
        lane.config().pool.retire && !lane.config().is_never_public(&problem.facets.repo)
    };
    let ids =
        HashSet::<_>::from_iter(held_out.iter().filter(may_retire).map(|problem| &problem.id));
    let mut used = lane.ledger().used_problems(&lane.name)?;
    used.retain(|id| ids.contains(id));
    Ok(used)
}

/// The used problems that can be retired and still leave the lane with what it wants.
pub fn replaced(lane: &Lane, wanted: usize) -> Result<Vec<ProblemId>> {
    let pool = held_out(lane)?;
    let mut used = to_replace(lane, &pool)?;
    used.truncate(pool.len().saturating_sub(wanted));
    Ok(used)
}
