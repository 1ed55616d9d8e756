//! What the next round would do, cost and be able to find. It changes nothing.

use crate::pool::fresh::SecondTest;
use std::collections::BTreeMap;

use joust_core::lifecycle::{EntryStatus, King};
use joust_core::rule::{Claim, Rule, Sequential, Stakes};
use joust_core::simulate::{Evidence, Scenario, detectable_gain, problems_needed, simulate};
use joust_core::{Author, Digest, EntryId, Limits, Made, Result};
use joust_record::{Ground, Lock, LockedEntry, Report};
use serde::Serialize;

use crate::arena::{Lane, sealed_keys};
use crate::pool;
use crate::round::field::WaitingEntries;
use crate::trial::funds;

const POWER: f64 = 0.8;
/// With fewer pairs than this, a lane's history says less than typical results do.
const ENOUGH_HISTORY: usize = 100;
/// A tool loop sends its whole conversation each time. This is the mean of one that grows to 100,000.
const PROMPT_TOKENS: u64 = 50_000;
const MOST_HISTORY: usize = 10_000;

#[derive(Serialize)]
pub struct Forecast {
    /// The round that is open, which would be finished rather than a new one begun.
    pub open_round: Option<u32>,
    pub rule: Rule,
    pub claim: Claim,
    pub king: King,
    pub entries: Vec<Outlook>,
    pub stale: Vec<EntryId>,
    pub held_out: bool,
    /// Whether the problems are made up for the round.
    pub fresh: bool,
    /// Before any are set aside.
    pub pool: usize,
    pub need: Option<Need>,
    /// Whether a crown that it gives earns only once it is confirmed.
    pub needs_confirming: bool,
    /// The oldest crown that awaits that. Its test comes before any other round.
    pub confirmation: Option<AwaitedConfirmation>,
    /// Whether the odds come from the lane's own results rather than typical ones.
    pub from_history: bool,
    /// The chance that the round crowns an entry if all are just as good as the king.
    pub false_crown_rate: f64,
    pub expected_trials: f64,
    pub most_trials: usize,
    /// From what trials have cost so far.
    pub expected_cost_usd: Option<f64>,
    pub most_cost_usd: Option<f64>,
    /// If every trial used all of its output tokens. Input comes on top.
    pub output_limit_cost_usd: Option<f64>,
    pub limits: Limits,
    /// Of one trial that used all of its calls and tokens, with `limit_input_tokens` of input.
    pub trial_limit_cost_usd: Option<f64>,
    /// If every trial did.
    pub limit_cost_usd: Option<f64>,
    pub limit_input_tokens: u64,
    pub budget_left_usd: Option<f64>,
}

#[derive(Serialize)]
pub struct AwaitedConfirmation {
    pub entry: EntryId,
    pub crowned_in: u32,
    /// The author of the king that it must beat again.
    pub against: Author,
    /// How many problems its test has had, how many fresh ones are ready, and how many it may have.
    pub taken: usize,
    pub problems: usize,
    pub most_problems: usize,
}

#[derive(Serialize)]
pub struct Outlook {
    pub entry: EntryId,
    #[serde(rename = "try")]
    pub attempt: u32,
    pub rate: f64,
    /// The smallest lead that would be crowned four times in five.
    pub detectable_gain: Option<f64>,
}

/// What it takes to find the lane's smallest gain four times in five.
#[derive(Serialize)]
pub struct Need {
    pub smallest_gain: f64,
    /// `None` if a duel may not be long enough.
    pub problems: Option<usize>,
    pub held_out: usize,
    /// The repository with the most problems.
    #[serde(skip)]
    pub repository: Option<String>,
}

