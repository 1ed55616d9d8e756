//! `joust pool build`

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use clap::Args;
use console::style;
use jiff::Timestamp;
use joust_compat::gitminer;
use joust_core::{Error, Result, text};
use joust_engine::pool::build::{BuildResults, Builder, Terms, Writer};
use joust_engine::trial::JudgeSession;
use joust_engine::{Progress, pool};
use joust_forge::{Address, Das, Forge, Repo, Settings};
use joust_gateway::{Gateway, Pin};
use joust_pack::Data;
use joust_patch::curate;
use joust_patch::curate::{History, Pulls, Which};
use serde::Serialize;

use crate::app::App;
use crate::exit::Exit;
use crate::flags::{Global, Isolation, Jobs};
use crate::output;
use crate::output::say;
use crate::progress::Bars;

#[derive(Args)]
pub struct Build {
    /// A git repository's folder, for its history; or a repository on a forge, as owner/name or by
    /// its address, for its pull requests [default: `forge.repo`]
    #[arg(value_name = "SOURCE")]
    sources: Vec<String>,
    /// A SOURCE
    #[arg(long, value_name = "SOURCE")]
    repo: Vec<String>,
    /// Read this repository's history, and ask no forge
    #[arg(long, value_name = "FOLDER_OR_URL", conflicts_with = "das")]
    git: Vec<String>,
    /// Take the pull requests that Gittensor has scored, of every repository or of each SOURCE
    #[arg(long, value_name = "URL", num_args = 0..=1, default_missing_value = Das::URL)]
    das: Option<String>,
    /// Only these pull requests, even if they were dropped before
    #[arg(long, value_name = "N,N", value_delimiter = ',', value_parser = number, conflicts_with = "git")]
    pr_numbers: Vec<u64>,
    /// Leave out what was merged before this date
    #[arg(long, value_name = "DATE", default_value = "2024-06-01", value_parser = date)]
    since: Timestamp,
    /// The most new problems from one repository
    #[arg(long, value_name = "N", default_value = "50", visible_alias = "limit")]
    limit_per_repo: NonZeroUsize,
    /// How much of each repository's problems to keep for crowns
    #[arg(long, value_name = "SHARE", default_value = "50%", value_parser = super::share, alias = "held-out")]
    hold_out: f64,
    /// The branch, tag or commit whose history is read [default: HEAD]
    #[arg(long, value_name = "NAME")]
    branch: Option<String>,
    /// What to call the repository whose history is read [default: its remote's owner/name]
    #[arg(long, value_name = "OWNER/NAME")]
    name: Option<String>,
    /// The variable that holds the forge's token [default: `forge.token_env`]
    #[arg(long, value_name = "NAME")]
    token_env: Option<String>,
    /// Also write the new practice problems here, as a gitminer pool
    #[arg(long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Have a model write the issue of each change from a history, from the tests that it fixes
    /// [default MODEL: the lane's]
    #[arg(long, value_name = "MODEL", num_args = 0..=1, require_equals = true)]
    writer: Option<Option<String>>,
    /// Judge again what earlier builds dropped
    #[arg(long)]
    again: bool,
    /// Apply the rules, but run no test and store nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    jobs: Jobs,
    #[command(flatten)]
    isolation: Isolation,
}

#[derive(Serialize)]
struct Report<'a> {
    dry_run: bool,
    #[serde(flatten)]
    built: &'a BuildResults,
    private: Vec<String>,
    failed: Vec<FailedSource>,
}

#[derive(Serialize)]
struct FailedSource {
    source: String,
    reason: String,
}

/// What has been done so far.
struct Run<'a> {
    app: &'a App,
    builder: Builder<'a>,
    private: Vec<String>,
    failures: Vec<(String, Error)>,
}

