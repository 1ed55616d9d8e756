//! Builds the project from its own checkout. A release of it may hold the fix, and is never used.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::Command;

use fs_err as fs;
use jiff::Timestamp;
use joust_core::{Changes, Error, Files, Result};
use joust_pack::Data;
use joust_pack::python::{Environment, Interpreter};
use joust_sandbox::{InstallPaths, hand_over, tree};
use serde::{Deserialize, Serialize};

use super::venv;
use super::wheel::{self, Layout};
use crate::language::{BUILD_FOLDER, Repository, VERSION, python};
use crate::tree::Tree;
use joust_pack::python::complaint;
use joust_pack::python::uv::Uv;

const LAYOUT: &str = "layout.json";
/// The endings of the files that extensions are compiled from.
const COMPILED: [&str; 16] = [
    "c", "cc", "cpp", "cxx", "h", "hh", "hpp", "hxx", "pyx", "pxd", "pxi", "tp", "f", "f90", "i",
    "inc",
];

/// pyproject.toml's `[build-system]`. Its default is what pip assumes without one.
#[derive(Clone, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct BuildSystem {
    pub requires: Vec<String>,
    pub build_backend: String,
    backend_path: Vec<String>,
}

impl Default for BuildSystem {
    fn default() -> Self {
        Self {
            requires: vec!["setuptools>=40.8".to_owned()],
            build_backend: "setuptools.build_meta:__legacy__".to_owned(),
            backend_path: Vec::new(),
        }
    }
}

impl BuildSystem {
    pub fn read(tree: Tree, folder: &str) -> Self {
        let read = || {
            let mut table: toml::Table =
                tree.text(&format!("{folder}pyproject.toml"))?.parse().ok()?;
            table.remove("build-system")?.try_into().ok()
        };
        read().unwrap_or_default()
    }
}

/// The reference's changes to the files that say how the project is built.
pub fn manifests_in(fixed: Tree, folder: &str) -> Changes {
    let mut changes = fixed.changes.clone();
    changes.retain(|path, _| path.as_str().strip_prefix(folder).is_some_and(python::is_manifest));
    changes
}

/// What `joust_build.py` is told.
#[derive(Clone, Serialize)]
struct Plan {
    folder: String,
    tag: Option<String>,
    backend: String,
    backend_path: Vec<String>,
    roots: BTreeMap<String, String>,
    extensions: BTreeMap<String, String>,
    site: &'static str,
    compiled: [&'static str; 16],
}

impl Plan {
    fn command(&self, builder: &Environment, action: &str, source: &Path) -> Vec<String> {
        let mut command = builder.command("joust_build");
        let arguments =
            [serde_json::json!(self).to_string(), action.to_owned(), source.display().to_string()];
        // The last word is the folder of joust's own Python.
        command.splice(command.len() - 1..command.len() - 1, arguments);
        command
    }
}

/// The base commit, perhaps with other manifests.
pub struct Source<'a> {
    pub repository: &'a Repository<'a>,
    pub folder: &'a str,
    pub manifests: Changes,
    pub tag: Option<&'a str>,
}