/// `None` under a rule with no smallest gain, and in a lane that makes up its problems.
pub fn need(lane: &Lane) -> Result<Option<Need>> {
    let rule = lane.rule()?;
    let (Rule::Sequential(Sequential { smallest_gain, .. }), None) =
        (&rule, &lane.pack.info().extras.generator)
    else {
        return Ok(None);
    };
    let (held_out, problems) = pool::crown_problems(lane)?;
    let mut repositories = BTreeMap::<_, usize>::new();
    problems
        .iter()
        .filter(|it| it.facets.made != Made::Written)
        .for_each(|it| *repositories.entry(&it.facets.repo).or_default() += 1);
    Ok(Some(Need {
        smallest_gain: *smallest_gain,
        problems: problems_needed(&rule, &evidence(lane)?.1, *smallest_gain, POWER),
        held_out: if held_out { distinct(&problems) } else { 0 },
        repository: repositories
            .into_iter()
            .max_by_key(|(_, count)| *count)
            .map(|(name, _)| name.clone()),
    }))
}

/// Whether it is the lane's own, and what odds are simulated on.
fn evidence(lane: &Lane) -> Result<(bool, Evidence)> {
    let history = history(lane)?;
    let is_enough = history.len() >= ENOUGH_HISTORY;
    Ok((is_enough, if is_enough { Evidence::Pairs(history) } else { Evidence::typical() }))
}

fn distinct(problems: &[joust_ledger::PoolProblem]) -> usize {
    problems.iter().filter(|problem| problem.same_as.is_none()).count()
}

/// How many entries wait. It is an error if none of them could win the next round.
pub fn contenders(lane: &Lane) -> Result<usize> {
    let state = lane.state()?;
    let waiting = state.waiting()?.len();
    // Evidence that an entry carries into the round may be enough.
    let is_carried = |outcome: &joust_core::lifecycle::Match| {
        let listed = outcome.entry.as_ref().and_then(|entry| state.entry(entry));
        listed.is_some_and(|listed| listed.status.is_open())
    };
    if let Ok((_, problems)) = pool::crown_problems(lane)
        && state.king().is_some()
        && !state.matches.iter().any(is_carried)
    {
        let pool = distinct(&problems);
        WaitingEntries {
            state: &state,
            ground: Ground {
                king: &state.crowned()?.bundle,
                rule: &lane.rule()?,
                terms: &Digest::of(""),
                is_confirming: false,
            },
            pool,
            given_away: &Default::default(),
        }
        .line_up(lane)?;
    }
    Ok(waiting)
}

/// The scores of the lane's latest duels, if it has had any.
pub fn history(lane: &Lane) -> Result<Vec<[joust_core::Score; 2]>> {
    let mut pairs = Vec::new();
    for report in lane.ledger().rounds(&lane.name)?.iter().rev().filter_map(|round| round.report) {
        let report: Report = lane.data(&report)?.parse()?;
        let evidence = report.entries.iter().flat_map(|duel| report.evidence(duel));
        pairs.extend(evidence.map(|carried| [carried.pair.own.score, carried.pair.king.score]));
        if pairs.len() >= MOST_HISTORY {
            break;
        }
    }
    Ok(pairs)
}

