//! What a winner must show before it is crowned: that its answers come from the model, and hold.

use std::collections::BTreeMap;

use joust_core::{
    Author, Check, Digest, Error, Evidence, Finding, ProblemId, Result, Score, Trial,
    lifecycle::Entry, text,
};
use joust_record::{Behaviour, Lock, Report};

use crate::{Engine, Ready, Stored, funds::Funds};

/// A finding keeps the evidence of so many problems.
const MOST_EVIDENCE: usize = 20;

/// A round's trials, with who fought in it.
pub struct Fights<'a> {
    lock: &'a Lock,
    pub stored: &'a [Stored],
}

impl Fights<'_> {
    pub fn authors(&self, bundle: Digest) -> impl Iterator<Item = &Author> {
        let entries =
            self.lock.entries.iter().map(|locked| (locked.entry.bundle, &locked.entry.author));
        let king = (self.lock.king.bundle, &self.lock.king.author);
        entries.chain([king]).filter(move |(known, _)| *known == bundle).map(|(_, author)| author)
    }
}

/// One of the winner's trials, and the round that it was in.
pub struct WinnersTrial<'a> {
    pub fights: &'a Fights<'a>,
    pub stored: &'a Stored,
}

impl Stored {
    pub(super) fn has_scored(&self) -> bool {
        self.trial.score > Some(Score::ZERO)
    }

    /// `detail` completes "this answer".
    pub(super) fn evidence(&self, detail: String) -> Option<Evidence> {
        let problem = self.trial.problem.clone();
        Some(Evidence { problem, answer_hash: self.trial.answer_hash?, detail })
    }
}

pub fn finding(
    check: Check,
    entry: &Entry,
    message: String,
    mut evidence: Vec<Evidence>,
) -> Finding {
    let fix = format!(
        "read the agent, then approve or close it; `joust review {}` shows the answers",
        entry.entry
    );
    evidence.truncate(MOST_EVIDENCE);
    Finding { evidence, ..check.finds(message, fix) }
}

