//! Runs duels with the king, within a budget. Rounds, practice and exhibitions all come through
//! here, so money and blame are handled alike in each.

mod archive;
pub mod compare;
mod lineup;
mod results;
mod schedule;
mod stored_trial;
pub mod words;

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::mpsc;
use std::thread;

use joust_core::rule::Rule;
use joust_core::{Digest, Error, ErrorKind, Result, Trial};

pub(crate) use self::archive::Archive;
pub use self::compare::Comparison;
pub(crate) use self::lineup::{FinishedTrial, Lineup, Place};
use self::results::Slot;
pub(crate) use self::results::{Challenge, DuelResults};
use self::schedule::Schedule;
pub use self::stored_trial::StoredTrial;

/// Runs trials until every duel is complete or the money is spent. A void trial that a duel still
/// needs is an error. `doing` names the work on the progress bar.
pub(crate) fn run<'r>(
    lineup: &Lineup,
    rule: &Rule,
    challenges: Vec<Challenge<'r>>,
    archive: &mut Archive,
    doing: &str,
) -> Result<DuelResults<'r>> {
    let results = DuelResults { challenges, playoff: None, trials: HashMap::new() };
    go_on(lineup, rule, results, archive, doing)
}

/// If several have beaten the king, runs them on until one is the best.
pub(crate) fn play_off<'r>(
    lineup: &Lineup,
    rule: &Rule,
    mut results: DuelResults<'r>,
    archive: &mut Archive,
) -> Result<DuelResults<'r>> {
    let has_money = results.is_complete();
    results.begin_playoff(rule);
    if !has_money || results.is_complete() {
        return Ok(results);
    }
    go_on(lineup, rule, results, archive, "Playoff")
}

fn go_on<'r>(
    lineup: &Lineup,
    rule: &Rule,
    results: DuelResults<'r>,
    archive: &mut Archive,
    doing: &str,
) -> Result<DuelResults<'r>> {
    let mut schedule = Schedule::new(lineup, rule, results);
    let progress = lineup.runner.progress;
    progress.begin(doing, lineup.places.len() * schedule.bundles.len());
    let failure = dispatch(lineup, &mut schedule, archive);
    progress.end();
    let results = schedule.results;
    let failure = failure.filter(|error| error.kind != ErrorKind::Budget && !results.is_complete());
    failure.map_or(Ok(results), Err)
}

/// Gives what stopped it early, if anything did.
fn dispatch(lineup: &Lineup, schedule: &mut Schedule, archive: &mut Archive) -> Option<Error> {
    let mut queue = VecDeque::new();
    let mut reserved = HashMap::new();
    let mut begun = BTreeMap::new();
    let mut running = 0;
    let mut failure = None;
    thread::scope(|scope| {
        let (finished, results) = mpsc::channel();
        loop {
            while running < lineup.runner.jobs && failure.is_none() {
                let Some(slot) = queue.pop_front() else {
                    match begin_place(lineup, schedule, &mut reserved) {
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
                let finished = finished.clone();
                let trial = AssertUnwindSafe(move || lineup.run(slot.bundle, slot.place));
                scope.spawn(move || finished.send((slot, catch_unwind(trial))).is_ok());
                begun.insert(slot, None);
                running += 1;
            }
            let Some((slot, tried)) = (running > 0).then(|| results.recv().ok()).flatten() else {
                return failure;
            };
            running -= 1;
            reserved.remove(&slot);
            lineup.runner.progress.advance();
            let taken = tried.unwrap_or_else(|panic| resume_unwind(panic)).and_then(|trial| {
                begun.insert(slot, Some(trial));
                take_in_order(lineup, slot.bundle, &mut begun, schedule, archive)
            });
            failure = failure.take().or(taken.err());
        }
    })
}

/// Takes a bundle's finished trials, up to the first that is still running.
fn take_in_order(
    lineup: &Lineup,
    bundle: Digest,
    begun: &mut BTreeMap<Slot, Option<Trial>>,
    schedule: &mut Schedule,
    archive: &mut Archive,
) -> Result<()> {
    let own = Slot { bundle, place: 0 }..Slot { bundle, place: usize::MAX };
    while let Some((&slot, trial)) = begun.range_mut(own.clone()).next()
        && let Some(trial) = trial.take()
    {
        begun.remove(&slot);
        schedule.finish(slot, lineup.finish(bundle, slot.place, trial, archive)?)?;
    }
    Ok(())
}

/// The next place's trials, with money set aside for them. None, if that must wait.
fn begin_place(
    lineup: &Lineup,
    schedule: &mut Schedule,
    reserved: &mut HashMap<Slot, f64>,
) -> Result<Vec<Slot>> {
    let Some(slots) = schedule.next_place() else { return Ok(Vec::new()) };
    let costs = slots.iter().map(|slot| lineup.cost(slot.bundle, slot.place));
    let costs = costs.collect::<Result<Vec<_>>>()?;
    if !lineup.funds.cover(reserved.values().chain(costs.iter().flatten()).sum()) {
        return Ok(Vec::new());
    }
    // Until a bundle's cost is known, no further place begins.
    let costs = costs.iter().map(|cost| cost.unwrap_or(f64::INFINITY));
    reserved.extend(slots.iter().copied().zip(costs));
    schedule.begin(slots[0].place);
    Ok(slots)
}
