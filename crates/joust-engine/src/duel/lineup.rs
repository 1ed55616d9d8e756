//! Who meets the king on which problems, and how one of their trials is run.

use joust_core::{Digest, Replica, Result, Trial};

use crate::duel::archive::Archive;
use crate::trial;
use crate::trial::funds::Funds;
use crate::trial::{Runner, UsableProblem, funds};

/// One problem, at one place in a draw.
pub struct Place {
    pub problem: UsableProblem,
    pub weight: f64,
    pub replica: Replica,
    /// It differs from `replica` where the king's trials are kept from one occasion to the next.
    pub kings_replica: Replica,
}

pub struct Lineup<'a> {
    pub runner: &'a Runner,
    pub funds: &'a Funds,
    pub king: Digest,
    pub places: &'a [Place],
    /// A trial as it is published, which is all that a rule sees of it.
    pub shown: &'a (dyn Fn(&Trial) -> Trial + Sync),
    /// Hears whose trial has ended.
    pub on_trial: &'a (dyn Fn(Digest) + Sync),
}

/// A trial as it ran, and as it is published.
#[derive(Clone)]
pub struct FinishedTrial {
    pub real: Trial,
    pub shown: Trial,
}

impl<'a> Lineup<'a> {
    /// One whose trials are shown as they are, and that nobody listens to.
    pub fn new(runner: &'a Runner, funds: &'a Funds, king: Digest, places: &'a [Place]) -> Self {
        Self { runner, funds, king, places, shown: &Trial::clone, on_trial: &|_| () }
    }

    fn replica(&self, bundle: Digest, place: usize) -> &Replica {
        let place = &self.places[place];
        if bundle == self.king { &place.kings_replica } else { &place.replica }
    }

    /// What a trial may cost, if that is known.
    pub fn cost(&self, bundle: Digest, place: usize) -> Result<Option<f64>> {
        let Self { runner, funds, .. } = *self;
        if funds.purse.is_none() || funds.payers.contains_key(&bundle) {
            return Ok(Some(0.0));
        }
        let problem = &self.places[place].problem;
        let step = trial::solve_step(runner, problem, bundle, self.replica(bundle, place), funds)?;
        if trial::is_solved(runner, &step)? {
            return Ok(Some(0.0));
        }
        funds::reserve_for(&runner.lane, &bundle)
    }

    /// A void trial is an error.
    pub fn run(&self, bundle: Digest, place: usize) -> Result<Trial> {
        let problem = &self.places[place].problem;
        let tried =
            trial::run(self.runner, problem, bundle, self.replica(bundle, place), self.funds)?;
        self.funds.prepayment.as_ref().map_or(Ok(()), |prepayment| prepayment.keep_trials())?;
        (self.on_trial)(bundle);
        tried.failure.map_or(Ok(tried.trial), Err)
    }

    /// Must be given each bundle's trials in the order of their places.
    pub fn finish(
        &self,
        bundle: Digest,
        place: usize,
        mut real: Trial,
        archive: &mut Archive,
    ) -> Result<FinishedTrial> {
        let lane = &self.runner.lane;
        let problem = self.places[place].problem.setting.problem;
        if archive.admit(bundle, problem, &mut real)? {
            let replica = self.replica(bundle, place);
            lane.ledger().record_trial(&lane.name, &bundle, &problem, replica, &real)?;
        }
        Ok(FinishedTrial { shown: (self.shown)(&real), real })
    }
}
