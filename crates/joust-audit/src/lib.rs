//! The `audit` pack: given a project's smart contracts, report their high and critical flaws.

pub mod agents;
mod answer;
pub mod calibrate;
mod evmbench;
mod exam;
mod grade;
mod judge;
mod matcher;
pub mod mint;
mod origin;
mod own_work;
mod pairing;
mod present;
mod problem;
mod proven;
mod rename;
mod sarif;
mod scabench;
mod solve;
mod source;
mod starter;
mod survey;
mod task;

use std::path::Path;

use joust_core::{Digest, Error, Result};
use joust_pack::python::Environment;
use joust_pack::{
    Agents, AgentsPart, Data, Extras, JudgeUse, Pack, PackId, PackInfo, PoolItem, Problem, Task,
    Tracing, Workshop, git, python,
};
use serde::Deserialize;

pub use crate::answer::{Answer, Finding};
use crate::grade::ScoreKind;
pub use crate::own_work::OwnWork;
pub use crate::present::{findings_with, proof_results};
use crate::problem::{AuditProblem, Source};
pub use crate::proven::ProofResult;
use crate::proven::foundry::Foundry;
pub use crate::sarif::{SarifRun, sarif};
pub use crate::starter::starter_pool;
use crate::task::AuditTask;

pub const NAME: &str = "audit";
/// The score under which findings need proofs.
pub const PROVEN: &str = "proven";
const VERSION: u32 = 2;

/// A lane's `[audit]` table.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// The pip requirements that agents may import, besides the standard library.
    pub agent_packages: Vec<String>,
    /// The Python that runs agents: a version such as `3.12`, or a program. The default is
    /// `python3`.
    pub agent_python: Option<String>,
    /// Whether to give each project's identifiers and files other names in each round.
    pub rename: bool,
    /// Under the `proven` score, a `forge` of the host's, by name or path. By default joust installs its own.
    pub forge: Option<String>,
}

/// Where an agent finds things inside its sandbox.
pub struct AgentPaths {
    pub project: &'static str,
    pub bundle: &'static str,
    pub report: &'static str,
}

pub struct AuditPack {
    info: PackInfo,
    paths: &'static AgentPaths,
    settings: Settings,
    scored: ScoreKind,
    shop: Workshop,
}

impl AuditPack {
    /// `score` is the lane's.
    pub fn new(
        settings: Settings,
        score: Option<&str>,
        shop: Workshop,
        paths: &'static AgentPaths,
    ) -> Result<Self> {
        python::check_requirements(&settings.agent_packages)?;
        let scored = ScoreKind::named(score)?;
        let is_proven = scored == ScoreKind::Proven;
        if is_proven && settings.rename {
            return Err(Error::input(
                "`audit.rename` does not work with the `proven` score",
                "remove it, and use `joust pool mint` for flaws that nobody can know by heart",
            ));
        }
        let salted = |problem: &Data, salt: &Digest| {
            Ok(Some(Data::of(&AuditProblem { salt: Some(*salt), ..problem.parse()? })))
        };
        let info = PackInfo {
            id: PackId { name: NAME.to_owned(), version: VERSION },
            entry_point: &agents::ENTRY_POINT,
            metrics: joust_pack::names(&grade::METRICS),
            ranking: joust_pack::names(&scored.ranking()),
            judge_use: if is_proven { JudgeUse::Never } else { JudgeUse::ForScores },
            has_references: true,
            agents: Agents {
                launchers: Vec::new(),
                scaffold: agents::auditor(),
                usual: agents::auditor(),
                baseline: agents::baseline(),
                examples: vec![agents::baseline()],
            },
            present: &present::AuditPresenter,
            cache: shop.cache.clone(),
            extras: Extras {
                vary: if settings.rename { Some(Box::new(salted)) } else { None },
                examine_judge: if is_proven { None } else { Some(exam::examine) },
                forfeit: Some(|criteria| Ok(grade::forfeit(&criteria.parse()?))),
                repeats_credited: if is_proven { None } else { Some(grade::repeats_credited) },
                warm_up: Some(|| starter_pool().swap_remove(0).data),
                ..Extras::default()
            },
        };
        Ok(Self { info, paths, settings, scored, shop })
    }

    fn is_proven(&self) -> bool {
        self.scored == ScoreKind::Proven
    }
}

impl Pack for AuditPack {
    fn info(&self) -> &PackInfo {
        &self.info
    }

    fn prepare_graders(&self) -> Result<Option<String>> {
        self.is_proven().then(|| Foundry::prepare(self)).transpose()
    }

    fn agents_part(&self, tracing: &Tracing) -> Result<AgentsPart> {
        origin::agents_part(self, tracing)
    }

    fn find(&self, pool: &Path) -> Result<Vec<PoolItem>> {
        if pool.is_dir() { evmbench::find(pool) } else { scabench::find(pool) }
    }

    fn read(&self, found: &PoolItem) -> Result<Problem> {
        match found.text {
            Some(_) => scabench::read(&self.shop.cache, found),
            None => evmbench::Audit::open(&found.path)?.problem(&self.shop.cache),
        }
    }

    fn agents_python(&self) -> Result<Environment> {
        self.shop.agents_python(
            ("the lane's `audit.agent_packages`", &solve::SUPPORT),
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

    fn reference(&self, problem: &Data) -> Result<Data> {
        Ok(Data::of(&AuditTask::prepare(self, problem)?.survey()?.reference()))
    }
}
