//! An evaluation, as gitminer's result file.

use joust_core::{ProblemId, Result, Trial};
use joust_engine::pool::shard::Week;
use joust_engine::practice::Evaluation;
use joust_engine::{Lane, pool};
use joust_patch::PatchPack;
use serde::Serialize;

use super::rows::{Row, Totals, TrialParts};

#[derive(Serialize)]
pub struct Results<'a> {
    #[serde(flatten)]
    totals: Totals,
    pool_size: usize,
    shard_size: usize,
    shard_week: u32,
    rotation_policy: &'static str,
    workers: usize,
    oracle_mode: bool,
    problems: Vec<Row>,
    set_aside: Vec<SetAside<'a>>,
}

#[derive(Serialize)]
struct SetAside<'a> {
    problem_id: &'a ProblemId,
    reason: &'a str,
}

pub fn results<'a>(
    lane: &Lane,
    pack: &PatchPack,
    evaluation: &'a Evaluation,
    oracle_mode: bool,
    workers: usize,
) -> Result<Results<'a>> {
    let pool = pool::by_id(lane)?;
    let config = lane.config();
    let row = |(trial, _): &(Trial, _)| {
        let problem = &pool[&trial.problem];
        let stored = TrialParts {
            trial,
            problem: lane.data(&problem.digest)?,
            facets: &problem.facets,
            answer: trial.answer_hash.map(|hash| lane.data(&hash)?.parse()).transpose()?,
            evidence: trial.evidence_hash.map(|hash| lane.data(&hash)).transpose()?,
            seconds: evaluation.seconds[&trial.problem],
        };
        Row::new(pack, stored, &config.limits)
    };
    let problems: Vec<_> = evaluation.trials.iter().map(row).collect::<Result<_>>()?;
    let set_aside = evaluation.set_aside.iter();
    let results = Results {
        totals: Totals::of(&problems),
        pool_size: pool.len(),
        shard_size: problems.len() + set_aside.len() + evaluation.unpaid,
        shard_week: config.shard.date.map_or_else(Week::now, Week::of)?.0,
        rotation_policy: config.shard.rotation.name(),
        workers,
        oracle_mode,
        problems,
        set_aside: set_aside.map(|(problem_id, reason)| SetAside { problem_id, reason }).collect(),
    };
    Ok(results)
}
