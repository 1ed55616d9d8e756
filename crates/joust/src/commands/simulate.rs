//! `joust simulate`

use std::path::{Path, PathBuf};

use clap::{Args, value_parser};
use joust_core::rule::{Rule, Summary, Verdict};
use joust_core::settings::in_range;
use joust_core::simulate::{Evidence, Scenario, Simulation, simulate};
use joust_core::{Error, Result, text};
use joust_engine::arena::RuleName;
use joust_engine::round::forecast;
use joust_engine::trial::funds;
use joust_engine::{Arena, Config, Progress, inputs, pool};
use serde::Serialize;

use crate::app::App;
use crate::exit::Exit;
use crate::flags::Global;
use crate::output::say;
use crate::packs::EXTENSIONS;
use crate::progress::Bars;
use crate::{app, output, show};

#[derive(Args)]
pub struct Simulate {
    /// sequential, margin, ranked or duel, with the lane's settings for it [default: the lane's rule]
    #[arg(long, value_name = "RULE")]
    rule: Option<RuleName>,
    /// A table of scores: a row for each problem, a column for each agent [default: the lane's history]
    #[arg(long, value_name = "CSV")]
    outcomes: Option<PathBuf>,
    /// Decide each line {"king": [..], "challenger": [..]}, and print a line of JSON for it
    #[arg(long, value_name = "JSONL", conflicts_with_all = ["outcomes", "gain", "runs", "seed", "pool", "trial_cost"])]
    duels: Option<PathBuf>,
    /// The challenger's true leads to try, in points
    #[arg(long, value_name = "POINTS", value_delimiter = ',', allow_hyphen_values = true, default_value = "0,-20,10,20", value_parser = value_parser!(i8).range(-100..=100))]
    gain: Vec<i8>,
    /// Entries in each round
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u16).range(1..=1000))]
    entries: u16,
    /// How often each author tries. With --duels, which try it is
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u32).range(1..=1000))]
    tries: u32,
    /// Runs for each lead
    #[arg(long, value_name = "N", default_value_t = 6000, value_parser = value_parser!(u32).range(1..=1_000_000))]
    runs: u32,
    /// The pool's size [default: the lane's for its history, and otherwise no limit]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    pool: Option<u32>,
    /// The highest possible score in the file
    #[arg(long, value_name = "SCORE", default_value_t = 1.0)]
    max_score: f64,
    /// What one trial costs [default: for a lane's history, what they have cost]
    #[arg(long, value_name = "USD")]
    trial_cost: Option<f64>,
    /// The same seed gives the same figures
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
}

#[derive(Serialize)]
struct DuelLine {
    crowned: bool,
    problems: usize,
    verdict: Verdict,
    lead: f64,
    interval: [f64; 2],
}

#[derive(Serialize)]
struct SimulationResult<'a> {
    rule: &'a Rule,
    runs: u32,
    entries: u16,
    tries: u32,
    false_crown_rate: Option<f64>,
    scenarios: Vec<ScenarioRow<'a>>,
}

#[derive(Serialize)]
struct ScenarioRow<'a> {
    #[serde(flatten)]
    result: &'a Simulation,
    cost_usd: Option<f64>,
}

