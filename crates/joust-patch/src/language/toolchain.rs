//! Finds the real programs behind a language's names. A version manager's shims could not run in
//! the sandbox.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;

use fs_err as fs;
use joust_core::{Error, Result};
use joust_pack::process;
use serde::{Deserialize, Serialize};

use super::Repository;

#[derive(Default, Serialize, Deserialize)]
pub struct Toolchain {
    pub version: String,
    pub variables: BTreeMap<String, String>,
    /// What the sandbox must show.
    pub shown: Vec<PathBuf>,
    /// Where the host may have a later release of the project.
    pub hidden: Vec<PathBuf>,
    /// Each program, and when it was installed.
    programs: Vec<(PathBuf, Option<SystemTime>)>,
}

impl Toolchain {
    /// Whether every program is still the one that was found.
    pub fn is_fresh(&self) -> bool {
        self.programs.iter().all(|(file, time)| modified(file) == *time)
    }

    pub fn new(version: &str) -> Self {
        Self { version: version.trim().to_owned(), ..Self::default() }
    }

    /// Shows a program with its libraries. Not its whole prefix, which can be a home folder.
    #[must_use]
    pub fn with_program(mut self, program: impl Into<PathBuf>) -> Self {
        let program = program.into();
        let program = fs::canonicalize(&program).unwrap_or(program);
        self.programs.push((program.clone(), modified(&program)));
        let prefix = prefix(&program);
        let libraries = ["lib", "lib64", "libexec"].map(|name| prefix.join(name));
        self.showing(libraries).showing([program])
    }

    #[must_use]
    pub fn showing(mut self, paths: impl IntoIterator<Item = PathBuf>) -> Self {
        self.shown.extend(paths.into_iter().filter(|path| path.exists()));
        self
    }

    /// A value for `PATH`, with the toolchain's programs ahead of `rest`.
    pub fn path(&self, rest: &str) -> String {
        let folders = self.programs.iter().filter_map(|(program, _)| program.parent());
        folders.map(|folder| format!("{}:", folder.display())).collect::<String>() + rest
    }
}

/// The folder that holds a program's `bin`.
pub fn prefix(program: &Path) -> PathBuf {
    program.ancestors().nth(2).unwrap_or(program).to_owned()
}

fn modified(file: &Path) -> Option<SystemTime> {
    fs::metadata(file).and_then(|meta| meta.modified()).ok()
}

pub struct Finder<'a> {
    pub repository: &'a Repository<'a>,
    /// Programs are asked from here. It holds the files by which the repository chooses their versions.
    pub folder: &'a Path,
}

impl Finder<'_> {
    /// `install` completes "install ...".
    pub fn program(&self, name: &str, install: &str) -> Result<PathBuf> {
        let Repository { system, overrides, .. } = self.repository;
        let chosen = overrides.toolchain.as_ref().map(|prefix| prefix.join("bin").join(name));
        let found = chosen.and_then(|program| system.which(&program.to_string_lossy()));
        found.or_else(|| system.which(name)).ok_or_else(|| {
            let place = if system.image().is_some() { "in the image" } else { "on PATH" };
            Error::machine(
                format!("its tests need `{name}`, which is not {place}"),
                format!("install {install}"),
            )
        })
    }

    pub fn ask(&self, program: &Path, arguments: &[&str], install: &str) -> Result<String> {
        let Repository { system, overrides, .. } = self.repository;
        let mut command = Command::new(program);
        command.args(arguments).current_dir(self.folder).envs(&overrides.env);
        let doing = format!("start {}", program.display());
        process::run_on(system, &mut command, &doing, &format!("install {install}"))
    }
}
