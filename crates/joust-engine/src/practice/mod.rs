//! Trials that decide nothing: `run`, `eval` and `validate`. They always run afresh.

pub mod exhibition;
pub mod sparring;

use std::collections::BTreeMap;
use std::sync::OnceLock;
use std::time::Instant;

use joust_core::lifecycle::PrivateScore;
use joust_core::{Author, Bundle, Digest, Error, ErrorKind, ProblemId, Result, Score, Trial, draw};
use joust_ledger::PoolProblem;
use joust_pack::Data;

pub use self::sparring::Sparring;
use crate::arena::Lane;
use crate::pool::shard::When;
use crate::pool::{Selection, cutoff, shard};
use crate::trial::funds::{Funds, this_week};
use crate::trial::verify::{SetAside, split};
use crate::trial::{ProblemCheck, Runner, UsableProblem, funds, problem, verify};
use crate::{pool, publish, trial};

#[derive(Clone, Copy)]
pub enum Contender<'a> {
    Agent(&'a Bundle),
    /// Each problem's reference answer.
    Oracle,
}

pub enum Problems {
    Selected(Selection),
    /// This week's shard of the practice problems.
    Weekly,
    /// This week's shard of the problems that crowns are drawn from.
    Private,
}

pub struct Evaluation {
    /// Each trial, with the king's latest on the same problem.
    pub trials: Vec<(Trial, Option<Trial>)>,
    pub set_aside: SetAside,
    /// What made a trial void. No new trial starts after that.
    pub failure: Option<Error>,
    /// Problems that the cap on spending left without a trial.
    pub unpaid: usize,
    /// Problems that the model's cutoff left out.
    pub too_old: usize,
    /// How long each trial took.
    pub seconds: BTreeMap<ProblemId, f64>,
}

impl Evaluation {
    /// `None` if a trial is void, since leaving it out would bias the mean.
    pub fn mean_score(&self) -> Option<f64> {
        let total: Option<f64> =
            self.trials.iter().map(|(trial, _)| trial.score.map(Score::get)).sum();
        total.filter(|_| !self.trials.is_empty()).map(|total| total / self.trials.len() as f64)
    }
}

pub fn eval(
    runner: &Runner,
    contender: Contender,
    problems: &Problems,
    max_cost: Option<f64>,
) -> Result<Evaluation> {
    let (checked, too_old) = checked(runner, problems)?;
    let (problems, set_aside) = split(checked)?;
    let replica = trial::practice()?.replica(0);
    let kings_trial = kings_trials(&runner.lane)?;
    let funds = Funds::up_to(max_cost);
    let bundle = match contender {
        Contender::Agent(bundle) => Some(runner.lane.ledger().put_bundle(bundle)?),
        Contender::Oracle => None,
    };
    let failure = OnceLock::new();
    let trials = runner.each("Running trials", &problems, |problem| {
        let cost = bundle
            .filter(|_| max_cost.is_some())
            .map_or(Ok(None), |bundle| funds::reserve_for(&runner.lane, &bundle))?;
        if failure.get().is_some() || !funds.cover(cost.unwrap_or(0.0)) {
            return Ok(None);
        }
        let kings = kings_trial(&problem.setting.problem)?;
        let started = Instant::now();
        let tried = match bundle {
            Some(bundle) => trial::run(runner, problem, bundle, &replica, &funds)?,
            None => trial::grade_given(
                runner,
                problem,
                problem::store_reference(runner, problem)?,
                &replica,
            )?,
        };
        let is_unpaid = tried.failure.as_ref().is_some_and(|error| error.kind == ErrorKind::Budget);
        tried.failure.into_iter().for_each(|error| drop(failure.set(error)));
        Ok((!is_unpaid).then_some((tried.trial, kings, started.elapsed().as_secs_f64())))
    })?;
    let timed =
        |(trial, kings, seconds): (Trial, _, _)| ((trial.problem.clone(), seconds), (trial, kings));
    let (seconds, trials): (_, Vec<_>) = trials.into_iter().flatten().map(timed).unzip();
    let failure = failure.into_inner().filter(|error| error.kind != ErrorKind::Budget);
    let unpaid = if failure.is_none() { problems.len() - trials.len() } else { 0 };
    Ok(Evaluation { trials, set_aside, failure, unpaid, too_old, seconds })
}

