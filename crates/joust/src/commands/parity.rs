//! `joust parity`

use clap::Args;
use joust_compat::gitminer::parity;
use joust_compat::gitminer::parity::{Agreement, das_ratio};
use joust_core::{Result, text};
use joust_engine::Progress;
use joust_patch::score::ParityRow;

use crate::app::App;
use crate::exit::Exit;
use crate::flags::{Global, Jobs, Problems};
use crate::output;
use crate::output::say;
use crate::progress::Bars;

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

impl Parity {
    pub fn run(self, global: &Global) -> Result<Exit> {
        let app = App::open(global)?;
        let again =
            self.recompute.then(|| app.patch()).transpose()?.map(|pack| (pack, self.jobs.count()));
        let mut report = parity::compare(app.lane(), &self.problems.selection(), again, &Bars)?;
        let exit = match report.problems.iter().any(|row| row.is_void) {
            true => Exit::MachineFailed,
            false => Exit::check(!self.recompute || report.scored == report.problems.len()),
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

    fn print(&self, report: &parity::Parity) {
        let Some(oracle) = report.oracle else {
            if !self.recompute {
                say!("The pool has no baselines. --recompute scores its references.");
            }
            return;
        };
        let figure =
            |value: Option<f64>| value.map_or("-".to_owned(), |value| format!("{value:5.2}"));
        let row = |row: &ParityRow| {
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

fn warn(rows: &[ParityRow]) {
    for row in rows {
        let unscored = row.unscored.iter().map(|file| format!("{file}, and adds no quality"));
        unscored.chain(row.reason.clone()).for_each(|why| Bars.warn(&format!("{}: {why}", row.id)));
    }
}
