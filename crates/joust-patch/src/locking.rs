//! Gives a Python problem the lock of an environment in which its tests run.

use joust_core::{Digest, Error, Result};
use joust_pack::{Data, Locking};

use crate::checked_out::{CheckedOut, overridable};
use crate::language::Language;
use crate::problem::{Lock, PatchProblem};
use crate::python::runner::TestCommand;
use crate::python::search;
use crate::results::Repeats;
use crate::suite::TestContext;
use crate::task::PatchTask;
use crate::{PatchPack, formats};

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
    let applies = !reference.is_empty() || problem.reference.is_empty();
    if checked_out.language == Language::Python && applies {
        let repository = checked_out.repository(pack);
        let command = TestCommand::parse(command, repository.fixed);
        let searched = command
            .and_then(|command| search::lock(&repository, problem, &command, settings, &probe));
        found = searched.map_err(|error| overridable(problem, error))?;
    }
    (found != problem.origin.lock).then(|| with(found)).transpose()
}
