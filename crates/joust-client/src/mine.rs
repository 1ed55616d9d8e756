//! Decides whether an agent is worth submitting.

use joust_core::rule::Verdict;
use joust_core::{Bundle, Error, Result, text};
use joust_engine::Runner;
use joust_engine::arena::known;
use joust_engine::pool::Selection;
use joust_engine::pool::shard::Shard;
use joust_engine::practice::{self, Contender, Evaluation, Problems, Sparring, sparring};

/// An agent's result on a shard.
pub enum Measurement {
    AgainstKing(Sparring),
    /// There is no king yet, so any score above 0 will do.
    Alone(Evaluation),
}

pub fn measure(
    runner: &Runner,
    bundle: &Bundle,
    shard: &Shard,
    max_cost: Option<f64>,
) -> Result<Measurement> {
    let ids = Selection(shard.problems.iter().map(|problem| problem.id.to_string()).collect());
    if known::state(&runner.lane)?.king().is_some() {
        return sparring::against_king(runner, bundle, &ids, max_cost)
            .map(Measurement::AgainstKing);
    }
    let evaluation =
        practice::eval(runner, Contender::Agent(bundle), &Problems::Selected(ids), max_cost)?;
    match &evaluation.failure {
        Some(error) => Err(Error::machine(format!("a trial is void: {error}"), &error.fix)),
        None => Ok(Measurement::Alone(evaluation)),
    }
}

impl Measurement {
    pub fn beats_king(&self) -> bool {
        match self {
            Self::AgainstKing(sparring) => sparring.verdict == Verdict::Crowned,
            Self::Alone(evaluation) => evaluation.mean_score() > Some(0.0),
        }
    }

    /// `None` if there was no king to meet.
    pub fn verdict(&self) -> Option<Verdict> {
        match self {
            Self::AgainstKing(sparring) => Some(sparring.verdict),
            Self::Alone(_) => None,
        }
    }

    pub fn set_aside(&self) -> usize {
        match self {
            Self::AgainstKing(sparring) => sparring.set_aside.len(),
            Self::Alone(evaluation) => evaluation.set_aside.len(),
        }
    }

    pub fn problems(&self) -> usize {
        match self {
            Self::AgainstKing(sparring) => sparring.summary.problems,
            Self::Alone(evaluation) => evaluation.trials.len(),
        }
    }

    /// Over the king or, without one, over nothing.
    pub fn lead(&self) -> Option<f64> {
        match self {
            Self::AgainstKing(sparring) => Some(sparring.summary.lead),
            Self::Alone(evaluation) => evaluation.mean_score(),
        }
    }

    /// For the pull request's text.
    pub fn sentence(&self) -> String {
        let problems = text::count(self.problems(), "practice problem");
        match self {
            Self::AgainstKing(sparring) => {
                let lead = sparring.summary.lead_in_points();
                format!("Its author measured a lead of {lead} over the king, on {problems}.")
            }
            Self::Alone(evaluation) => {
                let mean = evaluation.mean_score().unwrap_or(0.0);
                format!("Its author measured a mean score of {mean:.3} on {problems}.")
            }
        }
    }
}
