//! One problem with its checkout and the suite that tests it.

use std::path::PathBuf;

use joust_core::{Changes, Digest, Error, ErrorKind, Limits, Result};
use joust_pack::{
    Attempt, Data, GradeOutput, Grading, Locking, PracticeOnly, SolveOutput, Task, Usability,
};
use joust_sandbox::{Sandbox, System};

use crate::decoy::{self};
use crate::grade::GradingCriteria;
use crate::language::{
    Language, Repository, {self},
};
use crate::overrides::{self, Overrides};
use crate::problem::{Lock, PatchProblem};
use crate::protect::ProtectedPaths;
use crate::python::runner::TestCommand;
use crate::python::{PythonSuite, search};
use crate::results::Repeats;
use crate::solve::{
    Question, {self},
};
use crate::suite::built::BuiltSuite;
use crate::suite::{Suite, TestContext};
use crate::testbed::Testbed;
use crate::tree::Tree;
use crate::verify::{self};
use crate::{PatchPack, diff, formats, grade, reach, repo};

pub struct PatchTask<'a> {
    bed: Testbed<'a>,
    suite: Box<dyn Suite>,
}

/// A problem with its checkout, before anything is installed.
struct CheckedOut {
    problem: PatchProblem,
    overrides: Overrides,
    system: System,
    checkout: PathBuf,
    reference: Changes,
    command: Vec<String>,
    language: Language,
}

impl CheckedOut {
    fn of(pack: &PatchPack, problem: PatchProblem) -> Result<Self> {
        let mut overrides = pack.settings.overrides(&problem.repo_name);
        overrides.protect.extend(problem.origin.given.protect());
        let system = pack.shop.systems.get(overrides.image.as_deref())?;
        let checkout = repo::checkout(&pack.shop.cache, &problem.source)?;
        let reference = match diff::with_binaries(&problem.reference, &checkout) {
            // Verifying says so, and sets the problem aside.
            Err(error) if error.kind == ErrorKind::Input => Changes::new(),
            other => other?,
        };
        let command = match &overrides.test_cmd {
            Some(command) => command.0.clone(),
            None => language::mend_test_cmd(&problem.test_cmd, Tree::new(&checkout, &reference)),
        };
        let language =
            Language::of_command(&command).map_err(|error| overridable(&problem, error))?;
        Ok(Self { problem, overrides, system, checkout, reference, command, language })
    }

    fn repository<'a>(&'a self, pack: &'a PatchPack) -> Repository<'a> {
        Repository {
            cache: &pack.shop.cache,
            system: &self.system,
            overrides: &self.overrides,
            fixed: Tree::new(&self.checkout, &self.reference),
            merged_at: self.problem.origin.merged_at,
        }
    }
}

fn overridable(problem: &PatchProblem, mut error: Error) -> Error {
    error.fix = format!("{}; {}", error.fix, overrides::place_of(&problem.repo_name));
    error
}

/// The problem with the lock of its Python environment, unless it needs none or has one that holds.
pub fn lock(pack: &PatchPack, data: &Data, locking: &Locking) -> Result<Option<Data>> {
    let problem: PatchProblem = data.parse()?;
    let settings = Digest::of_json(&pack.settings.overrides(&problem.repo_name));
    let holds = problem.origin.lock.as_ref().is_some_and(|lock| lock.settings == settings);
    if (holds && !locking.again) || formats::ScriptTask::is_for(pack, &problem) {
        return Ok(None);
    }
    let checked_out = CheckedOut::of(pack, problem)?;
    let CheckedOut { problem, command, reference, .. } = &checked_out;
    let with = |lock: Option<Lock>| {
        let mut problem: PatchProblem = data.parse()?;
        problem.origin.lock = lock;
        Ok::<_, Error>(Data::of(&problem))
    };
    let probe = |lock: &Lock| {
        let locked = with(Some(lock.clone()))?;
        let PatchTask { bed, suite } =
            PatchTask::of(pack, &locked, CheckedOut::of(pack, locked.parse()?)?)?;
        let Locking { sandbox, limits, .. } = *locking;
        let testing =
            TestContext { bed: &bed, suite: &*suite, sandbox, limits, repeats: Repeats::ONCE };
        suite.test_leaving_nothing(&testing, reference.clone())
    };
    let mut found = None;
    if checked_out.language == Language::Python && !reference.is_empty() {
        let repository = checked_out.repository(pack);
        let command = TestCommand::parse(command, repository.fixed);
        let searched = command
            .and_then(|command| search::lock(&repository, problem, &command, settings, &probe));
        found = searched.map_err(|error| overridable(problem, error))?;
    }
    (found != problem.origin.lock).then(|| with(found)).transpose()
}