impl Source<'_> {
    fn tree(&self) -> Tree<'_> {
        Tree::new(self.repository.fixed.checkout, &self.manifests)
    }

    fn plan(&self) -> Plan {
        let system = BuildSystem::read(self.tree(), self.folder);
        Plan {
            folder: self.folder.to_owned(),
            tag: self.tag.map(str::to_owned),
            backend: system.build_backend,
            backend_path: system.backend_path,
            roots: BTreeMap::new(),
            extensions: BTreeMap::new(),
            site: wheel::SITE,
            compiled: COMPILED,
        }
    }

    fn builder(
        &self,
        python: &Interpreter,
        pins: &BTreeSet<String>,
        date: Option<Timestamp>,
    ) -> Result<Environment> {
        let Repository { cache, system, .. } = *self.repository;
        venv::assemble(Uv { cache, system }, python, pins, date, None)
    }

    /// Runs the back end on a copy of the source in `scratch`, where it leaves its result.
    fn run(
        &self,
        python: &Interpreter,
        builder: &Environment,
        action: &str,
        scratch: &Path,
    ) -> Result<()> {
        let stage = scratch.join("source");
        tree::copy(self.repository.fixed.checkout, &stage)?;
        tree::edit(&stage, &self.manifests)?;
        let words = self.plan().command(builder, action, &stage);
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]).current_dir(scratch).envs(&self.repository.overrides.env);
        let tools =
            [builder.tools(), python.files_to_build(), self.repository.overrides.tools.clone()]
                .concat();
        let paths = InstallPaths { writable: vec![scratch.to_owned()], tools };
        let output = self.repository.system.install(&mut command, &paths)?;
        if output.status.success() {
            return Ok(());
        }
        let said = complaint::of_build(&String::from_utf8_lossy(&output.stderr));
        Err(Error::input(
            format!("the project does not build: {said}"),
            "install what its build needs",
        ))
    }

    /// What its back end asks for once it has read the project.
    pub fn further_requirements(
        &self,
        python: &Interpreter,
        pins: &BTreeSet<String>,
        date: Option<Timestamp>,
    ) -> Result<Vec<String>> {
        let scratch = tempfile::tempdir_in(self.repository.cache.root())?;
        self.run(python, &self.builder(python, pins, date)?, "requires", scratch.path())?;
        let listed = tree::read(&scratch.path().join("requires.json"))?;
        Data(listed.map(|file| file.bytes().to_vec()).unwrap_or_default()).parse()
    }

    /// `pins` are the packages that build it.
    pub fn build(
        &self,
        python: &Interpreter,
        pins: &BTreeSet<String>,
        date: Option<Timestamp>,
    ) -> Result<Project> {
        let Repository { cache, system, overrides, fixed, .. } = *self.repository;
        let source = (fixed.checkout, self.folder, &self.manifests, self.tag);
        let key =
            (VERSION, system, &python.executable, &python.version, pins, source, &overrides.env);
        let folder = cache.folder("projects", &key, |folder| {
            let scratch = tempfile::tempdir_in(folder)?;
            self.run(python, &self.builder(python, pins, date)?, "wheel", scratch.path())?;
            let wheel = scratch.path().join("project.whl");
            let (layout, made) = wheel::lay_out(&wheel, self.tree(), self.folder, python.minor())?;
            let layer = folder.join("layer");
            tree::write_all(&layer, &made)?;
            if layer.join(BUILD_FOLDER).exists() {
                fs::write(layer.join(BUILD_FOLDER).join(".gitignore"), "*\n")?;
            }
            fs::write(folder.join(LAYOUT), Data::of(&layout).0)?;
            drop(scratch);
            hand_over(folder)
        })?;
        let Layout { metadata, roots, extensions, installed } =
            Data(fs::read(folder.join(LAYOUT))?).parse()?;
        let compiler = match extensions.is_empty() {
            true => None,
            false => Some((self.builder(python, pins, date)?, python.files_to_build())),
        };
        let plan = Plan { roots, extensions, ..self.plan() };
        Ok(Project { metadata, installed, layer: folder.join("layer"), plan, compiler })
    }
}

pub struct Project {
    pub metadata: String,
    /// Its metadata and scripts, by their paths in an environment.
    pub installed: Files,
    /// What the build made, to lay over the checkout.
    pub layer: PathBuf,
    plan: Plan,
    /// What compiles its extensions, if it has any, with the interpreter's files.
    compiler: Option<(Environment, Vec<PathBuf>)>,
}

impl Project {
    /// The prefixes that it is imported from.
    pub fn roots(&self) -> Vec<String> {
        Vec::from_iter(BTreeSet::from_iter(self.plan.roots.values().cloned()))
    }

    /// What the sandbox must show for `recompile`.
    pub fn tools(&self) -> Vec<PathBuf> {
        self.compiler
            .iter()
            .flat_map(|(builder, files)| [builder.tools(), files.clone()].concat())
            .collect()
    }

    /// The names of its compiled modules.
    pub fn extensions(&self) -> impl Iterator<Item = &str> {
        self.plan.extensions.values().map(|place| crate::tree::name(place))
    }

    /// The command that brings its extensions up to date, if `edits` call for that. Without any
    /// given, the command asks git.
    pub fn recompile(&self, workspace: &Path, edits: Option<&Changes>) -> Option<Vec<String>> {
        let (builder, _) = self.compiler.as_ref()?;
        let is_compiled =
            |path: &str| path.rsplit_once('.').is_some_and(|(_, it)| COMPILED.contains(&it));
        let action = match edits {
            None => "refresh-if-changed",
            Some(edits) => {
                edits.keys().any(|path| is_compiled(path.as_str())).then_some("refresh")?
            }
        };
        Some(self.plan.command(builder, action, workspace))
    }
}
