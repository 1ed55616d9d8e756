//! One problem with its checkout and the suite that tests it.

use std::path::PathBuf;

use joust_core::{Changes, Digest, Error, ErrorKind, Limits, RelPath, Result};
use joust_pack::{Attempt, Data, Graded, Grading, PracticeOnly, Solved, Task, Verified};
use joust_sandbox::{Sandbox, System};
use serde::Serialize;

use crate::{
    PatchPack,
    decoy::{self, Edit},
    diff, grade,
    language::{self, BuiltSuite, Language, Repository, Tree},
    problem::PatchProblem,
    protect::Protected,
    python::{self, PythonSuite},
    reach, repo,
    settings::Overrides,
    solve::{self, Question},
    suite::{Repeats, Suite, Testing},
    verify::{self, Expected},
};

pub struct PatchTask<'a> {
    pub pack: &'a PatchPack,
    pub problem: PatchProblem,
    pub checkout: PathBuf,
    pub language: Language,
    pub overrides: Overrides,
    pub protected: Protected,
    pub system: System,
    pub suite: Box<dyn Suite>,
    pub digest: Digest,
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
            let targets = python::files::targets(&suite.arguments);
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
        let protected = Protected::new(&overrides)?.of(language, targets);
        let digest = data.digest();
        Ok(Self { pack, problem, checkout, language, overrides, protected, system, suite, digest })
    }

    pub fn reference(&self) -> Result<Changes> {
        diff::changes(&self.problem.reference, &self.checkout)
    }

    /// The edits that put an answer under the reference's tests, with `edit` made to those, and the
    /// answer's files that were not used as it wrote them.
    pub fn under_test(
        &self,
        answer: Changes,
        edit: Option<&Edit>,
    ) -> Result<(Changes, Vec<RelPath>)> {
        let mut reference = self.reference()?;
        edit.iter().for_each(|edit| edit.apply(&mut reference));
        self.protected.combine(answer, Tree::new(&self.checkout, &reference))
    }

    /// The reference's changes to the files that an answer can change, without their tests.
    pub fn fix(&self) -> Result<Changes> {
        self.protected.fix_in(Tree::new(&self.checkout, &self.reference()?))
    }

    /// The reference without its fix.
    pub fn hidden_tests(&self) -> Result<Changes> {
        Ok(self.under_test(Changes::new(), None)?.0)
    }

    /// Names what is built from this problem, whichever way the lane scores it.
    pub fn cache_key(&self) -> impl Serialize {
        (self.digest, self.suite.digest(), &self.overrides, &self.system)
    }
}

impl Task for PatchTask<'_> {
    fn environment(&self) -> Digest {
        let lane = (self.pack.scorer.digest(), self.pack.settings.context);
        Digest::of_json(&(self.suite.digest(), &self.overrides, &self.system, lane))
    }

    fn verify(&self, sandbox: &Sandbox, limits: &Limits) -> Result<Verified> {
        verify::verify(self, sandbox, limits)
    }

    fn solve(&self, sandbox: &Sandbox, limits: &Limits, attempt: &Attempt) -> Result<Solved> {
        let Self { pack, problem, checkout, system, .. } = self;
        let question = Question { pack, problem, checkout, system };
        solve::solve(
            &question,
            |paths| self.suite.kit(self, sandbox, paths),
            sandbox,
            limits,
            attempt,
        )
    }

    fn grade(&self, sandbox: &Sandbox, limits: &Limits, grading: &Grading) -> Result<Graded> {
        let answer = grading.answer.parse()?;
        let testing = Testing { task: self, sandbox, limits, repeats: Repeats::ONCE };
        let tested =
            grade::grade(&testing, &grading.criteria.parse()?, &answer, grading.is_thorough);
        let scored = tested.and_then(|tested| self.pack.scorer.score(self, &answer, tested));
        Ok(scored.unwrap_or_else(grade::unstarted))
    }

    fn practice_only(&self, criteria: &Data) -> Result<Option<PracticeOnly>> {
        if criteria.parse::<Expected>()?.decoys.is_empty() {
            return Ok(Some(PracticeOnly::Unfit(decoy::WHY_NONE.to_owned())));
        }
        Ok(reach::why_within_reach(self)?.map(PracticeOnly::Unfit))
    }
}
