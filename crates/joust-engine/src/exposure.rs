//! Held-out problems that are no longer a secret.

use std::collections::{HashMap, HashSet};

use joust_core::{ProblemId, Result};

use crate::Lane;

/// Below this, a rule that could use more problems can tell little apart.
const COMFORTABLE: usize = 30;

impl Lane<'_> {
    /// Those that are among `published`, were drawn in a round whose report names its problems, or
    /// have been drawn in `most_rounds`.
    pub fn exposed(
        &self,
        published: &HashSet<String>,
        most_rounds: Option<usize>,
    ) -> Result<Vec<ProblemId>> {
        let mut drawn = HashMap::<ProblemId, (usize, bool)>::new();
        for round in self.ledger().rounds(self.name)? {
            let Some(round) = self.watch_closed(&round)? else { continue };
            for id in round.places.into_iter().map(|place| place.problem).collect::<HashSet<_>>() {
                let (times, was_named) = drawn.entry(id).or_default();
                (*times, *was_named) = (*times + 1, *was_named || !round.held_out);
            }
        }
        let is_exposed = |id: &ProblemId| {
            let (times, was_named) = drawn.get(id).copied().unwrap_or_default();
            was_named
                || published.contains(id.as_str())
                || most_rounds.is_some_and(|most| times >= most)
        };
        let held_out =
            self.ledger().pool(self.name)?.into_iter().filter(|problem| problem.held_out);
        Ok(held_out.map(|problem| problem.id).filter(is_exposed).collect())
    }

    /// What to tell the operator, if crowns have too few secret problems to be drawn from.
    pub fn shortage(&self) -> Result<Option<String>> {
        if self.pack.generator().is_some() {
            return Ok(None);
        }
        let (rule, (held_out, problems)) = (self.rule()?, self.crown_problems()?);
        let (left, usable) =
            (if held_out { problems.len() } else { 0 }, rule.cap(usize::MAX) / rule.run_length());
        let wanted =
            usable.min(COMFORTABLE).max(rule.fewest_problems(rule.rate(1, 1)).unwrap_or(1));
        Ok((left < wanted).then(|| format!("lane `{}` has {left} held-out problems, and should have {wanted}; add some with `joust pool build`", self.name)))
    }
}
