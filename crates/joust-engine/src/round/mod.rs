//! A round: lock, draw, compete, check the winner, record, publish. Each stage can be repeated after a kill.

mod behaviour;
mod close;
mod drawable;
pub mod export;
mod field;
pub mod forecast;
mod forgery;
mod given_away;
mod lock;
mod options;
mod origin;
mod public;
mod quotes;
pub mod recheck;
mod results;
pub mod retire;
pub(crate) mod silence;
pub mod sitting;
pub mod stored;
pub mod timetable;
mod winner;

use crate::pool::fresh::SecondTest;
use std::collections::{BTreeMap, BTreeSet};

use joust_beacon::Pulse;
use joust_core::{Digest, Error, Result};
use joust_record::{Conditions, Draw, DrawnProblem, Lock, Plan};

pub use self::close::ClosedRound;
pub use self::forecast::Forecast;
pub use self::options::{Exhibition, Options, Ratification, RoundHooks};
pub use self::recheck::RecheckedTrial;
use crate::arena::{Lane, bundles, secrets};
use crate::duel::words::KING_FORGED;
use crate::pool::locked::RoundPool;
use crate::publish;
use crate::trial::{Runner, UsableProblem, payment, verify};

/// Runs the lane's next round, or finishes the one that is open.
pub fn run(runner: &Runner, options: Options) -> Result<ClosedRound> {
    let _lock = take_lane(runner)?;
    if runner.lane.ledger().unfinished_round(&runner.lane.name)?.is_none() {
        lock::contest(runner, options)?;
    }
    finish(runner, options)
}

/// Runs a round that tests the oldest unconfirmed crown. `None` if a round is open, no crown awaits
/// that, or there is no problem for it.
pub fn confirm(runner: &Runner, options: Options) -> Result<Option<ClosedRound>> {
    let lane = &runner.lane;
    let _lock = take_lane(runner)?;
    if lane.ledger().unfinished_round(&lane.name)?.is_some() {
        return Ok(None);
    }
    match SecondTest::of(lane, &lane.state()?)?.filter(|test| !test.problems.is_empty()) {
        Some(test) if lock::confirmation(runner, &test)? => finish(runner, options).map(Some),
        _ => Ok(None),
    }
}

fn take_lane(runner: &Runner) -> Result<impl Sized> {
    runner.lane.arena.require_ledger("run a round")?;
    let lock = runner.lane.arena.lock(&runner.lane.name)?;
    if runner.lane.config().room.is_some() && runner.room.is_none() {
        let message = "the lane has a room, so only entries that compete there can be crowned";
        return Err(Error::input(message, "use `joust enter` and `joust round`"));
    }
    Ok(lock)
}

fn finish(runner: &Runner, options: Options) -> Result<ClosedRound> {
    let ledger = runner.lane.ledger();
    let mut round = stored::open_round(&runner.lane)?;
    if round.report.is_some() {
        return close::publish_round(&runner.lane);
    }
    publish::chain(&runner.lane)?;
    tracing::info!(name: "round", lane = runner.lane.name.as_str(), outcome = "begun", round = round.number);
    let lock: Lock = runner.lane.data(&round.lock)?.parse()?;
    options.hooks.map_or(Ok(()), |hooks| hooks.locked(&lock))?;
    // The judge may have been changed since the lock.
    payment::examine_judge(&runner.lane, Some(round.number))?;

    let draw = Draw { secret: open_secret(&runner.lane)?, beacon: pulse(runner, &lock)? };
    let pool = RoundPool::read(&runner.lane, &round, &lock)?;
    let plan = Plan::new(&lock, &draw, &pool.shown);
    let shard = shard(runner, &pool, &plan, &draw)?;
    let conditions = conditions(runner, &plan, &draw, &shard)?;
    let digest = Digest::of_json(&conditions);
    if round.conditions != Some(digest) {
        if round.conditions.is_some() || lock::terms(runner, &lock) != lock.terms {
            runner.progress.warn(&format!(
                    "round {}'s model, limits or environments have changed: the trials that this affects run again, and the report will say so",
                    round.number
                ));
            round.conditions.get_or_insert(digest);
        }
        ledger.set_conditions(&mut round, digest)?;
    }
    let mut round_results =
        results::run(runner, round.number, &plan, &pool, &shard, options.save_ledger())?;
    round_results.objections.forgeries = forgery::flags(&round_results);
    if round_results.entries.iter().any(|duel| duel.summary.king_forged) {
        runner.progress.warn(&format!("in round {}, {KING_FORGED}", round.number));
    }
    if let Some(won) = round_results.entries.iter().find(|duel| duel.verdict.is_win()) {
        let paused = |error: Error| {
            Error::machine(
                format!(
                    "round {} is paused, as its winner could not be checked: {error}",
                    round.number
                ),
                format!("{}; then `joust round` goes on from here", error.fix),
            )
        };
        let checked = behaviour::check(
            runner,
            round.number,
            &lock,
            &shard,
            &round_results.stored,
            won,
            options.save_ledger(),
        );
        let (behaviour, findings) = checked.map_err(paused)?;
        round_results.behaviour = Some(behaviour);
        round_results.objections.winner = findings;
    }
    close::close(
        &runner.lane,
        &round,
        lock.clone(),
        draw,
        Some((conditions, round_results)),
        options.hooks,
    )
}

