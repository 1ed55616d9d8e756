//! Builds the environment that a lock describes.
//!
//! Each package is installed once, by itself, and an environment is links to their files. So a
//! second environment costs no download, and no package's build can change another package.

pub mod project;
pub mod venv;
pub mod wheel;

use std::path::PathBuf;

use joust_core::{Changes, Digest, RelPath, Result};
use joust_pack::python::uv::Uv;
use joust_pack::python::{Environment, Interpreter};
use joust_sandbox::Paths;

use self::project::Project;
use crate::language::Repository;
use crate::problem::{Lock, Source};
use crate::repo;
use crate::tree::Tree;

#[derive(Clone, Copy, PartialEq)]
pub enum Audience {
    /// Gets nothing that follows from the reference.
    Agents,
    Graders,
}

pub struct Installation {
    pub environment: Environment,
    pub project: Option<Project>,
    /// The folders to import from, as prefixes.
    roots: Vec<String>,
}

impl Installation {
    /// A problem with no lock needs only the standard library.
    pub fn of(repository: &Repository, lock: Option<&Lock>, audience: Audience) -> Result<Self> {
        let Repository { cache, system, overrides, fixed, .. } = *repository;
        let uv = Uv { cache, system };
        let python = match (overrides.python.as_deref(), lock) {
            (None, Some(lock)) => uv.python(lock.python_minor)?,
            (chosen, _) => Interpreter::find(cache, system, chosen)?,
        };
        let folder = lock.map_or("", |lock| &lock.folder);
        let date = lock.and_then(|lock| lock.date);
        let mut project = None;
        if let Some(build) = lock.and_then(|lock| lock.build.as_ref()) {
            let manifests = match audience {
                Audience::Graders if build.with_reference => project::manifests_in(fixed, folder),
                _ => Changes::new(),
            };
            // Planting a fault changes nothing that the build makes, so one build serves them all.
            let checkout = match repository.source {
                Source::Minted { url, commit, .. } => repo::checkout(
                    cache,
                    &Source::Git { url: url.clone(), commit: commit.clone() },
                )?,
                _ => fixed.checkout.to_owned(),
            };
            let repository =
                &Repository { fixed: Tree { checkout: &checkout, ..fixed }, ..*repository };
            let source =
                project::Source { repository, folder, manifests, tag: build.tag.as_deref() };
            project = Some(source.build(&python, &build.packages, date)?);
        }
        let mut packages = lock.map(|lock| lock.packages.clone()).unwrap_or_default();
        packages.retain(|pin| {
            audience == Audience::Graders || lock.is_none_or(|lock| !lock.for_grading.contains(pin))
        });
        let own = project.as_ref().map(|project| &project.installed);
        let environment = venv::assemble(uv, &python, &packages, date, own)?;

        let as_prefix = |path: &RelPath| format!("{path}/");
        let source = Some(format!("{folder}src/")).filter(|it| fixed.checkout.join(it).is_dir());
        let mut roots = match (&overrides.paths, &project) {
            (Some(paths), _) => paths.iter().map(as_prefix).collect(),
            (None, Some(project)) => project.roots(),
            (None, None) => Vec::from_iter(source),
        };
        roots.extend(lock.iter().flat_map(|lock| &lock.paths).map(as_prefix));
        for last in [folder, ""] {
            if !roots.iter().any(|root| root == last) {
                roots.push(last.to_owned());
            }
        }
        Ok(Self { environment, project, roots })
    }

    pub fn digest(&self) -> Digest {
        self.environment.digest
    }

    pub fn import_paths(&self, paths: &Paths) -> Vec<PathBuf> {
        self.roots.iter().map(|root| paths.workspace.join(root).components().collect()).collect()
    }

    /// What building the project made, to lay over the checkout.
    pub fn layer(&self) -> Option<PathBuf> {
        self.project.as_ref().map(|project| project.layer.clone())
    }

    /// What the sandbox must show.
    pub fn tools(&self) -> Vec<PathBuf> {
        let to_compile = self.project.iter().flat_map(Project::tools);
        self.environment.tools().into_iter().chain(to_compile).collect()
    }
}
