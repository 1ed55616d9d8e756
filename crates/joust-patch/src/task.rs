//! One problem with its checkout and environment, and the running of its tests.

use std::path::PathBuf;

use joust_core::{Changes, Digest, Error, Limits, Result, text};
use joust_pack::{Attempt, Data, Graded, Solved, Task, Verified};
use joust_sandbox::{End, Harvest, Job, Paths, Sandbox, hand_over, tree};
use serde::Serialize;

use crate::{
    PatchPack, diff, grade,
    problem::PatchProblem,
    protect::Protected,
    python::{Environment, Interpreter, Recipe, Runner},
    repo,
    results::{self, Run},
    settings::Overrides,
    solve::{self, HowToTest, Kit, Question},
    verify,
};

const MOST_RESULT_BYTES: u64 = 64 << 20;
const MOST_BYTECODE_BYTES: u64 = 256 << 20;
/// Tests may be louder than an agent, and an answer is not to blame for that.
const TEST_LOG_KB: u64 = 16 << 10;

pub struct PatchTask<'a> {
    pub pack: &'a PatchPack,
    pub problem: PatchProblem,
    pub digest: Digest,
    pub checkout: PathBuf,
    pub runner: Runner,
    pub recipe: Recipe,
    pub environment: Environment,
    pub protected: Protected,
    arguments: Vec<String>,
    overrides: Overrides,
}

/// How often to run the tests: `fewest` times, then up to `most` while that is quick.
#[derive(Clone, Copy)]
pub struct Repeats {
    pub fewest: u32,
    pub most: u32,
}

impl Repeats {
    pub const ONCE: Self = Self { fewest: 1, most: 1 };
    const QUICK_SECONDS: u32 = 2;
}

/// What `joust_tests.py` is told.
#[derive(Serialize)]
struct Plan<'a> {
    runner: Runner,
    arguments: Vec<&'a String>,
    paths: Vec<PathBuf>,
    results: &'a PathBuf,
    planted: &'a str,
    seed: u32,
    runs: [u32; 2],
    repeat_seconds: u32,
}

pub struct Tested {
    pub runs: Vec<Run>,
    pub end: End,
    /// Why the runs cannot be trusted to be whole.
    pub cut_short: Option<String>,
    pub log: String,
    bytecode: Changes,
}

impl<'a> PatchTask<'a> {
    pub fn prepare(pack: &'a PatchPack, data: &Data) -> Result<Self> {
        let problem: PatchProblem = data.parse()?;
        let overrides = pack.settings.overrides(&problem.repo_name);
        let (runner, arguments) = Runner::of(
            overrides.test_cmd.as_ref().map_or(&problem.test_cmd, |command| &command.0),
        )?;
        let checkout = repo::checkout(&pack.cache, &problem.source)?;
        let overridable = |mut error: Error| {
            error.fix = format!(
                "{}, or correct it under the lane's `patch.repos.\"{}\"`",
                error.fix, problem.repo_name
            );
            error
        };
        let key = (crate::VERSION, &checkout, &overrides, runner);
        let recipe = pack
            .cache
            .value("recipes", &key, |_| true, || Recipe::read(&checkout, &overrides, runner))
            .map_err(overridable)?;
        let python = Interpreter::find(
            &pack.cache,
            overrides.python.as_deref(),
            recipe.requires_python.as_deref(),
        )
        .map_err(overridable)?;
        let environment =
            Environment::build(&pack.cache, python, &recipe.packages).map_err(overridable)?;
        let protected = Protected::new(&overrides)?.with_targets(&arguments);
        Ok(Self {
            pack,
            problem,
            digest: data.digest(),
            checkout,
            runner,
            recipe,
            environment,
            protected,
            arguments,
            overrides,
        })
    }

    pub fn reference(&self) -> Result<Changes> {
        diff::changes(&self.problem.reference, &self.checkout)
    }

    /// Runs the tests on the base with `edits` made.
    pub fn test(
        &self,
        sandbox: &Sandbox,
        limits: &Limits,
        edits: Changes,
        repeats: Repeats,
    ) -> Result<Tested> {
        let bytecode =
            sandbox.is_confined().then(|| self.bytecode(sandbox, limits, None)).transpose()?;
        self.run(sandbox, limits, edits, repeats, bytecode)
    }

    /// Runs the reference's tests on the base.
    pub fn test_base(
        &self,
        sandbox: &Sandbox,
        limits: &Limits,
        repeats: Repeats,
    ) -> Result<Tested> {
        let (edits, _) = self.protected.combine(Changes::new(), &self.reference()?);
        let mut tested = self.run(sandbox, limits, edits, repeats, None)?;
        if sandbox.is_confined() {
            self.bytecode(sandbox, limits, Some(std::mem::take(&mut tested.bytecode)))?;
        }
        Ok(tested)
    }

