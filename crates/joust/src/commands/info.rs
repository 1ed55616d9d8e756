//! `joust info`

use clap::Args;
use console::style;
use joust_core::{Result, text};
use joust_engine::pool::cutoff;
use joust_engine::{Progress, pool};
use joust_ledger::PoolProblem;
use joust_ledger::pool::ProblemSummary;
use joust_pack::Part;
use joust_patch::facets::Details;
use joust_patch::problem::Lock;
use serde::Serialize;

use crate::app::App;
use crate::exit::Exit;
use crate::flags::Global;
use crate::output::say;
use crate::progress::Bars;
use crate::{output, show};

#[derive(Args)]
pub struct Info {
    /// The problem, as `joust problems` lists it
    id: String,
}

#[derive(Serialize)]
struct ProblemInfo {
    #[serde(flatten)]
    listed: ProblemSummary,
    weight: f64,
    too_old: bool,
    #[serde(flatten)]
    details: Option<Details>,
    question: Vec<Part>,
}

impl Info {
    pub fn run(self, global: &Global) -> Result<Exit> {
        let app = App::open(global)?;
        let lane = app.lane();
        let problem = pool::practice_problem(lane, self.id.trim())?;
        let cutoff = cutoff::of(lane)?.filter(|cutoff| cutoff.leaves_out(&problem.facets));
        if let Some(cutoff) = &cutoff {
            Bars.warn(&format!(
                "this is older than the model's cutoff, {}, so shards and rounds leave it out",
                cutoff.date
            ));
        }
        let shown = ProblemInfo::of(&app, problem)?;
        if global.json {
            output::json(&shown);
            return Ok(Exit::Done);
        }
        shown.print();
        let run = format!("run --problem {}", shown.listed.id);
        output::suggestions(
            &app.arena.root,
            &[
                ("see the reference", &format!("{run} --show-ref")),
                ("try your agent", &format!("{run} --agent AGENT --score")),
            ],
        );
        Ok(Exit::Done)
    }
}

#[derive(Serialize)]
struct WholeProblem<'a> {
    #[serde(flatten)]
    info: &'a ProblemInfo,
    held_out: bool,
    lock: Option<&'a Lock>,
    reference: Vec<Part>,
}

/// For `pool show`, which keeps nothing from the operator.
pub fn show_whole(global: &Global, app: &App, id: &str) -> Result<Exit> {
    let lane = app.lane();
    let problem = pool::problem(lane, id.trim())?;
    let pack = lane.pack.info();
    let mut reference = Vec::new();
    if pack.has_references {
        reference =
            pack.present.answer(&lane.pack.reference(&lane.data(&problem.digest)?)?, None)?;
    }
    let held_out = problem.held_out;
    let info = &ProblemInfo::of(app, problem)?;
    let lock = info.details.as_ref().and_then(|details| details.lock.as_ref());
    if global.json {
        output::json(&WholeProblem { info, held_out, lock, reference });
        return Ok(Exit::Done);
    }
    info.print();
    if let Some(lock) = lock {
        let date =
            lock.date.map(|date| format!(", as of {}", date.strftime("%F"))).unwrap_or_default();
        say!("{}\n  Python 3.{}{date}", style("Environment").bold(), lock.python_minor);
        lock.packages.iter().for_each(|pin| say!("  {}", text::one_line(pin, 300)));
        say!();
    }
    say!("It is {}. Its reference follows.", if held_out { "held out" } else { "for practice" });
    show::parts(&reference);
    Ok(Exit::Done)
}

impl ProblemInfo {
    fn of(app: &App, problem: PoolProblem) -> Result<Self> {
        let lane = app.lane();
        let data = lane.data(&problem.digest)?;
        Ok(Self {
            details: app.patch().ok().map(|_| Details::of(&data)).transpose()?,
            question: lane.pack.info().present.question(&data)?,
            weight: problem.weight,
            too_old: cutoff::of(lane)?.is_some_and(|cutoff| cutoff.leaves_out(&problem.facets)),
            listed: problem.into(),
        })
    }

    fn print(&self) {
        let Self { listed: ProblemSummary { id, title, facets }, weight, details, .. } = self;
        let Some(details) = details else {
            say!(
                "{}\n{id}: {}, {}",
                style(text::one_line(title, 300)).bold(),
                text::one_line(&facets.repo, 200),
                facets.difficulty
            );
            show::parts(&self.question);
            return say!();
        };
        let stats = &details.diff_stats;
        let site = details.repo_url.as_deref().filter(|url| url.starts_with("https://github.com/"));
        let link = |kind: &str, number: u64| match site {
            Some(site) => format!("{}/{kind}/{number}", site.trim_end_matches(".git")),
            None => format!("#{number}"),
        };
        let facts = [
            ("id", Some(id.to_string())),
            ("repository", Some(facets.repo.clone())),
            ("base commit", details.base_commit.clone()),
            ("issue", details.issue_number.map(|number| link("issues", number))),
            ("pull request", details.pr_number.map(|number| link("pull", number))),
            ("merged", facets.date.map(|date| date.strftime("%Y-%m-%d").to_string())),
            ("category", Some(facets.category.clone())),
            ("difficulty", Some(format!("{}, weight {weight}", facets.difficulty))),
            ("test command", shlex::try_join(details.test_cmd.iter().map(String::as_str)).ok()),
            ("reference", Some(format!("+{} -{} lines", stats.add, stats.remove))),
            ("baseline", facets.baseline.map(|baseline| format!("{baseline:.2} of 30"))),
            ("DAS score", details.das_score.map(|score| format!("{score:.4}"))),
        ];
        say!("{}\n", style(text::one_line(title, 300)).bold());
        for (name, fact) in facts {
            fact.inspect(|fact| say!("  {:<13} {}", style(name).dim(), text::one_line(fact, 1000)));
        }
        say!("\n{}", style("Issue").bold());
        text::printable(details.issue_body.trim()).lines().for_each(|line| say!("  {line}"));
        if !details.context_files.is_empty() {
            say!("\n{}", style("Context files").bold());
            for path in &details.context_files {
                say!("  {}", text::one_line(path.as_str(), 300));
            }
        }
        say!();
    }
}
