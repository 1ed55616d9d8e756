//! Who competes in the next round. An entry that could not win it is not made to lose it.

use joust_core::ProblemId;
use joust_core::lifecycle::{Entry, Schedule, State};
use joust_core::{Digest, Error, Result};
use joust_record::{Ground, LockedEntry, Report, lock_entries};
use std::collections::{BTreeSet, HashMap};

use crate::arena::Lane;
use crate::round::stored;

pub(super) struct WaitingEntries<'a> {
    pub state: &'a State,
    pub ground: Ground<'a>,
    /// How many problems can be drawn.
    pub pool: usize,
    /// Of those, the ones that each bundle's packages give away.
    pub given_away: &'a HashMap<Digest, BTreeSet<ProblemId>>,
}

impl WaitingEntries<'_> {
    pub fn lock(&self, lane: &Lane, entries: Vec<Entry>) -> Result<Vec<LockedEntry>> {
        let mut locked =
            lock_entries::<Report>(entries, self.ground, &self.state.matches, |round| {
                lane.data(&stored::closed_round(lane, Some(round))?.0)?.parse()
            })?;
        for locked in &mut locked {
            locked.given_away =
                self.given_away.get(&locked.entry.bundle).cloned().unwrap_or_default();
        }
        Ok(locked)
    }

    /// Those who compete, and why each of the others could not have won.
    pub fn line_up(&self, lane: &Lane) -> Result<(Vec<LockedEntry>, Vec<String>)> {
        let schedule = lane.config().schedule;
        let mut passed_over = Vec::new();
        let mut waiting = self.state.waiting().map_err(|error| lane.about(error))?;
        while !waiting.is_empty() {
            let locked = self.lock(lane, schedule.choose(waiting.clone()))?;
            let reasons = Vec::from_iter(locked.iter().map(|locked| self.why_hopeless(locked)));
            if reasons.iter().all(Option::is_none) {
                return Ok((locked, passed_over));
            }
            for (locked, why) in locked.iter().zip(reasons).filter(|(_, why)| why.is_some()) {
                waiting.retain(|entry| entry.entry != locked.entry.entry);
                passed_over.extend(why);
            }
        }
        let singly = match schedule == Schedule::Batch && passed_over.len() > 1 {
            true => {
                ", or set `schedule = \"one_at_a_time\"`, as entries that share a round need more"
            }
            false => "",
        };
        Err(Error::input(
            format!("nobody could win this round, so the entries stay pending: {}", passed_over[0]),
            format!("add problems with `joust pool import PATH` or `joust pool build`{singly}"),
        ))
    }

    fn why_hopeless(
        &self,
        LockedEntry { entry, rate, carried, given_away, .. }: &LockedEntry,
    ) -> Option<String> {
        let most =
            self.ground.rule.cap(self.pool - given_away.len()) / self.ground.rule.run_length();
        let needed = match self.ground.rule.fewest_problems(*rate) {
            Some(fewest) if fewest <= most || !carried.is_empty() => return None,
            Some(fewest) => format!("at least {fewest} problems"),
            None => "more problems".to_owned(),
        };
        let besides =
            if given_away.is_empty() { "" } else { " that its packages do not give away" };
        Some(format!(
            "{} cannot be crowned: that takes {needed}, and there are {most}{besides}",
            entry.entry
        ))
    }
}
