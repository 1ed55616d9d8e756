//! The problems on which a crown can be confirmed.

use std::collections::HashSet;

use joust_core::Result;
use joust_core::lifecycle::{Entry, Heir, King, State};
use joust_core::rule::{Rule, Verdict};
use joust_ledger::PoolProblem;

use crate::arena::{Lane, RuleName};
use crate::pool::{self, supply};

/// What stands between the oldest unconfirmed crown and its earnings.
pub struct SecondTest {
    pub entry: Entry,
    pub crowned_in: u32,
    pub fallen: King,
    pub rule: Rule,
    /// How many problems it has had.
    pub taken: usize,
    /// Those that are fresh for the entry, and that neither side has met, in order of id.
    pub problems: Vec<PoolProblem>,
}

impl SecondTest {
    /// `None` if no crown awaits confirmation.
    pub fn of(lane: &Lane, state: &State) -> Result<Option<Self>> {
        let Some(Heir { king, fallen }) = state.heir() else { return Ok(None) };
        let listed = king.entry.as_ref().and_then(|entry| state.entry(entry));
        let (listed, crowned_in) = listed.zip(king.round).expect("only an entry's crown is tested");
        let entry = listed.entry.clone();
        let last = state.matches.iter().rfind(|duel| duel.entry == king.entry);
        let so_far = last.filter(|duel| duel.verdict == Some(Verdict::Unconfirmed));
        let rule = lane.config().rule_named(RuleName::Sequential, &[]).confirming();
        Ok(Some(Self {
            problems: unmet(lane, &entry, fallen)?,
            entry,
            crowned_in,
            fallen: fallen.clone(),
            rule: rule.expect("`sequential` has a second test"),
            taken: so_far.map_or(0, |duel| duel.summary.problems),
        }))
    }

    /// How many problems it lacks, of the `most` that are kept ready for it.
    pub fn shortfall(&self, most: usize) -> usize {
        self.rule
            .cap(usize::MAX)
            .saturating_sub(self.taken)
            .min(most)
            .saturating_sub(self.problems.len())
    }
}

fn unmet(lane: &Lane, entry: &Entry, fallen: &King) -> Result<Vec<PoolProblem>> {
    if lane.pack.info().extras.generator.is_some() {
        return Ok(pool::crown_problems(lane)?.1);
    }
    let mut met = HashSet::new();
    for bundle in [entry.bundle, fallen.bundle] {
        met.extend(lane.ledger().problems_met(&lane.name, &bundle)?);
    }
    let mut problems = supply::held_out(lane)?;
    problems.retain(|problem| {
        let is_fresh =
            supply::public_since(lane, problem).is_none_or(|since| since > entry.committed_at);
        is_fresh && !met.contains(&problem.id)
    });
    Ok(problems)
}
