//! Finds an environment in which a problem's tests run: try, read the failure, and try again.

mod diagnosis;
mod hints;
mod manifest;
mod needs;
mod pythons;
mod recipe;
mod requirements;
mod trial_run;

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use jiff::{SignedDuration, Timestamp};
use joust_core::{Digest, Error, Result};

use self::needs::Needs;
use self::recipe::{BuiltProject, Lessons, Locker, Recipe};
use self::trial_run::TrialRun;
use super::install::project;
use super::runner::{Runner, TestCommand};
use crate::language::{Repository, VERSION, python};
use crate::problem::{Lock, PatchProblem};
use crate::suite::SuiteOutput;
use crate::{repo, tree};

/// Runs of the tests for one recipe.
const MOST_RUNS: usize = 12;
/// No new recipe is begun after this long.
const PATIENCE: Duration = Duration::from_secs(600);
const YEAR: SignedDuration = SignedDuration::from_hours(365 * 24);

/// Runs the reference's tests once, under a lock.
pub type Probe<'a> = &'a dyn Fn(&Lock) -> Result<SuiteOutput>;

struct Tried {
    lock: Lock,
    run: TrialRun,
    /// Why something that the tests lack is not installed.
    cause: Option<Error>,
}

struct Search<'a> {
    problem: &'a PatchProblem,
    command: &'a TestCommand,
    locker: Locker<'a>,
    probe: Probe<'a>,
    paths: BTreeSet<String>,
    lessons: Lessons,
    seen: Vec<Lock>,
    best: Option<Tried>,
}

/// `None` if the standard library is all that it needs. A lock that it has is tried first.
pub fn lock(
    repository: &Repository,
    problem: &PatchProblem,
    command: &TestCommand,
    settings: Digest,
    probe: Probe,
) -> Result<Option<Lock>> {
    let Repository { cache, system, overrides, fixed, .. } = *repository;
    let paths = fixed.paths()?;
    if command.runner == Runner::Unittest
        && overrides.add.is_empty()
        && !paths.iter().any(|it| needs::may_declare(it))
    {
        return Ok(None);
    }
    let changed = fixed.changes.keys().map(|path| path.as_str());
    let changed = changed.filter(|path| path.ends_with(".py") && !python::is_test(path));
    let folder = needs::project_folder(fixed, changed.chain(command.files()).chain([""]));
    let needs = Needs::read(fixed, &folder, overrides)?;
    let base = Needs::read(fixed.base(), &folder, overrides)?;
    let (committed, tag) = match problem.source.upstream() {
        Some((url, commit)) => {
            repo::date_and_tag(cache, url, commit).map(|(date, tag)| (Some(date), tag))?
        }
        None => (None, None),
    };
    let date = committed.max(repository.merged_at);
    let mut search = Search {
        problem,
        command,
        locker: Locker { repository, needs: [&needs, &base], tag: tag.clone(), settings },
        probe,
        paths,
        lessons: Lessons::default(),
        seen: Vec::new(),
        best: None,
    };

    let stretch = Repository { merged_at: date, ..*repository }.stretch();
    let manifests = project::manifests_in(fixed, &folder);
    let key = (
        VERSION,
        system,
        &problem.repo_name,
        settings,
        command.runner,
        stretch,
        [&needs, &base],
        manifests,
    );
    let neighbours = cache.recalled("recipes", &key).map(|mut lock: Lock| {
        lock.build.iter_mut().for_each(|build| build.tag = tag.clone());
        lock
    });
    let own = problem.origin.lock.clone().filter(|lock| lock.settings == settings);
    for lock in own.into_iter().chain(neighbours) {
        if let Ok(tested) = probe(&lock) {
            let run = TrialRun::of(problem, &tested);
            let known = needs.known(&needs.manifest);
            if run.is_sound && !search.learn(&run, &lock, &known) {
                return Ok(Some(lock));
            }
        }
    }
    let found = search.run(date)?;
    if found.run.is_sound {
        cache.note("recipes", &key, &found.lock)?;
    }
    match found.cause {
        // The network may be to blame, so nothing is recorded.
        Some(cause) if !found.run.is_sound && found.run.passed[1] == 0 => Err(cause),
        _ => Ok(Some(found.lock)),
    }
}

