//! Runs pytest or unittest.

use std::path::{Path, PathBuf};

use joust_core::{Changes, Digest, Result};
use joust_pack::{Cache, Data};
use joust_sandbox::{Harvest, Job, Paths, Sandbox, System};
use serde::Serialize;

use super::bytecode::Bytecode;
use super::{Environment, Interpreter, Recipe, TestRunner};
use crate::kit::{HowToTest, Kit};
use crate::overrides::Overrides;
use crate::results;
use crate::results::Repeats;
use crate::suite::{MOST_RESULT_BYTES, Suite, SuiteOutput, TestContext, VisibleFolders};
use crate::testbed::Testbed;

const MOST_BYTECODE_BYTES: u64 = 256 << 20;

pub struct PythonSuite {
    runner: TestRunner,
    pub arguments: Vec<String>,
    recipe: Recipe,
    environment: Environment,
}

/// A run's bytecode.
enum RunBytecode {
    Layer(PathBuf),
    Wanted,
}

/// What `joust_tests.py` is told.
#[derive(Serialize)]
struct Plan<'a> {
    runner: TestRunner,
    arguments: Vec<&'a String>,
    paths: Vec<PathBuf>,
    results: &'a PathBuf,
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
        let (runner, arguments) = TestRunner::of(command)?;
        let key = (crate::VERSION, checkout, overrides, runner);
        let recipe =
            cache.value("recipes", &key, |_| true, || Recipe::read(checkout, overrides, runner))?;
        let chosen = overrides.python.as_deref();
        let requires = recipe.requires_python.as_deref();
        let python = Interpreter::find(cache, system, chosen, requires)?;
        let environment =
            Environment::build(cache, system, python, &recipe.packages, &super::SUPPORT)?;
        Ok(Self { runner, arguments, recipe, environment })
    }

    /// The bytecode of a run of `tests`, which are the hidden ones or a decoy of them. Unless it was
    /// kept from verifying, such a run is made now, without the reference's fix.
    fn bytecode(&self, testing: &TestContext, tests: &Changes) -> Result<Bytecode> {
        let once = TestContext { repeats: Repeats::ONCE, ..*testing };
        Bytecode::cached(testing.bed, tests, || {
            Ok(self.run(&once, tests.clone(), RunBytecode::Wanted)?.1)
        })
    }

    /// Also gives what the run wrote, if that is wanted.
    fn run(
        &self,
        testing: &TestContext,
        edits: Changes,
        compiled: RunBytecode,
    ) -> Result<(SuiteOutput, Changes)> {
        let TestContext { bed, sandbox, repeats, .. } = *testing;
        let site = sandbox.site_on(&bed.system)?;
        let paths = &site.paths;
        // gitminer's commands name every test file that the reference touches, even one it deletes.
        let is_deleted = |argument: &&String| {
            argument
                .parse()
                .is_ok_and(|path| edits.get(&path) == Some(&None) && bed.protected.covers(&path))
        };
        let plan = Plan {
            runner: self.runner,
            arguments: self.arguments.iter().filter(|argument| !is_deleted(argument)).collect(),
            paths: self.recipe.import_paths(paths),
            results: &paths.result,
            runs: [repeats.fewest, repeats.most],
            repeat_seconds: Repeats::QUICK_SECONDS,
        };
        let mut env = self.environment.variables();
        env.extend(bed.overrides.env.clone());
        let (layer, is_wanted) = match compiled {
            RunBytecode::Layer(layer) => (Some(layer), false),
            RunBytecode::Wanted => (None, sandbox.is_confined()),
        };
        let job = Job {
            command: self.environment.command("joust_tests"),
            env,
            dir: paths.workspace.clone(),
            stdin: Data::of(&plan).0,
            inputs: self.recipe.metadata(),
            harvest: is_wanted.then(|| Harvest {
                skip: vec![".git".to_owned()],
                bytes: MOST_BYTECODE_BYTES,
                always: true,
            }),
            layers: [bed.checkout.clone()].into_iter().chain(layer).collect(),
            edits,
            tools: [self.environment.tools(), bed.overrides.tools.clone()].concat(),
            hidden: self.environment.hidden(),
            limits: testing.job_limits(),
            result_bytes: MOST_RESULT_BYTES,
            install: None,
        };
        let outcome = site.run(job, None)?;
        let events = results::events(outcome.result.as_deref().unwrap_or_default());
        Ok((testing.conclude(&outcome, results::runs(events)), outcome.changes))
    }
}

impl Suite for PythonSuite {
    fn digest(&self) -> Digest {
        self.environment.digest
    }

    fn kit(&self, bed: &Testbed, _: &Sandbox, paths: &Paths) -> Result<Kit> {
        let test_paths = self.recipe.import_paths(paths);
        let listed: Vec<_> = test_paths.iter().map(|path| path.to_string_lossy()).collect();
        let mut test_env = self.environment.variables();
        test_env.insert("PYTHONPATH".to_owned(), listed.join(":"));
        // Python takes bytecode for current after an edit of the same size in the same second.
        test_env.insert("PYTHONDONTWRITEBYTECODE".to_owned(), "1".to_owned());
        test_env.extend(bed.overrides.env.clone());
        Ok(Kit {
            how: HowToTest {
                language: Some(bed.language),
                test_cmd: ["python", "-m", self.runner.module()].map(str::to_owned).into(),
                test_dir: Some(paths.workspace.clone()),
                test_env,
                test_python: Some(self.environment.python()),
                test_paths,
            },
            inputs: self.recipe.metadata(),
            tools: [self.environment.tools(), bed.overrides.tools.clone()].concat(),
            hidden: self.environment.hidden(),
            ..Kit::default()
        })
    }

    fn shown(&self, bed: &Testbed) -> Result<VisibleFolders> {
        let folders = [self.environment.tools(), bed.overrides.tools.clone()].concat();
        Ok(VisibleFolders { folders, hidden: self.environment.hidden() })
    }

    fn test(&self, testing: &TestContext, mut edits: Changes) -> Result<SuiteOutput> {
        if !testing.sandbox.is_confined() {
            return Ok(self.run(testing, edits, RunBytecode::Wanted)?.0);
        }
        let hidden = testing.bed.hidden_tests()?;
        let real = self.bytecode(testing, &hidden)?;
        let mut compiled = real.tests()?;
        for (path, file) in self.bytecode(testing, &tests_in(&edits, &hidden))?.tests()? {
            compiled.entry(path).and_modify(|real| *real = file);
        }
        edits.extend(compiled);
        Ok(self.run(testing, edits, RunBytecode::Layer(real.layer()))?.0)
    }

    fn test_trusted(&self, testing: &TestContext, edits: Changes) -> Result<SuiteOutput> {
        let tests = tests_in(&edits, &testing.bed.hidden_tests()?);
        let (tested, written) = self.run(testing, edits, RunBytecode::Wanted)?;
        if testing.sandbox.is_confined() {
            Bytecode::cached(testing.bed, &tests, || Ok(written))?;
        }
        Ok(tested)
    }
}

/// The hidden tests' files, as `edits` has them.
fn tests_in(edits: &Changes, hidden: &Changes) -> Changes {
    hidden.keys().map(|path| (path.clone(), edits.get(path).cloned().flatten())).collect()
}