impl Simulate {
    pub fn run(self, global: &Global) -> Result<Exit> {
        in_range("--max-score", self.max_score, 1e-6..=1e9)?;
        in_range("--trial-cost", self.trial_cost.unwrap_or(0.0), 0.0..=1e9)?;
        let config = match Arena::locate(global.arena.as_deref()) {
            Err(_) if global.arena.is_none() => Config::standalone(&global.config, &EXTENSIONS)?,
            root => Config::load(&root?, &global.config, &EXTENSIONS)?,
        };
        let lane = &config.lanes[&app::chosen_lane(global, &config)?];
        let rule = lane.rule_named(self.rule.unwrap_or(lane.rule), &[]).on_scores_alone();
        if let Some(file) = &self.duels {
            return self.decide(&rule, file);
        }
        let (evidence, pool, cost) = match &self.outcomes {
            Some(file) => (inputs::outcomes(file, self.max_score)?, usize::MAX, None),
            None => history(global)?,
        };
        let pool = self.pool.map_or(pool, |pool| pool as usize);
        let cost = self.trial_cost.or(cost);
        Bars.begin("Simulating", self.gain.len());
        let at_gain = |&points: &i8| {
            let entries = self.entries.into();
            let runs = self.runs as usize;
            let scenario = Scenario {
                gain: f64::from(points) / 100.0,
                entries,
                tries: self.tries,
                pool,
                runs,
            };
            let simulated = simulate(&rule, &evidence, scenario, self.seed);
            Bars.advance();
            simulated
        };
        let results: Vec<_> = self.gain.iter().map(at_gain).collect();
        Bars.end();
        self.print(global, &rule, &results, cost);
        Ok(Exit::Done)
    }

    fn decide(&self, rule: &Rule, file: &Path) -> Result<Exit> {
        let rate = rule.rate(self.tries, self.entries.into());
        for (verdict, summary) in inputs::duels(file, rule, rate, self.max_score)? {
            let Summary { problems, lead, interval, .. } = summary;
            output::json_line(&DuelLine {
                crowned: verdict == Verdict::Crowned,
                problems,
                verdict,
                lead,
                interval,
            });
        }
        Ok(Exit::Done)
    }

    fn print(&self, global: &Global, rule: &Rule, results: &[Simulation], cost: Option<f64>) {
        if global.json {
            let rows = results.iter().map(|result| ScenarioRow {
                result,
                cost_usd: cost.map(|usd| usd * result.trials),
            });
            return output::json(&SimulationResult {
                rule,
                runs: self.runs,
                entries: self.entries,
                tries: self.tries,
                false_crown_rate: results
                    .iter()
                    .find(|result| result.gain == 0.0)
                    .map(|result| result.crowned),
                scenarios: rows.collect(),
            });
        }
        say!(
            "`{}`, {} runs for each lead; entries {}, tries {}:",
            rule.name(),
            self.runs,
            self.entries,
            self.tries
        );
        let row = |result: &Simulation| {
            let lead = match (result.gain * 100.0).round() {
                0.0 => "equal".to_owned(),
                points => format!(
                    "{} points {}",
                    points.abs(),
                    if points > 0.0 { "better" } else { "worse" }
                ),
            };
            [
                lead,
                text::percent(result.crowned),
                format!("{:.0}", result.problems),
                format!("{:.0}", result.trials),
                cost.map_or("-".to_owned(), |usd| show::dollars(usd * result.trials)),
                if result.real_pairs {
                    "real pairs of agents"
                } else {
                    "results tilted to that lead"
                }
                .to_owned(),
            ]
        };
        output::table(
            ["challenger", "crowned", "problems a duel", "trials a run", "cost", "from"],
            results.iter().map(row),
        );
    }
}

/// The lane's results, the size of its pool and the cost of one of its king's trials.
fn history(global: &Global) -> Result<(Evidence, usize, Option<f64>)> {
    let fix = "give a table of scores with --outcomes CSV, or run a round first";
    Arena::locate(global.arena.as_deref()).map_err(|_| {
        Error::input("outside an arena, there are no results to simulate from", fix)
    })?;
    let app = App::open(global)?;
    let lane = app.lane();
    let pairs = Some(forecast::history(lane)?).filter(|pairs| !pairs.is_empty());
    let pairs =
        pairs.ok_or_else(|| Error::input(format!("lane `{}` has had no duel", lane.name), fix))?;
    Ok((
        Evidence::Pairs(pairs),
        pool::crown_problems(lane)?.1.len(),
        funds::usual_cost(lane, &lane.king()?.bundle)?,
    ))
}
