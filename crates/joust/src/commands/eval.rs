//! `joust eval`

use std::path::PathBuf;

use clap::Args;
use joust_compat::gitminer;
use joust_core::rule::{Summary, Verdict};
use joust_core::{Author, ProblemId, Result, Trial, text};
use joust_engine::arena::{files, known};
use joust_engine::pool::Selection;
use joust_engine::practice::{Contender, Evaluation, sparring};
use joust_engine::{Lane, Progress, pool, practice};
use serde::Serialize;

use crate::app::App;
use crate::exit::Exit;
use crate::flags::{Global, Isolation, Judging, Problems, Workers};
use crate::output::say;
use crate::progress::Bars;
use crate::show::WithAnswer;
use crate::{output, show};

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
    /// Duel with the king under the lane's rule, on practice problems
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
    king: Option<&'a Trial>,
}

#[derive(Serialize)]
struct SetAside<'a> {
    id: &'a ProblemId,
    reason: &'a str,
}

#[derive(Serialize)]
struct EvalResult<'a> {
    mean_score: Option<f64>,
    trials: Vec<Row<'a>>,
    set_aside: Vec<SetAside<'a>>,
    unpaid: usize,
    too_old: usize,
}

#[derive(Serialize)]
struct SparringResult<'a> {
    #[serde(flatten)]
    summary: &'a Summary,
    rule: &'a str,
    verdict: Verdict,
    beats_king: bool,
    mean_score: Option<f64>,
    trials: Vec<Row<'a>>,
    set_aside: Vec<SetAside<'a>>,
}

/// It has the fields of any other result, with nothing in them.
#[derive(Serialize)]
struct SealedResult {
    mean_score: (),
    trials: [(); 0],
    sealed: bool,
    problems: usize,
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
        pool::problems(lane, &selection)?;
        if self.against.is_some() {
            return self.against_king(global, &app, &selection);
        }
        let problems = match self.all || !selection.0.is_empty() {
            true => practice::Problems::Selected(selection),
            false => practice::Problems::Weekly,
        };
        if self.output.is_some() {
            app.patch().map_err(|error| error.about("--output"))?;
        }
        let runner = || self.judging.apply(self.workers.runner(app.lane(), &self.isolation)?);
        let evaluation = if self.oracle {
            practice::eval(&runner()?, Contender::Oracle, &problems, None)?
        } else {
            let bundle = app.bundle(self.agent.as_deref())?;
            let runner = if self.silent_model {
                runner()?.with_silent_model()
            } else {
                runner()?.with_agents()
            };
            practice::eval(&runner?, Contender::Agent(&bundle), &problems, self.max_cost)?
        };
        if evaluation.unpaid > 0 {
            let unpaid = text::count(evaluation.unpaid, "problem");
            Bars.warn(&format!(
                "--max-cost is reached, with {unpaid} left; the score is for the others only"
            ));
        }
        let set_aside = set_aside(&evaluation.set_aside);
        let summary = show::quality_summary(lane, &evaluation)?;
        if global.json {
            let rows = evaluation.trials.iter().map(|(trial, king)| {
                Ok(Row { trial: WithAnswer::load(lane, trial)?, king: king.as_ref() })
            });
            output::json(&EvalResult {
                mean_score: evaluation.mean_score(),
                trials: rows.collect::<Result<_>>()?,
                set_aside,
                unpaid: evaluation.unpaid,
                too_old: evaluation.too_old,
            });
        } else {
            self.print(&evaluation, &summary);
        }
        if let Some(file) = &self.output {
            let results = gitminer::results::results(
                lane,
                app.patch()?,
                &evaluation,
                self.oracle,
                self.workers.jobs.count(),
            )?;
            output::file(file, files::json(&results))?;
        }
        if let Some(file) = &self.record {
            output::file(file, recording(lane, evaluation.trials.iter().map(|(trial, _)| trial))?)?;
        }
        evaluation.failure.map_or(Ok(Exit::Done), |error| {
            Err(joust_core::Error::machine(format!("a trial is void: {error}"), error.fix))
        })
    }

    fn against_king(&self, global: &Global, app: &App, selection: &Selection) -> Result<Exit> {
        let lane = app.lane();
        let bundle = app.bundle(self.agent.as_deref())?;
        known::king(lane)?;
        let runner =
            self.judging.apply(self.workers.runner(app.lane(), &self.isolation)?)?.with_agents()?;
        let sparring = sparring::against_king(&runner, &bundle, selection, self.max_cost)?;
        let set_aside = set_aside(&sparring.set_aside);
        if !global.json {
            show::sparring(&sparring);
            return Ok(Exit::Done);
        }
        let mut rows = Vec::new();
        for [own, king] in &sparring.trials {
            rows.push(Row { trial: WithAnswer::load(lane, own)?, king: Some(king) });
        }
        output::json(&SparringResult {
            summary: &sparring.summary,
            rule: sparring.rule.name(),
            verdict: sparring.verdict,
            beats_king: sparring.verdict == Verdict::Crowned,
            mean_score: sparring.mean_score(),
            trials: rows,
            set_aside,
        });
        Ok(Exit::Done)
    }

    fn privately(&self, global: &Global, app: &App, author: &Author) -> Result<Exit> {
        let bundle = app.bundle(self.agent.as_deref())?;
        let runner =
            self.workers.runner(app.lane(), &self.isolation)?.with_agents()?.with_judge()?;
        let problems = practice::eval_privately(&runner, author, &bundle, self.max_cost)?;
        if global.json {
            output::json(&SealedResult { mean_score: (), trials: [], sealed: true, problems });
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
fn set_aside(problems: &[(ProblemId, String)]) -> Vec<SetAside<'_>> {
    show::warn_of_set_aside(problems.len());
    problems.iter().map(|(id, reason)| SetAside { id, reason }).collect()
}

/// The trials' model calls, as one file that the gateway can replay.
pub fn recording<'a>(lane: &Lane, trials: impl Iterator<Item = &'a Trial>) -> Result<String> {
    trials
        .filter_map(|trial| trial.exchanges_hash)
        .map(|hash| Ok(text::utf8(&lane.data(&hash)?.0)?.to_owned()))
        .collect()
}
