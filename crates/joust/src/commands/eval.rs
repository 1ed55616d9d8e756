//! `joust eval`

use std::path::PathBuf;

use clap::Args;
use joust_core::{Author, ProblemId, Result, Trial, rule::Verdict, text};
use joust_engine::{Contender, Evaluation, Lane, Progress, Selection};
use serde::Serialize;
use serde_json::json;

use crate::{
    Exit,
    app::App,
    cli::{Global, Isolation, Judging, Problems, Workers},
    output::{self, say},
    progress::Bars,
    show::{self, WithAnswer},
};

#[derive(Args)]
#[command(group = clap::ArgGroup::new("place").args(["queue", "no_sandbox"]))]
pub struct Eval {
    /// An agent.py, or a folder with one or with an agent.toml [default: the bundled agent]
    agent: Option<PathBuf>,
    /// Grade each problem's reference instead of an agent's answer
    #[arg(long, conflicts_with = "agent")]
    oracle: bool,
    /// Every problem, instead of this week's shard of practice problems
    #[arg(long, conflicts_with = "problems")]
    all: bool,
    #[command(flatten)]
    problems: Problems,
    /// Save the results as JSON, in gitminer's fields
    #[arg(long, value_name = "FILE", conflicts_with = "private")]
    output: Option<PathBuf>,
    /// Save the model's replies, for `model.replay`
    #[arg(long, value_name = "FILE", conflicts_with = "oracle")]
    record: Option<PathBuf>,
    /// Stop once the model has cost this much
    #[arg(long, value_name = "USD", value_parser = dollars)]
    max_cost: Option<f64>,
    /// Score the bundle that this author committed to, and seal the score until they enter it
    #[arg(long, value_name = "AUTHOR", requires = "agent", conflicts_with_all = ["all", "problems", "record", "no_sandbox"])]
    private: Option<String>,
    /// Fight the king under the lane's rule, on practice problems
    #[arg(long, value_name = "king", value_parser = ["king"], hide_possible_values = true, requires = "agent", conflicts_with_all = ["private", "output", "record"])]
    against: Option<String>,
    /// Give the agent only empty replies, as is done before a crown. Needs no key
    #[arg(long, conflicts_with_all = ["oracle", "private", "against", "record"])]
    silent_model: bool,
    #[command(flatten)]
    workers: Workers,
    #[command(flatten)]
    isolation: Isolation,
    #[command(flatten)]
    judging: Judging,
}

pub fn dollars(text: &str) -> Result<f64, &'static str> {
    let usd = text.trim_start_matches('$').parse().ok();
    usd.filter(|usd| (0.0..=1e9).contains(usd)).ok_or("give an amount of 0 or more, such as 2.50")
}

#[derive(Serialize)]
struct Row<'a> {
    #[serde(flatten)]
    trial: WithAnswer<'a>,
    king: &'a Option<Trial>,
}

impl Eval {
    pub fn run(self, global: &Global) -> Result<Exit> {
        let app = App::open(global)?;
        let lane = app.lane();
        if let Some(author) = &self.private {
            return self.privately(global, &app, &author.parse()?);
        }
        let selection = self.problems.selection();
        // A mistyped id is reported before anything slow is prepared.
        lane.problems(&selection)?;
        if self.against.is_some() {
            return self.against_king(global, &app, &selection);
        }
        let problems = match self.all || !selection.0.is_empty() {
            true => joust_engine::Problems::Selected(selection),
            false => joust_engine::Problems::Weekly,
        };
        if self.output.is_some() {
            app.patch().map_err(|error| error.about("--output"))?;
        }
        let engine = || self.judging.apply(self.workers.engine(app.lane(), &self.isolation)?);
        let evaluation = if self.oracle {
            engine()?.eval(Contender::Oracle, &problems, None)?
        } else {
            let bundle = app.bundle(self.agent.as_deref())?;
            let engine = if self.silent_model {
                engine()?.with_silent_model()
            } else {
                engine()?.with_agents()
            };
            engine?.eval(Contender::Agent(&bundle), &problems, self.max_cost)?
        };
        if evaluation.unpaid > 0 {
            let unpaid = text::count(evaluation.unpaid, "problem");
            Bars.warn(&format!(
                "--max-cost is reached, with {unpaid} left; the score is for the others only"
            ));
        }
        let set_aside = set_aside(&evaluation.set_aside);
        let summary = show::quality_summary(&lane, &evaluation)?;
        if global.json {
            let rows = evaluation
                .trials
                .iter()
                .map(|(trial, king)| Ok(Row { trial: WithAnswer::load(&lane, trial)?, king }));
            output::json(
                &json!({ "mean_score": evaluation.mean_score(), "trials": rows.collect::<Result<Vec<_>>>()?, "set_aside": set_aside, "unpaid": evaluation.unpaid, "too_old": evaluation.too_old }),
            );
        } else {
            self.print(&evaluation, &summary);
        }
        if let Some(file) = &self.output {
            show::write_results(file, &app, &evaluation, self.oracle, self.workers.jobs.count())?;
        }
        if let Some(file) = &self.record {
            output::file(
                file,
                recording(&lane, evaluation.trials.iter().map(|(trial, _)| trial))?,
            )?;
        }
        evaluation.failure.map_or(Ok(Exit::Done), |error| {
            Err(joust_core::Error::machine(format!("a trial is void: {error}"), error.fix))
        })
    }

