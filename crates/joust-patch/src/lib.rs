//! The `patch` pack: given an issue and a repository, write the diff that makes hidden tests pass.

pub mod agents;
mod answer;
mod checked_out;
mod context;
pub mod curate;
mod decoy;
pub mod diff;
mod edits;
pub mod facets;
pub mod formats;
mod grade;
mod kit;
mod language;
mod locking;
pub mod mint;
mod origin;
mod overrides;
pub mod own_work;
mod parallel;
mod present;
pub mod problem;
mod protect;
mod python;
mod reach;
mod repo;
mod results;
pub mod score;
mod settings;
mod shell;
mod solve;
mod starter;
mod suite;
mod syntax;
mod task;
mod testbed;
mod tree;
mod verify;

use std::path::Path;
use std::sync::Arc;

use joust_core::{CallableKind, EntryPoint, Error, ErrorKind, Result};
use joust_pack::{
    Agents, AgentsPart, Data, Extras, JudgeUse, Pack, PackId, PackInfo, PoolItem, Problem, Task,
    Tracing, Workshop, git,
};
use joust_sandbox::System;

pub use crate::answer::Answer;
use crate::formats::PoolFormat;
pub use crate::grade::Evidence;
use crate::problem::PatchProblem;
use crate::python::Environment;
pub use crate::settings::Settings;
pub use crate::starter::starter_pool;
use crate::task::PatchTask;

pub const NAME: &str = "patch";
const VERSION: u32 = 2;
const ENTRY_POINT: EntryPoint = EntryPoint {
    file: "agent.py",
    called: CallableKind::Subclass { base: "BaseAgent", methods: &["solve", "repair"] },
};

pub struct PatchPack {
    info: PackInfo,
    settings: Settings,
    /// Besides its own.
    formats: &'static [&'static dyn PoolFormat],
    scorer: Arc<score::Scorer>,
    shop: Workshop,
    listings: reach::Listings,
}

impl PatchPack {
    /// `score` is the lane's.
    pub fn new(
        settings: Settings,
        score: Option<&str>,
        shop: Workshop,
        formats: &'static [&'static dyn PoolFormat],
    ) -> Result<Self> {
        settings.check()?;
        let scorer = Arc::new(score::Scorer::new(score, &settings.quality, &shop.arena)?);
        let charging = scorer.clone();
        let info = PackInfo {
            id: PackId { name: NAME.to_owned(), version: VERSION },
            entry_point: &ENTRY_POINT,
            metrics: joust_pack::names(scorer.metrics()),
            ranking: joust_pack::names(&["score", "fail_to_pass"]),
            judge_use: JudgeUse::Never,
            has_references: true,
            agents: Agents {
                scaffold: agents::REFERENCE.bundle(),
                launchers: agents::LAUNCHERS.map(|agent| (agent.name, agent.bundle())).into(),
                usual: agents::MENDER.bundle(),
                baseline: agents::BASELINE.bundle(),
                examples: [agents::BASELINE, agents::MENDER, agents::REWRITER]
                    .map(|agent| agent.bundle())
                    .into(),
            },
            present: &present::Patches,
            cache: shop.cache.clone(),
            extras: Extras {
                charge: Some(Box::new(move |grade, usage, limits| {
                    charging.charge(grade, usage, limits)
                })),
                lock: Some(|pack, problem, locking| {
                    locking::lock(
                        pack.downcast_ref().expect("it is given its own pack"),
                        problem,
                        locking,
                    )
                }),
                could_be_forged: Some(|metrics| {
                    metrics.get("fail_to_pass").is_some_and(|share| share.get() > 0.0)
                }),
                warm_up: Some(|| starter_pool().swap_remove(0).data),
                ..Extras::default()
            },
        };
        Ok(Self { info, settings, formats, scorer, shop, listings: reach::Listings::default() })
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
    fn info(&self) -> &PackInfo {
        &self.info
    }

    fn prepare_graders(&self) -> Result<Option<String>> {
        Ok(None)
    }

    fn agents_part(&self, tracing: &Tracing) -> Result<AgentsPart> {
        origin::agents_part(self, tracing)
    }

    fn find(&self, pool: &Path) -> Result<Vec<PoolItem>> {
        formats::find(pool, self.formats)
    }

    fn read(&self, found: &PoolItem) -> Result<Problem> {
        formats::read_in(self, found)
    }

    fn agents_python(&self) -> Result<Environment> {
        self.agent_environment_on(&self.shop.systems.get(None)?)
    }

    fn fetch(&self, problem: &Data) -> Result<()> {
        if let Some((url, commit)) = problem.parse::<PatchProblem>()?.source.upstream() {
            git::clone_with(&self.shop.cache, url, commit)?;
        }
        Ok(())
    }

    fn prepare(&self, problem: &Data) -> Result<Box<dyn Task + '_>> {
        Ok(match formats::scripted(self, problem.parse()?)? {
            Some(task) => Box::new(task),
            None => Box::new(PatchTask::prepare(self, problem)?),
        })
    }

    fn reference(&self, problem: &Data) -> Result<Data> {
        Ok(Data::of(&Answer::from_diff(formats::reference(self, problem.parse()?)?)))
    }
}