impl Search<'_> {
    /// The best that any recipe gives.
    fn run(mut self, date: Option<Timestamp>) -> Result<Tried> {
        let began = Instant::now();
        let mut failure = None;
        for recipe in self.recipes(date)? {
            let before = self.best.as_ref().map(|best| (best.lock.python_minor, best.run.passed));
            match self.follow(&recipe) {
                // Tests that do just the same on another Python fail for a reason of their own.
                Ok(passed)
                    if before.is_some_and(|(minor, it)| {
                        minor != recipe.python.minor() && it == passed && passed[1] > 0
                    }) =>
                {
                    break;
                }
                Ok(_) => {}
                Err(error) => drop(failure.get_or_insert(error)),
            }
            if self.best.as_ref().is_some_and(|best| best.run.is_sound)
                || began.elapsed() > PATIENCE
            {
                break;
            }
        }
        self.best.ok_or_else(|| failure.expect("a recipe that gives no run gives an error"))
    }

    /// The likeliest first.
    fn recipes(&self, date: Option<Timestamp>) -> Result<Vec<Recipe>> {
        let needs = self.locker.needs[0];
        let mut pythons = pythons::to_try(self.locker.repository, needs, date)?.into_iter();
        let python = pythons.next().expect("there is one, or an error");
        let plain = Recipe { python, date, is_wide: false, django: None };
        let mut recipes = vec![plain.clone()];
        let is_chosen = self.locker.repository.overrides.test_cmd.is_some()
            || self.command.runner == Runner::Django;
        if let Some(script) = needs.django_script.as_ref().filter(|_| !is_chosen) {
            let place = usize::from(needs.uses_pytest && self.command.runner == Runner::Pytest);
            recipes.insert(place, Recipe { django: Some(script.clone()), ..plain });
        }
        let first = recipes[0].clone();
        recipes.push(Recipe { is_wide: true, ..first.clone() });
        recipes.extend(pythons.take(2).map(|python| Recipe { python, ..first.clone() }));
        // A project can lag behind its dependencies, or run ahead. And some indexes have no dates.
        let dates = date.iter().flat_map(|date| [Some(*date - YEAR), None]);
        recipes.extend(dates.map(|date| Recipe { date, ..first.clone() }));
        Ok(recipes)
    }

    /// Runs the tests, and again for as long as their failures teach something. Gives how many
    /// passed in the end.
    fn follow(&mut self, recipe: &Recipe) -> Result<[usize; 2]> {
        let mut passed = [0; 2];
        let project = self.locker.project(recipe);
        let known = self.locker.needs[0].known(&project.manifests[0]);
        if self.command.runner == Runner::Pytest && recipe.django.is_none() {
            self.lessons.packages.insert("pytest".to_owned());
        }
        for _ in 0..MOST_RUNS {
            let (lock, left_out) = self.locker.lock(recipe, &project, &self.lessons)?;
            if self.seen.iter().any(|seen| *seen == Lock { date: seen.date, ..lock.clone() }) {
                break;
            }
            self.seen.push(lock.clone());
            let run = TrialRun::of(self.problem, &(self.probe)(&lock)?);
            passed = run.passed;
            let has_learned = self.learn(&run, &lock, &known);
            let cause = cause(&run, &project, left_out);
            let rank = |run: &TrialRun| (run.is_sound, run.passed);
            // Of two that pass nothing, the later has got further, unless it is of another recipe.
            let is_further = |best: &Tried| {
                run.passed[1] == 0
                    && (best.lock.python_minor, best.lock.date, &best.lock.django)
                        == (lock.python_minor, lock.date, &lock.django)
            };
            if self.best.as_ref().is_none_or(|best| {
                rank(&run) > rank(&best.run) || (rank(&run) == rank(&best.run) && is_further(best))
            }) {
                self.best = Some(Tried { lock, run, cause });
            }
            if !has_learned {
                break;
            }
        }
        Ok(passed)
    }

    /// Whether the run shows something to be lacking that was not known to be.
    fn learn(&mut self, run: &TrialRun, lock: &Lock, known: &[String]) -> bool {
        let before = self.lessons.clone();
        let said = format!("{}{}", run.complaints, run.skips);
        let mut packages = diagnosis::missing_plugins(&said, known);
        for module in diagnosis::missing_modules(&said) {
            let top = module.split('.').next().unwrap_or(module);
            let home = self.home_of(top);
            match (diagnosis::known_package(module, known), home) {
                (Some(package), _) => drop(packages.insert(package.clone())),
                (None, Some(home)) => {
                    self.lessons.paths.extend(home.parse().ok().filter(|_| top == module))
                }
                // Tests of how an import fails make up names.
                (None, None) if !run.is_sound => {
                    packages.extend(diagnosis::guessed_package(module))
                }
                (None, None) => {}
            }
        }
        packages.extend(
            diagnosis::mentioned(&run.skips, known)
                .into_iter()
                .filter(|it| !requirements::is_tool(it))
                .cloned(),
        );
        if ["settings are not configured", "Apps aren't loaded yet"]
            .iter()
            .any(|it| said.contains(it))
        {
            let settings = self.locker.needs[0].hints.django_settings.clone();
            self.lessons
                .env
                .extend(settings.map(|module| ("DJANGO_SETTINGS_MODULE".to_owned(), module)));
            packages.extend(
                (self.command.runner == Runner::Pytest && lock.django.is_none())
                    .then(|| "pytest-django".to_owned()),
            );
        }
        let installed =
            BTreeSet::from_iter(lock.packages.iter().map(|pin| requirements::name(pin)));
        packages.retain(|package| !installed.contains(&requirements::name(package)));
        // Its marker may be the reason that it is missing.
        self.lessons
            .packages
            .extend(packages.iter().filter_map(|it| Some(it.split(';').next()?.trim().to_owned())));
        self.lessons != before
    }

    /// The outermost folder of the repository that has this module in it.
    fn home_of(&self, module: &str) -> Option<String> {
        let fixed = self.locker.repository.fixed;
        let is_home = |path: &str, folder: &str| {
            let next = path[folder.len()..].split('/').next().unwrap_or_default();
            next.trim_end_matches(".py") == module
                && (folder.is_empty() || !fixed.has(&format!("{folder}__init__.py")))
        };
        let sources =
            self.paths.iter().filter(|path| path.ends_with(".py") && path.contains(module));
        let homes =
            sources.filter_map(|path| tree::folders(path).find(|folder| is_home(path, folder)));
        homes.min_by_key(|folder| folder.len()).map(str::to_owned)
    }
}

/// Why a module that the tests miss is not there, or else why the project is not.
fn cause(run: &TrialRun, project: &BuiltProject, left_out: Vec<(String, Error)>) -> Option<Error> {
    let names = Vec::from_iter(left_out.iter().map(|(name, _)| name.clone()));
    let missed = diagnosis::missing_modules(&run.complaints).into_iter().find_map(|module| {
        let (_, error) = left_out
            .iter()
            .find(|(name, _)| Some(name) == diagnosis::known_package(module, &names))?;
        Some(error.clone().about(format_args!("its tests import `{module}`")))
    });
    missed.or_else(|| project.failure.clone())
}
