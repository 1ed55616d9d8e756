//! Problems that another benchmark's own scripts grade, in that benchmark's image.
//!
//! The image's working folder stands for the repository, so an answer is still a diff.

mod image;
mod judge;
mod log;

use std::path::PathBuf;

use joust_core::{Changes, Digest, Error, ErrorKind, File, Files, Limits, RelPath, Result, text};
use joust_pack::{Attempt, Data, GradeOutput, Grading, PracticeOnly, SolveOutput, Task, Usability};
use joust_sandbox::{End, Job, Sandbox, System};

use self::image::{Plan, Verifier};
use self::judge::ScriptOutput;
use crate::kit::Kit;
use crate::problem::{PatchProblem, Script};
use crate::protect::ProtectedPaths;
use crate::solve::{
    Question, {self},
};
use crate::tree::Tree;
use crate::{Answer, Evidence, PatchPack, diff, grade};

/// Changes whenever the same answer could get another grade.
const VERSION: u32 = 1;
const RUNS: usize = 2;
const LOG_KB: u64 = 16 << 10;
const LOG_LINES_KEPT: usize = 40;

pub struct ScriptTask<'a> {
    pack: &'a PatchPack,
    problem: PatchProblem,
    script: Script,
    system: System,
    verifier: Option<Verifier>,
    protected: ProtectedPaths,
    pub checkout: PathBuf,
    pub reference: String,
}

impl<'a> ScriptTask<'a> {
    pub fn is_for(pack: &PatchPack, problem: &PatchProblem) -> bool {
        match problem.origin.given.script {
            Some(Script::Harbor(_)) => true,
            Some(Script::SweBench(_)) => pack.settings.eval_script,
            None => false,
        }
    }

    pub fn prepare(pack: &'a PatchPack, mut problem: PatchProblem) -> Result<Self> {
        let script = problem.origin.given.script.take().expect("`is_for` comes first");
        if !pack.scorer.is_resolved_only() {
            let message = "a problem that a script grades has no quality score";
            return Err(Error::input(message, "put it in a lane whose `score` is `resolved`"));
        }
        let (system, workdir) = image::find(pack, &script)?;
        let checkout = image::checkout(pack, &system, &workdir)?;
        let reference = match &script {
            Script::Harbor(task) => image::solution(pack, &system, &workdir, &checkout, task)?,
            Script::SweBench(harness) => {
                log::Parser::named(&harness.log_parser)?;
                std::mem::take(&mut problem.reference)
            }
        };
        let protected = ProtectedPaths::new(&pack.settings.overrides(&problem.repo_name))?;
        let laid_out = |system: System| system.with_layout(&workdir, &["/tests", "/logs"]);
        let verifier = image::verifier(pack, &script, &system, &workdir)?;
        let verifier = verifier.map(|it| Verifier { system: laid_out(it.system), ..it });
        let system = laid_out(system);
        Ok(Self { pack, problem, script, system, verifier, protected, checkout, reference })
    }

    fn limits(&self, lane: &Limits) -> Limits {
        match &self.script {
            Script::Harbor(task) => task.limits(lane),
            Script::SweBench(_) => *lane,
        }
    }

    /// The changes that count, and the paths of those that do not. A task may be to change a test
    /// or a runner's settings, so an answer can touch those that the reference does.
    fn allowed(&self, changes: Changes) -> Result<(Changes, Vec<RelPath>)> {
        let of_reference = diff::files(&self.reference)?;
        let (ignored, kept): (Changes, Changes) = changes.into_iter().partition(|(path, _)| {
            self.problem.origin.given.test_files.contains(path)
                || (self.protected.covers(path) && of_reference.iter().all(|(own, _)| own != path))
        });
        Ok((kept, ignored.into_keys().collect()))
    }

    /// The script gets folders that no agent has seen.
    fn run(&self, sandbox: &Sandbox, limits: &Limits, edits: Changes) -> Result<ScriptOutput> {
        let (system, checkout, edits) = match &self.verifier {
            Some(own) => {
                (&own.system, &own.checkout, own.hand_over(Tree::new(&self.checkout, &edits))?)
            }
            None => (&self.system, &self.checkout, edits),
        };
        let site = sandbox.site_on(system)?;
        let paths = &site.paths;
        let (inputs, env) = match &self.script {
            Script::Harbor(task) => {
                (task.tests.clone(), task.env.iter().chain(&task.verifier_env).collect())
            }
            Script::SweBench(harness) => {
                let script = File::plain(harness.eval_script.as_str());
                (Files::from([(RelPath::known("test.sh"), script)]), [].into())
            }
        };
        let inputs =
            inputs.into_iter().map(|(path, file)| Ok((format!("tests/{path}").parse()?, file)));
        let plan = Plan {
            source: Some(&paths.inputs.join("tests")),
            script: Some("/tests/test.sh"),
            env,
            result: Some(&paths.result),
            ..Plan::of(&paths.workspace)
        };
        let limits = self.limits(limits);
        let limits = Limits { seconds: limits.grade_seconds, log_kb: LOG_KB, ..limits };
        let job = Job {
            command: plan.command(),
            dir: paths.workspace.clone(),
            inputs: inputs.collect::<Result<_>>()?,
            layers: vec![checkout.clone()],
            edits,
            limits,
            result_bytes: 1 << 20,
            ..Job::default()
        };
        let outcome = site.run(job, None)?;
        let rewards = outcome.result.and_then(|json| serde_json::from_slice(&json).ok());
        let is_whole = outcome.end == End::Exited(0) && rewards.is_some();
        Ok(ScriptOutput {
            cut_short: (!is_whole).then(|| format!("the tests {}", outcome.end.describe(&limits))),
            is_lost: matches!(outcome.end, End::Lost(_)),
            rewards: rewards.unwrap_or_default(),
            log: String::from_utf8_lossy(&outcome.log).into_owned(),
        })
    }
}

