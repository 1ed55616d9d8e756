//! A repository's dependencies: installed once with the network, and named by its manifests.

use std::{
    path::{Path, PathBuf},
    process::Command,
};

use fs_err as fs;
use joust_core::{Changes, Digest, Result};
use joust_pack::process;
use joust_sandbox::{hand_over, tree};

use super::{
    BUILD_FOLDER, Language, Repository, Tree, project::Project, suite::VERSION,
    toolchain::Toolchain,
};

const INSTALLED: &str = "installed.txt";

pub struct Dependencies {
    /// Names what is really installed, which without a lock file depends on the day.
    pub digest: Digest,
    /// Laid over the checkout.
    pub layer: PathBuf,
    /// Shown read-only.
    pub store: PathBuf,
}

/// What `Project::fetch` works with.
pub struct Fetching<'a> {
    pub repository: &'a Repository<'a>,
    toolchain: &'a Toolchain,
    /// A copy of the repository, which is thrown away.
    pub stage: PathBuf,
    pub layer: PathBuf,
    pub store: PathBuf,
}

impl Dependencies {
    /// For the manifests of `repository.fixed`.
    pub fn fetch(
        repository: &Repository,
        language: Language,
        project: &dyn Project,
        toolchain: &Toolchain,
    ) -> Result<Self> {
        let Repository { cache, system, overrides, fixed, .. } = *repository;
        let mut changed = fixed.changes.clone();
        changed.retain(|path, _| language.is_manifest(path.as_str()));
        let named = (VERSION, language, fixed.checkout, &changed);
        let manifests = cache.value(
            "manifests",
            &named,
            |_| true,
            || {
                let paths = fixed.paths()?.into_iter().filter(|path| language.is_manifest(path));
                let digest =
                    |path: String| (fixed.file(&path).map(|file| Digest::of(file.bytes())), path);
                Ok(Digest::of_json(&Vec::from_iter(paths.map(digest))))
            },
        )?;
        let recipe = (project.folder(), project.recipe(), &overrides.env);
        let key = (VERSION, language, system, &toolchain.version, manifests, recipe);
        let folder = cache.folder("environments", &key, |folder| {
            let [stage, layer, store] = ["stage", "layer", "store"].map(|name| folder.join(name));
            let fetching = Fetching { repository, toolchain, stage, layer, store };
            fetching.lay_out(if project.fetches_from_source() {
                fixed.changes
            } else {
                &changed
            })?;
            fs::write(folder.join(INSTALLED), project.fetch(&fetching)?)?;
            fs::remove_dir_all(fetching.stage)?;
            hand_over(folder)
        })?;
        let installed = Digest::of(&fs::read(folder.join(INSTALLED))?);
        Ok(Self {
            digest: Digest::of_json(&(&toolchain.version, installed)),
            layer: folder.join("layer"),
            store: folder.join("store"),
        })
    }
}

impl Fetching<'_> {
    fn lay_out(&self, changes: &Changes) -> Result<()> {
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