fn pulse(runner: &Runner, lock: &Lock) -> Result<Option<Pulse>> {
    let Some(awaited) = &lock.beacon else { return Ok(None) };
    if let Some(pulse) = runner.lane.ledger().result(awaited)? {
        return Ok(Some(pulse));
    }
    let paused = |error: Error| Error::machine(format!("the round is paused: {error}"), error.fix);
    let gone = || {
        Error::input(
            "its lock names a beacon, and the lane has none",
            "put `beacon` back, or `joust round --abandon`",
        )
    };
    let beacon = runner.lane.config().beacon.as_ref().ok_or_else(gone).map_err(paused)?;
    runner.progress.begin(&format!("Waiting for the beacon, due at {}", awaited.released_at()), 0);
    let pulse = beacon.fetch(awaited).map_err(paused);
    runner.progress.end();
    runner.lane.ledger().record(awaited, pulse?, &[]).map(Some)
}

/// The problem at each place. One that was usable at the lock is never dropped afterwards.
fn shard(
    runner: &Runner,
    RoundPool { real: pool, shown }: &RoundPool,
    plan: &Plan,
    draw: &Draw,
) -> Result<Vec<UsableProblem>> {
    let salt = plan.lock.salt(draw);
    let drawn =
        Vec::from_iter(plan.places.iter().map(|place| place.problem).collect::<BTreeSet<_>>());
    let ready = runner.each("Preparing the shard", &drawn, |&index| {
            let ready = match verify::varied(runner, &pool[index].id, pool[index].hash, &salt)?.ready {
                Ok(ready) => verify::why_practice_only(runner, &ready)?.map_or(Ok(ready), Err),
                unusable => unusable,
            };
            ready.map_err(|why| {
                let fix = "mend that and run `joust round` again, or give the round up with `joust round --abandon`";
                Error::machine(format!("the round is paused, as one of its problems is no longer usable: {why}"), fix)
            })
        })?;
    let at = |place: &joust_core::draw::Place| UsableProblem {
        shown_as: Some(shown[place.problem].id.clone()),
        ..ready[drawn.partition_point(|&index| index < place.problem)].clone()
    };
    Ok(plan.places.iter().map(at).collect())
}

fn conditions(
    runner: &Runner,
    plan: &Plan,
    draw: &Draw,
    shard: &[UsableProblem],
) -> Result<Conditions> {
    let aliases = secrets::aliases(&runner.lane)?;
    let drawn = |(place, problem): (usize, &UsableProblem)| {
        let id = plan.problem(place).id.clone();
        // With its id, so that problems from one repository do not show as a group.
        let shown = |digest| {
            if plan.lock.held_out {
                aliases.digest(&Digest::of_json(&(&id, digest)))
            } else {
                digest
            }
        };
        DrawnProblem {
            environment: shown(problem.setting.environment),
            criteria: shown(problem.criteria),
            id,
        }
    };
    let model = runner.agents().model.clone();
    let mut picked_models = BTreeMap::new();
    for bundle in plan.lock.bundles() {
        let picked = bundles::pin_for(&runner.lane, &model, &bundle)?.name;
        picked_models.extend((picked != model.name).then_some((bundle, picked)));
    }
    Ok(Conditions {
        pack: runner.lane.pack.info().id.clone(),
        score: runner.lane.config().score.clone(),
        model,
        judge: runner.judge_pin(),
        ladder: runner.lane.pack.info().extras.pairwise.is_some(),
        challenge: runner
            .lane
            .pack
            .info()
            .extras
            .generator
            .as_deref()
            .map(|_| joust_core::draw::challenge(&plan.lock.salt(draw))),
        picked_models,
        limits: runner.lane.config().limits,
        room: runner.room.as_ref().map(|room| room.trust.clone()),
        trust_entrants: runner.lane.config().trust_entrants,
        sandboxed: runner.sandbox.is_confined(),
        agent_environment: runner.agents().environment,
        shard: shard.iter().enumerate().map(drawn).collect(),
    })
}

/// Gives up the open round. Its entries wait for the next, and its report stays in the chain.
pub fn abandon(lane: &Lane) -> Result<ClosedRound> {
    lane.arena.require_ledger("give up a round")?;
    let _lock = lane.arena.lock(&lane.name)?;
    let round = stored::open_round(lane)?;
    if round.report.is_some() {
        return close::publish_round(lane);
    }
    let lock: Lock = lane.data(&round.lock)?.parse()?;
    let beacon = lock.beacon.as_ref().map_or(Ok(None), |awaited| lane.ledger().result(awaited))?;
    close::close(lane, &round, lock, Draw { secret: open_secret(lane)?, beacon }, None, None)
}

fn open_secret(lane: &Lane) -> Result<Digest> {
    secrets::draw_secret(lane, lane.ledger().rounds(&lane.name)?.len() - 1)
}