impl Build {
    pub fn run(self, global: &Global, app: &App) -> Result<Exit> {
        let (histories, addresses) = self.sort_sources(app)?;
        let runner = (!self.dry_run).then(|| self.isolation.runner(app.lane(), self.jobs.count()));
        let runner = runner.transpose()?;
        let terms = Terms {
            limit: self.limit_per_repo.get(),
            held_out: self.hold_out,
            again: self.again || !self.pr_numbers.is_empty(),
        };
        let pack = app.patch()?;
        let write_issue = self.writer(app)?.map(|(pin, gateway)| {
            move |problem: &Data, criteria: &Data| {
                let model = JudgeSession::new(&pin, Some(&gateway)).named("the writer");
                curate::writer::rewrite(pack, &model, problem, criteria)
            }
        });
        let mut builder =
            Builder::new(app.lane(), runner.as_ref(), &Bars, terms, curate::likenesses);
        builder.writer = write_issue.as_ref().map(|write| write as Writer);
        let mut run = Run { app, builder, private: Vec::new(), failures: Vec::new() };
        for place in &histories {
            let branch = self.branch.as_deref();
            let name = self.name.as_deref();
            let history = History::open(app.patch()?, place, branch, name, self.since);
            let built = history.and_then(|mut history| {
                history.has_writer = self.writer.is_some();
                run.builder.build(&mut history)
            });
            run.failures.extend(built.err().map(|error| (place.clone(), error)));
        }
        match &self.das {
            Some(url) => self.take_scored(&mut run, &Das::new(url)?, &addresses)?,
            None => self.take_merged(&mut run, &addresses)?,
        }
        if !self.dry_run {
            super::publish(app)?;
            self.output.iter().try_for_each(|folder| write(app, &run.builder.built, folder))?;
        }
        self.finish(global, run)
    }

    fn writer(&self, app: &App) -> Result<Option<(Pin, Gateway)>> {
        let Some(name) = self.writer.as_ref().filter(|_| !self.dry_run) else { return Ok(None) };
        let mut model = app.lane().model()?.clone();
        model.name = name.clone().unwrap_or(model.name);
        Ok(Some((
            model.pin(),
            app.lane().gateway(&model).map_err(|error| error.about("the writer"))?,
        )))
    }

    /// The histories to read, and the repositories to ask a forge about.
    fn sort_sources(&self, app: &App) -> Result<(Vec<String>, Vec<Address>)> {
        let place = |typed: &String| app.arena.path(Path::new(typed)).display().to_string();
        let mut histories = Vec::from_iter(self.git.iter().map(place));
        let mut addresses = Vec::new();
        for source in self.sources.iter().chain(&self.repo) {
            let is_path = source.starts_with(['.', '/']) || source.starts_with("file:");
            if self.das.is_none() && (is_path || Path::new(&place(source)).is_dir()) {
                histories.push(place(source));
            } else {
                addresses.push(source.parse()?);
            }
        }
        if histories.is_empty() && addresses.is_empty() && self.das.is_none() {
            let own = app.arena.config.forge.as_ref().and_then(|forge| forge.repo.as_ref());
            let fix = "give a git repository's folder, a repository's owner/name, or --das";
            let own = own.ok_or_else(|| Error::input("there is nothing to build from", fix))?;
            addresses.push(own.as_str().parse()?);
        }
        if !self.pr_numbers.is_empty() && (addresses.len() != 1 || !histories.is_empty()) {
            let fix = "name it with --repo owner/name";
            return Err(Error::input("--pr-numbers needs one repository on a forge", fix));
        }
        if (self.branch.is_some() || self.name.is_some()) && histories.len() != 1 {
            let fix = "give one git repository's folder, or its URL with --git";
            return Err(Error::input("--branch and --name are for one history", fix));
        }
        Ok((histories, addresses))
    }

    fn forge(&self, settings: Settings) -> Result<Rc<Forge>> {
        let settings = match &self.token_env {
            Some(variable) => settings.with_token(variable)?,
            None => settings,
        };
        Forge::new(&settings).map(Rc::new)
    }

    fn take_merged(&self, run: &mut Run, addresses: &[Address]) -> Result<()> {
        let configured = run.app.arena.config.forge.as_ref();
        let all = Vec::from_iter(addresses.iter().map(|it| Settings::of(it, configured)));
        let Some(first) = all.first() else { return Ok(()) };
        if all.iter().any(|other| !other.is_same_forge(first)) {
            let fix = "build from one forge at a time";
            return Err(Error::input("these repositories are on different forges", fix));
        }
        let forge = self.forge(first.clone())?;
        for address in addresses {
            let numbers = Some(&self.pr_numbers).filter(|numbers| !numbers.is_empty());
            let which = numbers.map_or(Which::Closed, |numbers| Which::Numbers(numbers));
            self.take(run, &forge, &address.repo, which);
        }
        Ok(())
    }

