//! `joust simulate`

use joust_engine::inputs::DuelOutcome;
use std::path::{Path, PathBuf};

use clap::{Args, value_parser};
use joust_core::rule::{Rule, Summary, Verdict};
use joust_core::settings::in_range;
use joust_core::simulate::{Evidence, Rival, Scenario, Simulation, rivals, simulate};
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
    #[arg(long, value_name = "JSONL", conflicts_with_all = ["outcomes", "gain", "runs", "seed", "pool", "trial_cost", "names", "together"])]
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
    /// Under how many names the entries come back, each with a round and tries of its own
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u32).range(1..=1000))]
    names: u32,
    /// Put one entry of each lead in the same round, and say which is crowned
    #[arg(long, requires = "outcomes", conflicts_with_all = ["entries", "tries", "names"])]
    together: bool,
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
    /// `None` if crowns are not tested again.
    confirmed: Option<bool>,
    confirming_problems: usize,
}

#[derive(Serialize)]
struct SimulationResult<'a> {
    rule: &'a Rule,
    runs: u32,
    entries: u16,
    tries: u32,
    names: u32,
    false_crown_rate: Option<f64>,
    scenarios: Vec<ScenarioRow<'a>>,
}

#[derive(Serialize)]
struct RivalsResult<'a> {
    rule: &'a Rule,
    runs: u32,
    rivals: Vec<Rival>,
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
            return self.decide(&rule, rule.confirming().filter(|_| lane.confirm).as_ref(), file);
        }
        let (evidence, pool, cost) = match &self.outcomes {
            Some(file) => (inputs::outcomes(file, self.max_score)?, usize::MAX, None),
            None => history(global)?,
        };
        let pool = self.pool.map_or(pool, |pool| pool as usize);
        if self.together {
            return self.rivals(global, &rule, &evidence, pool);
        }
        let cost = self.trial_cost.or(cost);
        Bars.begin("Simulating", self.gain.len());
        let at_gain = |&points: &i8| {
            let entries = self.entries.into();
            let runs = self.runs as usize;
            let scenario = Scenario {
                gain: f64::from(points) / 100.0,
                entries,
                tries: self.tries,
                names: self.names,
                confirm: lane.confirm,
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

    fn rivals(
        &self,
        global: &Global,
        rule: &Rule,
        evidence: &Evidence,
        pool: usize,
    ) -> Result<Exit> {
        let gains = Vec::from_iter(self.gain.iter().map(|&points| f64::from(points) / 100.0));
        let rivals = rivals(rule, evidence, &gains, (pool, self.runs as usize), self.seed)
            .ok_or_else(|| {
                Error::input(
                    "no agent in the table has others that lead it by each of those gains",
                    "give other leads with --gain, such as 10,20",
                )
            })?;
        if global.json {
            output::json(&RivalsResult { rule, runs: self.runs, rivals });
            return Ok(Exit::Done);
        }
        say!("`{}`, {} runs with all of these in one round:", rule.name(), self.runs);
        let row = |rival: &Rival| {
            [lead(rival.gain), text::percent(rival.crowned), format!("{:.0}", rival.problems)]
        };
        output::table(["challenger", "crowned", "problems"], rivals.iter().map(row));
        Ok(Exit::Done)
    }

    fn decide(&self, rule: &Rule, confirming: Option<&Rule>, file: &Path) -> Result<Exit> {
        let rate = rule.rate(self.tries, self.entries.into());
        for DuelOutcome { verdict, summary, second_test } in
            inputs::duels(file, (rule, confirming), rate, self.max_score)?
        {
            let Summary { problems, lead, interval, .. } = summary;
            output::json_line(&DuelLine {
                crowned: verdict == Verdict::Crowned,
                problems,
                verdict,
                lead,
                interval,
                confirmed: confirming.map(|_| matches!(second_test, Some((Verdict::Confirmed, _)))),
                confirming_problems: second_test.map_or(0, |(_, problems)| problems),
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
                names: self.names,
                false_crown_rate: results
                    .iter()
                    .find(|result| result.gain == 0.0)
                    .map(|result| result.crowned),
                scenarios: rows.collect(),
            });
        }
        say!(
            "`{}`, {} runs for each lead; entries {}, tries {}, names {}:",
            rule.name(),
            self.runs,
            self.entries,
            self.tries,
            self.names
        );
        let row = |result: &Simulation| {
            [
                lead(result.gain),
                text::percent(result.crowned),
                result.confirmed.map_or("-".to_owned(), |share| format!("{:.2}%", share * 100.0)),
                format!("{:.0}", result.problems),
                format!("{:.0}", result.problems_in_all),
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
            [
                "challenger",
                "crowned",
                "confirmed",
                "problems a duel",
                "in all",
                "trials a run",
                "cost",
                "from",
            ],
            results.iter().map(row),
        );
    }
}

fn lead(gain: f64) -> String {
    match (gain * 100.0).round() {
        0.0 => "equal".to_owned(),
        points => {
            format!("{} points {}", points.abs(), if points > 0.0 { "better" } else { "worse" })
        }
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
