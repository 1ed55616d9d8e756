//! The `patch` pack: given an issue and a repository, write the diff that makes hidden tests pass.

pub mod agents;
mod answer;
mod contest;
mod context;
pub mod curate;
mod decoy;
mod diff;
pub mod facets;
pub mod formats;
mod grade;
mod import;
mod language;
mod load;
mod origin;
pub mod own_work;
mod present;
mod problem;
mod protect;
mod python;
mod reach;
mod repo;
mod results;
pub mod score;
mod settings;
mod solve;
mod starter;
mod suite;
mod syntax;
mod task;
mod verify;

use std::path::Path;

use joust_core::{Bundle, Error, ErrorKind, Grade, Limits, Metrics, Result, Usage};
use joust_pack::{Data, Found, Pack, PackId, Problem, Task, Workshop, git};
use joust_sandbox::System;

pub use crate::{answer::Answer, grade::Evidence, settings::Settings, starter::starter_pool};
use crate::{
    problem::{PatchProblem, Source},
    python::Environment,
    task::PatchTask,
};

pub const NAME: &str = "patch";
const VERSION: u32 = 2;

pub struct PatchPack {
    settings: Settings,
    scorer: score::Scorer,
    shop: Workshop,
    listings: reach::Listings,
}

impl PatchPack {
    /// `score` is the lane's.
    pub fn new(settings: Settings, score: Option<&str>, shop: Workshop) -> Result<Self> {
        settings.check()?;
        let scorer = score::Scorer::new(score, &settings.quality, &shop.arena)?;
        Ok(Self { settings, scorer, shop, listings: reach::Listings::default() })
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

    fn agent_environment_on(&self, system: &System) -> Result<Environment> {
        let Settings { agent_python, agent_packages, .. } = &self.settings;
        self.shop.agents_python(
            ("the lane's `patch.agent_packages`", &python::SUPPORT),
            system,
            agent_python.as_deref(),
            agent_packages,
        )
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

    fn cache(&self) -> &joust_pack::Cache {
        &self.shop.cache
    }

    fn agents_python(&self) -> Result<Environment> {
        self.agent_environment_on(&self.shop.systems.get(None)?)
    }

    fn fetch(&self, problem: &Data) -> Result<()> {
        if let Source::Git { url, commit } = problem.parse::<PatchProblem>()?.source {
            git::clone_with(&self.shop.cache, &url, &commit)?;
        }
        Ok(())
    }

    fn prepare(&self, problem: &Data) -> Result<Box<dyn Task + '_>> {
        Ok(match formats::scripted(self, problem.parse()?)? {
            Some(task) => Box::new(task),
            None => Box::new(PatchTask::prepare(self, problem)?),
        })
    }

    fn could_be_forged(&self, metrics: &Metrics) -> bool {
        metrics.get("fail_to_pass").is_some_and(|share| share.get() > 0.0)
    }

    fn metrics(&self) -> Vec<&str> {
        self.scorer.metrics().to_vec()
    }

    fn charge(&self, grade: Grade, usage: &Usage, limits: &Limits) -> Grade {
        self.scorer.charge(grade, usage, limits)
    }

    fn ranking(&self) -> Vec<&str> {
        vec!["score", "fail_to_pass"]
    }

    fn baseline(&self) -> Bundle {
        agents::BASELINE.bundle()
    }

    fn reference(&self, problem: &Data) -> Result<Data> {
        Ok(Data::of(&Answer::from_diff(formats::reference(self, problem.parse()?)?)))
    }
}
