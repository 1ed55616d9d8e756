//! An external pack's folder: its `pack.toml`, and the files that it runs with.

use std::path::{Path, PathBuf};

use fs_err as fs;
use joust_core::rule::Signal;
use joust_core::settings::{self, CommandLine, in_range};
use joust_core::{Error, Files, LaneName, Result, text};
use joust_sandbox::tree;
use serde::Deserialize;
use walkdir::{DirEntry, WalkDir};

use super::PROTOCOL;
use crate::python;

pub const FILE: &str = "pack.toml";
const MOST_FILES: usize = 5000;
const MOST_MB: u64 = 64;
const BUILT_IN: [&str; 3] = ["patch", "audit", "image"];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Manifest {
    protocol: u32,
    pub name: String,
    #[serde(default = "first")]
    pub version: u32,
    pub command: CommandLine,
    #[serde(default)]
    pub metrics: Vec<String>,
    #[serde(default)]
    pub ranking: Vec<String>,
    /// pip requirements, of the pack's own program and of agents.
    #[serde(default)]
    pub packages: Vec<String>,
    #[serde(default)]
    pub agent_packages: Vec<String>,
    /// More host folders for the program to read, such as a toolchain outside `/usr`.
    #[serde(default)]
    pub tools: Vec<PathBuf>,
}

fn first() -> u32 {
    1
}

impl Manifest {
    pub fn of(files: &Files) -> Result<Self> {
        let missing =
            || Error::input("there is no such file", "start a pack with `joust pack new DIR`");
        let table =
            settings::parse(text::utf8(files.get(&FILE.parse()?).ok_or_else(missing)?.bytes())?)?;
        // Before the other keys, which a later protocol may have added to.
        if let Some(later) = table
            .get("protocol")
            .and_then(toml::Value::as_integer)
            .filter(|&it| it > PROTOCOL.into())
        {
            return Err(Error::input(
                format!("protocol {later} is from a later joust"),
                "upgrade joust",
            ));
        }
        let manifest: Self = settings::typed(table, "")?;
        manifest.check().map(|()| manifest)
    }

    fn check(&self) -> Result<()> {
        in_range("protocol", self.protocol, 1..=PROTOCOL)?;
        if self.name.parse::<LaneName>().is_err() || BUILT_IN.contains(&&*self.name) {
            return Err(Error::input(
                format!("`name` cannot be `{}`", text::one_line(&self.name, 80)),
                "use letters, digits, `_` and `-`, and not a built-in pack's name",
            ));
        }
        let is_plain = |name: &str| {
            !name.is_empty()
                && name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'))
        };
        if let Some(name) = self.metrics.iter().find(|name| !is_plain(name) || *name == "score") {
            return Err(Error::input(
                format!("a metric cannot be named `{}`", text::one_line(name, 80)),
                "use lower-case letters, digits and `_`; `score` is always there",
            ));
        }
        for signal in &self.ranking {
            signal
                .parse::<Signal>()
                .map_err(|why| Error::input(format!("`ranking`: {why}"), "correct it"))?;
        }
        if let Some(folder) = self.tools.iter().find(|folder| !folder.is_absolute()) {
            return Err(Error::input(
                format!("`tools`: {} is not a full path", folder.display()),
                "write it from the root",
            ));
        }
        python::check_requirements(self.packages.iter().chain(&self.agent_packages))
    }
}

/// All but hidden files and Python's litter.
pub fn read(folder: &Path) -> Result<Files> {
    if !folder.is_dir() {
        return Err(Error::input(
            "there is no such folder",
            "start a pack with `joust pack new DIR`",
        ));
    }
    let is_wanted = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        entry.depth() == 0 || !(name.starts_with('.') || name == "__pycache__")
    };
    let mut files = Files::new();
    let mut bytes = 0;
    for entry in WalkDir::new(folder).into_iter().filter_entry(is_wanted) {
        let path = entry.map_err(std::io::Error::from)?.into_path();
        bytes += fs::symlink_metadata(&path)?.len();
        if files.len() >= MOST_FILES || bytes > MOST_MB << 20 {
            return Err(Error::input(
                format!("it is past the limit of {MOST_FILES} files and {MOST_MB} MB"),
                "keep its data elsewhere, and name that to `joust pool import`",
            ));
        }
        let name = path.strip_prefix(folder).unwrap_or(&path).to_string_lossy();
        if let Some(file) = tree::read(&path)?.filter(|_| !name.is_empty()) {
            files.insert(name.parse()?, file);
        }
    }
    Ok(files)
}
