//! One bundle on one problem: solve, then grade.

use joust_core::{
    Digest, Error, Metrics, Result, Score, Status, Trial, Usage,
    rule::{KEY_FAILED, SUBSTITUTIONS},
};
use serde::de::IgnoredAny;

use crate::{
    Engine, Ready,
    blame::Void,
    funds::Funds,
    step::{GradeStep, RoomStep, Solve},
};

/// A trial, and if it is void, the failure behind it.
pub(crate) struct Tried {
    pub trial: Trial,
    pub failure: Option<Error>,
}

impl Tried {
    fn void(mut trial: Trial, void: Void) -> Self {
        trial.usage += void.usage;
        let reason = Some(void.error.with_fix());
        Self {
            trial: Trial {
                status: Status::Void,
                reason,
                retries: trial.retries + void.retries,
                ..trial
            },
            failure: Some(void.error),
        }
    }
}

impl Engine<'_> {
    /// A trial of an answer that no agent had to find.
    pub(crate) fn ungraded(&self, problem: &Ready, answer: Option<Digest>) -> Trial {
        Trial {
            problem: problem.id.clone(),
            status: Status::Ungraded,
            score: None,
            metrics: [].into(),
            reason: None,
            usage: Usage::default(),
            sandboxed: problem.setting.sandboxed,
            retries: 0,
            answer_hash: answer,
            exchanges_hash: None,
            log_hash: None,
            evidence_hash: None,
            graded_by: None,
            room: None,
        }
    }

    pub(crate) fn solve_step(
        &self,
        problem: &Ready,
        bundle: Digest,
        replica: &str,
        funds: &Funds,
    ) -> Result<Solve> {
        let agents = self.agents();
        let room =
            self.room.as_ref().zip(problem.shown_as.clone()).map(|(room, shown_as)| RoomStep {
                trust: Digest::of_json(&room.trust),
                shown_as,
                payer: funds.payers.get(&bundle).cloned(),
            });
        Ok(Solve {
            setting: problem.setting.clone(),
            bundle,
            agent_environment: agents.environment,
            model: self.lane.pin_for(&agents.model, &bundle)?,
            limits: self.lane.config().limits,
            replica: replica.to_owned(),
            repair: None,
            room,
        })
    }

    pub(crate) fn is_solved(&self, step: &Solve) -> Result<bool> {
        Ok(self.lane.ledger().result::<IgnoredAny>(step)?.is_some())
    }

    pub(crate) fn solve_trial(
        &self,
        problem: &Ready,
        bundle: Digest,
        replica: &str,
        repair: Option<(Digest, Digest)>,
        funds: &Funds,
    ) -> Result<Tried> {
        let step = Solve { repair, ..self.solve_step(problem, bundle, replica, funds)? };
        self.solved(problem, &step, funds)
    }

    pub(crate) fn solved(&self, problem: &Ready, step: &Solve, funds: &Funds) -> Result<Tried> {
        let solved = match self.solve(problem, step, funds)? {
            Ok(solved) => solved,
            Err(void) => return Ok(Tried::void(self.ungraded(problem, None), void)),
        };
        let mut trial = Trial {
            reason: solved.result.fault,
            usage: solved.result.usage,
            retries: solved.retries,
            exchanges_hash: Some(solved.result.exchanges),
            log_hash: Some(solved.result.log),
            room: solved.result.room,
            ..self.ungraded(problem, solved.result.answer)
        };
        if trial.answer_hash.is_none() {
            (trial.status, trial.score) = (Status::AgentFault, Some(Score::ZERO));
            trial.metrics = self.forfeit(problem)?;
            for (name, is_so) in
                [(SUBSTITUTIONS, solved.result.substituted), (KEY_FAILED, solved.result.key_failed)]
            {
                trial.metrics.extend(is_so.then(|| (name.to_owned(), Score::FULL.into())));
            }
        }
        Ok(Tried { trial, failure: None })
    }

    pub(crate) fn forfeit(&self, problem: &Ready) -> Result<Metrics> {
        self.lane.pack.forfeit(&self.lane.data(&problem.criteria)?)
    }

    /// Grades the trial's answer, if it has one.
    pub(crate) fn grade_trial(
        &self,
        problem: &Ready,
        tried: Tried,
        replica: Option<&str>,
        funds: &Funds,
    ) -> Result<Tried> {
        let Some(answer) = tried.trial.answer_hash else { return Ok(tried) };
        let graded = match self.grade(problem, &self.grade_step(problem, answer, replica), funds)? {
            Ok(graded) => graded,
            Err(void) => return Ok(Tried::void(tried.trial, void)),
        };
        let limits = &self.lane.config().limits;
        let grade = self.lane.pack.charge(graded.result.grade, &tried.trial.usage, limits);
        let trial = Trial {
            status: Status::Scored,
            score: Some(grade.score),
            metrics: grade.metrics,
            reason: grade.reason,
            retries: tried.trial.retries + graded.retries,
            evidence_hash: graded.result.evidence,
            graded_by: grade.graded_by,
            ..tried.trial
        };
        Ok(Tried { trial, failure: None })
    }

    /// Solves, grades and records. Steps that are already in the ledger are not run again.
    pub(crate) fn trial(
        &self,
        problem: &Ready,
        bundle: Digest,
        replica: &str,
        grade_afresh: bool,
        funds: &Funds,
    ) -> Result<Tried> {
        let solved = self.solve_trial(problem, bundle, replica, None, funds)?;
        let tried = self.grade_trial(problem, solved, grade_afresh.then_some(replica), funds)?;
        if tried.failure.is_none() {
            self.lane.ledger().record_trial(
                self.lane.name,
                &bundle,
                &problem.setting.problem,
                replica,
                &tried.trial,
            )?;
        }
        Ok(tried)
    }

    pub(crate) fn grade_step(
        &self,
        problem: &Ready,
        answer: Digest,
        replica: Option<&str>,
    ) -> GradeStep {
        GradeStep {
            setting: problem.setting.clone(),
            criteria: problem.criteria,
            answer,
            limits: self.lane.config().limits.for_grading(),
            replica: replica.map(str::to_owned),
            judge: problem.judge.clone(),
            is_control: false,
            is_thorough: false,
        }
    }

    pub(crate) fn store_reference(&self, problem: &Ready) -> Result<Digest> {
        self.lane
            .ledger()
            .put(&self.lane.pack.reference(&self.lane.data(&problem.setting.problem)?)?.0)
    }
}
