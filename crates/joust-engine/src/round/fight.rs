//! Runs a round's trials, within its budget.

use std::{
    collections::{BTreeMap, HashMap, VecDeque},
    panic::{AssertUnwindSafe, catch_unwind, resume_unwind},
    sync::mpsc,
    thread,
};

use joust_core::{Digest, Error, ErrorKind, Result, Trial, rule::Rule};
use joust_record::{Plan, Veil};

use super::{
    archive::Archive,
    results::Fought,
    schedule::{Finished, Schedule, Slot},
};
use crate::{Engine, Ready, exhibition, funds::Funds};

pub struct Fight<'a> {
    pub engine: &'a Engine<'a>,
    round: u32,
    pub plan: &'a Plan<'a>,
    pub shard: &'a [Ready],
    pub funds: Funds,
    veil: Option<Veil>,
}

impl Engine<'_> {
    /// Runs trials until every duel is decided or the money is spent. A void trial pauses the round.
    pub(super) fn fight(&self, round: u32, plan: &Plan, shard: &[Ready]) -> Result<Fought> {
        let veil = plan.lock.held_out.then(|| self.lane.veil()).transpose()?;
        let payers = if self.lane.contestants_pay() { plan.lock.payers() } else { HashMap::new() };
        let fight = Fight {
            engine: self,
            round,
            plan,
            shard,
            funds: Funds { payers, ..self.round_funds(round)? },
            veil,
        };
        let (mut schedule, mut archive) =
            (Schedule::new(plan, self.jobs), Archive::open(self.lane)?);
        let early = if plan.lock.rule.stops_early() { ", stopping early if it can" } else { "" };
        self.progress.begin(&format!("Round {round}{early}"), shard.len() * schedule.bundles.len());
        let failure = fight.duels(&mut schedule, &mut archive);
        self.progress.end();
        match failure.filter(|error| error.kind != ErrorKind::Budget && !schedule.is_decided()) {
            None => fight.results(&schedule, &mut archive),
            Some(error) => Err(Error::machine(
                format!("round {round} is paused, and no entry is spent: {error}"),
                format!("{}; then `joust round` goes on from here", error.fix),
            )),
        }
    }
}

