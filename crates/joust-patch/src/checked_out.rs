//! One problem with its checkout and its test command, before anything is installed.

use std::path::PathBuf;

use joust_core::{Changes, Error, ErrorKind, Result};
use joust_sandbox::System;

use crate::language::{self, Language, Repository};
use crate::overrides::{self, Overrides};
use crate::problem::PatchProblem;
use crate::tree::Tree;
use crate::{PatchPack, diff, repo};

pub struct CheckedOut {
    pub problem: PatchProblem,
    pub overrides: Overrides,
    pub system: System,
    pub checkout: PathBuf,
    pub reference: Changes,
    pub command: Vec<String>,
    pub language: Language,
    /// The test files to run, if not those that the reference changes.
    pub tests: Vec<String>,
}

impl CheckedOut {
    pub fn of(pack: &PatchPack, problem: PatchProblem) -> Result<Self> {
        let mut overrides = pack.settings.overrides(&problem.repo_name);
        overrides.protect.extend(problem.origin.given.protect());
        let system = pack.shop.systems.get(overrides.image.as_deref())?;
        let checkout = repo::checkout(&pack.shop.cache, &problem.source)?;
        let reference = match diff::with_binaries(&problem.reference, &checkout) {
            // Verifying says so, and sets the problem aside.
            Err(error) if error.kind == ErrorKind::Input => Changes::new(),
            other => other?,
        };
        let command = match &overrides.test_cmd {
            Some(command) => command.0.clone(),
            None => language::mend_test_cmd(&problem.test_cmd, Tree::new(&checkout, &reference)),
        };
        let language =
            Language::of_command(&command).map_err(|error| overridable(&problem, error))?;
        Ok(Self {
            problem,
            overrides,
            system,
            checkout,
            reference,
            command,
            language,
            tests: Vec::new(),
        })
    }

    pub fn repository<'a>(&'a self, pack: &'a PatchPack) -> Repository<'a> {
        Repository {
            source: &self.problem.source,
            cache: &pack.shop.cache,
            system: &self.system,
            overrides: &self.overrides,
            fixed: Tree::new(&self.checkout, &self.reference),
            merged_at: self.problem.origin.merged_at,
        }
    }
}

pub fn overridable(problem: &PatchProblem, mut error: Error) -> Error {
    error.fix = format!("{}; {}", error.fix, overrides::place_of(&problem.repo_name));
    error
}
