//! gitminer's leaderboard, filled from a lane's matches.

use std::collections::HashMap;

use jiff::tz::Offset;
use joust_board::ask::Ask;
use joust_board::reply::{Answer, Refusal};
use joust_core::Author;
use joust_core::lifecycle::Match;
use joust_core::rule::Verdict;
use joust_engine::pool::shard::Week;
use schemars::JsonSchema;
use serde::Serialize;

/// Rows that get the figures for which their round must be opened.
const DETAILED: usize = 10;

#[derive(Serialize, JsonSchema)]
pub struct Leaderboard {
    current_shard_week: u32,
    entries: Vec<RankedRow>,
}

#[derive(Serialize, JsonSchema)]
struct RankedRow {
    /// Absent for the oracle.
    rank: Option<usize>,
    #[serde(flatten)]
    result: ResultRow,
    /// Of the first ten, on their public problems.
    breakdown: Vec<ProblemScore>,
}

#[derive(Default, Serialize, JsonSchema)]
struct ResultRow {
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
struct ProblemScore {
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
    submissions: Vec<ResultRow>,
    total: usize,
}

fn scored(ask: &Ask, duel: &Match, is_detailed: bool) -> Answer<(ResultRow, Vec<ProblemScore>)> {
    let seen = ask.seen();
    let summary = &duel.summary;
    let date =
        seen.known.history.closings.get(&duel.round).map(|&at| Offset::UTC.to_datetime(at).date());
    let score = summary.score;
    let gain = (summary.score - summary.king_score).max(0.0);
    let is_crowned = duel.verdict.is_some_and(Verdict::is_win);
    let mut scored = ResultRow {
        agent: duel.author.as_ref().map(ToString::to_string).unwrap_or_default(),
        score,
        weighted_score: score,
        benchmark_score: score,
        weighted_benchmark_score: score,
        model: seen.known.lane.model().map(|model| model.name.clone()).unwrap_or_default(),
        date: date.map(|date| date.to_string()).unwrap_or_default(),
        note: format!("Round {}: {}", duel.round, duel.verdict.map_or("", Verdict::words)),
        sota_at_submission: Some(summary.king_score),
        marginal_gain: Some(gain),
        contribution_weight: Some(
            seen.known
                .awards()?
                .iter()
                .rfind(|award| is_crowned && Some(&award.entry) == duel.entry.as_ref())
                .map_or(0.0, |award| award.base),
        ),
        shard_week: date.and_then(|date| Week::of(date).ok()).map(|week| week.0),
        ..ResultRow::default()
    };
    let round = is_detailed.then(|| seen.watched(Some(duel.round))).transpose()?;
    let entry = duel.entry.as_ref().map(ToString::to_string);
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
        let problem = seen.revealed(round, place)?;
        let outcome = outcome?;
        Some(ProblemScore {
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
    let state = &ask.known.history.state;
    let mut latest = HashMap::new();
    let crowning = state.king().and_then(|king| ask.known.history.last_match(king.entry.as_ref()?));
    for duel in state.matches.iter().chain(crowning) {
        latest.extend(duel.author.as_ref().map(|author| (author.key(), duel)));
    }
    let mut best = Vec::from_iter(latest.into_values());
    let is_kings = |duel: &Match| crowning.is_some_and(|it| std::ptr::eq(it, duel));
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
    let oracle = ResultRow {
        agent: "Oracle (accepted solution)".to_owned(),
        score,
        weighted_score,
        benchmark_score: 1.0,
        weighted_benchmark_score: 1.0,
        note: "The references of the public problems".to_owned(),
        ..ResultRow::default()
    };
    let mut entries = vec![RankedRow { rank: None, result: oracle, breakdown: Vec::new() }];
    for (duel, rank) in best(ask).into_iter().zip(1..).take(joust_board::api::params::MOST_ITEMS) {
        let (result, breakdown) = scored(ask, duel, rank <= DETAILED)?;
        entries.push(RankedRow { rank: Some(rank), result, breakdown });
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
        .filter(|duel| duel.author.as_ref().is_some_and(|by| by.is(&author)));
    let own = Vec::from_iter(own);
    let shown = own
        .iter()
        .enumerate()
        .map(|(place, duel)| Ok(scored(ask, duel, own.len() - place <= DETAILED)?.0));
    Ok(History {
        handle: author.to_string(),
        total: own.len(),
        submissions: shown.collect::<Answer<_>>()?,
    })
}