    fn against_king(&self, global: &Global, app: &App, selection: &Selection) -> Result<Exit> {
        let (lane, bundle) = (app.lane(), app.bundle(self.agent.as_deref())?);
        lane.known_king()?;
        let engine =
            self.judging.apply(self.workers.engine(app.lane(), &self.isolation)?)?.with_agents()?;
        let sparring = engine.against_king(&bundle, selection, self.max_cost)?;
        let set_aside = set_aside(&sparring.set_aside);
        if !global.json {
            show::sparring(&sparring);
            return Ok(Exit::Done);
        }
        let mut rows = Vec::new();
        for [own, king] in &sparring.trials {
            rows.push(json!(Row {
                trial: WithAnswer::load(&lane, own)?,
                king: &Some(king.clone())
            }));
        }
        let mut result = json!(sparring.summary);
        result["rule"] = json!(sparring.rule.name());
        result["verdict"] = json!(sparring.verdict);
        result["beats_king"] = json!(sparring.verdict == Verdict::Crowned);
        result["mean_score"] = json!(sparring.mean_score());
        result["trials"] = rows.into();
        result["set_aside"] = set_aside;
        output::json(&result);
        Ok(Exit::Done)
    }

    fn privately(&self, global: &Global, app: &App, author: &Author) -> Result<Exit> {
        let bundle = app.bundle(self.agent.as_deref())?;
        let engine =
            self.workers.engine(app.lane(), &self.isolation)?.with_agents()?.with_judge()?;
        let problems = engine.eval_privately(author, &bundle, self.max_cost)?;
        if global.json {
            output::json(
                &json!({ "mean_score": null, "trials": [], "sealed": true, "problems": problems }),
            );
        } else {
            say!(
                "Scored on {}. The score is sealed until {author} enters this bundle.",
                text::count(problems, "problem")
            );
        }
        Ok(Exit::Done)
    }

    fn print(&self, evaluation: &Evaluation, summary: &[String]) {
        let trials = || evaluation.trials.iter().map(|(trial, _)| trial);
        let row = |(trial, king): &(Trial, Option<Trial>)| {
            [
                trial.problem.to_string(),
                show::outcome(trial),
                king.as_ref().map_or("not run".to_owned(), show::outcome),
                show::reason(trial),
            ]
        };
        output::table(
            [
                "problem",
                if self.oracle { "oracle" } else { "agent" },
                "king's latest",
                "why it was lost",
            ],
            evaluation.trials.iter().map(row),
        );
        if let Some(mean) = evaluation.mean_score() {
            let resolved = trials().filter(|trial| show::is_resolved(trial)).count();
            let what = if trials().any(|trial| trial.graded_by.is_some()) {
                "Full marks on"
            } else {
                "Resolved"
            };
            say!("\n{what} {resolved} of {}: mean score {mean:.3}.", evaluation.trials.len());
        }
        summary.iter().for_each(|line| say!("{line}"));
        say!("Used {}; {}.", show::usage(trials()), show::isolation(!self.isolation.no_sandbox));
    }
}

/// Warns of the problems that were set aside, and lists them.
fn set_aside(problems: &[(ProblemId, String)]) -> serde_json::Value {
    if !problems.is_empty() {
        let count = text::count(problems.len(), "problem");
        Bars.warn(&format!("{count} set aside and not scored; `joust pool verify` says why"));
    }
    problems.iter().map(|(id, reason)| json!({ "id": id, "reason": reason })).collect()
}

/// The trials' model calls, as one file that the gateway can replay.
pub fn recording<'a>(lane: &Lane, trials: impl Iterator<Item = &'a Trial>) -> Result<String> {
    trials
        .filter_map(|trial| trial.exchanges_hash)
        .map(|hash| Ok(text::utf8(&lane.data(&hash)?.0)?.to_owned()))
        .collect()
}
