//! A lane's corrections for one repository.

use std::collections::BTreeMap;
use std::path::PathBuf;

use joust_core::RelPath;
use joust_core::settings::CommandLine;
use serde::{Deserialize, Serialize};

/// Corrects what joust works out from a repository's own files.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Overrides {
    /// A version such as `3.12`, or an interpreter's name or path. The default is a Python of
    /// the commit's day.
    pub python: Option<String>,
    /// Requirement files to use instead of the ones joust would pick.
    pub requirements: Option<Vec<RelPath>>,
    /// Dependency groups or extras to use instead of the ones joust would pick.
    pub groups: Option<Vec<String>>,
    /// Requirements to add. They replace the repository's own for the same package.
    pub add: Vec<String>,
    /// Packages to leave out.
    pub skip: Vec<String>,
    /// Folders to import the project from.
    pub paths: Option<Vec<RelPath>>,
    /// Environment variables for its tests.
    pub env: BTreeMap<String, String>,
    /// The command that runs its tests, in place of the pool's.
    pub test_cmd: Option<CommandLine>,
    /// Patterns of more files that an answer may not change.
    pub protect: Vec<String>,
    /// Patterns of files that an answer may change after all.
    pub unprotect: Vec<String>,
    /// An OCI image to take the toolchain from, in place of the host.
    pub image: Option<String>,
    /// A folder whose `bin` is searched before `PATH`, outside Python.
    pub toolchain: Option<PathBuf>,
    /// More host folders for its tests to read.
    pub tools: Vec<PathBuf>,
    /// Runs in the sandbox before the tests, outside Python.
    pub build: Option<CommandLine>,
    /// Whether npm, pnpm and yarn may run packages' scripts while installing.
    pub install_scripts: bool,
}

/// Where a repository's corrections go, to end a fix.
pub fn place_of(repo_name: &str) -> String {
    format!("its settings go under the lane's `patch.repos.\"{repo_name}\"`")
}
