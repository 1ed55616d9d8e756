//! Finds the real interpreter behind a name. A shim would cost more than a trial does, and could
//! not run in the sandbox.

use std::collections::BTreeSet;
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

/// What the Python that starts agents needs.
const OLDEST: &str = ">=3.9";
const CHOOSING: [&str; 2] = ["PATH", "PYENV_VERSION"];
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

    /// With the headers that an extension is compiled against.
    pub fn files_to_build(&self) -> Vec<PathBuf> {
        let headers = Some(self.prefix.join("include")).filter(|folder| folder.exists());
        self.files().chain(headers).collect()
    }

    /// The 11 of 3.11.
    pub fn minor(&self) -> u32 {
        self.version.split('.').nth(1).and_then(|minor| minor.parse().ok()).unwrap_or_default()
    }

    /// `chosen` is the operator's word and is final. Otherwise `python3`, or if that is too old,
    /// the oldest other Python that is not.
    pub fn find(cache: &Cache, system: &System, chosen: Option<&str>) -> Result<Self> {
        let key = (system, chosen, CHOOSING.map(|name| system.variable(name)));
        cache.value("pythons", &key, Self::is_fresh, || match chosen {
            Some(version) if version.starts_with(|c: char| c.is_ascii_digit()) => {
                Self::search(cache, system, &format!("=={version}.*"))
            }
            Some(program) => Self::probe(system, program.as_ref()),
            None => Self::search(cache, system, OLDEST),
        })
    }

    /// Every one that works, with `python3` first.
    pub fn installed(cache: &Cache, system: &System) -> Result<Vec<Self>> {
        // An image never changes, and each look into it starts a container.
        let on_host = system.image().is_none().then(|| Vec::from_iter(others(system)));
        let key = (system, on_host, CHOOSING.map(|name| system.variable(name)));
        let all_fresh = |all: &Vec<Self>| all.iter().all(Self::is_fresh);
        cache.value("pythons", &key, all_fresh, || {
            let programs = [PathBuf::from("python3")].into_iter().chain(others(system));
            Ok(programs.flat_map(|program| Self::probe(system, &program)).collect())
        })
    }

    fn is_fresh(&self) -> bool {
        self.modified == modified(&self.executable)
    }

    fn search(cache: &Cache, system: &System, wanted: &str) -> Result<Self> {
        let range: VersionSpecifiers = wanted.parse().map_err(|_| {
            Error::input(format!("`{wanted}` is not a Python version"), "write it as `3.11`")
        })?;
        let suits =
            |found: &Self| found.version.parse().is_ok_and(|it: Version| range.contains(&it));
        if let Some(usual) = Self::probe(system, "python3".as_ref()).ok().filter(suits) {
            return Ok(usual);
        }
        Self::installed(cache, system)?
            .into_iter()
            .filter(suits)
            .min_by_key(Self::minor)
            .ok_or_else(|| {
                Error::machine(
                    format!("no Python {wanted} is installed"),
                    "install one on PATH, or with pyenv or uv",
                )
            })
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
    let named = (7..=20).flat_map(|minor| system.which(&format!("python3.{minor}")));
    // pyenv has a shim for each version, which starts only the one that is selected.
    let named = named.filter(|program| !program.parent().is_some_and(|it| it.ends_with("shims")));
    named.chain(BTreeSet::from_iter(managed))
}
