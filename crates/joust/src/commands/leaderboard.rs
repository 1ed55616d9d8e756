//! `joust leaderboard`

use std::path::PathBuf;

use clap::Args;
use console::style;
use joust_core::lifecycle::{King, Match};
use joust_core::standings::{Row, Standings};
use joust_core::{Result, text};
use joust_engine::arena::known;
use joust_engine::pool;

use crate::app::App;
use crate::exit::Exit;
use crate::flags::Global;
use crate::output;
use crate::output::say;

#[derive(Args)]
pub struct Leaderboard {
    /// Rate the agents in an imagent matches.jsonl instead. Needs no arena
    #[arg(long, value_name = "FILE")]
    matches: Option<PathBuf>,
    /// gitminer's flag. joust always reads the local standings
    #[arg(long, hide = true)]
    no_live: bool,
}

impl Leaderboard {
    pub fn run(self, global: &Global) -> Result<Exit> {
        let (standings, oracle) = match &self.matches {
            Some(log) => (
                Standings {
                    ratings: joust_compat::imagent::match_log(log)?,
                    ..Standings::default()
                },
                None,
            ),
            None => {
                let app = App::open(global)?;
                (known::standings(app.lane())?, pool::oracle(app.lane())?)
            }
        };
        if global.json {
            output::json(&standings);
            return Ok(Exit::Done);
        }
        let Standings { ratings, reigns, matches } = &standings;
        if ratings.is_empty() {
            say!("Nobody is rated yet: ratings begin with the first round.");
        } else {
            say!("{}", style("Ratings").bold());
            output::table(
                ["", "agent", "rating", "95% interval", "won-lost-tied", ""],
                ratings.iter().map(rating),
            );
        }
        if !reigns.is_empty() {
            say!("\n{}", style("Reigns").bold());
            output::table(
                ["author", "bundle", "round", "since", "defences"],
                reigns.iter().rev().map(reign),
            );
        }
        if !matches.is_empty() {
            say!("\n{}", style("Matches").bold());
            output::table(
                ["round", "entry", "problems", "lead", "verdict"],
                matches.iter().rev().map(match_row),
            );
        }
        oracle
            .inspect(|oracle| say!("\nThe pool's references score {oracle:.2} of 30 for quality."));
        Ok(Exit::Done)
    }
}

fn rating(row: &Row) -> [String; 6] {
    [
        row.rank.to_string(),
        text::one_line(&row.agent_id, 100),
        format!("{:.0}", row.rating),
        format!("{:.0} to {:.0}", row.ci_low, row.ci_high),
        format!("{}-{}-{}", row.wins, row.losses, row.ties),
        if row.indistinguishable_from_previous { "too close to the one above to tell" } else { "" }
            .to_owned(),
    ]
}

fn reign(king: &King) -> [String; 5] {
    let round = king.round.map_or("seated".to_owned(), |round| round.to_string());
    [
        king.author.to_string(),
        king.bundle.short(),
        king.with_standing(round),
        king.since.strftime("%Y-%m-%d").to_string(),
        king.defenses.to_string(),
    ]
}

fn match_row(Match { round, entry, verdict, summary, .. }: &Match) -> [String; 5] {
    [
        round.to_string(),
        entry.as_ref().map_or("(baseline)".to_owned(), ToString::to_string),
        summary.problems.to_string(),
        summary.lead_in_points(),
        verdict.map_or("", |verdict| verdict.words()).to_owned(),
    ]
}