    /// A layer of compiled modules, so that grading compiles only what the answer changed. It comes
    /// from a run without the reference's fix, which an answer could otherwise import.
    fn bytecode(
        &self,
        sandbox: &Sandbox,
        limits: &Limits,
        compiled: Option<Changes>,
    ) -> Result<PathBuf> {
        self.pack.cache.folder("bytecode", &(self.digest, self.environment()), |folder| {
            let compiled = match compiled {
                Some(compiled) => compiled,
                None => {
                    let (edits, _) = self.protected.combine(Changes::new(), &self.reference()?);
                    self.run(sandbox, limits, edits, Repeats::ONCE, None)?.bytecode
                }
            };
            let compiled =
                compiled.into_iter().filter(|(path, _)| path.as_str().contains("__pycache__/"));
            tree::write_all(
                folder,
                &compiled.filter_map(|(path, file)| Some((path, file?))).collect(),
            )?;
            hand_over(folder)
        })
    }

    fn run(
        &self,
        sandbox: &Sandbox,
        limits: &Limits,
        edits: Changes,
        repeats: Repeats,
        bytecode: Option<PathBuf>,
    ) -> Result<Tested> {
        let site = sandbox.site()?;
        let paths = &site.paths;
        let mut rng = fastrand::Rng::with_seed(getrandom::u64().map_err(std::io::Error::other)?);
        let planted = results::planted_name(&mut rng);
        // gitminer's commands name every test file that the reference touches, even one it deletes.
        let is_deleted = |argument: &&String| {
            argument
                .parse()
                .is_ok_and(|path| edits.get(&path) == Some(&None) && self.protected.covers(&path))
        };
        let plan = Plan {
            runner: self.runner,
            arguments: self.arguments.iter().filter(|argument| !is_deleted(argument)).collect(),
            paths: self.recipe.import_paths(paths),
            results: &paths.result,
            planted: &planted,
            seed: rng.u32(..),
            runs: [repeats.fewest, repeats.most],
            repeat_seconds: Repeats::QUICK_SECONDS,
        };
        let seconds = limits.grade_seconds * repeats.fewest
            + if repeats.most > 1 { Repeats::QUICK_SECONDS } else { 0 };
        let limits = Limits { seconds, log_kb: TEST_LOG_KB, ..*limits };
        let mut env = self.environment.variables();
        env.extend(self.overrides.env.clone());
        let job = Job {
            command: self.environment.command("joust_tests"),
            env,
            dir: paths.workspace.clone(),
            stdin: Data::of(&plan).0,
            inputs: self.recipe.metadata(),
            harvest: (bytecode.is_none() && sandbox.is_confined()).then(|| Harvest {
                skip: vec![".git".to_owned()],
                bytes: MOST_BYTECODE_BYTES,
                always: true,
            }),
            layers: [self.checkout.clone()].into_iter().chain(bytecode).collect(),
            edits,
            tools: self.environment.tools(),
            hidden: self.environment.hidden(),
            limits,
            result_bytes: MOST_RESULT_BYTES,
        };
        let outcome = site.run(job, None)?;

        let runs = results::parse(outcome.result.as_deref().unwrap_or_default(), &planted);
        let log = String::from_utf8_lossy(&outcome.log).into_owned();
        let is_whole = (repeats.fewest..=repeats.most).contains(&(runs.len() as u32))
            && runs.iter().all(|run| run.finished);
        let cut_short = match &outcome.end {
            End::Exited(_) if is_whole => None,
            End::Exited(_) | End::Signalled(_) => {
                let said = Some(text::last_line(&log))
                    .filter(|line| !line.is_empty())
                    .map(|line| format!(": {line}"));
                Some(format!(
                    "the tests {} before they finished{}",
                    outcome.end.describe(&limits),
                    said.unwrap_or_default()
                ))
            }
            end => Some(format!("the tests {}", end.describe(&limits))),
        };
        Ok(Tested { runs, end: outcome.end, cut_short, log, bytecode: outcome.changes })
    }
}

impl Task for PatchTask<'_> {
    fn environment(&self) -> Digest {
        let pack = self.pack;
        Digest::of_json(&(
            self.environment.digest,
            &self.overrides,
            pack.scorer.digest(),
            pack.settings.context,
        ))
    }

    fn verify(&self, sandbox: &Sandbox, limits: &Limits) -> Result<Verified> {
        verify::verify(self, sandbox, limits)
    }

    fn solve(&self, sandbox: &Sandbox, limits: &Limits, attempt: &Attempt) -> Result<Solved> {
        let question =
            Question { pack: self.pack, problem: &self.problem, checkout: &self.checkout };
        let kit = |paths: &Paths| {
            Ok(Kit {
                how: HowToTest {
                    test_cmd: ["python", "-m", self.runner.module()].map(str::to_owned).into(),
                    test_python: Some(self.environment.python()),
                    test_paths: self.recipe.import_paths(paths),
                    ..HowToTest::default()
                },
                inputs: self.recipe.metadata(),
                tools: self.environment.tools(),
                hidden: self.environment.hidden(),
                ..Kit::default()
            })
        };
        solve::solve(&question, kit, sandbox, limits, attempt)
    }

    fn grade(
        &self,
        sandbox: &Sandbox,
        limits: &Limits,
        criteria: &Data,
        answer: &Data,
    ) -> Result<Graded> {
        let answer = answer.parse()?;
        let tested = grade::grade(self, sandbox, limits, &criteria.parse()?, &answer)?;
        self.pack.scorer.score(self, &answer, tested)
    }
}
