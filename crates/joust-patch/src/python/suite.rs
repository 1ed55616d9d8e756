//! Runs pytest, unittest or Django's runner.

use std::collections::BTreeMap;
use std::path::PathBuf;

use joust_core::{Changes, Digest, Result};
use joust_pack::Data;
use joust_sandbox::{Harvest, Job, Paths, Sandbox};
use serde::Serialize;

use super::bytecode::Bytecode;
use super::install::{Audience, Installation};
use super::runner::{Runner, TestCommand};
use crate::kit::{HowToTest, Kit};
use crate::language::{self, BUILD_FOLDER, Repository, script};
use crate::problem::Lock;
use crate::results;
use crate::results::Repeats;
use crate::suite::{MOST_RESULT_BYTES, Suite, SuiteOutput, TestContext, VisibleFolders};
use crate::testbed::Testbed;

const MOST_BYTECODE_BYTES: u64 = 256 << 20;

pub struct PythonSuite {
    command: TestCommand,
    /// The files that the problem's command names.
    pub targets: Vec<String>,
    for_graders: Installation,
}

/// A run's bytecode.
enum RunBytecode {
    Layer(PathBuf),
    /// Perhaps on top of a layer.
    Wanted(Option<PathBuf>),
    Unwanted,
}

/// What `joust_tests.py` is told.
#[derive(Serialize)]
struct Plan<'a> {
    runner: Runner,
    arguments: &'a [String],
    paths: Vec<PathBuf>,
    results: &'a PathBuf,
    #[serde(flatten)]
    repeats: Repeats,
    repeat_seconds: u32,
    /// As it does for the benchmark that listed the tests.
    xfail_passes: bool,
}

impl PythonSuite {
    pub fn prepare(
        repository: &Repository,
        command: &[String],
        lock: Option<&Lock>,
    ) -> Result<Self> {
        let mut command = TestCommand::parse(command, repository.fixed)?;
        let mut targets = language::python::targets(&command.arguments);
        if let Some(lock) = lock {
            command = match &lock.django {
                Some(script) => command.through(script, repository.fixed),
                None => command.within(&lock.folder),
            };
            targets.extend(lock.django.as_ref().map(ToString::to_string));
            targets.push(format!("{}setup.py", lock.folder));
        }
        let for_graders = Installation::of(repository, lock, Audience::Graders)?;
        Ok(Self { command, targets, for_graders })
    }

    fn for_agents(bed: &Testbed) -> Result<Installation> {
        Installation::of(&bed.base(), bed.problem.origin.lock.as_ref(), Audience::Agents)
    }

    fn variables(bed: &Testbed, installation: &Installation) -> BTreeMap<String, String> {
        let mut variables = installation.environment.variables();
        variables.extend(bed.problem.origin.lock.iter().flat_map(|lock| lock.env.clone()));
        variables.extend(bed.overrides.env.clone());
        variables
    }