pub fn next_round(lane: &Lane) -> Result<Forecast> {
    let state = lane.state()?;
    let (held_out, problems) = pool::crown_problems(lane)?;
    let open = lane.ledger().unfinished_round(&lane.name)?;
    let test = SecondTest::of(lane, &state)?;
    let (rule, entries, pool) = match (&open, &test) {
        (Some(round), _) => {
            let lock: Lock = lane.data(&round.lock)?.parse()?;
            let entries = if lock.confirms.is_some() { Vec::new() } else { lock.entries };
            (lock.rule, entries, lock.pool.size())
        }
        (None, Some(_)) if state.waiting().is_err() => {
            (lane.rule()?, Vec::new(), distinct(&problems))
        }
        (None, _) => {
            let rule = lane.rule()?;
            let waiting =
                state.line_up(lane.config().schedule).map_err(|error| lane.about(error))?;
            let pool = distinct(&problems);
            // Whether evidence carries over is known only once the agents' environment is built.
            let field = WaitingEntries {
                state: &state,
                ground: Ground {
                    king: &state.crowned()?.bundle,
                    rule: &rule,
                    terms: &Digest::of(""),
                    is_confirming: false,
                },
                pool,
                given_away: &Default::default(),
            };
            let entries = field.lock(lane, waiting)?;
            (rule, entries, pool)
        }
    };
    let (from_history, evidence) = evidence(lane)?;
    let king = state.crowned()?.clone();
    let cap = if entries.is_empty() { 0 } else { rule.cap(pool) };
    let scenario = Scenario {
        gain: 0.0,
        entries: entries.len(),
        tries: 1,
        names: 1,
        confirm: false,
        pool,
        runs: (4000 / entries.len().max(1)).max(200),
    };
    let equal = simulate(&rule, &evidence, scenario, 0);

    let mut bundles: Vec<_> =
        entries.iter().map(|locked| locked.entry.bundle).chain([king.bundle]).collect();
    bundles.extend(lane.config().baseline.then(|| lane.pack.info().agents.baseline.clone().hash()));
    let most_trials = cap * bundles.len();
    // What contestants pay is no cost of the operator's.
    let theirs = entries
        .iter()
        .filter(|locked| sealed_keys::contestants_pay(lane) && !locked.entry.rematch)
        .count();
    bundles.drain(..theirs);
    let usual = bundles.iter().map(|bundle| funds::usual_cost(lane, bundle));
    let per_problem: Option<f64> = usual.sum::<Result<_>>()?;
    let kings_trials = equal.trials - equal.problems * entries.len() as f64;
    let expected_trials = equal.trials + if lane.config().baseline { kings_trials } else { 0.0 };
    let paid_trials = expected_trials - equal.problems * theirs as f64;
    let output_limit = lane
        .model()?
        .output_price
        .map(|price| price * lane.config().limits.output_tokens as f64 / 1e6);

    let limits = lane.config().limits;
    let limit_input_tokens =
        limits.input_tokens.unwrap_or(u64::MAX).min(PROMPT_TOKENS * u64::from(limits.calls));
    let input_limit =
        lane.model()?.input_price.map(|price| price * limit_input_tokens as f64 / 1e6);
    let trial_limit =
        input_limit.into_iter().chain(output_limit).reduce(|input, output| input + output);

    let mut gains = std::collections::HashMap::new();
    let outlook = |LockedEntry { entry, attempt, rate, .. }: LockedEntry| {
        let gain = || detectable_gain(&rule, &evidence, Stakes::even(rate, cap), POWER);
        Outlook {
            entry: entry.entry,
            attempt,
            rate,
            detectable_gain: *gains.entry(rate.to_bits()).or_insert_with(gain),
        }
    };
    Ok(Forecast {
        open_round: open.as_ref().map(|round| round.number),
        claim: rule.claim(),
        needs_confirming: lane.config().confirm && rule.stops_early(),
        confirmation: test.map(|test| AwaitedConfirmation {
            entry: test.entry.entry,
            crowned_in: test.crowned_in,
            against: test.fallen.author,
            taken: test.taken,
            problems: test.problems.len(),
            most_problems: test.rule.cap(usize::MAX),
        }),
        king,
        entries: entries.into_iter().map(outlook).collect(),
        rule,
        stale: state.with_status(EntryStatus::Stale).map(|entry| entry.entry.clone()).collect(),
        held_out,
        fresh: lane.pack.info().extras.generator.is_some(),
        pool,
        need: need(lane)?,
        from_history,
        false_crown_rate: equal.crowned,
        expected_trials,
        most_trials,
        expected_cost_usd: per_problem.map(|usd| usd / bundles.len() as f64 * paid_trials),
        most_cost_usd: per_problem.map(|usd| usd * cap as f64),
        output_limit_cost_usd: output_limit.map(|usd| usd * (cap * bundles.len()) as f64),
        limits,
        trial_limit_cost_usd: trial_limit,
        limit_cost_usd: trial_limit.map(|usd| usd * (cap * bundles.len()) as f64),
        limit_input_tokens,
        budget_left_usd: funds::allowance(lane, open.map(|round| round.number))?
            .map(|allowance| allowance.usd),
    })
}
