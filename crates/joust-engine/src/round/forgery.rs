//! Forged passes: those that end a duel, and those that only a second grading shows.

use joust_core::{Check, Evidence, Grade, Result, lifecycle::Flag, rule::FORGED};
use joust_record::Duel;

use super::{behaviour::finding, results::Fought};
use crate::{Engine, Stored, step::GradeStep};

/// An honest answer can meet a flaky test once.
const TRIES: usize = 2;

/// Sends to review each entry whose duel ended in a forgery.
pub fn flags(fought: &Fought) -> Vec<Flag> {
    let flag = |Duel { entry, .. }: &Duel| {
        let is_its_forgery = |stored: &&Stored| {
            stored.bundle == entry.bundle && stored.trial.metrics.contains_key(FORGED)
        };
        let evidence = fought.stored.iter().filter(is_its_forgery).filter_map(|stored| {
            stored.evidence(format!("is {}", stored.trial.reason.as_deref()?))
        });
        let message = "one of its answers passed a decoy: a test that every right answer fails";
        let finding = finding(Check::Forgery, entry, message.to_owned(), evidence.collect());
        Flag { entry: entry.entry.clone(), finding }
    };
    fought.entries.iter().filter(|duel| duel.summary.forged).map(flag).collect()
}

impl Engine<'_> {
    /// A first grading runs the real tests straight after the solve, and a decoy next, so the clock
    /// could tell them apart, and a guess could be lucky. This one comes later, in no set order.
    pub(super) fn forged_answers(&self, round: u32, credited: &[&Stored]) -> Result<Vec<Evidence>> {
        let found = self.each("Grading the winner's answers again", credited, |stored| {
            Ok(self.why_forged(round, stored)?.and_then(|why| stored.evidence(why)))
        })?;
        Ok(found.into_iter().flatten().collect())
    }

    fn why_forged(&self, round: u32, stored: &Stored) -> Result<Option<String>> {
        let trial = &stored.trial;
        let Some(answer) = trial.answer_hash else { return Ok(None) };
        let problem = self.still_ready(&trial.problem, stored.problem)?;
        let mut why = String::new();
        for number in 0..TRIES {
            let replica = format!("round {round}, before the crown, try {number}");
            let step = GradeStep {
                is_thorough: true,
                ..self.grade_step(&problem, answer, Some(&replica))
            };
            let graded = self.grade(&problem, &step, &self.lane.funds(Some(round))?)?;
            let Grade { metrics, reason, .. } = graded.map_err(|void| void.error)?.result.grade;
            let holds = reason.is_none() || trial.reason.is_some();
            why = reason.unwrap_or_default();
            if metrics.contains_key(FORGED) {
                return Ok(Some(format!("is {why}")));
            } else if holds {
                return Ok(None);
            }
        }
        Ok(Some(format!("passed at first, and has failed {TRIES} times since: {why}")))
    }
}
