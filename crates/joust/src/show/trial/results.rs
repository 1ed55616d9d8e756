//! An evaluation's trials taken together: gitminer's result file, and the lines on quality.

use std::{collections::HashMap, path::Path};

use joust_core::{ProblemId, Result, Trial};
use joust_engine::{Evaluation, Lane, Selection, shard::Week};
use joust_ledger::PoolProblem;
use joust_patch::score::{
    results::{Row, Stored, Totals},
    weighted_mean,
};
use serde::Serialize;

use super::{metric, warn_of_unscored};
use crate::{app::App, show::percent};

#[derive(Serialize)]
struct Results<'a> {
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

fn pool(lane: &Lane) -> Result<HashMap<ProblemId, PoolProblem>> {
    let problems = lane.problems(&Selection::default())?;
    Ok(problems.into_iter().map(|problem| (problem.id.clone(), problem)).collect())
}

pub fn write_results(
    file: &Path,
    app: &App,
    evaluation: &Evaluation,
    oracle_mode: bool,
    workers: usize,
) -> Result<()> {
    let lane = app.lane();
    let (pool, config) = (pool(&lane)?, lane.config());
    let row = |(trial, _): &(Trial, _)| {
        let problem = &pool[&trial.problem];
        let stored = Stored {
            trial,
            problem: lane.data(&problem.digest)?,
            facets: &problem.facets,
            answer: trial.answer_hash.map(|hash| lane.data(&hash)?.parse()).transpose()?,
            evidence: trial.evidence_hash.map(|hash| lane.data(&hash)).transpose()?,
            seconds: evaluation.seconds[&trial.problem],
        };
        Row::new(app.patch()?, stored, &config.limits)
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
    crate::output::file(file, serde_json::to_string_pretty(&results).expect("it serialises") + "\n")
}

/// What to say after the mean score. It also warns of the files that could not be measured.
pub fn quality_summary(lane: &Lane, evaluation: &Evaluation) -> Result<Vec<String>> {
    let trials = || evaluation.trials.iter().map(|(trial, _)| trial);
    trials().try_for_each(|trial| warn_of_unscored(lane, trial))?;
    if evaluation.mean_score().is_none() {
        return Ok(Vec::new());
    }
    let of = |trial: &Trial, name: &str| metric(trial, name).unwrap_or(0.0);
    if lane.config().pack != joust_patch::NAME {
        let mean =
            |name: &str| trials().map(|trial| of(trial, name)).sum::<f64>() / trials().len() as f64;
        let means = Vec::from_iter(
            lane.pack.metrics().iter().map(|name| format!("{name} {:.2}", mean(name))),
        );
        let means = (!means.is_empty())
            .then(|| format!("For each problem, on average: {}.", means.join(", ")));
        return Ok(means.into_iter().chain(super::graders(trials())).collect());
    }
    let met = trials().map(|trial| of(trial, "fail_to_pass")).sum::<f64>() / trials().len() as f64;
    let mut lines =
        vec![format!("On average, {} of an issue's requirements are met.", percent(met))];
    if lane.pack.metrics().contains(&"quality") {
        let pool = pool(lane)?;
        let mean = |value: &dyn Fn(&Trial) -> Option<f64>| {
            let weighed = trials().map(|trial| Some((value(trial)?, pool[&trial.problem].weight)));
            weighted_mean(weighed.collect::<Option<Vec<_>>>()?)
        };
        // A trial with no answer to measure has no figure for the reference either.
        let reference = |trial: &Trial| {
            metric(trial, "reference_quality").or(pool[&trial.problem].facets.baseline)
        };
        let oracle = mean(&reference).map(|mean| format!(", beside the oracle's {mean:.2}"));
        lines.push(format!(
            "Weighted by difficulty, the score is {:.4} and quality is {:.2} of 30{}.",
            mean(&|trial| Some(trial.score?.get())).unwrap_or(0.0),
            mean(&|trial| Some(of(trial, "quality"))).unwrap_or(0.0),
            oracle.unwrap_or_default()
        ));
    }
    Ok(lines)
}