impl Task for ScriptTask<'_> {
    fn environment(&self) -> Digest {
        let overrides = self.pack.settings.overrides(&self.problem.repo_name);
        let verifier = self.verifier.as_ref().map(|verifier| &verifier.system);
        Digest::of_json(&(VERSION, &self.system, verifier, &self.reference, overrides))
    }

    fn verify(&self, sandbox: &Sandbox, limits: &Limits) -> Result<Usability> {
        let set_aside = |reason, doubtful| Ok(Usability::SetAside { reason, doubtful });
        let fix = match diff::changes(&self.reference, &self.checkout) {
            Err(error) if error.kind == ErrorKind::Input => {
                return set_aside(format!("the reference does not apply: {error}"), false);
            }
            other => self.allowed(other?)?.0,
        };
        let runs = |edits: Changes| -> Result<Vec<ScriptOutput>> {
            (0..RUNS).map(|_| self.run(sandbox, limits, edits.clone())).collect()
        };
        let after = runs(fix)?;
        if let Some((ran, why)) = after.iter().find_map(|ran| Some((ran, ran.cut_short.as_ref()?)))
        {
            let said = text::last_line(&ran.log);
            return set_aside(format!("cannot be run: with the reference, {why}: {said}"), true);
        }
        let before = runs(Changes::new())?;
        if before.iter().any(|ran| ran.is_lost) {
            return set_aside("cannot be run: the tests lost their sandbox".to_owned(), true);
        }
        match judge::criteria(&self.script, &self.problem.origin.given, &before, &after) {
            Ok((criteria, summary)) => {
                Ok(Usability::Usable { criteria: Data::of(&criteria), summary })
            }
            Err(why) => set_aside(why, false),
        }
    }

    fn solve(&self, sandbox: &Sandbox, limits: &Limits, attempt: &Attempt) -> Result<SolveOutput> {
        let Self { pack, problem, checkout, system, .. } = self;
        let env = match &self.script {
            Script::Harbor(task) => task.env.clone(),
            Script::SweBench(_) => [].into(),
        };
        let question = Question { pack, problem, checkout, system };
        let kit = |_: &_| Ok(Kit { env, ..Kit::default() });
        solve::solve(&question, kit, sandbox, &self.limits(limits), attempt)
    }

    fn grade(&self, sandbox: &Sandbox, limits: &Limits, grading: &Grading) -> Result<GradeOutput> {
        let tested = self.test(sandbox, limits, grading.criteria, grading.answer);
        Ok(tested.unwrap_or_else(grade::unstarted))
    }

    fn practice_only(&self, _: &Data) -> Result<Option<PracticeOnly>> {
        let why = "its own script grades it, which an answer's code could deceive unnoticed";
        Ok(Some(PracticeOnly::UncheckedGrader(why.to_owned())))
    }
}

impl ScriptTask<'_> {
    fn test(
        &self,
        sandbox: &Sandbox,
        limits: &Limits,
        criteria: &Data,
        answer: &Data,
    ) -> Result<GradeOutput> {
        let answer: Answer = answer.parse()?;
        let (edits, ignored) = match diff::changes(&answer.diff, &self.checkout) {
            Err(error) if error.kind == ErrorKind::Input => {
                let reason = Some(grade::not_applied(&answer, error).message);
                return Ok(grade::graded(Evidence { reason, ..Evidence::default() }, None, false));
            }
            other => self.allowed(other?)?,
        };
        let ran = self.run(sandbox, limits, edits)?;
        let judged = judge::judge(&criteria.parse()?, &ran);
        let mut evidence = Evidence { ignored, ..Evidence::default() };
        (evidence.passed, evidence.total) = judged.counts;
        if judged.reason.is_some() {
            let lines: Vec<_> = ran.log.lines().rev().take(LOG_LINES_KEPT).collect();
            evidence.log =
                lines.iter().rev().map(|line| text::one_line(line, 300) + "\n").collect();
        }
        evidence.reason = judged.reason;
        Ok(grade::graded(evidence, Some(judged.shares), judged.doubtful))
    }
}
