//! gitminer's leaderboard, filled from a lane's matches.

use std::collections::HashMap;

use jiff::tz::Offset;
use joust_core::{Author, lifecycle::Match, rule::Verdict};
use joust_engine::shard::Week;
use schemars::JsonSchema;
use serde::Serialize;

use crate::ask::{Answer, Ask, Refusal};

/// Rows that get the figures for which their round must be opened.
const DETAILED: usize = 10;

#[derive(Serialize, JsonSchema)]
pub struct Leaderboard {
    current_shard_week: u32,
    entries: Vec<Ranked>,
}

#[derive(Serialize, JsonSchema)]
struct Ranked {
    /// Absent for the oracle.
    rank: Option<usize>,
    #[serde(flatten)]
    result: Scored,
    /// Of the first ten, on their public problems.
    breakdown: Vec<Solved>,
}

#[derive(Default, Serialize, JsonSchema)]
struct Scored {
    agent: String,
    /// Mean quality out of 30 where that is known, and else joust's score.
    score: f64,
    weighted_score: f64,
    /// joust's score, from 0 to 1.
    benchmark_score: f64,
    weighted_benchmark_score: f64,
    model: String,
    date: String,
    note: String,
    /// The king's score on the same problems.
    sota_at_submission: Option<f64>,
    marginal_gain: Option<f64>,
    contribution_weight: Option<f64>,
    /// Absent, as the lane's rule decides.
    crown_threshold: Option<f64>,
    shard_week: Option<u32>,
    total_tokens_used: Option<u64>,
    avg_efficiency_factor: Option<f64>,
    pr_url: Option<String>,
    agent_code_url: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct Solved {
    problem_id: String,
    score: f64,
    benchmark_score: f64,
    passed: bool,
    category: String,
    difficulty: &'static str,
}

#[derive(Serialize, JsonSchema)]
pub struct History {
    handle: String,
    submissions: Vec<Scored>,
    total: usize,
}

fn scored(ask: &Ask, fought: &Match, is_detailed: bool) -> Answer<(Scored, Vec<Solved>)> {
    let (seen, summary) = (ask.seen(), &fought.summary);
    let date = seen
        .known
        .history
        .closings
        .get(&fought.round)
        .map(|&at| Offset::UTC.to_datetime(at).date());
    let (score, gain) = (summary.score, (summary.score - summary.king_score).max(0.0));
    let is_crowned = fought.verdict == Some(Verdict::Crowned);
    let mut scored = Scored {
        agent: fought.author.as_ref().map(ToString::to_string).unwrap_or_default(),
        score,
        weighted_score: score,
        benchmark_score: score,
        weighted_benchmark_score: score,
        model: seen.known.lane.model().map(|model| model.name.clone()).unwrap_or_default(),
        date: date.map(|date| date.to_string()).unwrap_or_default(),
        note: format!("Round {}: {}", fought.round, fought.verdict.map_or("", Verdict::words)),
        sota_at_submission: Some(summary.king_score),
        marginal_gain: Some(gain),
        contribution_weight: Some(
            seen.known
                .awards()?
                .iter()
                .rfind(|award| is_crowned && award.round == fought.round)
                .map_or(0.0, |award| award.base),
        ),
        shard_week: date.and_then(|date| Week::of(date).ok()).map(|week| week.0),
        ..Scored::default()
    };
    let round = is_detailed.then(|| seen.watched(Some(fought.round))).transpose()?;
    let entry = fought.entry.as_ref().map(ToString::to_string);
    let side = round.iter().flat_map(|round| &round.sides).find(|side| Some(side.agent()) == entry);
    let Some((round, side)) = round.as_ref().zip(side) else { return Ok((scored, Vec::new())) };
    if let Some(ran) = round.ending.as_ref().and_then(|ending| ending.ran.as_ref()) {
        scored.model.clone_from(ran.picked_models.get(&side.bundle).unwrap_or(&ran.model));
    }
    side.metrics
        .get("quality")
        .into_iter()
        .for_each(|&quality| (scored.score, scored.weighted_score) = (quality, quality));
    scored.total_tokens_used = (!round.held_out).then_some(side.output_tokens);
    let solved = side.route.iter().filter_map(|&(place, outcome)| {
        let (problem, outcome) = (seen.revealed(round, place)?, outcome?);
        Some(Solved {
            problem_id: problem.id.to_string(),
            score: outcome.0.get(),
            benchmark_score: outcome.0.get(),
            passed: outcome.2,
            category: problem.facets.category.clone(),
            difficulty: problem.facets.difficulty.name(),
        })
    });
    Ok((scored, solved.collect()))
}

/// Each author's latest match, best first. The king's is the one that crowned it, and leads.
pub fn best<'a>(ask: &Ask<'a>) -> Vec<&'a Match> {
    let (state, mut latest) = (&ask.known.history.state, HashMap::new());
    let crowning = state.king().and_then(|king| ask.known.history.last_match(king.entry.as_ref()?));
    for fought in state.matches.iter().chain(crowning) {
        latest.extend(fought.author.as_ref().map(|author| (author.key(), fought)));
    }
    let (mut best, is_kings) = (Vec::from_iter(latest.into_values()), |fought: &Match| {
        crowning.is_some_and(|it| std::ptr::eq(it, fought))
    });
    best.sort_by(|a, b| {
        is_kings(b)
            .cmp(&is_kings(a))
            .then(b.summary.score.total_cmp(&a.summary.score))
            .then_with(|| a.entry.cmp(&b.entry))
    });
    best
}

pub fn all(ask: &Ask) -> Answer<Leaderboard> {
    let [score, weighted_score] = ask.known.pool.oracle;
    let oracle = Scored {
        agent: "Oracle (accepted solution)".to_owned(),
        score,
        weighted_score,
        benchmark_score: 1.0,
        weighted_benchmark_score: 1.0,
        note: "The references of the public problems".to_owned(),
        ..Scored::default()
    };
    let mut entries = vec![Ranked { rank: None, result: oracle, breakdown: Vec::new() }];
    for (fought, rank) in best(ask).into_iter().zip(1..).take(super::super::MOST_ITEMS) {
        let (result, breakdown) = scored(ask, fought, rank <= DETAILED)?;
        entries.push(Ranked { rank: Some(rank), result, breakdown });
    }
    Ok(Leaderboard { current_shard_week: ask.known.pool.week.0, entries })
}

pub fn history(ask: &Ask) -> Answer<History> {
    let author: Author = ask.text("handle").parse().map_err(|_| Refusal::no("author"))?;
    let own = ask
        .known
        .history
        .state
        .matches
        .iter()
        .filter(|fought| fought.author.as_ref().is_some_and(|by| by.is(&author)));
    let own = Vec::from_iter(own);
    let shown = own
        .iter()
        .enumerate()
        .map(|(place, fought)| Ok(scored(ask, fought, own.len() - place <= DETAILED)?.0));
    Ok(History {
        handle: author.to_string(),
        total: own.len(),
        submissions: shown.collect::<Answer<_>>()?,
    })
}
