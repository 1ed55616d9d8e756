//! Runs a round's duels and its baseline, and gathers them for the report.

use std::collections::{HashMap, HashSet};
use std::sync::OnceLock;

use joust_core::lifecycle::Objections;
use joust_core::rule::{Contender, Rule};
use joust_core::{Digest, Error, Occasion, Result, Trial, ladder};
use joust_record::{
    Baseline, Behaviour, Duel, LockedPool, Plan, Playoff, PlayoffSummary, PoolProof,
};

use crate::arena::{sealed_keys, secrets};
use crate::duel;
use crate::duel::{Archive, Challenge, DuelResults, FinishedTrial, Lineup, Place, StoredTrial};
use crate::pool::locked::RoundPool;
use crate::trial::funds::Funds;
use crate::trial::{Runner, SaveLedger, UsableProblem, payment};

#[derive(Default)]
pub struct RoundResults {
    pub drawn: Option<PoolProof>,
    pub entries: Vec<Duel>,
    pub king_trials: Vec<Trial>,
    pub playoff: Option<Playoff>,
    pub baseline: Option<Baseline>,
    /// Each of those trials once, under its problem's real name.
    pub stored: Vec<StoredTrial>,
    /// The winner's.
    pub behaviour: Option<Behaviour>,
    pub objections: Objections,
}

/// A void trial pauses the round.
pub fn run(
    runner: &Runner,
    round: u32,
    plan: &Plan,
    pool: &RoundPool,
    shard: &[UsableProblem],
    save_ledger: Option<SaveLedger>,
) -> Result<RoundResults> {
    let lane = &runner.lane;
    let lock = plan.lock;
    let aliases = lock.held_out.then(|| secrets::aliases(lane)).transpose()?;
    let shown = |trial: &Trial| match &aliases {
        Some(aliases) => aliases.trial(trial, &lock.rule, round),
        None => trial.clone(),
    };
    let payers = if sealed_keys::contestants_pay(lane) { lock.payers() } else { HashMap::new() };
    let funds = Funds { payers, ..payment::round_funds(lane, round, save_ledger)? };
    let places = places(runner, round, plan, shard);
    let lineup = Lineup { shown: &shown, ..Lineup::new(runner, &funds, lock.king.bundle, &places) };

    let duels = lock.entries.iter().zip(plan.duels()).zip(&plan.routes);
    let challenges = duels
        .map(|((locked, duel), route)| Challenge::new(locked.entry.bundle, duel, route.clone()));
    let early = if lock.rule.stops_early() { ", stopping early if it can" } else { "" };
    let doing = format!("Round {round}{early}");
    let paused = |error: Error| {
        Error::machine(
            format!("round {round} is paused, and no entry is spent: {error}"),
            format!("{}; then `joust round` goes on from here", error.fix),
        )
    };
    let mut archive = Archive::open(lane)?;
    let results = duel::run(&lineup, &lock.rule, challenges.collect(), &mut archive, &doing);
    let results = match plan.has_playoff() {
        true => {
            results.and_then(|results| duel::play_off(&lineup, &lock.rule, results, &mut archive))
        }
        false => results,
    };
    gather(&lineup, plan, pool, &results.map_err(paused)?, &mut archive)
}

fn places(runner: &Runner, round: u32, plan: &Plan, shard: &[UsableProblem]) -> Vec<Place> {
    let lock = plan.lock;
    let occasion = lock.exhibition.clone().map_or(Occasion::Round(round), Occasion::Exhibition);
    // Only `ranked` keeps a king's trials from round to round, and not for a rematch or in a room.
    let is_kept = matches!(lock.rule, Rule::Ranked(_))
        && runner.room.is_none()
        && !lock.entries.iter().any(|locked| locked.entry.rematch);
    let kings = if is_kept { &Occasion::Reign } else { &occasion };
    let place = |(index, problem): (usize, &UsableProblem)| Place {
        problem: problem.clone(),
        weight: plan.problem(index).weight,
        replica: occasion.replica(plan.places[index].replica),
        kings_replica: kings.replica(plan.places[index].replica),
    };
    shard.iter().enumerate().map(place).collect()
}

