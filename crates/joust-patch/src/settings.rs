//! A lane's `[patch]` table.

use std::collections::BTreeMap;

use joust_core::{Error, Result};
use serde::Deserialize;

use crate::overrides::Overrides;
use crate::protect::ProtectedPaths;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// The pip requirements that agents may import, besides the standard library.
    pub agent_packages: Vec<String>,
    /// The Python that runs agents: a version such as `3.12`, or a program. The default is
    /// `python3`.
    pub agent_python: Option<String>,
    /// Which files an agent gets as `context_files`: `ranked` (the default) for those that best
    /// match the issue, or `pool` for those that the pool lists.
    pub context: crate::context::Choice,
    /// Whether to grade SWE-bench instances with their own `eval_script`, in their own image.
    pub eval_script: bool,
    pub quality: crate::score::Settings,
    /// By `owner/name`, in any letter case.
    pub repos: BTreeMap<String, Overrides>,
}

impl Settings {
    pub fn check(&self) -> Result<()> {
        let added = self.repos.values().flat_map(|repo| &repo.add);
        joust_pack::python::check_requirements(self.agent_packages.iter().chain(added))?;
        self.repos.iter().try_for_each(|(name, repo)| {
            check(repo).map_err(|error| error.about(format_args!("patch.repos.\"{name}\"")))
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

fn check(overrides: &Overrides) -> Result<()> {
    if let Some(folder) =
        overrides.toolchain.iter().chain(&overrides.tools).find(|folder| !folder.is_absolute())
    {
        return Err(Error::input(
            format!("`{}` is not a full path", folder.display()),
            "write it from the root, such as \"/opt/go\"",
        ));
    }
    ProtectedPaths::new(overrides).map(drop)
}
