//! `joust pool build`

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::rc::Rc;

use clap::Args;
use console::style;
use jiff::Timestamp;
use joust_core::{Error, Result, text};
use joust_engine::pool::build::{BuildResults, Terms};
use joust_forge::{Address, Das, Forge, Repo, Settings};
use joust_patch::curate::{History, Which};

use super::run::{self, Run};
use super::source::Source;
use super::writer::Writer;
use crate::app::App;
use crate::exit::Exit;
use crate::flags::{Global, Isolation, Jobs};
use crate::output::say;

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
        let writer = Writer::chosen(app, self.writer.as_ref().filter(|_| !self.dry_run))?;
        let write_issue = writer.as_ref().map(|writer| writer.of_issues(app));
        let mut run = Run::new(app, runner.as_ref(), terms, write_issue.as_deref());
        for place in &histories {
            run.take(place, |pack| {
                let mut history = History::open(
                    pack,
                    place,
                    self.branch.as_deref(),
                    self.name.as_deref(),
                    self.since,
                )?;
                history.has_writer = self.writer.is_some();
                Ok(history)
            });
        }
        match &self.das {
            Some(url) => self.take_scored(&mut run, &Das::new(url)?, &addresses)?,
            None => self.take_merged(&mut run, &addresses)?,
        }
        if !self.dry_run {
            run.publish(self.output.as_deref())?;
        }
        run.finish(global, self.dry_run, |built| self.print(built))
    }

    fn print(&self, built: &BuildResults) {
        if built.added.len() + built.dropped.len() + built.known == 0 {
            let since = self.since.strftime("%F");
            return say!("Nothing was merged since {since}. Reach further back with --since.");
        }
        for dropped in &built.dropped {
            let reason = text::one_line(&dropped.reason, 800);
            say!("  {} {}: {reason}", style("dropped").yellow(), dropped.id);
        }
        run::print_added(built, self.dry_run);
        for source in &built.limited {
            say!("{source} reached --limit-per-repo. Run this again for more.");
        }
    }

    /// The histories to read, and the repositories to ask a forge about.
    fn sort_sources(&self, app: &App) -> Result<(Vec<String>, Vec<Address>)> {
        let mut histories = Vec::from_iter(self.git.iter().map(|typed| Source::place(app, typed)));
        let mut addresses = Vec::new();
        for typed in self.sources.iter().chain(&self.repo) {
            match Source::read(app, typed) {
                Ok(Source::History(place)) if self.das.is_none() => histories.push(place),
                _ => addresses.push(typed.parse()?),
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
            run.take_pulls(&forge, &address.repo, which, self.since);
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
            run.take_pulls(&forge, &repo, Which::Scored(das, scored), self.since);
        }
        Ok(())
    }
}

fn number(text: &str) -> Result<u64, &'static str> {
    text.trim().trim_start_matches('#').parse().map_err(|_| "give numbers, with commas between")
}

fn date(text: &str) -> Result<Timestamp, &'static str> {
    let midnight = |_| jiff::tz::Offset::UTC.to_timestamp(text.parse()?);
    text.parse().or_else(midnight).map_err(|_: jiff::Error| "write it as 2024-06-01")
}
