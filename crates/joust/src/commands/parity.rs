//! `joust parity`

use std::thread;

use clap::Args;
use joust_core::{Error, Result, text};
use joust_engine::Progress;
use joust_ledger::PoolProblem;
use joust_patch::score::{self, Compared, Rescorer};
use serde::Serialize;

use crate::{
    Exit,
    app::App,
    cli::{Global, Jobs, Problems},
    output::{self, say},
    progress::Bars,
};

const ROWS: usize = 20;

#[derive(Args)]
pub struct Parity {
    /// List only the N that differ most [default: 20, or all with --json]
    #[arg(long, value_name = "N")]
    top: Option<usize>,
    /// Score each reference again, instead of taking the pool's baseline. Clones the repositories
    #[arg(long)]
    recompute: bool,
    #[command(flatten)]
    problems: Problems,
    #[command(flatten)]
    jobs: Jobs,
}

#[derive(Serialize)]
struct Report {
    problems: Vec<Compared>,
    /// The mean of `quality` by difficulty, over the problems that have one.
    oracle: Option<f64>,
    scored: usize,
    /// Null unless the references were scored again.
    baselines: Option<Agreement>,
    das: Agreement,
    median_das_ratio: Option<f64>,
}

#[derive(Serialize)]
struct Agreement {
    compared: usize,
    /// Within 0.01.
    equal: usize,
}

impl Agreement {
    fn of(rows: &[Compared], recorded: fn(&Compared) -> Option<f64>) -> Self {
        let agreed: Vec<_> = rows.iter().filter_map(|row| row.agrees_with(recorded(row))).collect();
        Self { compared: agreed.len(), equal: agreed.iter().filter(|agrees| **agrees).count() }
    }
}

impl Parity {
    pub fn run(self, global: &Global) -> Result<Exit> {
        let app = App::open(global)?;
        let mut pool = app.lane().problems(&self.problems.selection())?;
        pool.retain(|problem| !problem.held_out);
        if pool.is_empty() {
            return Err(Error::input(
                "parity is for practice problems, and the chosen ones are all held out",
                "choose others; `joust problems` lists them",
            ));
        }
        pool.sort_by_cached_key(|problem| (problem.facets.repo.clone(), problem.facets.date));
        let mut rows = if self.recompute {
            rescore(&app, &pool, self.jobs.count())?
        } else {
            let recorded =
                |problem: &PoolProblem| Compared::recorded(&app.lane().data(&problem.digest)?);
            pool.iter().map(recorded).collect::<Result<_>>()?
        };
        let weighed = rows.iter().zip(&pool);
        let oracle = score::oracle(weighed.filter_map(|(row, of)| Some((row.quality?, of.weight))));
        rows.sort_by(|a, b| {
            let [of_a, of_b] = [a, b].map(discord);
            of_b.partial_cmp(&of_a).expect("scores are numbers").then(a.id.cmp(&b.id))
        });
        let mut ratios: Vec<_> = rows.iter().filter_map(das_ratio).collect();
        ratios.sort_by(f64::total_cmp);
        let exit = match rows.iter().any(|row| row.is_void) {
            true => Exit::MachineFailed,
            false => Exit::check(!self.recompute || rows.iter().all(|row| row.quality.is_some())),
        };
        let mut report = Report {
            oracle,
            scored: rows.iter().filter(|row| row.quality.is_some()).count(),
            baselines: self.recompute.then(|| Agreement::of(&rows, |row| row.baseline)),
            das: Agreement::of(&rows, |row| row.das_base_score),
            median_das_ratio: ratios.get(ratios.len() / 2).copied(),
            problems: rows,
        };
        if self.recompute {
            warn(&report.problems);
        }
        if global.json {
            report.problems.truncate(self.top.unwrap_or(usize::MAX));
            output::json(&report);
        } else {
            self.print(&report);
        }
        Ok(exit)
    }

    fn print(&self, report: &Report) {
        let Some(oracle) = report.oracle else {
            if !self.recompute {
                say!("The pool has no baselines. --recompute scores its references.");
            }
            return;
        };
        let figure =
            |value: Option<f64>| value.map_or("-".to_owned(), |value| format!("{value:5.2}"));
        let row = |row: &Compared| {
            let ratio = das_ratio(row).map_or("-".to_owned(), |ratio| format!("{ratio:.2}"));
            let figures = [row.quality, row.baseline, row.das_base_score].map(figure);
            let [quality, baseline, das] = figures;
            [row.id.to_string(), quality, baseline, das, ratio]
        };
        let rows = report.problems.iter().filter(|row| row.quality.is_some());
        output::table(
            ["problem", "quality", "baseline", "Gittensor", "ratio"],
            rows.take(self.top.unwrap_or(ROWS)).map(row),
        );
        say!();
        if let Some(Agreement { compared: compared @ 1.., equal }) = report.baselines {
            say!("{equal} of {compared} equal the pool's baseline, within 0.01.");
        }
        if let Some(median) = report.median_das_ratio {
            let Agreement { compared, equal } = report.das;
            say!("{equal} of {compared} equal Gittensor's score; the median ratio is {median:.2}.");
        }
        let scored = text::count(report.scored, "problem");
        say!("The oracle's quality is {oracle:.2} of 30, over {scored}, weighted by difficulty.");
    }
}

/// How far a quality is from its baseline, and then from Gittensor's figure.
fn discord(row: &Compared) -> [f64; 2] {
    let gap = row.quality.zip(row.baseline).map(|(quality, baseline)| (quality - baseline).abs());
    [gap.unwrap_or(0.0), das_ratio(row).map_or(-1.0, |ratio| (ratio - 1.0).abs())]
}

/// The floor under Gittensor's figure is gitminer's.
fn das_ratio(row: &Compared) -> Option<f64> {
    Some(joust_quality::rounded(row.quality? / row.das_base_score?.max(0.001), 4))
}

fn warn(rows: &[Compared]) {
    for row in rows {
        let unscored = row.unscored.iter().map(|file| format!("{file}, and adds no quality"));
        unscored.chain(row.reason.clone()).for_each(|why| Bars.warn(&format!("{}: {why}", row.id)));
    }
}

/// Each job takes one stretch of the pool, and so stays with a repository for long.
fn rescore(app: &App, pool: &[PoolProblem], jobs: usize) -> Result<Vec<Compared>> {
    let stretch = |problems: &[PoolProblem]| -> Result<Vec<Compared>> {
        let mut rescorer = Rescorer::new(app.patch()?);
        let compare = |problem: &PoolProblem| {
            Bars.advance();
            rescorer.compare(&app.lane().data(&problem.digest)?)
        };
        problems.iter().map(compare).collect()
    };
    Bars.begin("Scoring references", pool.len());
    let stretches: Result<Vec<_>> = thread::scope(|scope| {
        let parts = pool.chunks(pool.len().div_ceil(jobs));
        let jobs: Vec<_> = parts.map(|part| scope.spawn(|| stretch(part))).collect();
        let joined = jobs.into_iter().map(|job| job.join());
        joined.map(|ended| ended.unwrap_or_else(|panic| std::panic::resume_unwind(panic))).collect()
    });
    Bars.end();
    Ok(stretches?.into_iter().flatten().collect())
}
