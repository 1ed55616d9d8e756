//! Runs a finished round's trials again from what the ledger kept. No provider is needed.

use joust_core::{
    Digest, Doubt, EntryId, Error, Marks, ProblemId, Result, Score, Trial, ladder,
    rule::{FORGED, KEY_FAILED, SUBSTITUTIONS},
    settings,
};
use joust_gateway::Gateway;
use joust_record::{Report, fingerprint};
use serde::{Deserialize, Serialize};

use crate::{
    Engine, Lane, Ready,
    executor::{Executor, Local},
    practice::replica,
    step::Solve,
};

/// A round's trial, unveiled.
#[derive(Serialize, Deserialize)]
pub struct Stored {
    pub bundle: Digest,
    pub problem: Digest,
    pub trial: Trial,
}

#[derive(Serialize)]
pub struct Rechecked {
    pub agent: String,
    pub problem: ProblemId,
    pub recorded: Option<Score>,
    pub score: Option<Score>,
    pub same: bool,
    /// For a replay: whether the answer is the same, byte for byte.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub same_answer: Option<bool>,
    pub reason: Option<String>,
}

impl Lane<'_> {
    /// The blobs of a round's report and of its unveiled trials. By default, the latest round's.
    pub(crate) fn closed_round(&self, number: Option<u32>) -> Result<(Digest, Digest)> {
        let rounds = self.ledger().rounds(self.name)?;
        let wanted =
            rounds.iter().rev().filter(|round| number.is_none_or(|number| number == round.number));
        wanted.filter_map(|round| round.report.zip(round.trials)).next().ok_or_else(|| {
            let which = number.map(|number| format!(" {number}")).unwrap_or_default();
            let fix = "name a round of this lane, in the arena that ran it: only its ledger has the answers";
            Error::missing(format!("the ledger of lane `{}` has no finished round{which}", self.name), fix)
        })
    }

    /// Checking the ledger's trials says nothing of a report that is not the ledger's own.
    pub fn check_is_own(&self, report: &Report) -> Result<()> {
        let own: Report = self.data(&self.closed_round(Some(report.round))?.0)?.parse()?;
        let differs = || {
            Error::input(
                format!("that is not the report that this ledger holds for round {}", report.round),
                "see `joust verify`",
            )
        };
        (fingerprint(&own) == fingerprint(report)).then_some(()).ok_or_else(differs)
    }

    /// A round's report, and the trials of all its agents or of one: an entry, `king` or `baseline`.
    pub(crate) fn stored(
        &self,
        round: Option<u32>,
        only: Option<&str>,
    ) -> Result<(Report, Vec<(String, Stored)>)> {
        let (report, trials) = self.closed_round(round)?;
        let (report, trials): (Report, Vec<Stored>) =
            (self.data(&report)?.parse()?, self.data(&trials)?.parse()?);
        let entries = report
            .entries
            .iter()
            .map(|duel| (EntryId::as_str(&duel.entry.entry), duel.entry.bundle));
        let baseline = report.baseline.iter().map(|baseline| ("baseline", baseline.bundle));
        let agents: Vec<_> = [("king", report.lock.king.bundle)]
            .into_iter()
            .chain(entries)
            .chain(baseline)
            .collect();
        if let Some(name) = only.filter(|&name| agents.iter().all(|(known, _)| *known != name)) {
            let fix = settings::suggest(name, agents.iter().map(|(known, _)| *known));
            return Err(Error::missing(
                format!("`{name}` did not fight in round {}", report.round),
                fix,
            ));
        }
        let named = |stored: Stored| {
            let is_wanted = |&&(name, bundle): &&(&str, Digest)| {
                bundle == stored.bundle && only.is_none_or(|only| only == name)
            };
            Some((agents.iter().find(is_wanted)?.0.to_owned(), stored))
        };
        let trials: Vec<_> = trials.into_iter().filter_map(named).collect();
        if trials.is_empty() {
            return Err(Error::input(
                format!("round {} counted no trial", report.round),
                "name another round",
            ));
        }
        Ok((report, trials))
    }
}

