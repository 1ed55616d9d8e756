//! A lane's `[patch]` table.

use std::{collections::BTreeMap, path::PathBuf};

use joust_core::{Error, RelPath, Result, settings::CommandLine};
use serde::{Deserialize, Serialize};

use crate::protect::Protected;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// pip requirements. Agents can import these and the standard library, nothing else.
    pub agent_packages: Vec<String>,
    pub agent_python: Option<String>,
    /// Which files an agent is handed as `context_files`.
    pub context: crate::context::Choice,
    /// Grade SWE-bench instances with their own `eval_script`, in their own image.
    pub eval_script: bool,
    pub quality: crate::score::Settings,
    /// By `owner/name`, in any letter case.
    pub repos: BTreeMap<String, Overrides>,
}

/// Corrects what joust works out from a repository's own files.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Overrides {
    /// A version such as `3.12`, or an interpreter's name or path.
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
    pub env: BTreeMap<String, String>,
    pub test_cmd: Option<CommandLine>,
    pub protect: Vec<String>,
    pub unprotect: Vec<String>,
    /// An OCI image to take the toolchain from, in place of the host.
    pub image: Option<String>,
    /// A folder whose `bin` is searched before `PATH`, outside Python.
    pub toolchain: Option<PathBuf>,
    /// More host folders for its tests to read.
    pub tools: Vec<PathBuf>,
    /// Runs in the sandbox before the tests, outside Python.
    pub build: Option<CommandLine>,
    /// Lets npm and its kin run packages' scripts while installing.
    pub install_scripts: bool,
}

impl Settings {
    pub fn check(&self) -> Result<()> {
        let added = self.repos.values().flat_map(|repo| &repo.add);
        joust_pack::python::check_requirements(self.agent_packages.iter().chain(added))?;
        self.repos.iter().try_for_each(|(name, repo)| {
            repo.check().map_err(|error| error.about(format_args!("patch.repos.\"{name}\"")))
        })
    }

    pub fn overrides(&self, repo: &str) -> Overrides {
        self.repos
            .iter()
            .find(|(name, _)| name.eq_ignore_ascii_case(repo))
            .map(|(_, found)| found.clone())
            .unwrap_or_default()
    }
}

impl Overrides {
    fn check(&self) -> Result<()> {
        if let Some(folder) =
            self.toolchain.iter().chain(&self.tools).find(|folder| !folder.is_absolute())
        {
            return Err(Error::input(
                format!("`{}` is not a full path", folder.display()),
                "write it from the root, such as \"/opt/go\"",
            ));
        }
        Protected::new(self).map(drop)
    }
}
