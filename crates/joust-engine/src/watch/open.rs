//! A round that another process is running, from the trials that it has recorded.

use std::collections::HashMap;

use joust_core::{
    Digest, ProblemId, Result, Trial, draw,
    rule::{Duel, Pair, Stakes},
};
use joust_ledger::Round;
use joust_record::{Draw, Lock, Plan};
use serde::Deserialize;

use super::{Outcome, Place, Watched, follow};
use crate::Lane;

/// What stays the same while a round's trials come in.
pub struct OpenRound {
    pub number: u32,
    /// With its pool left out.
    lock: Lock,
    pool_size: usize,
    heaviest: f64,
    places: Vec<Drawn>,
    routes: Vec<Vec<usize>>,
}

struct Drawn {
    problem: ProblemId,
    replica: String,
    weight: f64,
}

#[derive(Deserialize)]
struct Named {
    id: ProblemId,
}

impl Lane<'_> {
    /// `earlier` is how many rounds the lane had before it.
    pub fn watch_open(&self, round: &Round, earlier: usize) -> Result<OpenRound> {
        let mut lock: Lock = self.data(&round.lock)?.parse()?;
        let (mut places, mut routes) = (Vec::new(), Vec::new());
        // Conditions are set once the beacon has come, and the draw is known.
        if round.conditions.is_some() {
            let beacon = lock.beacon.as_ref().map(|awaited| self.ledger().result(awaited));
            let draw =
                Draw { secret: self.draw_secret(earlier)?, beacon: beacon.transpose()?.flatten() };
            let plan = Plan::new(&lock, &draw);
            let pool: Vec<Named> = self.data(&round.pool)?.parse()?;
            let drawn = |place: &draw::Place| Drawn {
                problem: pool[place.problem].id.clone(),
                replica: place.replica.to_string(),
                weight: lock.pool[place.problem].weight,
            };
            (places, routes) = (plan.places.iter().map(drawn).collect(), plan.routes);
        }
        let (heaviest, pool_size) = (lock.heaviest(), std::mem::take(&mut lock.pool).len());
        Ok(OpenRound { number: round.number, lock, pool_size, heaviest, places, routes })
    }
}

impl OpenRound {
    pub fn now(&self, lane: &Lane) -> Result<Watched> {
        let mut watched =
            Watched { pool_size: self.pool_size, ..Watched::locked(self.number, &self.lock) };
        if self.places.is_empty() {
            return Ok(watched);
        }
        let recorded = lane.ledger().trials_during(lane.name, self.number)?;
        // A trial is found by its problem's id, since a lane may vary the problem itself.
        let mut trials = HashMap::new();
        for row in &recorded {
            let replica = row.replica.rsplit(' ').next().unwrap_or_default();
            trials.insert((row.bundle, &row.trial.problem, replica), (row.number, &row.trial));
        }
        let find = |bundle: Digest, place: usize| {
            let Drawn { problem, replica, .. } = &self.places[place];
            trials.get(&(bundle, problem, replica.as_str())).copied()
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
                let comparison = lane.compared(trials).ok()??.comparison;
                Some(Pair { comparison, weight: self.places[place].weight, own, king })
            };
            let carried = locked.carried.iter().map(|carried| carried.pair.clone());
            let pairs = Vec::from_iter(carried.chain(route.iter().map_while(pair)));
            let stakes = Stakes {
                rate: locked.rate,
                cap: side.carried + route.len(),
                heaviest: self.heaviest,
            };
            let mut duel = Duel::new(&self.lock.rule, stakes);
            (side.course, side.summary) = (follow(&mut duel, &pairs), duel.summary());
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