impl Engine<'_> {
    /// Grades each stored answer afresh. Gives the round's number too.
    pub fn regrade(&self, round: Option<u32>, only: Option<&str>) -> Result<(u32, Vec<Rechecked>)> {
        let ((report, trials), replica) = (self.lane.stored(round, only)?, replica()?);
        self.prepare_graders()?;
        let rechecked = self.each("Grading again", &trials, |(agent, stored)| {
            self.regraded(
                agent,
                stored,
                &self.unchanged(&report, stored)?,
                stored.trial.answer_hash,
                &replica,
            )
        })?;
        Ok((report.round, rechecked))
    }

    /// Runs each bundle again on the replies that its trial got, and grades what it answers.
    pub fn replay(&self, round: Option<u32>, only: Option<&str>) -> Result<(u32, Vec<Rechecked>)> {
        let ((report, trials), replica) = (self.lane.stored(round, only)?, replica()?);
        let conditions = report.conditions.as_ref().expect("a round with trials has conditions");
        let agent_environment = self.lane.pack.prepare_agents(&self.sandbox)?;
        let rechecked = self.each("Replaying", &trials, |(agent, stored)| {
            let problem = self.unchanged(&report, stored)?;
            // Its agent had no model, so there is nothing to replay.
            if stored.trial.metrics.contains_key(KEY_FAILED) {
                return self.regraded(agent, stored, &problem, None, &replica);
            }
            let recording = stored
                .trial
                .exchanges_hash
                .map_or(Ok(Vec::new()), |hash| self.lane.ledger().blob(&hash))?;
            let gateway = Gateway::replaying(conditions.model.model(), &recording)?;
            let mut model = conditions.model.clone();
            model.name =
                conditions.picked_models.get(&stored.bundle).cloned().unwrap_or(model.name);
            let step = Solve {
                setting: problem.setting.clone(),
                bundle: stored.bundle,
                agent_environment,
                model,
                limits: conditions.limits,
                replica: replica.clone(),
                repair: None,
                room: None,
            };
            let ran = Local {
                pack: self.lane.pack,
                ledger: self.lane.ledger(),
                sandbox: &self.sandbox,
                gateway: Some(&gateway),
                judge: None,
            }
            .solve(&step, None)?;
            ran.blobs.iter().try_for_each(|blob| self.lane.ledger().put(blob).map(drop))?;
            let mut rechecked =
                self.regraded(agent, stored, &problem, ran.result.answer, &replica)?;
            rechecked.same_answer = Some(ran.result.answer == stored.trial.answer_hash);
            rechecked.reason = ran.result.fault.or(rechecked.reason);
            if let Some(Doubt::Outage(_)) = ran.doubt {
                (rechecked.score, rechecked.same) = (None, false);
                rechecked.reason = Some(
                    "the agent asked the model something that it did not ask in the round"
                        .to_owned(),
                );
            }
            Ok(rechecked)
        })?;
        Ok((report.round, rechecked))
    }

    /// The problem as it was in the round, whatever has been imported since.
    fn unchanged(&self, report: &Report, Stored { problem, trial, .. }: &Stored) -> Result<Ready> {
        let unusable = |why| {
            Error::machine(
                format!("`{}` is no longer usable: {why}", trial.problem),
                "mend that, and try again",
            )
        };
        let mut ready = self.check(&trial.problem, *problem, false)?.ready.map_err(unusable)?;
        if let Some(conditions) = &report.conditions {
            ready.judge = conditions.judge.clone();
            ready.setting.pack = conditions.pack.clone();
        }
        Ok(ready)
    }

    fn regraded(
        &self,
        agent: &str,
        stored: &Stored,
        problem: &Ready,
        answer: Option<Digest>,
        replica: &str,
    ) -> Result<Rechecked> {
        let tried = answer.map(|answer| self.grade_given(problem, answer, replica)).transpose()?;
        let mut trial =
            tried.map(|tried| tried.failure.map_or(Ok(tried.trial), Err)).transpose()?;
        let mut forfeit = Marks { score: Score::ZERO, metrics: self.forfeit(problem)? };
        // These are the round's findings, and not the grader's.
        let recorded = &stored.trial.metrics;
        for name in [SUBSTITUTIONS, KEY_FAILED] {
            forfeit.metrics.extend(recorded.get(name).map(|count| (name.to_owned(), *count)));
        }
        trial
            .iter_mut()
            .filter(|_| recorded.contains_key(ladder::REPEATED))
            .for_each(ladder::mark_repeated);
        let mut marks = trial.as_ref().map_or(Some(forfeit), Trial::marks);
        // A forgery that scored 0 has the same grade, whichever check caught it.
        if let Some(marks) = marks.as_mut().filter(|_| !recorded.contains_key(FORGED)) {
            marks.metrics.remove(FORGED);
        }
        Ok(Rechecked {
            agent: agent.to_owned(),
            problem: problem.id.clone(),
            recorded: stored.trial.score,
            score: marks.as_ref().map(|marks| marks.score),
            same: marks == stored.trial.marks(),
            same_answer: None,
            reason: trial.and_then(|trial| trial.reason),
        })
    }
}