fn gather(
    lineup: &Lineup,
    plan: &Plan,
    pool: &RoundPool,
    results: &DuelResults,
    archive: &mut Archive,
) -> Result<RoundResults> {
    let lane = &lineup.runner.lane;
    let lock = plan.lock;
    let is_named = matches!(lock.pool, LockedPool::Named(_));
    let drawn = is_named.then(|| PoolProof::of(&pool.shown, &plan.drawn));
    let mut round_results = RoundResults { drawn, ..RoundResults::default() };
    let mut seen = HashSet::new();
    let mut list = |bundle: Digest, place: usize, trial: &FinishedTrial| {
        if seen.insert((bundle, place)) {
            let problem = lineup.places[place].problem.setting.problem;
            round_results.stored.push(StoredTrial { bundle, problem, trial: trial.real.clone() });
        }
        trial.shown.clone()
    };
    let mut trials = |bundle: Digest, places: &[usize]| -> Vec<Trial> {
        places.iter().map(|&place| list(bundle, place, results.trial(bundle, place))).collect()
    };
    let kings = results.kings_places();
    round_results.king_trials = trials(lineup.king, &kings);
    let challenges = results.challenges.iter().zip(results.verdicts());
    for ((challenge, verdict), locked) in challenges.zip(&lock.entries) {
        let pairs = &challenge.duel.pairs()[locked.carried.len()..];
        let among_kings = |place| kings.partition_point(|other| other < place);
        round_results.entries.push(Duel {
            entry: locked.entry.clone(),
            verdict,
            summary: challenge.duel.summary(),
            origins: is_named.then(|| {
                pool.origins(
                    challenge.met().iter().map(|&place| plan.places[place].problem),
                    locked.entry.committed_at,
                )
            }),
            comparisons: pairs.iter().map(|pair| pair.comparison).collect(),
            choices: challenge.choices.clone(),
            against: challenge.met().iter().map(among_kings).collect(),
            trials: trials(challenge.bundle, challenge.met()),
        });
    }
    if lane.config().baseline && lock.confirms.is_none() {
        let bundle = lane.ledger().put_bundle(&lane.pack.info().agents.baseline.clone())?;
        let has_ladder = lane.pack.info().extras.pairwise.is_some();
        let mut baseline = Baseline {
            bundle,
            summary: Default::default(),
            comparisons: Vec::new(),
            trials: Vec::new(),
        };
        for (trial, &place) in run_baseline(lineup, bundle, &kings)?.into_iter().zip(&kings) {
            let trial = lineup.finish(bundle, place, trial, archive)?;
            let [own, king] = [&trial, results.trial(lineup.king, place)]
                .map(|trial| trial.real.marks().expect("only scored trials finish"));
            baseline.comparisons.push(ladder::against_baseline(has_ladder, &own, &king));
            baseline.trials.push(list(bundle, place, &trial));
        }
        baseline.summary = baseline.summarise(plan, &round_results.king_trials);
        round_results.baseline = Some(baseline);
    }
    round_results.playoff = playoff(lineup, plan, results, &mut round_results.stored);
    Ok(round_results)
}

fn playoff(
    lineup: &Lineup,
    plan: &Plan,
    results: &DuelResults,
    stored: &mut Vec<StoredTrial>,
) -> Option<Playoff> {
    let playoff = results.playoff.as_ref()?;
    let further = |contender: &Contender| {
        let challenge = &results.challenges[contender.duel];
        let bundle = challenge.bundle;
        let places = playoff.route()[..contender.problems].iter();
        let list = |&place: &usize| {
            let FinishedTrial { real, shown } = results.trial(bundle, place).clone();
            stored.push(StoredTrial {
                bundle,
                problem: lineup.places[place].problem.setting.problem,
                trial: real,
            });
            shown
        };
        places.filter(|place| challenge.met().binary_search(place).is_err()).map(list).collect()
    };
    let trials = playoff.contenders().iter().map(further).collect();
    Some(Playoff { summary: PlayoffSummary::of(playoff, plan), trials })
}

/// It decides nothing, so it runs on what money the duels leave, and a failure only ends it.
fn run_baseline(lineup: &Lineup, bundle: Digest, places: &[usize]) -> Result<Vec<Trial>> {
    let failure = OnceLock::new();
    let trials = lineup.runner.each("Running the baseline", places, |&place| {
        if !lineup.funds.cover(lineup.cost(bundle, place)?.unwrap_or(0.0)) {
            failure.get_or_init(|| "the cap on spending is reached".to_owned());
        }
        let tried = failure.get().is_none().then(|| lineup.run(bundle, place));
        Ok(tried.and_then(|tried| tried.map_err(|error| failure.set(error.message)).ok()))
    })?;
    if let Some(why) = failure.get() {
        lineup.runner.progress.warn(&format!("the baseline stopped early: {why}"));
    }
    Ok(trials.into_iter().map_while(|trial| trial).collect())
}
