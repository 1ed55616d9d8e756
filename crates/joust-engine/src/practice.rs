//! Trials that decide nothing: `run`, `eval` and `validate`. They always run afresh.

use std::{collections::BTreeMap, sync::OnceLock, time::Instant};

use joust_core::{
    Author, Bundle, Digest, Error, ErrorKind, ProblemId, Result, Score, Trial, draw,
    lifecycle::PrivateScore, text,
};
use joust_ledger::PoolProblem;
use joust_pack::Data;

use crate::{
    Checked, Engine, Ready, Selection,
    funds::{Funds, this_week},
    publish,
    secrets::random,
    shard::When,
    trial::Tried,
};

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

pub(crate) fn replica() -> Result<String> {
    Ok(format!("practice {}", random()?.short()))
}

impl Engine<'_> {
    pub fn eval(
        &self,
        contender: Contender,
        problems: &Problems,
        max_cost: Option<f64>,
    ) -> Result<Evaluation> {
        let (checked, too_old) = self.checked(problems)?;
        let (problems, set_aside) = split(checked)?;
        let (replica, kings_trial) = (replica()?, self.lane.kings_trials()?);
        let funds = Funds::up_to(max_cost);
        let bundle = match contender {
            Contender::Agent(bundle) => Some(self.lane.ledger().put_bundle(bundle)?),
            Contender::Oracle => None,
        };
        let failure = OnceLock::new();
        let trials = self.each("Running trials", &problems, |problem| {
            let cost = bundle
                .filter(|_| max_cost.is_some())
                .map_or(Ok(None), |bundle| self.lane.reserve_for(&bundle))?;
            if failure.get().is_some() || !funds.cover(cost.unwrap_or(0.0)) {
                return Ok(None);
            }
            let kings = kings_trial(&problem.setting.problem)?;
            let started = Instant::now();
            let tried = match bundle {
                Some(bundle) => self.trial(problem, bundle, &replica, true, &funds)?,
                None => self.grade_given(problem, self.store_reference(problem)?, &replica)?,
            };
            let is_unpaid =
                tried.failure.as_ref().is_some_and(|error| error.kind == ErrorKind::Budget);
            tried.failure.into_iter().for_each(|error| drop(failure.set(error)));
            Ok((!is_unpaid).then_some((tried.trial, kings, started.elapsed().as_secs_f64())))
        })?;
        let timed = |(trial, kings, seconds): (Trial, _, _)| {
            ((trial.problem.clone(), seconds), (trial, kings))
        };
        let (seconds, trials): (_, Vec<_>) = trials.into_iter().flatten().map(timed).unzip();
        let failure = failure.into_inner().filter(|error| error.kind != ErrorKind::Budget);
        let unpaid = if failure.is_none() { problems.len() - trials.len() } else { 0 };
        Ok(Evaluation { trials, set_aside, failure, unpaid, too_old, seconds })
    }

    /// Verifies the problems that the cutoff keeps, and says how many it does not.
    pub(crate) fn checked(&self, problems: &Problems) -> Result<(Vec<Checked>, usize)> {
        let lane = &self.lane;
        let (pool, too_old) = match problems {
            Problems::Selected(selection) => lane.within_cutoff(lane.problems(selection)?)?,
            Problems::Private => lane.within_cutoff(lane.crown_side()?.1)?,
            Problems::Weekly => {
                lane.shard(When::default()).map(|shard| (shard.problems, shard.too_old))?
            }
        };
        lane.too_old_note(too_old).inspect(|note| self.progress.warn(note));
        let checked = match problems {
            Problems::Private => self.private_shard(pool)?,
            _ => self.verify(&pool, false)?,
        };
        Ok((checked, too_old))
    }

    /// Scores the bundle that an author has committed to, and seals the score until they enter it.
    pub fn eval_privately(
        &self,
        author: &Author,
        bundle: &Bundle,
        max_cost: Option<f64>,
    ) -> Result<usize> {
        let lane = &self.lane;
        lane.arena.require_ledger("seal a private score")?;
        lane.state()?.may_evaluate(author, &bundle.commitment())?;
        let evaluation = self.eval(Contender::Agent(bundle), &Problems::Private, max_cost)?;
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
            held_out: lane.crown_problems()?.0,
            model: self.agents().model.name.clone(),
            at: jiff::Timestamp::now(),
        };
        lane.ledger().decide(lane.name, |state| {
            state.evaluate(author, &bundle.commitment(), score).map(Some)
        })??;
        publish::commitments(lane)?;
        Ok(evaluation.trials.len())
    }

    /// One trial. While it falls short, the agent sees why and tries again, up to `repairs` times.
    /// Gives every try.
    pub fn run(
        &self,
        problem: &Ready,
        bundle: &Bundle,
        grade: bool,
        repairs: u32,
    ) -> Result<Vec<Trial>> {
        let (bundle, replica) = (self.lane.ledger().put_bundle(bundle)?, replica()?);
        let funds = &Funds::default();
        self.progress.begin("Running the agent", 0);
        let first = if grade {
            self.trial(problem, bundle, &replica, true, funds)?
        } else {
            self.solve_trial(problem, bundle, &replica, None, funds)?
        };
        let mut tries = vec![first.trial];
        for repair in 1..=repairs {
            let last = &tries[tries.len() - 1];
            let Some(failed) =
                last.answer_hash.zip(last.evidence_hash).filter(|_| last.reason.is_some())
            else {
                break;
            };
            let replica = format!("{replica} repair {repair}");
            let solved = self.solve_trial(problem, bundle, &replica, Some(failed), funds)?;
            tries.push(self.grade_trial(problem, solved, Some(&replica), funds)?.trial);
        }
        self.progress.end();
        Ok(tries)
    }

    pub fn grade_answer(&self, problem: &Ready, answer: &Data) -> Result<Trial> {
        self.progress.begin("Grading", 0);
        let tried = self.grade_given(problem, self.lane.ledger().put(&answer.0)?, &replica()?)?;
        self.progress.end();
        tried.failure.map_or(Ok(tried.trial), Err)
    }

    pub(crate) fn grade_given(
        &self,
        problem: &Ready,
        answer: Digest,
        replica: &str,
    ) -> Result<Tried> {
        self.grade_trial(
            problem,
            Tried { trial: self.ungraded(problem, Some(answer)), failure: None },
            Some(replica),
            &Funds::default(),
        )
    }

    /// The first usable problems in an order that changes each Monday. Verifies no more than it needs.
    fn private_shard(&self, mut pool: Vec<PoolProblem>) -> Result<Vec<Checked>> {
        draw::shuffle(&Digest::of(format!("week {}", this_week())), &mut pool, |problem| {
            &problem.id
        });
        let mut checked: Vec<Checked> = Vec::new();
        loop {
            let usable = checked.iter().filter(|problem| problem.ready.is_ok()).count();
            let wanted = self.lane.config().shard.size - usable;
            let next = &pool[checked.len()..pool.len().min(checked.len() + wanted)];
            if next.is_empty() {
                checked.sort_by(|a, b| a.id.cmp(&b.id));
                return Ok(checked);
            }
            checked.extend(self.verify(next, false)?);
        }
    }
}

/// Problems that cannot be used, each with the reason.
type SetAside = Vec<(ProblemId, String)>;

/// The usable problems and the rest. It is an error for there to be none usable.
pub(crate) fn split(checked: Vec<Checked>) -> Result<(Vec<Ready>, SetAside)> {
    let (mut usable, mut set_aside) = (Vec::new(), Vec::new());
    for Checked { id, ready, .. } in checked {
        match ready {
            Ok(ready) => usable.push(ready),
            Err(why) => set_aside.push((id, why)),
        }
    }
    match set_aside.first() {
        Some((id, why)) if usable.is_empty() => Err(Error::input(
            format!(
                "no usable problem among {}; `{id}` is set aside: {why}",
                text::count(set_aside.len(), "problem")
            ),
            "see each one's reason with `joust pool verify`",
        )),
        _ => Ok((usable, set_aside)),
    }
}
