//! A repository's dependencies: installed once with the network, and named by its manifests.

use std::path::PathBuf;

use fs_err as fs;
use joust_core::{Digest, Result};
use joust_sandbox::hand_over;

use crate::language::fetch::FetchContext;
use crate::language::project::Project;
use crate::language::toolchain::{Finder, Toolchain};
use crate::language::{Language, Repository, VERSION};

const INSTALLED: &str = "installed.txt";
/// What version managers go by, besides the repository's own files.
const CHOOSING: [&str; 7] =
    ["PATH", "RUSTUP_TOOLCHAIN", "GOTOOLCHAIN", "GOROOT", "JAVA_HOME", "RBENV_VERSION", "GEM_PATH"];

/// By which a repository chooses its toolchain's version. One that names a `path` chooses a program.
const VERSION_FILES: [&str; 10] = [
    ".go-version",
    ".java-version",
    ".node-version",
    ".nvmrc",
    ".ruby-version",
    ".tool-versions",
    "go.mod",
    "package.json",
    "rust-toolchain",
    "rust-toolchain.toml",
];

pub struct Dependencies {
    /// Names what is really installed, which without a lock file depends on the day.
    pub digest: Digest,
    /// Laid over the checkout.
    pub layer: PathBuf,
    /// Shown read-only.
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
            let fetching = FetchContext { repository, toolchain, stage, layer, store };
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

pub fn find_toolchain(repository: &Repository, project: &dyn Project) -> Result<Toolchain> {
    let Repository { cache, system, overrides, fixed, .. } = *repository;
    let folder = fixed.checkout.join(project.folder());
    let folder = if folder.is_dir() { folder } else { fixed.checkout.to_owned() };
    let choosing = CHOOSING.map(|name| system.variable(name));
    let key = (VERSION, system, &folder, project.litter(), project.recipe(), overrides, choosing);
    cache.value("toolchains", &key, Toolchain::is_fresh, || {
        // Asked in the repository itself, Maven and some version managers would run its code.
        let bare = tempfile::tempdir_in(cache.root())?;
        for name in VERSION_FILES {
            let start = format!("{}{name}", project.folder());
            let text = fixed
                .base()
                .nearest(&start, &[name])
                .and_then(|folder| fixed.base().text(&format!("{folder}{name}")));
            if let Some(text) = text
                .filter(|text| ["go.mod", "package.json"].contains(&name) || !text.contains("path"))
            {
                fs::write(bare.path().join(name), text)?;
            }
        }
        hand_over(bare.path())?;
        project.toolchain(&Finder { repository, folder: bare.path() })
    })
}
