//! `joust cache`

use std::collections::BTreeMap;
use std::path::Path;

use clap::Args;
use console::style;
use joust_core::{Result, text};
use joust_engine::pool::{cutoff, shard};
use joust_engine::{Progress, pool};
use joust_ledger::PoolProblem;
use serde::Serialize;

use crate::app::App;
use crate::exit::Exit;
use crate::flags::Global;
use crate::output;
use crate::output::say;
use crate::progress::Bars;

#[derive(Args)]
pub struct Cache {
    /// Only repositories with this in their name
    #[arg(long, value_name = "TEXT")]
    repo: Option<String>,
    /// Only what this week's shard needs
    #[arg(long)]
    shard: bool,
}

#[derive(Serialize)]
struct CachedRepo<'a> {
    repo: &'a str,
    problems: usize,
    cached: usize,
    /// Of the first problem that could not be fetched.
    error: Option<String>,
}

#[derive(Serialize)]
struct CacheContents<'a> {
    cache: &'a Path,
    repos: &'a [CachedRepo<'a>],
}

impl Cache {
    pub fn run(self, global: &Global) -> Result<Exit> {
        let app = App::open(global)?;
        let lane = app.lane();
        let (problems, too_old) = match self.shard {
            true => shard::draw(lane, Default::default())
                .map(|shard| (shard.problems, shard.too_old))?,
            false => pool::practice_problems(lane)?,
        };
        cutoff::note(lane, too_old).inspect(|note| Bars.warn(note));
        let wanted = self.repo.unwrap_or_default().to_lowercase();
        let mut repos = BTreeMap::<&str, Vec<_>>::new();
        for problem in &problems {
            repos.entry(&problem.facets.repo).or_default().push(problem);
        }
        repos.retain(|repo, _| repo.to_lowercase().contains(&wanted));
        if repos.is_empty() {
            return Err(joust_core::Error::input(
                format!("no repository has `{}` in its name", text::one_line(&wanted, 80)),
                "`joust problems` lists them",
            ));
        }

        let mut all = Vec::new();
        for (repo, problems) in repos {
            let fetched = fetch(&app, repo, &problems)?;
            if !global.json {
                fetched.print();
            }
            all.push(fetched);
        }
        let folder = &app.arena.cache;
        let ready = all.iter().filter(|repo| repo.error.is_none()).count();
        if global.json {
            output::json(&CacheContents { cache: folder, repos: &all });
        } else {
            say!("\nRepositories in {}: {ready} of {}.", folder.display(), all.len());
        }
        Ok(if ready == all.len() { Exit::Done } else { Exit::MachineFailed })
    }
}

fn fetch<'a>(app: &App, repo: &'a str, problems: &[&PoolProblem]) -> Result<CachedRepo<'a>> {
    let mut fetched = CachedRepo { repo, problems: problems.len(), cached: 0, error: None };
    Bars.begin(&format!("Fetching {}", text::one_line(repo, 80)), problems.len());
    for problem in problems {
        match app.lane().pack.fetch(&app.lane().data(&problem.digest)?) {
            Ok(()) => fetched.cached += 1,
            Err(error) => drop(fetched.error.get_or_insert(error.with_fix())),
        }
        Bars.advance();
    }
    Bars.end();
    Ok(fetched)
}

impl CachedRepo<'_> {
    fn print(&self) {
        let repo = text::one_line(self.repo, 80);
        let problems = text::count(self.problems, "problem");
        match &self.error {
            None => say!("  {}  {repo}, for {problems}", style("cached").green()),
            Some(error) => say!(
                "  {}  {repo}, for {} of {problems}: {}",
                style("failed").red(),
                self.problems - self.cached,
                text::one_line(error, 800)
            ),
        }
    }
}
