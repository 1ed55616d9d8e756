//! Finds the real interpreter behind a name. A shim would cost more than a trial does, and could
//! not run in the sandbox.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;

use fs_err as fs;
use joust_core::{Error, Result};
use joust_sandbox::System;
use pep440_rs::{Version, VersionSpecifiers};
use serde::{Deserialize, Serialize};

use crate::{Cache, process};

/// What joust's own Python files need.
const OLDEST: &str = ">=3.9";
const PROBE: &str = "import json, os, platform, site, sys
prefix = os.path.realpath(sys.base_prefix)
print(json.dumps(dict(
    executable=os.path.realpath(getattr(sys, '_base_executable', sys.executable)),
    version=platform.python_version(), prefix=prefix, site=site.getsitepackages([prefix]))))";

#[derive(Clone, Serialize, Deserialize)]
pub struct Interpreter {
    pub executable: PathBuf,
    pub version: String,
    pub prefix: PathBuf,
    /// Where the host's own packages are.
    pub site: Vec<PathBuf>,
    modified: Option<SystemTime>,
}

impl Interpreter {
    /// What it needs to run. Not its whole prefix, which can be a home folder.
    pub(super) fn files(&self) -> impl Iterator<Item = PathBuf> {
        let libraries = ["lib", "lib64"].map(|folder| self.prefix.join(folder));
        libraries.into_iter().filter(|folder| folder.exists()).chain([self.executable.clone()])
    }

    /// `chosen` is the operator's word and is final. Otherwise `python3` if the project's
    /// `requires` allows it, or else the oldest other Python that it does.
    pub fn find(
        cache: &Cache,
        system: &System,
        chosen: Option<&str>,
        requires: Option<&str>,
    ) -> Result<Self> {
        let key =
            (system, chosen, requires, ["PATH", "PYENV_VERSION"].map(|name| system.variable(name)));
        cache.value(
            "pythons",
            &key,
            |found: &Self| found.modified == modified(&found.executable),
            || match chosen {
                Some(version) if version.starts_with(|c: char| c.is_ascii_digit()) => {
                    Self::search(system, &format!("=={version}.*"))
                }
                Some(program) => Self::probe(system, program.as_ref()),
                None => Self::search(
                    system,
                    &requires.map_or(OLDEST.to_owned(), |requires| format!("{requires},{OLDEST}")),
                ),
            },
        )
    }

    fn search(system: &System, wanted: &str) -> Result<Self> {
        let range: VersionSpecifiers = wanted.parse().map_err(|_| {
            Error::input(
                format!("`{wanted}` is not a range of Python versions"),
                "write it as `>=3.11`",
            )
        })?;
        let suitable = |program: PathBuf| {
            let found = Self::probe(system, &program).ok()?;
            Some((
                found.version.parse::<Version>().ok().filter(|version| range.contains(version))?,
                found,
            ))
        };
        let others = || others(system).filter_map(suitable).min_by(|a, b| a.0.cmp(&b.0));
        let missing = || {
            Error::machine(
                format!("no Python {wanted} is installed"),
                "install one on PATH, or with pyenv or uv",
            )
        };
        suitable("python3".into()).or_else(others).map(|(_, found)| found).ok_or_else(missing)
    }

    fn probe(system: &System, program: &Path) -> Result<Self> {
        let doing = format!("start {}", program.display());
        let fix = "name a working Python 3";
        let json =
            process::run_on(system, Command::new(program).args(["-I", "-c", PROBE]), &doing, fix)?;
        let found: Self = serde_json::from_str(&json)
            .map_err(|error| Error::machine(format!("cannot {doing}: {error}"), fix))?;
        Ok(Self { modified: modified(&found.executable), ..found })
    }
}

fn modified(file: &Path) -> Option<SystemTime> {
    fs::metadata(file).and_then(|meta| meta.modified()).ok()
}

/// Versioned names on PATH, and what pyenv and uv have installed.
fn others(system: &System) -> impl Iterator<Item = PathBuf> {
    let home = env::home_dir().unwrap_or_default();
    let pyenv =
        env::var_os("PYENV_ROOT").map_or(home.join(".pyenv"), PathBuf::from).join("versions");
    let uv = env::var_os("UV_PYTHON_INSTALL_DIR")
        .map_or(home.join(".local/share/uv/python"), PathBuf::from);
    let managed = [pyenv, uv]
        .into_iter()
        .filter(|_| system.image().is_none())
        .flat_map(fs::read_dir)
        .flatten()
        .flatten()
        .map(|entry| entry.path().join("bin/python3"));
    (9..=20).flat_map(|minor| system.which(&format!("python3.{minor}"))).chain(managed)
}
