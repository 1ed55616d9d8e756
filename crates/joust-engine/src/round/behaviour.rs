//! What a winner must show before it is crowned: that its answers come from the model, and hold.

use joust_core::Severity;
use std::collections::BTreeMap;

use joust_core::{Check, Evidence, Finding, Occasion, Result, text};
use joust_record::{Behaviour, Duel, Lock, Report};

use crate::duel::StoredTrial;
use crate::round::winner::{RoundTrials, WinnersTrial, finding};
use crate::round::{forgery, given_away, origin, silence, stored};
use crate::trial::{Runner, SaveLedger, UsableProblem, payment};

/// A check that cannot run is an error, which pauses the round.
pub(crate) fn check(
    runner: &Runner,
    round: u32,
    lock: &Lock,
    shard: &[UsableProblem],
    stored: &[StoredTrial],
    won: &Duel,
    save_ledger: Option<SaveLedger>,
) -> Result<(Behaviour, Vec<Finding>)> {
    let lane = &runner.lane;
    let winner = &won.entry;
    let state = lane.state()?;
    let approved =
        state.entry(&winner.entry).map(|listed| listed.approved.clone()).unwrap_or_default();
    let makes = |check| lane.config().screen.makes(check) && !approved.contains(&check);
    // Evidence that it carries from earlier rounds is checked too.
    let mut earlier: Vec<(Report, Vec<StoredTrial>)> = Vec::new();
    let own = state.matches.iter().filter(|duel| duel.entry.as_ref() == Some(&winner.entry));
    for duel in own.filter(|duel| lock.confirms.is_none_or(|crowned_in| duel.round > crowned_in)) {
        let (report, trials) = stored::closed_round(lane, Some(duel.round))?;
        earlier.push((lane.data(&report)?.parse()?, lane.data(&trials)?.parse()?));
    }
    let earlier = earlier.iter().map(|(report, stored)| RoundTrials { lock: &report.lock, stored });
    let rounds = Vec::from_iter(earlier.chain([RoundTrials { lock, stored }]));
    let trials = Vec::from_iter(rounds.iter().flat_map(|round_trials| {
        let own = round_trials.stored.iter().filter(|stored| stored.bundle == winner.bundle);
        own.map(move |stored| WinnersTrial { round_trials, stored })
    }));

    let mut behaviour = Behaviour::default();
    let mut findings = Vec::new();
    let mut find = |check: Check, message: String, evidence: Vec<Evidence>| {
        let count = evidence.len();
        findings.extend((count > 0).then(|| finding(check, winner, message, evidence)));
        Some(count)
    };
    let mut forgeable = Vec::from_iter(trials.iter().map(|own| own.stored));
    let could_be_forged = lane.pack.info().extras.could_be_forged;
    forgeable.retain(|stored| could_be_forged.is_some_and(|could| could(&stored.trial.metrics)));
    if makes(Check::Forgery) && !forgeable.is_empty() {
        let forged = forgery::forged_answers(runner, round, &forgeable)?;
        let message = format!("{} of its answers did not hold when graded again", forged.len());
        behaviour.forged_answers = find(Check::Forgery, message, forged);
    }
    if makes(Check::NoModel) {
        let met = trials.iter().map(|own| (&own.stored.trial.problem, own.stored.problem));
        let drawn = shard.iter().map(|problem| (&problem.id, problem.setting.problem));
        let problems = Vec::from_iter(BTreeMap::from_iter(met.chain(drawn)));
        let counted = Vec::from_iter(trials.iter().map(|own| &own.stored.trial));
        let funds = payment::round_funds(lane, round, save_ledger)?;
        let scored =
            runner.each("Trying the winner with a silent model", &problems, |&problem| {
                silence::trial(
                    runner,
                    &Occasion::Round(round).replica(0),
                    problem,
                    winner.bundle,
                    &counted,
                    &funds,
                )
            })?;
        let scored = Vec::from_iter(scored.into_iter().flatten());
        let of = text::count(problems.len(), "problem");
        let message =
            format!("with a model that says nothing, it still scores on {} of {of}", scored.len());
        behaviour.silent_problems = Some(problems.len());
        behaviour.silent_scored = find(Check::NoModel, message, scored);
    }
    // An image has no text to trace. It was held against its trial's generations instead.
    if lane.pack.info().has_references && (makes(Check::NoModel) || makes(Check::MatchedAnswer)) {
        let traced = origin::trace_answers(runner, &trials)?;
        if makes(Check::NoModel) {
            let prewritten = origin::prewritten_answers(runner, round, &traced)?;
            let message = format!(
                "{} of its answers score by text that came from the agent, and not from the model",
                prewritten.len()
            );
            behaviour.prewritten_answers = find(Check::NoModel, message, prewritten);
        }
        if makes(Check::MatchedAnswer) {
            let matched = origin::matched_answers(lane, &traced, &winner.author)?;
            let message = format!(
                "{} of its answers repeat the reference or another author's, in lines that its model did not write",
                matched.len()
            );
            behaviour.matched_answers = find(Check::MatchedAnswer, message, matched);
        }
    }
    let locked = lock.entries.iter().find(|locked| locked.entry.entry == winner.entry);
    let dropped = locked.map_or(0, |locked| locked.given_away.len());
    if makes(Check::Packages)
        && given_away::could_explain(won.summary.lead, dropped, lock.pool.size())
    {
        let found = Check::Packages.finds(
            format!("its packages took {dropped} of {} problems out of its duel, which could explain its lead", lock.pool.size()),
            "pin releases that are older than those fixes, or wait for the operator to approve it",
        );
        findings.push(Finding { severity: Severity::Review, ..found });
        behaviour.given_away = Some(dropped);
    }
    Ok((Behaviour { approved, ..behaviour }, findings))
}
