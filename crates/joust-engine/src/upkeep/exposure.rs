//! Held-out problems that are no longer a secret.

use std::collections::{HashMap, HashSet};

use joust_core::{ProblemId, Result};

use crate::arena::Lane;
use crate::pool;
use crate::watch::closed;

/// Below this, a rule that could use more problems can tell little apart.
const COMFORTABLE: usize = 30;

/// Those that are among `published`, were drawn in a round whose report names its problems, or
/// have been drawn in `most_rounds`.
pub fn exposed(
    lane: &Lane,
    published: &HashSet<String>,
    most_rounds: Option<usize>,
) -> Result<Vec<ProblemId>> {
    let mut drawn = HashMap::<ProblemId, (usize, bool)>::new();
    for round in lane.ledger().rounds(&lane.name)? {
        let Some(round) = closed::read(lane, &round)? else { continue };
        for id in round.places.into_iter().map(|place| place.problem).collect::<HashSet<_>>() {
            let (times, was_named) = drawn.entry(id).or_default();
            *times += 1;
            *was_named = *was_named || !round.held_out;
        }
    }
    let is_exposed = |id: &ProblemId| {
        let (times, was_named) = drawn.get(id).copied().unwrap_or_default();
        was_named
            || published.contains(id.as_str())
            || most_rounds.is_some_and(|most| times >= most)
    };
    let held_out =
        lane.ledger().pool(&lane.name)?.into_iter().filter(|problem| {
            problem.held_out && !lane.config().is_never_public(&problem.facets.repo)
        });
    Ok(held_out.map(|problem| problem.id).filter(is_exposed).collect())
}

/// What to tell the operator, if crowns have too few secret problems to be drawn from.
pub fn shortage(lane: &Lane) -> Result<Option<String>> {
    if lane.pack.info().extras.generator.is_some() {
        return Ok(None);
    }
    let rule = lane.rule()?;
    let (held_out, problems) = pool::crown_problems(lane)?;
    let left = if held_out { problems.len() } else { 0 };
    let usable = rule.cap(usize::MAX) / rule.run_length();
    let wanted = usable.min(COMFORTABLE).max(rule.fewest_problems(rule.rate(1, 1)).unwrap_or(1));
    Ok((left < wanted).then(|| format!("lane `{}` has {left} held-out problems, and should have {wanted}; add some with `joust pool mint` or `joust pool build`", &lane.name)))
}
