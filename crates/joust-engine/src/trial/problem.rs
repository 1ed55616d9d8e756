//! A problem that is ready for trials, and the steps that grade on it.

use joust_core::{Digest, ProblemId, Replica, Result};
use joust_gateway::Pin;

use crate::trial::runner::Runner;
use crate::trial::step::{GradeStep, Setting};

/// A problem that is prepared and verified.
#[derive(Clone)]
pub struct UsableProblem {
    pub id: ProblemId,
    /// What verifying found, for people.
    pub summary: String,
    pub(crate) setting: Setting,
    pub(crate) criteria: Digest,
    /// Whether its tests have just been found under other names.
    pub(crate) is_renamed: bool,
    pub(crate) judge: Option<Pin>,
    /// What a round's report calls it.
    pub(crate) shown_as: Option<ProblemId>,
}

pub(crate) fn grade_step(
    runner: &Runner,
    problem: &UsableProblem,
    answer: Digest,
    replica: Option<&Replica>,
) -> GradeStep {
    GradeStep {
        setting: problem.setting.clone(),
        criteria: problem.criteria,
        answer,
        limits: runner.lane.config().limits.for_grading(),
        replica: replica.map(Replica::label),
        is_practice: replica.is_some_and(Replica::is_practice),
        judge: problem.judge.clone(),
        is_control: false,
        is_thorough: false,
    }
}

pub(crate) fn store_reference(runner: &Runner, problem: &UsableProblem) -> Result<Digest> {
    runner
        .lane
        .ledger()
        .put(&runner.lane.pack.reference(&runner.lane.data(&problem.setting.problem)?)?.0)
}
