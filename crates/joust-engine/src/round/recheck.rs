//! Runs a finished round's trials again from what the ledger kept, or from what is published. No provider is needed.

use joust_core::rule::{FORGED, KEY_FAILED, SUBSTITUTIONS};
use joust_core::{Digest, Doubt, Error, Marks, ProblemId, Replica, Result, Score, Trial, ladder};
use joust_gateway::Gateway;
use joust_record::Report;
use serde::Serialize;

use crate::duel::StoredTrial;
use crate::round::stored;
use crate::trial;
use crate::trial::executor::{Executor, Local};
use crate::trial::funds::Funds;
use crate::trial::step::Solve;
use crate::trial::{Runner, TrialOutput, UsableProblem, verify};

#[derive(Serialize)]
pub struct RecheckedTrial {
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

/// Grades each stored answer afresh.
pub fn regrade(
    runner: &Runner,
    report: &Report,
    only: Option<&str>,
) -> Result<Vec<RecheckedTrial>> {
    let trials = stored::trials(&runner.lane, report, only)?;
    let replica = trial::practice()?.replica(0);
    runner.prepare_graders()?;
    runner.each("Grading again", &trials, |(agent, stored)| {
        regraded(
            runner,
            agent,
            stored,
            &unchanged(runner, report, stored)?,
            stored.trial.answer_hash,
            &replica,
        )
    })
}

/// Runs each bundle again on the replies that its trial got, and grades what it answers.
pub fn replay(runner: &Runner, report: &Report, only: Option<&str>) -> Result<Vec<RecheckedTrial>> {
    let trials = stored::trials(&runner.lane, report, only)?;
    let replica = trial::practice()?.replica(0);
    let conditions = report.conditions.as_ref().expect("a round with trials has conditions");
    let agent_environment = runner.lane.pack.prepare_agents(&runner.sandbox)?;
    runner.each("Replaying", &trials, |(agent, stored)| {
        let problem = unchanged(runner, report, stored)?;
        // Its agent had no model, so there is nothing to replay.
        if stored.trial.metrics.contains_key(KEY_FAILED) {
            return regraded(runner, agent, stored, &problem, None, &replica);
        }
        let Some(recording) = stored.trial.exchanges_hash else {
            let reason = Some("its model calls are not published".to_owned());
            let regraded = regraded(runner, agent, stored, &problem, None, &replica)?;
            return Ok(RecheckedTrial { score: None, same: false, reason, ..regraded });
        };
        let recording = runner.lane.ledger().blob(&recording)?;
        let gateway = Gateway::replaying(conditions.model.model(), &recording)?;
        let mut model = conditions.model.clone();
        model.name = conditions.picked_models.get(&stored.bundle).cloned().unwrap_or(model.name);
        let step = Solve {
            setting: problem.setting.clone(),
            bundle: stored.bundle,
            agent_environment,
            model,
            limits: conditions.limits,
            replica: replica.label(),
            is_practice: true,
            repair: None,
            room: None,
        };
        let ran = Local {
            pack: &*runner.lane.pack,
            ledger: runner.lane.ledger(),
            sandbox: &runner.sandbox,
            gateway: Some(&gateway),
            judge: None,
        }
        .solve(&step, None)?;
        ran.blobs.iter().try_for_each(|blob| runner.lane.ledger().put(blob).map(drop))?;
        let mut rechecked = regraded(runner, agent, stored, &problem, ran.result.answer, &replica)?;
        rechecked.same_answer = Some(ran.result.answer == stored.trial.answer_hash);
        rechecked.reason = ran.result.fault.or(rechecked.reason);
        if let Some(Doubt::Outage(_)) = ran.doubt {
            rechecked.score = None;
            rechecked.same = false;
            rechecked.reason = Some(
                "the agent asked the model something that it did not ask in the round".to_owned(),
            );
        }
        Ok(rechecked)
    })
}

/// The problem as it was in the round, whatever has been imported since.
fn unchanged(
    runner: &Runner,
    report: &Report,
    StoredTrial { problem, trial, .. }: &StoredTrial,
) -> Result<UsableProblem> {
    let unusable = |why| {
        Error::machine(
            format!("`{}` is no longer usable: {why}", trial.problem),
            "mend that, and try again",
        )
    };
    let mut ready =
        verify::one(runner, &trial.problem, *problem, false)?.ready.map_err(unusable)?;
    if let Some(conditions) = &report.conditions {
        ready.judge = conditions.judge.clone();
        ready.setting.pack = conditions.pack.clone();
    }
    Ok(ready)
}

fn regraded(
    runner: &Runner,
    agent: &str,
    stored: &StoredTrial,
    problem: &UsableProblem,
    answer: Option<Digest>,
    replica: &Replica,
) -> Result<RecheckedTrial> {
    // A score may depend on what the answer cost to find.
    let grade = |answer| {
        let trial = Trial { usage: stored.trial.usage, ..trial::ungraded(problem, Some(answer)) };
        trial::grade_trial(
            runner,
            problem,
            TrialOutput { trial, failure: None },
            Some(replica),
            &Funds::default(),
        )
    };
    let tried = answer.map(grade).transpose()?;
    let mut trial = tried.map(|tried| tried.failure.map_or(Ok(tried.trial), Err)).transpose()?;
    let mut forfeit = Marks { score: Score::ZERO, metrics: trial::forfeit(runner, problem)? };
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
    Ok(RecheckedTrial {
        agent: agent.to_owned(),
        problem: problem.id.clone(),
        recorded: stored.trial.score,
        score: marks.as_ref().map(|marks| marks.score),
        same: marks == stored.trial.marks(),
        same_answer: None,
        reason: trial.and_then(|trial| trial.reason),
    })
}
