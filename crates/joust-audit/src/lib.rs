//! The `audit` pack: given a project's smart contracts, report their high and critical flaws.

pub mod agents;
mod answer;
pub mod calibrate;
mod exam;
mod grade;
mod judge;
mod matcher;
mod origin;
mod pairing;
mod present;
mod problem;
mod rename;
mod sarif;
mod scabench;
mod source;
mod starter;
mod survey;
mod task;

use std::path::Path;

use joust_core::{Bundle, Digest, Limits, Metrics, Result};
use joust_pack::{
    Attempt, Data, Found, Judge, Pack, PackId, Problem, Solved, Task, Workshop, git,
    python::{self, Environment},
};
use joust_sandbox::Sandbox;
use serde::Deserialize;

pub use crate::{
    answer::{Answer, Finding},
    sarif::sarif,
    starter::starter_pool,
};
use crate::{
    grade::Scored,
    problem::{AuditProblem, Source},
    task::AuditTask,
};

pub const NAME: &str = "audit";
const VERSION: u32 = 2;

/// A lane's `[audit]` table.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// pip requirements. Agents can import these and the standard library, nothing else.
    pub agent_packages: Vec<String>,
    pub agent_python: Option<String>,
    /// Give each project's names and files other names in each round.
    pub rename: bool,
}

pub struct AuditPack {
    settings: Settings,
    scored: Scored,
    shop: Workshop,
}

impl AuditPack {
    /// `score` is the lane's.
    pub fn new(settings: Settings, score: Option<&str>, shop: Workshop) -> Result<Self> {
        python::check_requirements(&settings.agent_packages)?;
        Ok(Self { settings, scored: Scored::named(score)?, shop })
    }

    /// Readies an agent's run on a copy of the user's own folder.
    pub fn own_work(
        &self,
        folder: &Path,
    ) -> Result<impl Fn(&Sandbox, &Limits, &Attempt) -> Result<Solved>> {
        let copy = tempfile::tempdir()?;
        source::write(&source::read_folder(folder)?, &copy.path().join("tree"))?;
        Ok(move |sandbox: &Sandbox, limits: &Limits, attempt: &Attempt| {
            task::solve(self, copy.path().join("tree"), sandbox, limits, attempt)
        })
    }
}

impl Pack for AuditPack {
    fn id(&self) -> PackId {
        PackId { name: NAME.to_owned(), version: VERSION }
    }

    fn find(&self, pool: &Path) -> Result<Vec<Found>> {
        scabench::find(pool)
    }

    fn read(&self, found: &Found) -> Result<Problem> {
        scabench::read(&self.shop.cache, found)
    }

    fn cache(&self) -> &joust_pack::Cache {
        &self.shop.cache
    }

    fn agents_python(&self) -> Result<Environment> {
        self.shop.agents_python(
            ("the lane's `audit.agent_packages`", &task::SUPPORT),
            &self.shop.systems.get(None)?,
            self.settings.agent_python.as_deref(),
            &self.settings.agent_packages,
        )
    }

    fn fetch(&self, problem: &Data) -> Result<()> {
        if let Source::Git { url, commit, .. } = problem.parse::<AuditProblem>()?.source {
            git::clone_with(&self.shop.cache, &url, &commit)?;
        }
        Ok(())
    }

    fn prepare(&self, problem: &Data) -> Result<Box<dyn Task + '_>> {
        Ok(Box::new(AuditTask::prepare(self, problem)?))
    }

    fn vary(&self, problem: &Data, salt: &Digest) -> Result<Option<Data>> {
        let salted = || Ok(Data::of(&AuditProblem { salt: Some(*salt), ..problem.parse()? }));
        self.settings.rename.then(salted).transpose()
    }

    fn takes_judge(&self) -> bool {
        true
    }

    fn examine_judge(&self, judge: Option<&dyn Judge>) -> Result<()> {
        exam::examine(judge)
    }

    fn forfeit(&self, criteria: &Data) -> Result<Metrics> {
        Ok(grade::forfeit(&criteria.parse()?))
    }

    fn reference(&self, problem: &Data) -> Result<Data> {
        Ok(Data::of(&AuditTask::prepare(self, problem)?.survey()?.key))
    }

    fn metrics(&self) -> Vec<&str> {
        grade::METRICS.to_vec()
    }

    fn ranking(&self) -> Vec<&str> {
        self.scored.ranking()
    }

    fn baseline(&self) -> Bundle {
        agents::baseline()
    }
}
