//! Where a language installs a repository's dependencies, with the network.

use std::path::{Path, PathBuf};
use std::process::Command;

use fs_err as fs;
use joust_core::{Changes, Result};
use joust_pack::{Cache, process};
use joust_sandbox::{InstallPaths, tree};

use super::toolchain::Toolchain;
use super::{BUILD_FOLDER, Repository};
use crate::problem::Source;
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

    /// A command in a folder of the stage.
    pub fn command(&self, folder: &str, line: &[String]) -> Command {
        let Repository { system, overrides, .. } = self.repository;
        let path = self.toolchain.path(&system.variable("PATH").unwrap_or_default());
        // A link in a folder of programs is not shown, but what it leads to can be.
        let is_found = system.image().is_none() && !line[0].contains('/');
        let found = is_found.then(|| which::which_in(&line[0], Some(&path), "/").ok()).flatten();
        let real = found.and_then(|program| fs::canonicalize(program).ok());
        let mut command = Command::new(real.unwrap_or_else(|| line[0].clone().into()));
        command.args(&line[1..]).current_dir(self.stage.join(folder)).env("PATH", path);
        command.envs(&self.toolchain.variables).envs(&overrides.env);
        command
    }

    /// It can write in the store and the stage. Only joust writes in the layer.
    pub fn run(&self, command: &mut Command) -> Result<String> {
        self.run_with(command, None)
    }

    /// As `run`, with each of `variables` naming a folder of downloads. Only one repository's
    /// installs share those, since an install could poison them.
    pub fn run_cached(&self, command: &mut Command, variables: &[&str]) -> Result<String> {
        let Repository { cache, system, source, .. } = *self.repository;
        let folder = match source {
            Source::Git { url, .. } | Source::Minted { url, .. } => {
                cache.folder("downloads", &(system, url), |_| Ok(()))?
            }
            Source::Files(_) => return self.run(command),
        };
        let _alone = Cache::lock(&folder)?;
        command.envs(variables.iter().map(|name| (name, folder.join(name))));
        self.run_with(command, Some(folder))
    }

    fn run_with(&self, command: &mut Command, downloads: Option<PathBuf>) -> Result<String> {
        let program = Path::new(command.get_program());
        let fix = format!(
            "check that `{}` can reach its index",
            program.file_stem().unwrap_or_default().display()
        );
        let is_package =
            |folder: &&Path| folder.parent().is_some_and(|it| it.ends_with("node_modules"));
        let own = program.ancestors().find(is_package).unwrap_or(program);
        let mut tools = self.toolchain.shown.clone();
        tools.extend(own.is_absolute().then(|| own.to_owned()));
        let writable =
            [self.store.clone(), self.stage.clone()].into_iter().chain(downloads).collect();
        let paths = InstallPaths { writable, tools };
        process::install(self.repository.system, command, &paths, "install its dependencies", &fix)
    }

    /// Moves a folder that installing made, if it made it, to the same place in the layer.
    pub fn keep_folder(&self, path: impl AsRef<Path>) -> Result<()> {
        let made = self.stage.join(&path);
        // Through a link, this would move one of the host's folders.
        if fs::canonicalize(&made).is_ok_and(|real| real == made && real.is_dir()) {
            let kept = self.layer.join(path);
            fs::create_dir_all(kept.parent().unwrap_or(&kept))?;
            fs::rename(made, kept)?;
        }
        Ok(())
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
