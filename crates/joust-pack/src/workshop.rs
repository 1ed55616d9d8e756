//! Where a pack prepares what its trials need.

use std::path::{Path, PathBuf};

use joust_core::Result;
use joust_sandbox::{Settings, System, Systems};

use crate::Cache;
use crate::python::{self, Environment, Interpreter, Support};

pub struct Workshop {
    pub cache: Cache,
    pub arena: PathBuf,
    pub systems: Systems,
}

impl Workshop {
    pub fn new(arena: &Path, sandbox: &Settings, cache: Cache) -> Self {
        Self { systems: Systems::new(sandbox, cache.root(), arena), arena: arena.to_owned(), cache }
    }

    /// With `packages` at the versions that the arena has pinned.
    pub fn python(
        &self,
        system: &System,
        chosen: Option<&str>,
        packages: &[String],
        support: &Support,
    ) -> Result<Environment> {
        let python = Interpreter::find(&self.cache, system, chosen)?;
        python::pinned(&self.arena, packages, |packages| {
            Environment::build(&self.cache, system, python, packages, support)
        })
    }

    /// As `python`. `setting` says where the user listed the packages.
    pub fn agents_python(
        &self,
        (setting, support): (&str, &Support),
        system: &System,
        chosen: Option<&str>,
        packages: &[String],
    ) -> Result<Environment> {
        self.python(system, chosen, packages, support).map_err(|mut error| {
            error.fix = format!("{}, or correct {setting}", error.fix);
            error.about("the agents' environment")
        })
    }
}