impl Fight<'_> {
    /// Gives what stopped it early, if anything did.
    fn duels(&self, schedule: &mut Schedule, archive: &mut Archive) -> Option<Error> {
        let (mut queue, mut reserved) = (VecDeque::new(), HashMap::new());
        let (mut running, mut failure, mut begun) = (0, None, BTreeMap::new());
        thread::scope(|scope| {
            let (finished, results) = mpsc::channel();
            loop {
                while running < self.engine.jobs && failure.is_none() {
                    let Some(slot) = queue.pop_front() else {
                        match self.begin_place(schedule, &mut reserved) {
                            Ok(slots) if slots.is_empty() => break,
                            Ok(slots) => queue.extend(slots),
                            Err(error) => failure = Some(error),
                        }
                        continue;
                    };
                    if !schedule.needs(slot) {
                        reserved.remove(&slot);
                        continue;
                    }
                    let (finished, bundle) = (finished.clone(), schedule.bundles[slot.bundle]);
                    let trial = AssertUnwindSafe(move || self.trial(bundle, slot.place));
                    scope.spawn(move || finished.send((slot, catch_unwind(trial))).is_ok());
                    begun.insert(slot, None);
                    running += 1;
                }
                let Some((slot, tried)) = (running > 0).then(|| results.recv().ok()).flatten()
                else {
                    return failure;
                };
                running -= 1;
                reserved.remove(&slot);
                self.engine.progress.advance();
                let taken = tried.unwrap_or_else(|panic| resume_unwind(panic)).and_then(|trial| {
                    begun.insert(slot, Some(trial));
                    self.take_in_order(slot.bundle, &mut begun, schedule, archive)
                });
                failure = failure.take().or(taken.err());
            }
        })
    }

    /// Takes a bundle's finished trials, up to the first that is still running.
    fn take_in_order(
        &self,
        bundle: usize,
        begun: &mut BTreeMap<Slot, Option<Trial>>,
        schedule: &mut Schedule,
        archive: &mut Archive,
    ) -> Result<()> {
        let own = Slot { bundle, place: 0 }..Slot { bundle: bundle + 1, place: 0 };
        while let Some((slot, trial)) = begun
            .range_mut(own.clone())
            .next()
            .and_then(|(slot, trial)| Some((*slot, trial.take()?)))
        {
            begun.remove(&slot);
            let trial = self.finished(schedule.bundles[bundle], slot.place, trial, archive)?;
            schedule.finish(slot, trial, |place, trials| {
                self.engine.compare(&self.shard[place], trials, &self.funds)
            })?;
        }
        Ok(())
    }

    /// The next place's trials, with money set aside for them. None, if that must wait.
    fn begin_place(
        &self,
        schedule: &mut Schedule,
        reserved: &mut HashMap<Slot, f64>,
    ) -> Result<Vec<Slot>> {
        let Some(slots) = schedule.next_place() else { return Ok(Vec::new()) };
        let costs = slots.iter().map(|slot| self.cost(schedule.bundles[slot.bundle], slot.place));
        let costs = costs.collect::<Result<Vec<_>>>()?;
        if !self.funds.cover(reserved.values().chain(costs.iter().flatten()).sum()) {
            return Ok(Vec::new());
        }
        // Until a bundle's cost is known, no further place begins.
        reserved.extend(
            slots.iter().copied().zip(costs.iter().map(|cost| cost.unwrap_or(f64::INFINITY))),
        );
        schedule.begin(slots[0].place);
        Ok(slots)
    }

    /// What a trial may cost, if that is known.
    pub fn cost(&self, bundle: Digest, place: usize) -> Result<Option<f64>> {
        let engine = self.engine;
        let step = || {
            engine.solve_step(&self.shard[place], bundle, &self.replica(bundle, place), &self.funds)
        };
        if self.funds.purse.is_none()
            || self.funds.payers.contains_key(&bundle)
            || engine.is_solved(&step()?)?
        {
            return Ok(Some(0.0));
        }
        engine.lane.reserve_for(&bundle)
    }

    /// Only `ranked` keeps a king's trials from round to round, and not for a rematch or in a room.
    fn replica(&self, bundle: Digest, place: usize) -> String {
        let (lock, number) = (self.plan.lock, self.plan.places[place].replica);
        let is_cached = matches!(lock.rule, Rule::Ranked(_))
            && bundle == lock.king.bundle
            && self.engine.room.is_none()
            && !lock.entries.iter().any(|locked| locked.entry.rematch);
        match &lock.exhibition {
            _ if is_cached => exhibition::replica(None, number),
            Some(name) => exhibition::replica(Some(name), number),
            None => format!("round {}, replica {number}", self.round),
        }
    }

    pub fn trial(&self, bundle: Digest, place: usize) -> Result<Trial> {
        let tried = self.engine.trial(
            &self.shard[place],
            bundle,
            &self.replica(bundle, place),
            false,
            &self.funds,
        )?;
        self.funds.advance.as_ref().map_or(Ok(()), |advance| advance.keep_trials())?;
        tried.failure.map_or(Ok(tried.trial), Err)
    }

    pub fn finished(
        &self,
        bundle: Digest,
        place: usize,
        mut real: Trial,
        archive: &mut Archive,
    ) -> Result<Finished> {
        let (lane, problem) = (&self.engine.lane, self.shard[place].setting.problem);
        if archive.admit(bundle, problem, &mut real)? {
            lane.ledger().record_trial(
                lane.name,
                &bundle,
                &problem,
                &self.replica(bundle, place),
                &real,
            )?;
        }
        let veiled =
            self.veil.as_ref().map(|veil| veil.trial(&real, &self.plan.lock.rule, self.round));
        Ok(Finished { shown: veiled.unwrap_or_else(|| real.clone()), real })
    }
}
