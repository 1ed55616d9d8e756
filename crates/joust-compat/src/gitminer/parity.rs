//! gitminer's `parity`: the references' quality beside the scores that their pool recorded.

use std::thread;

use joust_core::{Error, Result};
use joust_engine::pool::Selection;
use joust_engine::{Lane, Progress, pool};
use joust_ledger::PoolProblem;
use joust_patch::PatchPack;
use joust_patch::score::{self, ParityRow, Rescorer};
use serde::Serialize;

#[derive(Serialize)]
pub struct Parity {
    pub problems: Vec<ParityRow>,
    /// The mean of `quality` by difficulty, over the problems that have one.
    pub oracle: Option<f64>,
    pub scored: usize,
    /// Null unless the references were scored again.
    pub baselines: Option<Agreement>,
    pub das: Agreement,
    pub median_das_ratio: Option<f64>,
}

#[derive(Serialize)]
pub struct Agreement {
    pub compared: usize,
    /// Within 0.01.
    pub equal: usize,
}

impl Agreement {
    fn of(rows: &[ParityRow], recorded: fn(&ParityRow) -> Option<f64>) -> Self {
        let agreed: Vec<_> = rows.iter().filter_map(|row| row.agrees_with(recorded(row))).collect();
        Self { compared: agreed.len(), equal: agreed.iter().filter(|agrees| **agrees).count() }
    }
}

/// With `again`, each reference is scored afresh by that pack, in so many jobs.
pub fn compare(
    lane: &Lane,
    selection: &Selection,
    again: Option<(&PatchPack, usize)>,
    progress: &dyn Progress,
) -> Result<Parity> {
    let mut pool = pool::problems(lane, selection)?;
    pool.retain(|problem| !problem.held_out);
    if pool.is_empty() {
        return Err(Error::input(
            "parity is for practice problems, and the chosen ones are all held out",
            "choose others; `joust problems` lists them",
        ));
    }
    pool.sort_by_cached_key(|problem| (problem.facets.repo.clone(), problem.facets.date));
    let recorded = |problem: &PoolProblem| ParityRow::recorded(&lane.data(&problem.digest)?);
    let mut rows = match again {
        Some((pack, jobs)) => rescore(lane, pack, &pool, jobs, progress)?,
        None => pool.iter().map(recorded).collect::<Result<_>>()?,
    };
    let weighed = rows.iter().zip(&pool);
    let oracle = score::oracle(weighed.filter_map(|(row, of)| Some((row.quality?, of.weight))));
    rows.sort_by(|a, b| {
        let [of_a, of_b] = [a, b].map(discord);
        of_b.partial_cmp(&of_a).expect("scores are numbers").then(a.id.cmp(&b.id))
    });
    let mut ratios: Vec<_> = rows.iter().filter_map(das_ratio).collect();
    ratios.sort_by(f64::total_cmp);
    Ok(Parity {
        oracle,
        scored: rows.iter().filter(|row| row.quality.is_some()).count(),
        baselines: again.map(|_| Agreement::of(&rows, |row| row.baseline)),
        das: Agreement::of(&rows, |row| row.das_base_score),
        median_das_ratio: ratios.get(ratios.len() / 2).copied(),
        problems: rows,
    })
}

/// How far a quality is from its baseline, and then from Gittensor's figure.
fn discord(row: &ParityRow) -> [f64; 2] {
    let gap = row.quality.zip(row.baseline).map(|(quality, baseline)| (quality - baseline).abs());
    [gap.unwrap_or(0.0), das_ratio(row).map_or(-1.0, |ratio| (ratio - 1.0).abs())]
}

/// The floor under Gittensor's figure is gitminer's.
pub fn das_ratio(row: &ParityRow) -> Option<f64> {
    Some(joust_quality::rounded(row.quality? / row.das_base_score?.max(0.001), 4))
}

/// Each job takes one stretch of the pool, and so stays with a repository for long.
fn rescore(
    lane: &Lane,
    pack: &PatchPack,
    pool: &[PoolProblem],
    jobs: usize,
    progress: &dyn Progress,
) -> Result<Vec<ParityRow>> {
    let stretch = |problems: &[PoolProblem]| -> Result<Vec<ParityRow>> {
        let mut rescorer = Rescorer::new(pack);
        let compare = |problem: &PoolProblem| {
            progress.advance();
            rescorer.compare(&lane.data(&problem.digest)?)
        };
        problems.iter().map(compare).collect()
    };
    progress.begin("Scoring references", pool.len());
    let stretches: Result<Vec<_>> = thread::scope(|scope| {
        let parts = pool.chunks(pool.len().div_ceil(jobs));
        let jobs: Vec<_> = parts.map(|part| scope.spawn(|| stretch(part))).collect();
        let joined = jobs.into_iter().map(|job| job.join());
        joined.map(|ended| ended.unwrap_or_else(|panic| std::panic::resume_unwind(panic))).collect()
    });
    progress.end();
    Ok(stretches?.into_iter().flatten().collect())
}