impl<'a> PatchTask<'a> {
    pub fn prepare(pack: &'a PatchPack, data: &Data) -> Result<Self> {
        let checked_out = CheckedOut::of(pack, data.parse()?)?;
        Self::of(pack, data, checked_out).map_err(|error| match data.parse() {
            Ok(problem) => overridable(&problem, error),
            Err(error) => error,
        })
    }

    fn of(pack: &'a PatchPack, data: &Data, checked_out: CheckedOut) -> Result<Self> {
        let repository = checked_out.repository(pack);
        let CheckedOut { problem, command, language, .. } = &checked_out;
        let (suite, mut targets): (Box<dyn Suite>, _) = if *language == Language::Python {
            let suite = PythonSuite::prepare(&repository, command, problem.origin.lock.as_ref())?;
            let targets = suite.targets.clone();
            (Box::new(suite), targets)
        } else {
            let suite = BuiltSuite::prepare(&repository, *language, command)?;
            let targets = suite.targets();
            (Box::new(suite), targets)
        };
        // No answer can hold a binary file, so each is as the reference leaves it.
        targets.extend(diff::binaries(&problem.reference).iter().map(ToString::to_string));
        let protected = ProtectedPaths::new(repository.overrides)?
            .of(*language, targets)
            .sparing_source(repository.fixed);
        let CheckedOut { problem, overrides, system, checkout, language, .. } = checked_out;
        let digest = data.digest();
        let suite_digest = suite.digest();
        let bed = Testbed {
            pack,
            problem,
            checkout,
            language,
            overrides,
            protected,
            system,
            suite_digest,
            digest,
        };
        Ok(Self { bed, suite })
    }
}

impl Task for PatchTask<'_> {
    fn environment(&self) -> Digest {
        let lane = (self.bed.pack.scorer.digest(), self.bed.pack.settings.context);
        Digest::of_json(&(self.suite.digest(), &self.bed.overrides, &self.bed.system, lane))
    }

    fn verify(&self, sandbox: &Sandbox, limits: &Limits) -> Result<Usability> {
        verify::verify(&self.bed, &*self.suite, sandbox, limits)
    }

    fn solve(&self, sandbox: &Sandbox, limits: &Limits, attempt: &Attempt) -> Result<SolveOutput> {
        let Testbed { pack, problem, checkout, system, .. } = &self.bed;
        let question = Question { pack, problem, checkout, system };
        solve::solve(
            &question,
            |paths| self.suite.kit(&self.bed, sandbox, paths),
            sandbox,
            limits,
            attempt,
        )
    }

    fn grade(&self, sandbox: &Sandbox, limits: &Limits, grading: &Grading) -> Result<GradeOutput> {
        let answer = grading.answer.parse()?;
        let testing = TestContext {
            bed: &self.bed,
            suite: &*self.suite,
            sandbox,
            limits,
            repeats: Repeats::ONCE,
        };
        let tested =
            grade::grade(&testing, &grading.criteria.parse()?, &answer, grading.is_thorough);
        let scored =
            tested.and_then(|tested| self.bed.pack.scorer.score(&self.bed, &answer, tested));
        Ok(scored.unwrap_or_else(grade::unstarted))
    }

    fn practice_only(&self, criteria: &Data) -> Result<Option<PracticeOnly>> {
        if criteria.parse::<GradingCriteria>()?.decoys.is_empty() {
            return Ok(Some(PracticeOnly::Unfit(decoy::WHY_NONE.to_owned())));
        }
        Ok(reach::why_within_reach(&self.bed, &*self.suite)?.map(PracticeOnly::Unfit))
    }
}
