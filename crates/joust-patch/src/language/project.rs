//! What a language must say for its repositories to be installed, built and tested.

use std::path::{Path, PathBuf};

use joust_core::{Changes, Result};
use joust_sandbox::Paths;

use super::fetch::FetchContext;
use super::script::{Report, Step};
use super::toolchain::{Finder, Toolchain};
use super::{BUILD_FOLDER, Language};
use crate::results::Event;
use crate::tree::Tree;

/// How many things a compiler or runner may do at once. By default they follow the host's cores,
/// and would pass a trial's limit on processes on a large machine.
pub const JOBS: &str = "4";

/// The test files to run.
pub struct Subjects {
    pub files: Vec<String>,
    /// Whether they are those that the reference changes. If it changes none, they are all.
    pub are_changed: bool,
}

impl Subjects {
    pub fn of(language: Language, fixed: Tree) -> Result<Self> {
        let changed = language.changed_tests(fixed);
        if !changed.is_empty() {
            return Ok(Self { files: changed, are_changed: true });
        }
        let all = fixed.paths()?.into_iter().filter(|path| language.holds_tests(fixed, path));
        Ok(Self { files: all.collect(), are_changed: false })
    }

    /// A path from which to look upwards for the project's own folder.
    pub fn start(&self) -> &str {
        self.files.first().filter(|_| self.are_changed).map_or("", String::as_str)
    }

    #[must_use]
    pub fn within(mut self, folder: &str) -> Self {
        self.files.retain(|file| file.starts_with(folder));
        self
    }
}

/// Where things are in one job.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub paths: &'a Paths,
    /// The dependencies that are shown read-only.
    pub store: &'a Path,
}

impl Place<'_> {
    pub fn in_workspace(&self, path: &str) -> String {
        shown(self.paths.workspace.join(path)).trim_end_matches('/').to_owned()
    }

    pub fn in_build_folder(&self, name: &str) -> String {
        self.in_workspace(&format!("{BUILD_FOLDER}/{name}"))
    }

    pub fn in_store(&self, name: &str) -> String {
        shown(self.store.join(name))
    }

    pub fn input(&self, name: &str) -> String {
        shown(self.paths.inputs.join(name))
    }

    /// The folder in which a step leaves its reports.
    pub fn reports(&self) -> String {
        shown(self.paths.tmp.join("joust-reports"))
    }
}

fn shown(path: PathBuf) -> String {
    path.display().to_string()
}

pub trait Project {
    /// Where its commands start.
    fn folder(&self) -> &str;

    fn toolchain(&self, finder: &Finder) -> Result<Toolchain>;

    /// All besides its manifests and its folder that decides what `fetch` installs.
    fn recipe(&self) -> Vec<String> {
        Vec::new()
    }

    /// Whether `fetch` needs the reference's source. If so, it must keep nothing made from it.
    fn fetches_from_source(&self) -> bool {
        false
    }

    /// Installs the dependencies, and gives a text that names them all.
    fn fetch(&self, fetching: &FetchContext) -> Result<String>;

    fn variables(&self, place: Place) -> Vec<(&'static str, String)>;

    /// joust's own files that its commands need, as a job's inputs.
    fn support(&self) -> &'static [(&'static str, &'static str)] {
        &[]
    }

    /// Files that are protected although their names do not show it.
    fn targets(&self) -> Vec<String> {
        Vec::new()
    }

    /// The names of what its tools leave in a workspace.
    fn litter(&self) -> &'static [&'static str];

    /// The command that agents are given. It says nothing of the reference.
    fn visible(&self, place: Place) -> Vec<String>;

    /// Shell commands that compile the dependencies, and leave nothing of the project's own code.
    fn build_dependencies(&self) -> Vec<String> {
        Vec::new()
    }

    /// Shell commands that compile the base commit into the build folder, for agents and graders.
    fn build_base(&self, _: Place) -> Vec<String> {
        Vec::new()
    }

    /// Shell commands that then compile its present tests, which verifying can do without.
    fn build_for_agents(&self) -> Vec<String> {
        Vec::new()
    }

    /// Shell commands that then compile what the hidden tests need, for graders alone.
    fn build_tests(&self, _: Place) -> Vec<String> {
        Vec::new()
    }

    /// Shell commands that make, from an answer's source, the files that its tests import.
    fn before_tests(&self) -> Vec<String> {
        Vec::new()
    }

    /// The edits to `tree` that make tests record their results.
    fn instrument(&self, _tree: Tree) -> Result<Changes> {
        Ok(Changes::new())
    }

    fn steps(&self, place: Place) -> Vec<Step>;

    /// `workspace` is what the paths in a report begin with.
    fn read(&self, report: &Report, workspace: &str) -> Vec<Event>;
}

pub fn words(line: &str) -> Vec<String> {
    line.split(' ').map(str::to_owned).collect()
}
