//! Publishes held-out problems, with the answers that rounds gave to them.

use std::collections::BTreeSet;

use joust_core::{Error, ProblemId, Result};
use joust_ledger::PoolProblem;
use joust_record::PublicTrials;
use serde::Serialize;

use crate::arena::Lane;
use crate::duel::StoredTrial;
use crate::pool::Selection;
use crate::round::stored;
use crate::{pool, publish};

#[derive(Default, Serialize)]
pub struct Retirement {
    pub retired: Vec<ProblemId>,
    /// Those whose trials on them anyone can now grade again.
    pub rounds: Vec<u32>,
    /// Left as they are, as their repositories are never public.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub private: Vec<ProblemId>,
}

/// The problems that a round met.
pub fn round(lane: &Lane, number: u32) -> Result<Retirement> {
    pool::check_can_change(lane)?;
    if lane.pack.info().extras.generator.is_some() {
        return Err(Error::input(
            "this lane makes up each round's problems, and holds none out",
            "see them on the board",
        ));
    }
    let met = met_in(lane, number)?;
    let mut problems = lane.ledger().pool(&lane.name)?;
    problems.retain(|problem| met.contains(&problem.id));
    retire(lane, problems)
}

/// It is an error to select a problem of a repository that is never public.
pub fn problems(lane: &Lane, selection: &Selection) -> Result<Retirement> {
    pool::check_can_change(lane)?;
    let problems = pool::problems(lane, selection)?;
    match problems.iter().find(|problem| lane.config().is_never_public(&problem.facets.repo)) {
        None => retire(lane, problems),
        Some(PoolProblem { id, facets, .. }) => Err(Error::input(
            format!("`{id}` cannot be retired, as {} is in the lane's `never_public`", facets.repo),
            "leave it out, or drop it with `joust pool remove`",
        )),
    }
}

/// Of these, all that may be published.
pub fn all_of(lane: &Lane, ids: &[ProblemId]) -> Result<Retirement> {
    pool::check_can_change(lane)?;
    let ids = BTreeSet::from_iter(ids);
    let mut problems = lane.ledger().pool(&lane.name)?;
    problems.retain(|problem| ids.contains(&problem.id));
    retire(lane, problems)
}

fn met_in(lane: &Lane, round: u32) -> Result<BTreeSet<ProblemId>> {
    let trials: Vec<StoredTrial> =
        lane.data(&stored::closed_round(lane, Some(round))?.1)?.parse()?;
    Ok(trials.into_iter().map(|stored| stored.trial.problem).collect())
}

fn retire(lane: &Lane, problems: Vec<PoolProblem>) -> Result<Retirement> {
    let mut done = Retirement::default();
    for problem in problems {
        let is_private = lane.config().is_never_public(&problem.facets.repo);
        if is_private { &mut done.private } else { &mut done.retired }.push(problem.id);
    }
    lane.ledger().retire(&lane.name, &done.retired)?;
    publish::problems::write(lane)?;
    for round in lane.ledger().rounds(&lane.name)?.iter().map(|round| round.number) {
        if PublicTrials::path(&lane.arena.root, &lane.name, round).exists() {
            let met = met_in(lane, round)?;
            done.rounds.extend(done.retired.iter().any(|id| met.contains(id)).then_some(round));
        }
    }
    Ok(done)
}
