//! What a winner must show before it is crowned: that its answers come from the model.

use std::collections::BTreeMap;

use joust_core::{
    Author, Check, Digest, Error, Evidence, Finding, ProblemId, Result, Trial, lifecycle::Entry,
    text,
};
use joust_screen::answers::Substance;

use crate::{
    Engine, Ready, Stored,
    funds::Funds,
    record::{Behaviour, Lock, Report},
};

/// A finding keeps the evidence of so many problems.
const MOST_EVIDENCE: usize = 20;

/// A round's trials, with who fought in it.
struct Fights<'a> {
    lock: &'a Lock,
    stored: &'a [Stored],
}

impl Fights<'_> {
    fn authors(&self, bundle: Digest) -> impl Iterator<Item = &Author> {
        let entries =
            self.lock.entries.iter().map(|locked| (locked.entry.bundle, &locked.entry.author));
        let king = (self.lock.king.bundle, &self.lock.king.author);
        entries.chain([king]).filter(move |(known, _)| *known == bundle).map(|(_, author)| author)
    }
}

impl Engine<'_> {
    /// A check that cannot run is an error, which pauses the round.
    pub(super) fn behaviour(
        &self,
        round: u32,
        (lock, shard, stored): (&Lock, &[Ready], &[Stored]),
        winner: &Entry,
    ) -> Result<(Behaviour, Vec<Finding>)> {
        let (lane, state) = (&self.lane, self.lane.state()?);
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

        let (mut behaviour, mut findings) = (Behaviour::default(), Vec::new());
        let fix = format!(
            "read the agent, then approve or close it; `joust review {}` shows the answers",
            winner.entry
        );
        let mut find = |check: Check, message: String, mut evidence: Vec<Evidence>| {
            let count = evidence.len();
            evidence.truncate(MOST_EVIDENCE);
            findings
                .extend((count > 0).then(|| Finding { evidence, ..check.finds(message, &fix) }));
            Some(count)
        };
        if makes(Check::NoModel) {
            let met = rounds
                .iter()
                .flat_map(|fights| fights.stored)
                .filter(|stored| stored.bundle == winner.bundle);
            let drawn = shard.iter().map(|problem| (&problem.id, problem.setting.problem));
            let fought = Vec::from_iter(met.clone().map(|met| &met.trial));
            let problems = Vec::from_iter(BTreeMap::from_iter(
                met.map(|met| (&met.trial.problem, met.problem)).chain(drawn),
            ));
            let scored =
                self.each("Trying the winner with a silent model", &problems, |&(id, problem)| {
                    self.silent_trial(
                        &format!("round {round}"),
                        (id, problem),
                        winner.bundle,
                        &fought,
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
        if makes(Check::MatchedAnswer) && lane.pack.has_references() {
            let mut matched = Vec::new();
            for fights in &rounds {
                for own in fights.stored.iter().filter(|stored| stored.bundle == winner.bundle) {
                    matched.extend(self.matched_answer(fights, own, &winner.author)?);
                }
            }
            let message = format!(
                "{} of its answers repeat the reference or another author's, in lines that its model did not write",
                matched.len()
            );
            behaviour.matched_answers = find(Check::MatchedAnswer, message, matched);
        }
        Ok((Behaviour { approved, ..behaviour }, findings))
    }

    /// Gives the answer if it scores, or holds what a judge gave credit for in one of `fought`.
    pub(crate) fn silent_trial(
        &self,
        replica: &str,
        (id, problem): (&ProblemId, Digest),
        bundle: Digest,
        fought: &[&Trial],
    ) -> Result<Option<Evidence>> {
        let unusable =
            |why| Error::machine(format!("a problem is no longer usable: {why}"), "mend that");
        // Where it can, the check costs the operator nothing, whatever the winner reports.
        let judge = self.judge_pin().filter(|_| self.lane.pack.needs_judge());
        let problem = Ready { judge, ..self.verify_one(id, problem, false)?.map_err(unusable)? };
        let funds = &Funds::default();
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

    fn matched_answer(
        &self,
        fights: &Fights,
        own: &Stored,
        author: &Author,
    ) -> Result<Option<Evidence>> {
        let lane = &self.lane;
        let Some(answer_hash) = own.trial.answer_hash else { return Ok(None) };
        let mut others =
            vec![("the reference".to_owned(), lane.pack.reference(&lane.data(&own.problem)?)?)];
        for other in fights
            .stored
            .iter()
            .filter(|other| other.problem == own.problem && other.bundle != own.bundle)
        {
            let by = fights.authors(other.bundle).find(|other| !other.is(author));
            if let Some((by, answer)) = by.zip(other.trial.answer_hash) {
                others.push((format!("{by}'s answer"), lane.data(&answer)?));
            }
        }
        let recording =
            own.trial.exchanges_hash.map(|hash| lane.ledger().blob(&hash)).transpose()?;
        let replies = joust_gateway::replies(&recording.unwrap_or_default());
        let substance = Substance::of(&lane.pack.substance(&lane.data(&answer_hash)?)?);
        for (whose, other) in others {
            let other = Substance::of(&lane.pack.substance(&other)?);
            if let Some(size) =
                substance.unexplained(&other, &replies, lane.config().screen.answer_chars)
            {
                let detail = format!(
                    "shares {size} letters and digits with {whose}, and no reply holds them"
                );
                return Ok(Some(Evidence {
                    problem: own.trial.problem.clone(),
                    answer_hash,
                    detail,
                }));
            }
        }
        Ok(None)
    }
}
