//! Runs pytest or unittest.

use std::path::{Path, PathBuf};

use joust_core::{Changes, Digest, Result};
use joust_pack::{Cache, Data};
use joust_sandbox::{Harvest, Job, Paths, Sandbox, System, hand_over, tree};
use serde::Serialize;

use super::{Environment, Interpreter, Recipe, Runner};
use crate::{
    results::{self, Planted},
    settings::Overrides,
    solve::{HowToTest, Kit},
    suite::{MOST_RESULT_BYTES, Repeats, Suite, Tested, Testing},
    task::PatchTask,
};

const MOST_BYTECODE_BYTES: u64 = 256 << 20;

pub struct PythonSuite {
    runner: Runner,
    pub arguments: Vec<String>,
    recipe: Recipe,
    environment: Environment,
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

impl PythonSuite {
    pub fn prepare(
        cache: &Cache,
        system: &System,
        checkout: &Path,
        overrides: &Overrides,
        command: &[String],
    ) -> Result<Self> {
        let (runner, arguments) = Runner::of(command)?;
        let key = (crate::VERSION, checkout, overrides, runner);
        let recipe =
            cache.value("recipes", &key, |_| true, || Recipe::read(checkout, overrides, runner))?;
        let (chosen, requires) = (overrides.python.as_deref(), recipe.requires_python.as_deref());
        let python = Interpreter::find(cache, system, chosen, requires)?;
        let environment =
            Environment::build(cache, system, python, &recipe.packages, &super::SUPPORT)?;
        Ok(Self { runner, arguments, recipe, environment })
    }

    /// A layer of compiled modules, so that grading compiles only what the answer changed. It comes
    /// from a run without the reference's fix, which an answer could otherwise import.
    fn bytecode(&self, testing: &Testing, compiled: Option<Changes>) -> Result<PathBuf> {
        let task = testing.task;
        task.pack.shop.cache.folder("bytecode", &task.cache_key(), |folder| {
            let once = Testing { repeats: Repeats::ONCE, ..*testing };
            let compiled = match compiled {
                Some(compiled) => compiled,
                None => self.run(&once, task.hidden_tests()?, None)?.1,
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

    /// With no `bytecode`, also gives what the run wrote.
    fn run(
        &self,
        testing: &Testing,
        edits: Changes,
        bytecode: Option<PathBuf>,
    ) -> Result<(Tested, Changes)> {
        let Testing { task, sandbox, repeats, .. } = *testing;
        let site = sandbox.site_on(&task.system)?;
        let paths = &site.paths;
        let planted = Planted::random()?;
        let name = planted.snake_case();
        // gitminer's commands name every test file that the reference touches, even one it deletes.
        let is_deleted = |argument: &&String| {
            argument
                .parse()
                .is_ok_and(|path| edits.get(&path) == Some(&None) && task.protected.covers(&path))
        };
        let plan = Plan {
            runner: self.runner,
            arguments: self.arguments.iter().filter(|argument| !is_deleted(argument)).collect(),
            paths: self.recipe.import_paths(paths),
            results: &paths.result,
            planted: &name,
            seed: planted.seed,
            runs: [repeats.fewest, repeats.most],
            repeat_seconds: Repeats::QUICK_SECONDS,
        };
        let mut env = self.environment.variables();
        env.extend(task.overrides.env.clone());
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
            layers: [task.checkout.clone()].into_iter().chain(bytecode).collect(),
            edits,
            tools: [self.environment.tools(), task.overrides.tools.clone()].concat(),
            hidden: self.environment.hidden(),
            limits: testing.job_limits(),
            result_bytes: MOST_RESULT_BYTES,
        };
        let outcome = site.run(job, None)?;
        let events = results::events(outcome.result.as_deref().unwrap_or_default());
        Ok((testing.conclude(&outcome, results::runs(events, &name)), outcome.changes))
    }
}

impl Suite for PythonSuite {
    fn digest(&self) -> Digest {
        self.environment.digest
    }

    fn kit(&self, task: &PatchTask, _: &Sandbox, paths: &Paths) -> Result<Kit> {
        let test_paths = self.recipe.import_paths(paths);
        let listed: Vec<_> = test_paths.iter().map(|path| path.to_string_lossy()).collect();
        let mut test_env = self.environment.variables();
        test_env.insert("PYTHONPATH".to_owned(), listed.join(":"));
        // Python takes bytecode for current after an edit of the same size in the same second.
        test_env.insert("PYTHONDONTWRITEBYTECODE".to_owned(), "1".to_owned());
        test_env.extend(task.overrides.env.clone());
        Ok(Kit {
            how: HowToTest {
                language: Some(task.language),
                test_cmd: ["python", "-m", self.runner.module()].map(str::to_owned).into(),
                test_dir: Some(paths.workspace.clone()),
                test_env,
                test_python: Some(self.environment.python()),
                test_paths,
            },
            inputs: self.recipe.metadata(),
            tools: [self.environment.tools(), task.overrides.tools.clone()].concat(),
            hidden: self.environment.hidden(),
            ..Kit::default()
        })
    }

    fn test(&self, testing: &Testing, edits: Changes) -> Result<Tested> {
        let bytecode =
            testing.sandbox.is_confined().then(|| self.bytecode(testing, None)).transpose()?;
        Ok(self.run(testing, edits, bytecode)?.0)
    }

    fn test_base(&self, testing: &Testing) -> Result<Tested> {
        let (tested, compiled) = self.run(testing, testing.task.hidden_tests()?, None)?;
        if testing.sandbox.is_confined() {
            self.bytecode(testing, Some(compiled))?;
        }
        Ok(tested)
    }
}
