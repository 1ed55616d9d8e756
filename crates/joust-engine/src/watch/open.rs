//! A round that another process is running, from the trials that it has recorded.

use std::collections::HashMap;

use joust_core::rule::Pair;
use joust_core::{Digest, ProblemId, Result, Trial, draw};
use joust_ledger::Round;
use joust_record::{Draw, Lock, Plan};

use crate::arena::{Lane, secrets};
use crate::duel::compare;
use crate::pool::locked::RoundPool;
use crate::watch::view::{Outcome, Place, RoundView, follow};

/// What stays the same while a round's trials come in.
pub struct OpenRound {
    pub number: u32,
    lock: Lock,
    places: Vec<DrawnPlace>,
    routes: Vec<Vec<usize>>,
}

struct DrawnPlace {
    problem: ProblemId,
    run: usize,
    weight: f64,
}

/// `earlier` is how many rounds the lane had before it.
pub fn read(lane: &Lane, round: &Round, earlier: usize) -> Result<OpenRound> {
    let lock: Lock = lane.data(&round.lock)?.parse()?;
    let mut places = Vec::new();
    let mut routes = Vec::new();
    // Conditions are set once the beacon has come, and the draw is known.
    if round.conditions.is_some() {
        let beacon = lock.beacon.as_ref().map(|awaited| lane.ledger().result(awaited));
        let draw = Draw {
            secret: secrets::draw_secret(lane, earlier)?,
            beacon: beacon.transpose()?.flatten(),
        };
        let pool = RoundPool::read(lane, round, &lock)?;
        let plan = Plan::new(&lock, &draw, &pool.shown);
        let drawn = |place: &draw::Place| DrawnPlace {
            problem: pool.real[place.problem].id.clone(),
            run: place.replica,
            weight: pool.shown[place.problem].weight,
        };
        places = plan.places.iter().map(drawn).collect();
        routes = plan.routes;
    }
    Ok(OpenRound { number: round.number, lock, places, routes })
}

impl OpenRound {
    pub fn now(&self, lane: &Lane) -> Result<RoundView> {
        let mut watched = RoundView::locked(self.number, &self.lock);
        if self.places.is_empty() {
            return Ok(watched);
        }
        let recorded = lane.ledger().trials_during(&lane.name, self.number)?;
        // A trial is found by its problem's id, since a lane may vary the problem itself.
        let mut trials = HashMap::new();
        for row in &recorded {
            trials.insert((row.bundle, &row.trial.problem, row.run), (row.number, &row.trial));
        }
        let find = |bundle: Digest, place: usize| {
            let DrawnPlace { problem, run, .. } = &self.places[place];
            trials.get(&(bundle, problem, *run)).copied()
        };
        let outcome = |(number, trial): (u32, &Trial)| Outcome::of(trial, number);
        let king = self.lock.king.bundle;
        for (place, drawn) in self.places.iter().enumerate() {
            let king = find(king, place).and_then(outcome);
            watched.places.push(Place { problem: drawn.problem.clone(), king });
        }
        for ((side, locked), route) in
            watched.sides.iter_mut().zip(&self.lock.entries).zip(&self.routes)
        {
            let pair = |&place: &usize| {
                let trials = [find(side.bundle, place)?.1, find(king, place)?.1];
                let (own, king) = trials[0].marks().zip(trials[1].marks())?;
                let comparison = compare::on_record(lane, trials).ok()??.comparison;
                Some(Pair { comparison, weight: self.places[place].weight, own, king })
            };
            let carried = locked.carried.iter().map(|carried| carried.pair.clone());
            let pairs = Vec::from_iter(carried.chain(route.iter().map_while(pair)));
            let mut duel = self.lock.duel(locked, side.carried + route.len());
            side.course = follow(&mut duel, &pairs);
            side.summary = duel.summary();
            let met = duel.pairs().len().saturating_sub(side.carried);
            let ahead = if duel.decision().is_some() { &route[..met] } else { route };
            side.route = ahead
                .iter()
                .map(|&place| (place, find(side.bundle, place).and_then(outcome)))
                .collect();
        }
        Ok(watched)
    }
}