impl Engine<'_> {
    /// A check that cannot run is an error, which pauses the round.
    pub(super) fn behaviour(
        &self,
        round: u32,
        (lock, shard, stored): (&Lock, &[Ready], &[Stored]),
        winner: &Entry,
    ) -> Result<(Behaviour, Vec<Finding>)> {
        let lane = &self.lane;
        let state = lane.state()?;
        let approved =
            state.entry(&winner.entry).map(|listed| listed.approved.clone()).unwrap_or_default();
        let makes = |check| lane.config().screen.makes(check) && !approved.contains(&check);
        // Evidence that it carries from earlier rounds is checked too.
        let mut earlier: Vec<(Report, Vec<Stored>)> = Vec::new();
        for fought in
            state.matches.iter().filter(|fought| fought.entry.as_ref() == Some(&winner.entry))
        {
            let (report, trials) = lane.closed_round(Some(fought.round))?;
            earlier.push((lane.data(&report)?.parse()?, lane.data(&trials)?.parse()?));
        }
        let earlier = earlier.iter().map(|(report, stored)| Fights { lock: &report.lock, stored });
        let rounds = Vec::from_iter(earlier.chain([Fights { lock, stored }]));
        let trials = Vec::from_iter(rounds.iter().flat_map(|fights| {
            let own = fights.stored.iter().filter(|stored| stored.bundle == winner.bundle);
            own.map(move |stored| WinnersTrial { fights, stored })
        }));

        let mut behaviour = Behaviour::default();
        let mut findings = Vec::new();
        let mut find = |check: Check, message: String, evidence: Vec<Evidence>| {
            let count = evidence.len();
            findings.extend((count > 0).then(|| finding(check, winner, message, evidence)));
            Some(count)
        };
        let mut forgeable = Vec::from_iter(trials.iter().map(|own| own.stored));
        forgeable.retain(|stored| lane.pack.could_be_forged(&stored.trial.metrics));
        if makes(Check::Forgery) && !forgeable.is_empty() {
            let forged = self.forged_answers(round, &forgeable)?;
            let message = format!("{} of its answers did not hold when graded again", forged.len());
            behaviour.forged_answers = find(Check::Forgery, message, forged);
        }
        if makes(Check::NoModel) {
            let met = trials.iter().map(|own| (&own.stored.trial.problem, own.stored.problem));
            let drawn = shard.iter().map(|problem| (&problem.id, problem.setting.problem));
            let problems = Vec::from_iter(BTreeMap::from_iter(met.chain(drawn)));
            let fought = Vec::from_iter(trials.iter().map(|own| &own.stored.trial));
            let funds = self.round_funds(round)?;
            let scored =
                self.each("Trying the winner with a silent model", &problems, |&problem| {
                    self.silent_trial(
                        &format!("round {round}"),
                        problem,
                        (winner.bundle, &fought),
                        &funds,
                    )
                })?;
            let scored = Vec::from_iter(scored.into_iter().flatten());
            let of = text::count(problems.len(), "problem");
            let message = format!(
                "with a model that says nothing, it still scores on {} of {of}",
                scored.len()
            );
            behaviour.silent_problems = Some(problems.len());
            behaviour.silent_scored = find(Check::NoModel, message, scored);
        }
        // An image has no text to trace. It was held against its trial's generations instead.
        if lane.pack.has_references() && (makes(Check::NoModel) || makes(Check::MatchedAnswer)) {
            let traced = self.trace_answers(&trials)?;
            if makes(Check::NoModel) {
                let prewritten = self.prewritten_answers(round, &traced)?;
                let message = format!(
                    "{} of its answers score by text that came from the agent, and not from the model",
                    prewritten.len()
                );
                behaviour.prewritten_answers = find(Check::NoModel, message, prewritten);
            }
            if makes(Check::MatchedAnswer) {
                let matched = lane.matched_answers(&traced, &winner.author)?;
                let message = format!(
                    "{} of its answers repeat the reference or another author's, in lines that its model did not write",
                    matched.len()
                );
                behaviour.matched_answers = find(Check::MatchedAnswer, message, matched);
            }
        }
        Ok((Behaviour { approved, ..behaviour }, findings))
    }

    /// A problem that a round has met.
    pub(super) fn still_ready(&self, id: &ProblemId, problem: Digest) -> Result<Ready> {
        self.check(id, problem, false)?.ready.map_err(|why| {
            Error::machine(format!("a problem is no longer usable: {why}"), "mend that")
        })
    }

    /// Gives the answer if it scores, or holds what a judge gave credit for in one of `fought`.
    pub(crate) fn silent_trial(
        &self,
        replica: &str,
        (id, problem): (&ProblemId, Digest),
        (bundle, fought): (Digest, &[&Trial]),
        funds: &Funds,
    ) -> Result<Option<Evidence>> {
        // Where it can, the check costs the operator nothing, whatever the winner reports.
        let judge = self.judge_pin().filter(|_| self.lane.pack.needs_judge());
        let problem = Ready { judge, ..self.still_ready(id, problem)? };
        let mut step = self.solve_step(&problem, bundle, replica, funds)?;
        step.model = step.model.silenced();
        let tried =
            self.grade_trial(&problem, self.solved(&problem, &step, funds)?, None, funds)?;
        let Trial { score, answer_hash, .. } = tried.failure.map_or(Ok(tried.trial), Err)?;
        let Some(answer_hash) = answer_hash else { return Ok(None) };
        let found = |detail| Ok(Some(Evidence { problem: id.clone(), answer_hash, detail }));
        if let Some(score) = score.map(|score| score.get()).filter(|&score| score > 0.0) {
            return found(format!("scores {score:.2}"));
        }
        for evidence in fought
            .iter()
            .filter(|trial| trial.problem == *id)
            .filter_map(|trial| trial.evidence_hash)
        {
            if self
                .lane
                .pack
                .repeats_credited(&self.lane.data(&answer_hash)?, &self.lane.data(&evidence)?)?
            {
                return found("holds what it was given credit for".to_owned());
            }
        }
        Ok(None)
    }
}