/// Verifies the problems that the cutoff keeps, and says how many it does not.
pub(crate) fn checked(runner: &Runner, problems: &Problems) -> Result<(Vec<ProblemCheck>, usize)> {
    let lane = &runner.lane;
    let (pool, too_old) = match problems {
        Problems::Selected(selection) => cutoff::apply(lane, pool::problems(lane, selection)?)?,
        Problems::Private => cutoff::apply(lane, pool::crown_side(lane)?.1)?,
        Problems::Weekly => {
            shard::draw(lane, When::default()).map(|shard| (shard.problems, shard.too_old))?
        }
    };
    cutoff::note(lane, too_old).inspect(|note| runner.progress.warn(note));
    let checked = match problems {
        Problems::Private => private_shard(runner, pool)?,
        _ => verify::all(runner, &pool, false)?,
    };
    Ok((checked, too_old))
}

/// Scores the bundle that an author has committed to, and seals the score until they enter it.
pub fn eval_privately(
    runner: &Runner,
    author: &Author,
    bundle: &Bundle,
    max_cost: Option<f64>,
) -> Result<usize> {
    let lane = &runner.lane;
    lane.arena.require_ledger("seal a private score")?;
    lane.state()?.may_evaluate(author, &bundle.commitment())?;
    let evaluation = eval(runner, Contender::Agent(bundle), &Problems::Private, max_cost)?;
    if let Some(error) = &evaluation.failure {
        return Err(Error::machine(format!("a trial is void: {error}"), &error.fix));
    }
    let unpaid = || Error::budget("--max-cost ran out, so no score is kept", "raise it");
    let score = PrivateScore {
        mean_score: evaluation
            .mean_score()
            .filter(|_| evaluation.unpaid == 0)
            .ok_or_else(unpaid)?,
        problems: evaluation.trials.len(),
        held_out: pool::crown_problems(lane)?.0,
        model: runner.agents().model.name.clone(),
        at: jiff::Timestamp::now(),
    };
    lane.ledger().decide(&lane.name, |state| {
        state.evaluate(author, &bundle.commitment(), score).map(Some)
    })??;
    publish::commitments(lane)?;
    Ok(evaluation.trials.len())
}

/// One trial. While it falls short, the agent sees why and tries again, up to `repairs` times.
/// Gives every try.
pub fn run(
    runner: &Runner,
    problem: &UsableProblem,
    bundle: &Bundle,
    grade: bool,
    repairs: u32,
) -> Result<Vec<Trial>> {
    let bundle = runner.lane.ledger().put_bundle(bundle)?;
    let occasion = trial::practice()?;
    let replica = occasion.replica(0);
    let funds = &Funds::default();
    runner.progress.begin("Running the agent", 0);
    let first = if grade {
        trial::run(runner, problem, bundle, &replica, funds)?
    } else {
        trial::solve_trial(runner, problem, bundle, &replica, None, funds)?
    };
    let mut tries = vec![first.trial];
    for repair in 1..=repairs {
        let last = &tries[tries.len() - 1];
        let Some(failed) =
            last.answer_hash.zip(last.evidence_hash).filter(|_| last.reason.is_some())
        else {
            break;
        };
        let replica = occasion.replica(repair as usize);
        let solved = trial::solve_trial(runner, problem, bundle, &replica, Some(failed), funds)?;
        tries.push(trial::grade_trial(runner, problem, solved, Some(&replica), funds)?.trial);
    }
    runner.progress.end();
    Ok(tries)
}

pub fn grade_answer(runner: &Runner, problem: &UsableProblem, answer: &Data) -> Result<Trial> {
    runner.progress.begin("Grading", 0);
    let tried = trial::grade_given(
        runner,
        problem,
        runner.lane.ledger().put(&answer.0)?,
        &trial::practice()?.replica(0),
    )?;
    runner.progress.end();
    tried.failure.map_or(Ok(tried.trial), Err)
}

/// The first usable problems in an order that changes each Monday. Verifies no more than it needs.
fn private_shard(runner: &Runner, mut pool: Vec<PoolProblem>) -> Result<Vec<ProblemCheck>> {
    draw::shuffle(&Digest::of(format!("week {}", this_week())), &mut pool, |problem| &problem.id);
    let mut checked: Vec<ProblemCheck> = Vec::new();
    loop {
        let usable = checked.iter().filter(|problem| problem.ready.is_ok()).count();
        let wanted = runner.lane.config().shard.size - usable;
        let next = &pool[checked.len()..pool.len().min(checked.len() + wanted)];
        if next.is_empty() {
            checked.sort_by(|a, b| a.id.cmp(&b.id));
            return Ok(checked);
        }
        checked.extend(verify::all(runner, next, false)?);
    }
}

/// Finds the king's latest trial on a problem, if there is a king and it has met the problem.
pub fn kings_trials(lane: &Lane) -> Result<impl Fn(&Digest) -> Result<Option<Trial>> + Sync> {
    let king = lane.state()?.king().map(|king| king.bundle);
    Ok(move |problem: &Digest| {
        king.map_or(Ok(None), |king| lane.ledger().latest_trial(&lane.name, &king, problem))
    })
}
