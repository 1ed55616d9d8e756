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

use joust_core::rule::SUBSTITUTIONS;
use joust_core::settings::{CommandLine, in_range};
use joust_core::{Digest, Error, Limits, Result, draw, ladder};
use joust_pack::python::Environment;
use joust_pack::{
    Agents, AgentsPart, Attempt, Data, Extras, JudgeUse, Pack, PackId, PackInfo, PoolItem, Problem,
    SolveOutput, Task, Tracing, Workshop, python,
};
use joust_sandbox::Sandbox;
use serde::Deserialize;

pub use crate::answer::Answer;
pub use crate::facts::Check;
pub use crate::generate::{PRACTICE, Seeds};
pub use crate::grade::Evidence;
pub use crate::key::Key;
use crate::programs::Programs;
use crate::task::ImageTask;

pub const NAME: &str = "image";
const VERSION: u32 = 2;

/// A lane's `[image]` table.
#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// The pip requirements that agents may import, besides the standard library.
    pub agent_packages: Vec<String>,
    /// The Python that runs agents: a version such as `3.12`, or a program. The default is
    /// `python3`.
    pub agent_python: Option<String>,
    /// The confidence from which a detection counts.
    pub threshold: f64,
    /// Whether the judge is asked the questions that no local grader can answer.
    pub checklist: bool,
    /// Whether a preference score is the last step in comparing two images.
    pub preference: bool,
    /// Your own program for everything that is detected in an image.
    pub vision_command: Option<CommandLine>,
    /// Your own program for the preference score alone.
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
    info: PackInfo,
    settings: Settings,
    shop: Workshop,
    programs: Programs,
}

impl ImagePack {
    /// `built_in` starts the vision program, if this joust has it.
    pub fn new(
        settings: Settings,
        shop: Workshop,
        built_in: Option<Vec<String>>,
        seeds: Seeds,
    ) -> Result<Self> {
        python::check_requirements(&settings.agent_packages)?;
        in_range("image.threshold", settings.threshold, 0.01..=1.0)?;
        let vary = move |problem: &Data, salt: &Digest| {
            let origin = problem.parse::<Key>()?.origin;
            Ok(origin.map(|origin| Data::of(&seeds.problem(&draw::challenge(salt), origin.index))))
        };
        let sentinel = |index| Data::of(&seeds.problem("sentinel", index));
        let info = PackInfo {
            id: PackId { name: NAME.to_owned(), version: VERSION },
            entry_point: &agents::ENTRY_POINT,
            metrics: joust_pack::names(&[
                ladder::VALID,
                ladder::PREFERENCE,
                ladder::REPEATED,
                SUBSTITUTIONS,
            ]),
            ranking: joust_pack::names(&["score", ladder::VALID, ladder::PREFERENCE]),
            judge_use: if settings.checklist { JudgeUse::Always } else { JudgeUse::ForCrowns },
            has_references: false,
            agents: Agents {
                launchers: Vec::new(),
                scaffold: agents::illustrator(),
                usual: agents::illustrator(),
                baseline: agents::baseline(),
                examples: vec![agents::baseline()],
            },
            present: &present::Images,
            cache: shop.cache.clone(),
            extras: Extras {
                generator: Some(Box::new(seeds)),
                vary: Some(Box::new(vary)),
                pairwise: Some(Box::new(seeds)),
                check_bundle: Some(|bundle| task::entry_class(bundle).map(drop)),
                objections: Some(agents::objections),
                sentinels: (0..2).map(sentinel).collect(),
                ..Extras::default()
            },
        };
        Ok(Self { info, settings, shop, programs: Programs::new(built_in) })
    }

    /// An agent's run on the user's own prompt.
    pub fn own_work(
        &self,
        prompt: &str,
        sandbox: &Sandbox,
        limits: &Limits,
        attempt: &Attempt,
    ) -> Result<SolveOutput> {
        task::solve(self, ("prompt", prompt), sandbox, limits, attempt)
    }
}

impl Pack for ImagePack {
    fn info(&self) -> &PackInfo {
        &self.info
    }

    fn fetch(&self, _: &Data) -> Result<()> {
        Ok(())
    }

    /// An image has no text to trace. It is held against its trial's generations instead.
    fn agents_part(&self, _: &Tracing) -> Result<AgentsPart> {
        Ok(AgentsPart::default())
    }

    fn find(&self, pool: &Path) -> Result<Vec<PoolItem>> {
        key::find(pool)
    }

    fn read(&self, found: &PoolItem) -> Result<Problem> {
        key::read(&found.path)
            .map(Key::into_problem)
            .map_err(|error| error.about(found.path.display()))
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

    fn prepare_graders(&self) -> Result<Option<String>> {
        let vision = self.vision()?;
        let ocr = self.programs.tesseract()?;
        let objects =
            if vision.weights.is_some() { "DETR and OWL-ViT" } else { &vision.command[0] };
        Ok(Some(format!("{objects}, and {ocr}")))
    }

    fn reference(&self, _: &Data) -> Result<Data> {
        Err(Error::input("an image problem has no reference", "run an agent on it"))
    }
}
