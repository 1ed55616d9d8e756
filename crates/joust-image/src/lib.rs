//! The `image` pack: given a prompt, make the image that it asks for.

pub mod agents;
mod answer;
mod colour;
mod facts;
mod generate;
mod grade;
mod judge;
mod key;
mod lettering;
mod origin;
mod present;
mod programs;
mod task;
mod validity;
mod vision;
mod weights;

use std::path::{Path, PathBuf};

use joust_core::{
    Bundle, Digest, Error, Limits, Result, draw, ladder,
    rule::SUBSTITUTIONS,
    settings::{CommandLine, in_range},
};
use joust_pack::{
    Attempt, Contest, Data, Found, Generator, Pack, PackId, Pairwise, Problem, Solved, Task,
    Workshop, agent,
    python::{self, Environment},
};
use joust_sandbox::Sandbox;
use serde::Deserialize;

pub use crate::{answer::Answer, facts::Check, generate::practice_pool, grade::Evidence, key::Key};
use crate::{programs::Programs, task::ImageTask};

pub const NAME: &str = "image";
const VERSION: u32 = 2;

/// A lane's `[image]` table.
#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// pip requirements. Agents can import these and the standard library, nothing else.
    pub agent_packages: Vec<String>,
    pub agent_python: Option<String>,
    /// The confidence from which a detection counts.
    pub threshold: f64,
    /// Whether the judge is asked the questions that no local grader can answer.
    pub checklist: bool,
    /// Whether the ladder has its last rung.
    pub preference: bool,
    /// Programs that stand in for joust's own.
    pub vision_command: Option<CommandLine>,
    pub preference_command: Option<CommandLine>,
    /// A folder with the weights, in place of a download.
    pub weights: Option<PathBuf>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            agent_packages: Vec::new(),
            agent_python: None,
            threshold: 0.9,
            checklist: true,
            preference: true,
            vision_command: None,
            preference_command: None,
            weights: None,
        }
    }
}

pub struct ImagePack {
    settings: Settings,
    shop: Workshop,
    programs: Programs,
}

impl ImagePack {
    /// `built_in` starts the vision program, if this joust has it.
    pub fn new(settings: Settings, shop: Workshop, built_in: Option<Vec<String>>) -> Result<Self> {
        python::check_requirements(&settings.agent_packages)?;
        in_range("image.threshold", settings.threshold, 0.01..=1.0)?;
        Ok(Self { settings, shop, programs: Programs::new(built_in) })
    }

    /// An agent's run on the user's own prompt.
    pub fn own_work(
        &self,
        prompt: &str,
        sandbox: &Sandbox,
        limits: &Limits,
        attempt: &Attempt,
    ) -> Result<Solved> {
        task::solve(self, ("prompt", prompt), sandbox, limits, attempt)
    }
}

impl Pack for ImagePack {
    fn id(&self) -> PackId {
        PackId { name: NAME.to_owned(), version: VERSION }
    }

    fn find(&self, pool: &Path) -> Result<Vec<Found>> {
        key::find(pool)
    }

    fn read(&self, found: &Found) -> Result<Problem> {
        key::read(&found.path)
            .map(Key::into_problem)
            .map_err(|error| error.about(found.path.display()))
    }

    fn accepts(&self, bundle: &Bundle) -> Result<()> {
        agent::check_starts(bundle, self.entry_point())?;
        task::entry_class(bundle).map(drop)
    }

    fn cache(&self) -> &joust_pack::Cache {
        &self.shop.cache
    }

    fn agents_python(&self) -> Result<Environment> {
        self.shop.agents_python(
            ("the lane's `image.agent_packages`", &task::SUPPORT),
            &self.shop.systems.get(None)?,
            self.settings.agent_python.as_deref(),
            &self.settings.agent_packages,
        )
    }

    fn prepare(&self, problem: &Data) -> Result<Box<dyn Task + '_>> {
        Ok(Box::new(ImageTask { pack: self, key: problem.parse()? }))
    }

    fn vary(&self, problem: &Data, salt: &Digest) -> Result<Option<Data>> {
        let origin = problem.parse::<Key>()?.origin;
        Ok(origin.map(|origin| Data::of(&generate::problem(&draw::challenge(salt), origin.index))))
    }

    fn takes_judge(&self) -> bool {
        true
    }

    fn needs_judge(&self) -> bool {
        self.settings.checklist
    }

    fn prepare_graders(&self) -> Result<Option<String>> {
        let (vision, ocr) = (self.vision()?, self.programs.tesseract()?);
        let objects =
            if vision.weights.is_some() { "DETR and OWL-ViT" } else { &vision.command[0] };
        Ok(Some(format!("{objects}, and {ocr}")))
    }

    fn reference(&self, _: &Data) -> Result<Data> {
        Err(Error::input("an image problem has no reference", "run an agent on it"))
    }

    fn has_references(&self) -> bool {
        false
    }

    fn metrics(&self) -> Vec<&str> {
        vec![ladder::VALID, ladder::PREFERENCE, ladder::REPEATED, SUBSTITUTIONS]
    }

    fn ranking(&self) -> Vec<&str> {
        vec!["score", ladder::VALID, ladder::PREFERENCE]
    }

    fn baseline(&self) -> Bundle {
        agents::baseline()
    }

    fn generator(&self) -> Option<&dyn Generator> {
        Some(self)
    }

    fn pairwise(&self) -> Option<&dyn Pairwise> {
        Some(self)
    }
}
