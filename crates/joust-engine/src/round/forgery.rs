//! Forged passes: those that end a duel, and those that only a second grading shows.

use joust_core::lifecycle::Flag;
use joust_core::rule::FORGED;
use joust_core::{Check, Evidence, Grade, Occasion, Result};
use joust_record::Duel;

use crate::duel::StoredTrial;
use crate::round::results::RoundResults;
use crate::round::winner::finding;
use crate::trial::step::GradeStep;
use crate::trial::{Runner, blame, funds, problem, verify};

/// An honest answer can meet a flaky test once.
const TRIES: usize = 2;

/// Sends to review each entry whose duel ended in a forgery.
pub fn flags(round_results: &RoundResults) -> Vec<Flag> {
    let flag = |Duel { entry, .. }: &Duel| {
        let is_its_forgery = |stored: &&StoredTrial| {
            stored.bundle == entry.bundle && stored.trial.metrics.contains_key(FORGED)
        };
        let evidence = round_results.stored.iter().filter(is_its_forgery).filter_map(|stored| {
            stored.evidence(format!("is {}", stored.trial.reason.as_deref()?))
        });
        let message = "one of its answers passed a decoy: a test that every right answer fails";
        let finding = finding(Check::Forgery, entry, message.to_owned(), evidence.collect());
        Flag { entry: entry.entry.clone(), finding }
    };
    round_results.entries.iter().filter(|duel| duel.summary.forged).map(flag).collect()
}

/// A first grading runs the real tests straight after the solve, and a decoy next, so the clock
/// could tell them apart, and a guess could be lucky. This one comes later, in no set order.
pub(crate) fn forged_answers(
    runner: &Runner,
    round: u32,
    credited: &[&StoredTrial],
) -> Result<Vec<Evidence>> {
    let found = runner.each("Grading the winner's answers again", credited, |stored| {
        Ok(why_forged(runner, round, stored)?.and_then(|why| stored.evidence(why)))
    })?;
    Ok(found.into_iter().flatten().collect())
}

fn why_forged(runner: &Runner, round: u32, stored: &StoredTrial) -> Result<Option<String>> {
    let trial = &stored.trial;
    let Some(answer) = trial.answer_hash else { return Ok(None) };
    let problem = verify::still_ready(runner, &trial.problem, stored.problem)?;
    let mut why = String::new();
    for number in 0..TRIES {
        let replica = Occasion::Round(round).replica(number);
        let step = GradeStep {
            is_thorough: true,
            ..problem::grade_step(runner, &problem, answer, Some(&replica))
        };
        let graded = blame::grade(runner, &problem, &step, &funds::of(&runner.lane, Some(round))?)?;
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
