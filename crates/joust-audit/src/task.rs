//! One project, prepared.

use std::path::PathBuf;

use fs_err as fs;
use joust_core::{Digest, Limits, Result, text};
use joust_pack::{Attempt, Data, GradeOutput, Grading, SolveOutput, Task, Usability};
use joust_sandbox::{Sandbox, tree};

use crate::answer::Claims;
use crate::proven::foundry::Foundry;
use crate::proven::layout::Layout;
use crate::proven::run::Workbench;
use crate::proven::{ProofResult, Prover};
use crate::solve::{Workspace, solve};
use crate::survey::{Survey, survey};
use crate::{AuditPack, VERSION, grade, source};

const TREE: &str = "tree";
const SURVEY: &str = "survey.json";

pub struct AuditTask<'a> {
    pack: &'a AuditPack,
    folder: PathBuf,
    environment: Digest,
}

impl<'a> AuditTask<'a> {
    pub fn prepare(pack: &'a AuditPack, problem: &Data) -> Result<Self> {
        let cache = &pack.shop.cache;
        let renames = pack.settings.rename;
        let is_proven = pack.is_proven();
        let folder = cache.folder(
            "projects",
            &(VERSION, problem.digest(), renames, is_proven),
            |folder| {
                let problem: crate::AuditProblem = problem.parse()?;
                let salt = problem.salt.or(renames.then(|| Digest::of("practice")));
                let (files, survey) = survey(cache, problem, salt, is_proven)?;
                fs::write(folder.join(SURVEY), Data::of(&survey).0)?;
                source::write(&files, &folder.join(TREE))
            },
        )?;
        let environment = match is_proven {
            true => Digest::of_json(&(pack.scored, Foundry::name(pack)?)),
            false => Digest::of_json(&(renames, pack.scored)),
        };
        Ok(Self { pack, folder, environment })
    }

    /// The project's files, as its agent sees them.
    pub fn tree(&self) -> PathBuf {
        self.folder.join(TREE)
    }

    pub fn survey(&self) -> Result<Survey> {
        Data(fs::read(self.folder.join(SURVEY))?).parse()
    }

    fn workbench<'w>(
        &self,
        layout: &'w Layout,
        sandbox: &'w Sandbox,
        limits: &'w Limits,
    ) -> Result<Workbench<'w>> {
        let foundry = Foundry::with_solc(self.pack, &layout.solc)?;
        let folder =
            self.pack.shop.cache.folder("builds", &(&self.folder, self.environment), |folder| {
                tree::copy(&self.tree(), &folder.join(TREE))?;
                foundry.warm(&folder.join(TREE), layout)
            })?;
        Ok(Workbench { foundry, layout, built: folder.join(TREE), sandbox, limits })
    }
}

impl Task for AuditTask<'_> {
    fn environment(&self) -> Digest {
        self.environment
    }

    fn verify(&self, sandbox: &Sandbox, limits: &Limits) -> Result<Usability> {
        let survey = self.survey()?;
        let criteria = Data::of(&survey.key);
        let bench = match (&survey.state, &survey.bench) {
            (Err(reason), _) => {
                return Ok(Usability::SetAside { reason: reason.clone(), doubtful: false });
            }
            (Ok(summary), None) => {
                return Ok(Usability::Usable { criteria, summary: summary.clone() });
            }
            (Ok(_), Some(bench)) => bench,
        };
        let findings = survey.reference().vulnerabilities;
        let (_, results) =
            Prover(self.workbench(&bench.layout, sandbox, limits)?).grade(bench, &findings)?;
        let judged = if bench.has_deployment { "an invariant" } else { "their mends alone" };
        Ok(match findings.iter().zip(results).find(|(_, result)| !result.is_good()) {
            None => Usability::Usable {
                criteria,
                summary: format!("{} proven, by {judged}", text::count(findings.len(), "flaw")),
            },
            Some((flaw, result)) => Usability::SetAside {
                reason: format!(
                    "the reference for \"{}\" does not hold. {}",
                    text::one_line(&flaw.title, 80),
                    result.words()
                ),
                doubtful: matches!(result, ProofResult::Stopped(_)),
            },
        })
    }

    fn solve(&self, sandbox: &Sandbox, limits: &Limits, attempt: &Attempt) -> Result<SolveOutput> {
        let bench = self.survey()?.bench;
        let workspace = match &bench {
            Some(bench) => Workspace::Built(
                &self.workbench(&bench.layout, sandbox, limits)?,
                bench.has_deployment,
            ),
            None => Workspace::Plain(self.tree()),
        };
        solve(self.pack, workspace, sandbox, limits, attempt)
    }

    fn grade(&self, sandbox: &Sandbox, limits: &Limits, grading: &Grading) -> Result<GradeOutput> {
        let Grading { criteria, answer, judge, version, .. } = *grading;
        let [key, answer] = [criteria.parse()?, answer.parse()?];
        match self.survey()?.bench {
            Some(bench) => grade::by_proofs(
                &key,
                &answer,
                &Prover(self.workbench(&bench.layout, sandbox, limits)?),
                &bench,
            ),
            None => grade::grade(&key, &answer, self.pack.scored, Claims::under(version), judge),
        }
    }
}
