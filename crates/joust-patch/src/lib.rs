//! The `patch` pack: given an issue and a repository, write the diff that makes hidden tests pass.

pub mod agents;
mod answer;
mod contest;
mod context;
pub mod curate;
mod diff;
pub mod facets;
pub mod formats;
mod grade;
mod import;
mod language;
mod load;
pub mod own_work;
mod problem;
mod process;
mod protect;
mod python;
mod repo;
mod results;
pub mod score;
mod settings;
mod solve;
mod starter;
mod suite;
mod task;
mod verify;

use std::path::{Path, PathBuf};

use joust_core::{Bundle, Digest, Error, ErrorKind, Grade, Limits, Result, Usage};
use joust_pack::{Cache, Data, Found, Pack, PackId, Problem, Task};
use joust_sandbox::{Sandbox, System, Systems};

pub use crate::{answer::Answer, grade::Evidence, settings::Settings, starter::starter_pool};
use crate::{
    python::{Environment, Interpreter},
    task::PatchTask,
};

pub const NAME: &str = "patch";
const VERSION: u32 = 1;

pub struct PatchPack {
    settings: Settings,
    scorer: score::Scorer,
    cache: Cache,
    arena: PathBuf,
    systems: Systems,
}

/// What the pack needs from outside its own table of settings.
pub struct Surroundings<'a> {
    pub arena: &'a Path,
    /// The lane's `score`.
    pub score: Option<&'a str>,
    pub sandbox: &'a joust_sandbox::Settings,
    pub cache: Cache,
}

impl PatchPack {
    pub fn new(settings: Settings, around: Surroundings) -> Result<Self> {
        settings.check()?;
        let scorer = score::Scorer::new(around.score, &settings.quality, around.arena)?;
        let systems = Systems::new(around.sandbox, around.cache.root());
        Ok(Self { settings, scorer, cache: around.cache, arena: around.arena.to_owned(), systems })
    }

    /// Why an answer does not apply to its problem's repository, if it does not. Runs nothing.
    pub fn why_not_applied(&self, problem: &Data, answer: &Answer) -> Result<Option<Error>> {
        let checkout = formats::checkout(self, problem.parse()?)?;
        match diff::changes(&answer.diff, &checkout) {
            Ok(_) => Ok(None),
            Err(error) if error.kind == ErrorKind::Input => {
                Ok(Some(grade::not_applied(answer, error)))
            }
            Err(error) => Err(error),
        }
    }

    /// The Python that agents run on, for people.
    pub fn describe_python(&self) -> Result<String> {
        let python = self.agent_python(&self.systems.get(None)?)?;
        Ok(format!("Python {} at {}", python.version, python.executable.display()))
    }

    fn agent_python(&self, system: &System) -> Result<Interpreter> {
        Interpreter::find(&self.cache, system, self.settings.agent_python.as_deref(), None)
    }

    fn agent_environment(&self) -> Result<Environment> {
        self.agent_environment_on(&self.systems.get(None)?)
    }

    fn agent_environment_on(&self, system: &System) -> Result<Environment> {
        let python = self.agent_python(system)?;
        let build = |packages: &_| Environment::build(&self.cache, system, python, packages);
        python::pinned(&self.arena, &self.settings.agent_packages, build).map_err(|mut error| {
            error.fix = format!("{}, or correct the lane's `patch.agent_packages`", error.fix);
            error.about("the agents' environment")
        })
    }
}

impl Pack for PatchPack {
    fn id(&self) -> PackId {
        PackId { name: NAME.to_owned(), version: VERSION }
    }

    fn find(&self, pool: &Path) -> Result<Vec<Found>> {
        formats::find(pool)
    }

    fn read(&self, found: &Found) -> Result<Problem> {
        formats::read_in(self, found)
    }

    fn accepts(&self, bundle: &Bundle) -> Result<()> {
        if bundle.command()?.is_none() && bundle.file("agent.py").is_none() {
            let fix = "add an `agent.py` with a BaseAgent, or an `agent.toml` that names a command";
            return Err(Error::input(
                "there is no `agent.py` or `agent.toml` at the top of the bundle",
                fix,
            ));
        }
        Ok(())
    }

    fn prepare_agents(&self, sandbox: &Sandbox) -> Result<Digest> {
        let environment = self.agent_environment()?;
        environment.check(sandbox)?;
        Ok(environment.digest)
    }

    fn prepare(&self, problem: &Data) -> Result<Box<dyn Task + '_>> {
        Ok(match formats::scripted(self, problem.parse()?)? {
            Some(task) => Box::new(task),
            None => Box::new(PatchTask::prepare(self, problem)?),
        })
    }

    fn metrics(&self) -> &[&str] {
        self.scorer.metrics()
    }

    fn charge(&self, grade: Grade, usage: &Usage, limits: &Limits) -> Grade {
        self.scorer.charge(grade, usage, limits)
    }

    fn ranking(&self) -> &[&str] {
        &["score", "fail_to_pass"]
    }

    fn baseline(&self) -> Bundle {
        agents::BASELINE.bundle()
    }

    fn reference(&self, problem: &Data) -> Result<Data> {
        Ok(Data::of(&Answer::from_diff(formats::reference(self, problem.parse()?)?)))
    }
}
