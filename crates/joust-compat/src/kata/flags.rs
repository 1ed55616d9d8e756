//! The flags that come from Kata's commands.

use std::path::{Path, PathBuf};

use clap::Args;
use joust_core::{Error, Result, text};
use joust_engine::arena::bundles;
use joust_engine::pool::Selection;
use joust_engine::{Lane, Progress, pool};

use super::benchmark::{self, Source};
use super::run::{Contender, Run};
use super::sample::variable;

const MOST_LIST_MB: u64 = 16;

/// The files that a pull request changes.
#[derive(Args)]
pub struct ChangedPaths {
    /// A file that the pull request changes, from the repository's top. May be repeated
    #[arg(long, value_name = "PATH")]
    changed_path: Vec<String>,
    /// A file that lists those, one on each line
    #[arg(long, value_name = "FILE")]
    changed_path_file: Option<PathBuf>,
}

impl ChangedPaths {
    pub fn read(&self) -> Result<Vec<String>> {
        let mut paths = self.changed_path.clone();
        if let Some(file) = &self.changed_path_file {
            let wrong = |why: String| {
                Error::input(why, "give a list such as `git diff --name-only` prints")
            };
            let read = || {
                let bytes = joust_pack::read::at_most(file, MOST_LIST_MB << 20, "");
                Ok::<_, Error>(
                    text::utf8(&bytes.map_err(|error| wrong(error.message))?)?.to_owned(),
                )
            };
            paths.extend(
                read()
                    .map_err(|error| error.about(file.display()))?
                    .split(['\n', '\r'])
                    .map(str::to_owned),
            );
        }
        let paths = paths
            .iter()
            .map(|path| path.trim().trim_start_matches("./").trim_matches('/').to_owned());
        Ok(paths.filter(|path| !path.is_empty()).collect())
    }
}

#[derive(Args)]
#[command(next_help_heading = "Kata's options")]
#[group(id = "scoring")]
pub struct Scoring {
    /// Where the run's folder goes [default: runs/]
    #[arg(long, value_name = "DIR")]
    output_root: Option<PathBuf>,
    /// Score on this project. May be repeated [default: KATA_SN60_PROJECT_KEYS, or else all]
    #[arg(long, value_name = "ID")]
    sn60_project_key: Vec<String>,
    /// Runs on each project [default: the lane's `ranked.replicas`]
    #[arg(long, value_name = "N")]
    sn60_replicas_per_project: Option<usize>,
    /// Import this ScaBench file first
    #[arg(long, value_name = "FILE")]
    sn60_benchmark_file: Option<PathBuf>,
    /// Import the one in this copy of Bitsec's sandbox. Nothing else in it is used [default: KATA_SN60_SANDBOX_ROOT]
    #[arg(long, value_name = "DIR")]
    sn60_sandbox_root: Option<PathBuf>,
    /// Recorded in the summary
    #[arg(long, value_name = "COMMIT")]
    sn60_sandbox_commit: Option<String>,
}

impl Scoring {
    /// A lone duel. Imports the benchmark, if one is named.
    pub fn run<'a>(
        &self,
        lane: &Lane,
        progress: &dyn Progress,
        king: Contender,
        candidates: Vec<Contender>,
    ) -> Result<Run<'a>> {
        let mut keys = Selection(self.sn60_project_key.clone());
        if keys.0.is_empty() {
            let listed = variable("KATA_SN60_PROJECT_KEYS").unwrap_or_default();
            keys.0.extend(
                listed.split(',').map(str::trim).filter(|key| !key.is_empty()).map(str::to_owned),
            );
        }
        let sandbox = self
            .sn60_sandbox_root
            .clone()
            .or_else(|| variable("KATA_SN60_SANDBOX_ROOT").map(PathBuf::from));
        if let Some(file) = self
            .sn60_benchmark_file
            .clone()
            .or(sandbox.as_ref().map(|root| root.join(benchmark::IN_SANDBOX)))
        {
            let skipped = pool::import(lane, &file, &keys, false, progress)?.skipped;
            skipped
                .iter()
                .for_each(|skipped| progress.warn(&format!("skipped {}", skipped.reason)));
            Source::note(lane, &file)?;
        }
        // A mistyped key is reported before anything slow is prepared.
        pool::problems(lane, &keys)?;
        let source = Source {
            sandbox_root: sandbox.unwrap_or_default().display().to_string(),
            sandbox_commit: self.sn60_sandbox_commit.clone().unwrap_or_default(),
            ..Source::of(lane)?
        };
        let output_root = self.output_root.clone().unwrap_or_else(|| lane.arena.root.join("runs"));
        Ok(Run {
            king,
            candidates,
            is_round: false,
            keys,
            replicas: self.sn60_replicas_per_project,
            source,
            output_root,
            progress: None,
        })
    }
}

pub fn contender(lane: &Lane, id: &str, typed: &Path) -> Result<Contender> {
    let path = lane.arena.path(typed);
    Ok(Contender {
        id: id.to_owned(),
        bundle: bundles::read(lane, &path)?,
        path: fs_err::canonicalize(path)?,
    })
}
