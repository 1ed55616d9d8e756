//! An agent's run on a project.

use std::path::{Path, PathBuf};

use joust_core::{Limits, Result};
use joust_pack::agent::{self, Launch};
use joust_pack::python::Support;
use joust_pack::{Attempt, Data, Pack, SolveOutput};
use joust_sandbox::Sandbox;
use serde::Serialize;

use crate::answer::{MOST_FINDING_BYTES, MOST_FINDINGS};
use crate::proven::run::Workbench;
use crate::proven::{DEPLOYMENT, MOST_PROOFS};
use crate::{Answer, AuditPack};

pub static SUPPORT: Support =
    Support::new(&[("joust_audit.py", include_str!("../python/joust_audit.py"))]);
const MOST_REPORT_BYTES: u64 = 4 << 20;

pub enum Workspace<'a> {
    Plain(PathBuf),
    /// With whether it has a deployment.
    Built(&'a Workbench<'a>, bool),
}

/// How findings are to be proven.
#[derive(Serialize)]
struct ProofTerms {
    /// Where to run `forge`.
    folder: PathBuf,
    /// Where a proof is put to be graded.
    file: PathBuf,
    deployment: Option<PathBuf>,
    solc: String,
    most: usize,
}

/// The file that `JOUST_PROBLEM` names.
#[derive(Serialize)]
struct ProblemFile<'a> {
    protocol: u32,
    workspace: &'a Path,
    most_findings: usize,
    most_finding_bytes: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    proofs: Option<ProofTerms>,
    #[serde(flatten)]
    budget: agent::Budget,
}

pub fn solve(
    pack: &AuditPack,
    workspace: Workspace,
    sandbox: &Sandbox,
    limits: &Limits,
    attempt: &Attempt,
) -> Result<SolveOutput> {
    let site = sandbox.site()?.laid_out(pack.paths.project, pack.paths.bundle, pack.paths.report);
    let paths = &site.paths;
    let (tree, proofs) = match &workspace {
        Workspace::Plain(tree) => (tree, None),
        Workspace::Built(Workbench { built, layout, .. }, has_deployment) => {
            let terms = ProofTerms {
                folder: paths.workspace.join(&layout.root),
                file: paths.workspace.join(layout.proof()),
                deployment: has_deployment.then(|| paths.workspace.join(layout.test(DEPLOYMENT))),
                solc: layout.solc.clone(),
                most: MOST_PROOFS,
            };
            (built, Some(terms))
        }
    };
    let posed = ProblemFile {
        protocol: 1,
        workspace: &paths.workspace,
        most_findings: MOST_FINDINGS,
        most_finding_bytes: MOST_FINDING_BYTES,
        proofs,
        budget: limits.into(),
    };
    let launch = Launch {
        python: &pack.agents_python()?,
        starter: "joust_audit",
        problem: Data::of(&posed),
        workspace: Some(tree.clone()),
        answer_bytes: MOST_REPORT_BYTES,
    };
    let mut job = launch.job(paths, limits, attempt)?;
    let [top, bundle, report] =
        [&paths.workspace, &paths.inputs, &paths.result].map(|path| path.display().to_string());
    // The same in every trial, so that none gives the project away.
    let variables = [
        ("AGENT_FILE", &*format!("{bundle}/agent.py")),
        ("PYTHONPATH", &bundle),
        ("REPORT_FILE", &report),
        ("PROJECT_DIR", &top),
        ("AGENT_ID", "agent"),
        ("JOB_RUN_ID", "trial"),
        ("PROJECT_KEY", "project"),
        ("INFERENCE_API", &format!("http://127.0.0.1:{}/j/trial", paths.port)),
        ("INFERENCE_API_KEY", "held-by-the-gateway"),
    ]
    .map(|(name, value)| (name.to_owned(), value.to_owned()));
    job.env.extend(variables);
    if let Workspace::Built(Workbench { foundry, .. }, _) = workspace {
        foundry.add_variables(&mut job.env);
        job.tools.extend(foundry.tools.clone());
    }
    let outcome = site.run(job, Some(attempt.gateway))?;
    Ok(agent::solved(outcome, limits, |file| {
        Answer::read(file, &top, pack.is_proven()).map(|answer| Data::of(&answer))
    }))
}
