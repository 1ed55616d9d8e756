//! The commands and flags that come from Kata, and belong to no command of joust's own.

mod decide;
mod score;

use std::path::PathBuf;

use clap::Args;
use joust_core::{Error, Result, text};
use joust_engine::shard::kata::variable;

pub use self::{
    decide::{Challenged, InspectPr, Promote},
    score::{Evaluate, Exhibition},
};
use crate::cli::Global;

const MOST_LIST_MB: u64 = 16;

#[derive(Args, Default)]
pub struct Root {
    /// Kata's name for -C [default: KATA_ROOT]
    #[arg(long, value_name = "DIR")]
    public_root: Option<PathBuf>,
}

impl Root {
    pub fn of(&self, global: &Global) -> Global {
        let arena = self
            .public_root
            .clone()
            .or(global.arena.clone())
            .or_else(|| variable("KATA_ROOT").map(PathBuf::from));
        Global { arena, ..global.clone() }
    }
}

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
