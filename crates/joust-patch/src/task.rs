//! One problem with its checkout and the suite that tests it.

use joust_core::{Digest, Limits, Result};
use joust_pack::{Attempt, Data, GradeOutput, Grading, PracticeOnly, SolveOutput, Task, Usability};
use joust_sandbox::Sandbox;
use std::path::PathBuf;

use crate::checked_out::{CheckedOut, overridable};
use crate::grade::GradingCriteria;
use crate::language::Language;
use crate::protect::ProtectedPaths;
use crate::python::PythonSuite;
use crate::results::Repeats;
use crate::solve::{self, Question};
use crate::suite::built::BuiltSuite;
use crate::suite::{Suite, TestContext};
use crate::testbed::Testbed;
use crate::{PatchPack, decoy, diff, grade, reach, verify};

pub struct PatchTask<'a> {
    pub bed: Testbed<'a>,
    pub suite: Box<dyn Suite>,
}

impl<'a> PatchTask<'a> {
    pub fn prepare(pack: &'a PatchPack, data: &Data) -> Result<Self> {
        let checked_out = CheckedOut::of(pack, data.parse()?)?;
        Self::of(pack, data, checked_out).map_err(|error| match data.parse() {
            Ok(problem) => overridable(&problem, error),
            Err(error) => error,
        })
    }

    pub fn of(pack: &'a PatchPack, data: &Data, checked_out: CheckedOut) -> Result<Self> {
        let repository = checked_out.repository(pack);
        let CheckedOut { problem, command, language, tests, .. } = &checked_out;
        let (suite, mut targets): (Box<dyn Suite>, _) = if *language == Language::Python {
            let suite = PythonSuite::prepare(&repository, command, problem.origin.lock.as_ref())?;
            let targets = suite.targets.clone();
            (Box::new(suite), targets)
        } else {
            let suite = BuiltSuite::prepare(&repository, *language, command, tests)?;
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

    fn given_away_by(&self, folders: &[PathBuf]) -> Result<Option<String>> {
        reach::place_in_packages(&self.bed, folders)
    }

    fn practice_only(&self, criteria: &Data) -> Result<Option<PracticeOnly>> {
        if criteria.parse::<GradingCriteria>()?.decoys.is_empty() {
            return Ok(Some(PracticeOnly::Unfit(decoy::WHY_NONE.to_owned())));
        }
        Ok(reach::why_within_reach(&self.bed, &*self.suite)?.map(PracticeOnly::Unfit))
    }
}
