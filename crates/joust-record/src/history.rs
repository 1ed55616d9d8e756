//! What a lane's earlier rounds mean for an entry: its try, its error budget and its evidence.

use std::borrow::Borrow;

use joust_core::lifecycle::{Entry, Match, attempt};
use joust_core::rule::{CONFIRMING_RATE, Rule, Verdict};
use joust_core::{Digest, Result};

use crate::{CarriedPair, Lock, LockedEntry, Report};

/// What a round's entries compete under.
#[derive(Clone, Copy)]
pub struct Ground<'a> {
    pub king: &'a Digest,
    pub rule: &'a Rule,
    pub terms: &'a Digest,
    pub is_confirming: bool,
}

impl Lock {
    pub fn ground(&self) -> Ground<'_> {
        Ground {
            king: &self.king.bundle,
            rule: &self.rule,
            terms: &self.terms,
            is_confirming: self.confirms.is_some(),
        }
    }
}

/// `report` gives a round from which an entry may carry evidence.
pub fn lock_entries<R: Borrow<Report>>(
    entries: Vec<Entry>,
    Ground { king, rule, terms, is_confirming }: Ground,
    matches: &[Match],
    report: impl Fn(u32) -> Result<R>,
) -> Result<Vec<LockedEntry>> {
    let mut locked = Vec::new();
    for entry in entries {
        let last = matches.iter().rfind(|outcome| outcome.entry.as_ref() == Some(&entry.entry));
        let unfinished = last.filter(|outcome| outcome.verdict.is_some_and(Verdict::is_carried));
        let earlier = unfinished.map(|outcome| report(outcome.round)).transpose()?;
        let (rate, carried) =
            earlier.and_then(|report| kept(report.borrow(), &entry, terms)).unwrap_or_default();
        locked.push(LockedEntry {
            attempt: attempt(matches, king, &entry),
            entry,
            rate,
            carried,
            given_away: Default::default(),
        });
    }
    // A duel that goes on keeps the share that its own round gave it.
    let beginning = locked.iter().filter(|locked| locked.carried.is_empty()).count();
    for locked in locked.iter_mut().filter(|locked| locked.carried.is_empty()) {
        locked.rate =
            if is_confirming { CONFIRMING_RATE } else { rule.rate(locked.attempt, beginning) };
    }
    Ok(locked)
}

fn kept(report: &Report, entry: &Entry, terms: &Digest) -> Option<(f64, Vec<CarriedPair>)> {
    let mut duels = report.lock.entries.iter().zip(&report.entries);
    let (locked, duel) = duels.find(|(locked, _)| locked.entry.entry == entry.entry)?;
    let mut carried: Vec<_> = locked.carried.iter().cloned().chain(report.evidence(duel)).collect();
    carried.truncate(carried.len() - carried.len() % report.lock.rule.run_length().max(1));
    (report.lock.terms == *terms && report.restarts == 0).then_some((locked.rate, carried))
}
