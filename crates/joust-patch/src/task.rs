//! One problem with its checkout and the suite that tests it.

use joust_core::{Changes, Digest, Error, ErrorKind, Limits, Result};
use joust_pack::{Attempt, Data, GradeOutput, Grading, PracticeOnly, SolveOutput, Task, Usability};
use joust_sandbox::Sandbox;

use crate::decoy::{self};
use crate::grade::GradingCriteria;
use crate::language::{
    Language, Repository, {self},
};
use crate::problem::PatchProblem;
use crate::protect::ProtectedPaths;
use crate::python::PythonSuite;
use crate::results::Repeats;
use crate::solve::{
    Question, {self},
};
use crate::suite::built::BuiltSuite;
use crate::suite::{Suite, TestContext};
use crate::testbed::Testbed;
use crate::tree::Tree;
use crate::verify::{self};
use crate::{PatchPack, diff, grade, reach, repo};

pub struct PatchTask<'a> {
    bed: Testbed<'a>,
    suite: Box<dyn Suite>,
}

impl<'a> PatchTask<'a> {
    pub fn prepare(pack: &'a PatchPack, data: &Data) -> Result<Self> {
        let problem: PatchProblem = data.parse()?;
        let mut overrides = pack.settings.overrides(&problem.repo_name);
        overrides.protect.extend(problem.origin.given.protect());
        let overridable = |mut error: Error| {
            error.fix = format!(
                "{}, or correct it under the lane's `patch.repos.\"{}\"`",
                error.fix, problem.repo_name
            );
            error
        };
        let system = pack.shop.systems.get(overrides.image.as_deref())?;
        let checkout = repo::checkout(&pack.shop.cache, &problem.source)?;
        let reference = match diff::changes(&problem.reference, &checkout) {
            // Verifying says so, and sets the problem aside.
            Err(error) if error.kind == ErrorKind::Input => Changes::new(),
            other => other?,
        };
        let fixed = Tree::new(&checkout, &reference);
        let command = match &overrides.test_cmd {
            Some(command) => command.0.clone(),
            None => language::mend_test_cmd(&problem.test_cmd, fixed),
        };
        let language = Language::of_command(&command).map_err(overridable)?;

        let (suite, targets): (Box<dyn Suite>, _) = if language == Language::Python {
            let suite =
                PythonSuite::prepare(&pack.shop.cache, &system, &checkout, &overrides, &command)
                    .map_err(overridable)?;
            let targets = language::python::targets(&suite.arguments);
            (Box::new(suite), targets)
        } else {
            let repository = Repository {
                cache: &pack.shop.cache,
                system: &system,
                overrides: &overrides,
                fixed,
                merged_at: problem.origin.merged_at,
            };
            let suite =
                BuiltSuite::prepare(&repository, language, &command).map_err(overridable)?;
            let targets = suite.targets();
            (Box::new(suite), targets)
        };
        let protected = ProtectedPaths::new(&overrides)?.of(language, targets);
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