    fn take_scored(&self, run: &mut Run, das: &Das, only: &[Address]) -> Result<()> {
        let forge = self.forge(Settings::github(run.app.arena.config.forge.as_ref()))?;
        let mut by_repo: BTreeMap<Repo, Vec<_>> = BTreeMap::new();
        for scored in das.merged()? {
            let is_named = |named: &Address| named.repo.is(&scored.repository);
            let numbers = &self.pr_numbers;
            if (only.is_empty() || only.iter().any(is_named))
                && (numbers.is_empty() || numbers.contains(&scored.pull_request_number))
            {
                by_repo.entry(scored.repository.clone()).or_default().push(scored);
            }
        }
        if let Some(absent) = only.iter().find(|it| by_repo.keys().all(|repo| !repo.is(&it.repo))) {
            let message = format!("Gittensor lists no such merged pull request of {}", absent.repo);
            return Err(Error::missing(message, "check the name, or leave out --das"));
        }
        for (repo, scored) in by_repo {
            self.take(run, &forge, &repo, Which::Scored(das, scored));
        }
        Ok(())
    }

    /// One repository's failure does not stop the others.
    fn take(&self, run: &mut Run, forge: &Rc<Forge>, repo: &Repo, which: Which) {
        let built = run
            .app
            .patch()
            .and_then(|pack| Pulls::open(pack, forge, repo, which, self.since))
            .and_then(|mut pulls| {
                let repository = &pulls.repository;
                run.private.extend(repository.private.then(|| repository.full_name.to_string()));
                run.builder.build(&mut pulls)
            });
        run.failures.extend(built.err().map(|error| (repo.to_string(), error)));
    }

    fn finish(&self, global: &Global, run: Run) -> Result<Exit> {
        let Run { app, builder, private, mut failures } = run;
        let built = &builder.built;
        let failed = |(source, error): &(String, Error)| FailedSource {
            source: source.clone(),
            reason: error.with_fix(),
        };
        let failed = failures.iter().map(failed).collect();
        let report = Report { dry_run: self.dry_run, built, private, failed };
        let seen = built.added.len() + built.dropped.len() + built.known;
        if global.json {
            output::json(&report);
        } else if seen > 0 {
            print(&report);
        } else if failures.is_empty() {
            let since = self.since.strftime("%F");
            say!("Nothing was merged since {since}. Reach further back with --since.");
        }
        let lane = app.lane().config();
        for name in report.private.iter().filter(|name| !lane.is_never_public(name)) {
            Bars.warn(&format!(
                "{name} is private, and practice problems are published in lanes/; to keep its own \
                 out, list it in the lane's `never_public` and run this again"
            ));
        }
        let last = failures.pop();
        failures.iter().for_each(|(_, error)| Bars.warn(&error.with_fix()));
        last.map_or(Ok(Exit::Done), |(_, error)| Err(error))
    }
}

fn write(app: &App, built: &BuildResults, folder: &Path) -> Result<()> {
    built.added.iter().filter(|added| !added.held_out).try_for_each(|added| {
        gitminer::write_problem(
            &app.lane().data(&pool::problem(app.lane(), added.id.as_str())?.digest)?,
            folder,
        )
    })
}

fn print(Report { dry_run, built, .. }: &Report) {
    for dropped in &built.dropped {
        let reason = text::one_line(&dropped.reason, 800);
        say!("  {} {}: {reason}", style("dropped").yellow(), dropped.id);
    }
    if !built.added.is_empty() {
        say!();
        let rows = built.added.iter().map(|added| {
            let kind = if added.held_out { "held-out" } else { "practice" };
            let kind = if *dry_run { "" } else { kind };
            [added.id.to_string(), kind.to_owned(), text::one_line(&added.title, 100)]
        });
        output::table([if *dry_run { "to verify" } else { "added" }, "", "title"], rows);
    }
    let added = text::count(built.added.len(), "problem");
    let dropped = built.dropped.len();
    let held_out = built.added.iter().filter(|added| added.held_out).count();
    let done = match dry_run {
        true => format!("Would verify {added}"),
        false => format!("Added {added}, verified, of which {held_out} held out"),
    };
    say!("\n{done}. {dropped} dropped, {} known already.", built.known);
    for source in &built.limited {
        say!("{source} reached --limit-per-repo. Run this again for more.");
    }
}

fn number(text: &str) -> Result<u64, &'static str> {
    text.trim().trim_start_matches('#').parse().map_err(|_| "give numbers, with commas between")
}

fn date(text: &str) -> Result<Timestamp, &'static str> {
    let midnight = |_| jiff::tz::Offset::UTC.to_timestamp(text.parse()?);
    text.parse().or_else(midnight).map_err(|_: jiff::Error| "write it as 2024-06-01")
}
