//! `joust problems`

use clap::{Args, ValueEnum};
use joust_core::{Difficulty, Result, text};
use joust_engine::Progress;
use joust_engine::pool::search::{Matches, Order, Query};
use joust_engine::pool::{cutoff, search};
use joust_ledger::pool::ProblemSummary;
use serde::Serialize;

use super::shard;
use super::shard::Which;
use crate::app::App;
use crate::exit::Exit;
use crate::flags::Global;
use crate::output::say;
use crate::progress::Bars;
use crate::{output, show};

#[derive(Args)]
pub struct Problems {
    /// Only this category: python, rust, typescript, go, jvm or ruby
    #[arg(long, value_name = "CATEGORY", visible_alias = "category")]
    cat: Option<String>,
    /// Only easy, medium or hard ones
    #[arg(long, value_name = "TIER")]
    difficulty: Option<Difficulty>,
    /// Only repositories with this in their name
    #[arg(long, value_name = "TEXT")]
    repo: Option<String>,
    /// Only those with this in their id or title
    #[arg(long, value_name = "TEXT")]
    search: Option<String>,
    /// The order: the highest baseline, or the hardest, comes first
    #[arg(long, value_enum, default_value = "id", ignore_case = true)]
    sort: Sort,
    /// Show no more than this many; 0 shows all
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    /// Only this week's shard
    #[arg(long)]
    shard: bool,
    #[command(flatten)]
    which: Which,
}

#[derive(Clone, Copy, ValueEnum)]
enum Sort {
    Id,
    Baseline,
    Difficulty,
}

#[derive(Serialize)]
struct Page<'a> {
    problems: &'a [ProblemSummary],
    /// Before `--limit`.
    total: usize,
    too_old: usize,
}

impl Problems {
    pub fn run(self, global: &Global) -> Result<Exit> {
        let app = App::open(global)?;
        let lane = app.lane();
        let shard =
            (self.shard || self.which.is_given()).then(|| self.which.draw(lane)).transpose()?;
        let Matches { problems, too_old } = search::find(
            lane,
            &Query {
                category: self.cat.as_deref(),
                difficulty: self.difficulty,
                repo: self.repo.as_deref().unwrap_or_default(),
                words: self.search.as_deref().unwrap_or_default(),
                within: shard.as_ref(),
                order: match self.sort {
                    Sort::Id => Order::Id,
                    Sort::Baseline => Order::Baseline,
                    Sort::Difficulty => Order::Difficulty,
                },
            },
        )?;
        let too_old = shard.as_ref().map_or(too_old, |shard| shard.too_old);
        cutoff::note(lane, too_old).inspect(|note| Bars.warn(note));
        let total = problems.len();
        let shown = &problems[..self.limit.filter(|&most| most > 0).unwrap_or(total).min(total)];
        if global.json {
            output::json(&Page { problems: shown, total, too_old });
            return Ok(Exit::Done);
        }
        shard.inspect(|shard| say!("The shard: {}.\n", shard::summary(shard)));
        if shown.is_empty() {
            say!("No practice problem matches.");
        } else {
            show::problems(shown);
            say!("\n{} of {} shown.", shown.len(), text::count(total, "problem"));
        }
        Ok(Exit::Done)
    }
}