    /// The bytecode of a run of `tests`, which are the hidden ones or a decoy of them. Unless it was
    /// kept from verifying, such a run is made now, without the reference's fix.
    fn bytecode(&self, testing: &TestContext, tests: &Changes) -> Result<Bytecode> {
        let once = TestContext { repeats: Repeats::ONCE, ..*testing };
        Bytecode::cached(testing.bed, tests, || {
            Ok(self.run(&once, tests.clone(), RunBytecode::Wanted(None))?.1)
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
        let installation = &self.for_graders;
        let plan = Plan {
            runner: self.command.runner,
            arguments: &self.command.arguments,
            paths: installation.import_paths(paths),
            results: &paths.result,
            repeats,
            repeat_seconds: Repeats::QUICK_SECONDS,
            xfail_passes: !bed.problem.origin.given.fail_to_pass.is_empty(),
        };
        let (layer, is_wanted) = match compiled {
            RunBytecode::Layer(layer) => (Some(layer), false),
            RunBytecode::Wanted(layer) => (layer, sandbox.is_confined()),
            RunBytecode::Unwanted => (None, false),
        };
        let project = installation.project.as_ref();
        let recompile =
            project.and_then(|project| project.recompile(&paths.workspace, Some(&edits)));
        let extensions = project.into_iter().flat_map(|project| project.extensions());
        let job = Job {
            command: after(recompile, installation.environment.command("joust_tests")),
            env: Self::variables(bed, installation),
            dir: paths.workspace.join(&self.command.folder),
            stdin: Data::of(&plan).0,
            harvest: is_wanted.then(|| Harvest {
                skip: extensions.chain([".git"]).map(str::to_owned).collect(),
                bytes: MOST_BYTECODE_BYTES,
                always: true,
                salvage: None,
            }),
            layers: [bed.checkout.clone()]
                .into_iter()
                .chain(installation.layer())
                .chain(layer)
                .collect(),
            edits,
            tools: [installation.tools(), bed.overrides.tools.clone()].concat(),
            hidden: installation.environment.hidden(),
            limits: testing.job_limits(),
            result_bytes: MOST_RESULT_BYTES,
            ..Job::default()
        };
        let outcome = site.run(job, None)?;
        let events = results::events(outcome.result.as_deref().unwrap_or_default());
        Ok((testing.conclude(&outcome, results::runs(events)), outcome.changes))
    }
}

/// `command`, once `first` has succeeded.
fn after(first: Option<Vec<String>>, command: Vec<String>) -> Vec<String> {
    let Some(first) = first else { return command };
    let line = format!("{} </dev/null >&2 && exec \"$@\"", script::line(&first));
    [vec!["/bin/sh".to_owned(), "-c".to_owned(), line, "sh".to_owned()], command].concat()
}

impl Suite for PythonSuite {
    fn digest(&self) -> Digest {
        self.for_graders.digest()
    }

    fn kit(&self, bed: &Testbed, _: &Sandbox, paths: &Paths) -> Result<Kit> {
        let installation = Self::for_agents(bed)?;
        let project = installation.project.as_ref();
        let test_paths = installation.import_paths(paths);
        let listed: Vec<_> = test_paths.iter().map(|path| path.to_string_lossy()).collect();
        let mut test_env = BTreeMap::from([
            ("PYTHONPATH".to_owned(), listed.join(":")),
            // Python takes bytecode for current after an edit of the same size in the same second.
            ("PYTHONDONTWRITEBYTECODE".to_owned(), "1".to_owned()),
        ]);
        test_env.extend(Self::variables(bed, &installation));
        let recompile = project.and_then(|project| project.recompile(&paths.workspace, None));
        let extensions = project.into_iter().flat_map(|project| project.extensions());
        Ok(Kit {
            how: HowToTest {
                language: Some(bed.language),
                test_cmd: after(recompile, self.command.visible()),
                test_dir: Some(paths.workspace.join(&self.command.folder).components().collect()),
                test_env,
                test_python: Some(installation.environment.python()),
                test_paths,
            },
            layers: Vec::from_iter(installation.layer()),
            tools: [installation.tools(), bed.overrides.tools.clone()].concat(),
            hidden: installation.environment.hidden(),
            litter: extensions.chain([BUILD_FOLDER]).map(str::to_owned).collect(),
            ..Kit::default()
        })
    }

    fn shown(&self, bed: &Testbed) -> Result<VisibleFolders> {
        let folders = [self.for_graders.tools(), bed.overrides.tools.clone()].concat();
        Ok(VisibleFolders { folders, hidden: self.for_graders.environment.hidden() })
    }

    fn test_leaving_nothing(&self, testing: &TestContext, edits: Changes) -> Result<SuiteOutput> {
        Ok(self.run(testing, edits, RunBytecode::Unwanted)?.0)
    }

    fn test(&self, testing: &TestContext, mut edits: Changes) -> Result<SuiteOutput> {
        if !testing.sandbox.is_confined() {
            return self.test_leaving_nothing(testing, edits);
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
        let hidden = testing.bed.hidden_tests()?;
        let tests = tests_in(&edits, &hidden);
        let is_decoy = tests != hidden && testing.sandbox.is_confined();
        let layer =
            is_decoy.then(|| self.bytecode(testing, &hidden)).transpose()?.map(|real| real.layer());
        let (tested, written) = self.run(testing, edits, RunBytecode::Wanted(layer))?;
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
