//! Where a language installs a repository's dependencies, with the network.

use std::path::{Path, PathBuf};
use std::process::Command;

use fs_err as fs;
use joust_core::{Changes, Result};
use joust_pack::process;
use joust_sandbox::tree;

use super::toolchain::Toolchain;
use super::{BUILD_FOLDER, Repository};
use crate::tree::Tree;

/// What `Project::fetch` works with.
pub struct FetchContext<'a> {
    pub repository: &'a Repository<'a>,
    pub toolchain: &'a Toolchain,
    /// A copy of the repository, which is thrown away.
    pub stage: PathBuf,
    pub layer: PathBuf,
    pub store: PathBuf,
}

impl FetchContext<'_> {
    pub fn lay_out(&self, changes: &Changes) -> Result<()> {
        tree::copy(self.repository.fixed.checkout, &self.stage)?;
        tree::edit(&self.stage, changes)?;
        fs::create_dir_all(&self.store)?;
        fs::create_dir_all(self.layer.join(BUILD_FOLDER))?;
        // Or git would show it to agents, and cargo would take it for part of a package.
        Ok(fs::write(self.layer.join(BUILD_FOLDER).join(".gitignore"), "*\n")?)
    }

    pub fn staged(&self) -> Tree<'_> {
        Tree { checkout: &self.stage, ..self.repository.fixed.base() }
    }

    /// A command in a folder of the stage, with the user's own variables and settings, so that
    /// mirrors and credentials work.
    pub fn command(&self, folder: &str, line: &[String]) -> Command {
        let Repository { system, overrides, .. } = self.repository;
        let mut command = Command::new(&line[0]);
        command.args(&line[1..]).current_dir(self.stage.join(folder));
        command.env("PATH", self.toolchain.path(&system.variable("PATH").unwrap_or_default()));
        command.envs(&self.toolchain.variables).envs(&overrides.env);
        command
    }

    pub fn run(&self, command: &mut Command) -> Result<String> {
        let tool = Path::new(command.get_program()).file_name().unwrap_or_default().display();
        let fix = format!("check that `{tool}` can reach its index");
        process::run_on(self.repository.system, command, "install its dependencies", &fix)
    }

    /// Puts a lock file that installing wrote or changed in the layer, and gives its text.
    pub fn keep_lock(&self, path: &str) -> Result<String> {
        let Some(lock) = self.staged().file(path) else { return Ok(String::new()) };
        let text = String::from_utf8_lossy(lock.bytes()).into_owned();
        if self.repository.fixed.file(path).as_ref() != Some(&lock) {
            tree::write_all(&self.layer, &[(path.parse()?, lock)].into())?;
        }
        Ok(text)
    }
}
