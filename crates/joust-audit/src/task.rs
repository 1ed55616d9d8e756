//! One project, prepared: an agent's run on it.

use std::path::{Path, PathBuf};

use fs_err as fs;
use joust_core::{Digest, Limits, Result};
use joust_pack::agent::{self, Launch};
use joust_pack::python::Support;
use joust_pack::{Attempt, Data, GradeOutput, Grading, Pack, SolveOutput, Task, Usability};
use joust_sandbox::Sandbox;
use serde::Serialize;

use crate::answer::{Claims, MOST_FINDING_BYTES, MOST_FINDINGS};
use crate::survey::{Survey, survey};
use crate::{Answer, AuditPack, VERSION, grade, source};

pub static SUPPORT: Support =
    Support::new(&[("joust_audit.py", include_str!("../python/joust_audit.py"))]);

const MOST_REPORT_BYTES: u64 = 4 << 20;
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
        let folder = cache.folder("projects", &(VERSION, problem.digest(), renames), |folder| {
            let problem: crate::AuditProblem = problem.parse()?;
            let salt = problem.salt.or(renames.then(|| Digest::of("practice")));
            let (files, survey) = survey(cache, problem, salt)?;
            fs::write(folder.join(SURVEY), Data::of(&survey).0)?;
            source::write(&files, &folder.join(TREE))
        })?;
        Ok(Self { pack, folder, environment: Digest::of_json(&(renames, pack.scored)) })
    }

    /// The project's files, as its agent sees them.
    pub fn tree(&self) -> PathBuf {
        self.folder.join(TREE)
    }

    pub fn survey(&self) -> Result<Survey> {
        Data(fs::read(self.folder.join(SURVEY))?).parse()
    }
}

impl Task for AuditTask<'_> {
    fn environment(&self) -> Digest {
        self.environment
    }

    fn verify(&self, _: &Sandbox, _: &Limits) -> Result<Usability> {
        let Survey { key, state } = self.survey()?;
        Ok(match state {
            Ok(summary) => Usability::Usable { criteria: Data::of(&key), summary },
            Err(reason) => Usability::SetAside { reason, doubtful: false },
        })
    }

    fn solve(&self, sandbox: &Sandbox, limits: &Limits, attempt: &Attempt) -> Result<SolveOutput> {
        solve(self.pack, self.tree(), sandbox, limits, attempt)
    }

    fn grade(&self, _: &Sandbox, _: &Limits, grading: &Grading) -> Result<GradeOutput> {
        let Grading { criteria, answer, judge, version, .. } = *grading;
        let claims = Claims::under(version);
        grade::grade(&criteria.parse()?, &answer.parse()?, self.pack.scored, claims, judge)
    }
}

/// The file that `JOUST_PROBLEM` names.
#[derive(Serialize)]
struct ProblemFile<'a> {
    protocol: u32,
    workspace: &'a Path,
    most_findings: usize,
    most_finding_bytes: usize,
    #[serde(flatten)]
    budget: agent::Budget,
}

pub fn solve(
    pack: &AuditPack,
    tree: PathBuf,
    sandbox: &Sandbox,
    limits: &Limits,
    attempt: &Attempt,
) -> Result<SolveOutput> {
    let site = sandbox.site()?.laid_out(pack.paths.project, pack.paths.bundle, pack.paths.report);
    let paths = &site.paths;
    let posed = ProblemFile {
        protocol: 1,
        workspace: &paths.workspace,
        most_findings: MOST_FINDINGS,
        most_finding_bytes: MOST_FINDING_BYTES,
        budget: limits.into(),
    };
    let launch = Launch {
        python: &pack.agents_python()?,
        starter: "joust_audit",
        problem: Data::of(&posed),
        workspace: Some(tree),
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
    let outcome = site.run(job, Some(attempt.gateway))?;
    Ok(agent::solved(outcome, limits, |file| {
        Answer::read(file, &top).map(|answer| Data::of(&answer))
    }))
}
