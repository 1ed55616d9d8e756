//! `joust shard`

use std::collections::BTreeMap;

use clap::Args;
use jiff::civil::Date;
use joust_core::{Difficulty, Error, Result, text};
use joust_engine::pool::shard::{Week, When};
use joust_engine::pool::{cutoff, shard};
use joust_engine::{Lane, Progress};
use joust_ledger::pool::ProblemSummary;
use serde::Serialize;

use crate::app::App;
use crate::exit::Exit;
use crate::flags::Global;
use crate::output::say;
use crate::progress::Bars;
use crate::{output, show};

#[derive(Args)]
pub struct Shard {
    #[command(flatten)]
    which: Which,
}

#[derive(Args)]
pub struct Which {
    /// The shard of the week that holds this day, such as 2026-06-03 [default: today, in UTC]
    #[arg(long, value_name = "DATE", value_parser = date)]
    date: Option<Date>,
    /// The shard that this text draws, in place of a week's
    #[arg(long, value_name = "ID", conflicts_with = "date")]
    challenge: Option<String>,
}

#[derive(Serialize)]
struct ShardResult<'a> {
    problems: &'a [ProblemSummary],
    shard_size: usize,
    week: Option<u32>,
    next_rotation: Option<Date>,
    secret: bool,
    too_old: usize,
}

fn date(written: &str) -> Result<Date, String> {
    joust_core::settings::date(written).map_err(|error| error.with_fix())
}

impl Which {
    pub fn is_given(&self) -> bool {
        self.date.is_some() || self.challenge.is_some()
    }

    pub fn draw(&self, lane: &Lane) -> Result<shard::Shard> {
        shard::draw(
            lane,
            When { date: self.date, challenge: self.challenge.as_deref(), is_public: false },
        )
    }
}

impl Shard {
    pub fn run(self, global: &Global) -> Result<Exit> {
        let app = App::open(global)?;
        let lane = app.lane();
        let shard = self.which.draw(lane).map_err(|error| {
            match lane.ledger().has_problems(&lane.name) {
                // gitminer exits with 1 for an empty pool.
                Ok(false) => Error::missing(error.message, error.fix),
                _ => error,
            }
        })?;
        cutoff::note(lane, shard.too_old).inspect(|note| Bars.warn(note));
        let listed: Vec<_> = shard.problems.iter().cloned().map(ProblemSummary::from).collect();
        if global.json {
            output::json(&ShardResult {
                problems: &listed,
                shard_size: listed.len(),
                week: shard.week.map(|week| week.0),
                next_rotation: shard.week.map(Week::next_rotation),
                secret: shard.secret,
                too_old: shard.too_old,
            });
            return Ok(Exit::Done);
        }
        say!("The shard: {}.\n{}\n", summary(&shard), tally(&listed));
        show::problems(&listed);
        Ok(Exit::Done)
    }
}

pub fn summary(shard: &shard::Shard) -> String {
    let week =
        shard.week.map(|week| format!(" for week {}, until {}", week.0, week.next_rotation()));
    format!(
        "{}{}{}",
        text::count(shard.problems.len(), "problem"),
        week.unwrap_or_default(),
        if shard.secret { ", drawn with SHARD_SECRET" } else { "" }
    )
}

/// `go 3, python 11; hard 8, easy 6`
fn tally(problems: &[ProblemSummary]) -> String {
    let mut categories = BTreeMap::<&str, usize>::new();
    problems.iter().for_each(|listed| *categories.entry(&listed.facets.category).or_default() += 1);
    let tiers = Difficulty::ALL.into_iter().rev().map(|tier| {
        (tier.name(), problems.iter().filter(|listed| listed.facets.difficulty == tier).count())
    });
    let list = |counts: Vec<(&str, usize)>| {
        let counts = counts.iter().filter(|(_, count)| *count > 0);
        Vec::from_iter(counts.map(|(name, count)| format!("{name} {count}"))).join(", ")
    };
    text::one_line(&format!("{}; {}", list(Vec::from_iter(categories)), list(tiers.collect())), 400)
}
