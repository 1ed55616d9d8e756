//! Turns one way to install a repository into a lock, dropping what cannot be had.

use std::collections::{BTreeMap, BTreeSet};

use jiff::{SignedDuration, Timestamp};
use joust_core::{Changes, Digest, Error, RelPath, Result};
use joust_pack::python::Interpreter;

use super::diagnosis;
use super::manifest::Manifest;
use super::needs::{Needs, Wanted};
use super::requirements::{self, name};
use crate::language::Repository;
use crate::problem::{BuildLock, Lock};
use crate::python::install::project::{self, Source};
use crate::python::install::venv;
use joust_pack::python::complaint;
use joust_pack::python::uv::{Request, Uv};

const MOST_RESOLVES: usize = 12;
const MOST_BUILDS: usize = 3;
/// Build tools of a commit's own day can be too old for what it asks of them.
const LATER: SignedDuration = SignedDuration::from_hours(2 * 365 * 24);

/// One way to try.
#[derive(Clone)]
pub struct Recipe {
    pub python: Interpreter,
    pub date: Option<Timestamp>,
    /// Whether to install all that its developers do.
    pub is_wide: bool,
    /// The script for Django's runner, to use in place of pytest.
    pub django: Option<RelPath>,
}

/// What failures have shown to be needed.
#[derive(Clone, Default, PartialEq)]
pub struct Lessons {
    pub packages: BTreeSet<String>,
    pub paths: BTreeSet<RelPath>,
    pub env: BTreeMap<String, String>,
}

/// The project as a recipe builds it.
pub struct BuiltProject {
    pub lock: Option<BuildLock>,
    /// With the reference's manifests, and without.
    pub manifests: [Manifest; 2],
    /// Why it is only imported, although it can be installed.
    pub failure: Option<Error>,
}

pub struct Locker<'a> {
    pub repository: &'a Repository<'a>,
    /// With the reference's manifests, and without.
    pub needs: [&'a Needs; 2],
    pub tag: Option<String>,
    pub settings: Digest,
}

impl Locker<'_> {
    fn uv(&self) -> Uv<'_> {
        Uv { cache: self.repository.cache, system: self.repository.system }
    }

    pub fn project(&self, recipe: &Recipe) -> BuiltProject {
        let declared = self.needs.map(|needs| needs.manifest.clone());
        let later = recipe.date.map(|date| Some(date + LATER).filter(|it| *it < Timestamp::now()));
        let dates = [recipe.date]
            .into_iter()
            .chain(later.filter(Option::is_some))
            .chain(recipe.date.map(|_| None));
        let mut failure = None;
        for date in dates.filter(|_| self.needs[1].build.is_some()) {
            match self.build(&recipe.python, date) {
                Ok((lock, metadata)) => {
                    let manifests = [0, 1].map(|at| declared[at].clone().built(&metadata[at]));
                    return BuiltProject { lock: Some(lock), manifests, failure: None };
                }
                Err(error) => drop(failure.get_or_insert(error)),
            }
        }
        BuiltProject { lock: None, manifests: declared, failure }
    }

    /// Gives its metadata too, with the reference's manifests and without.
    fn build(
        &self,
        python: &Interpreter,
        date: Option<Timestamp>,
    ) -> Result<(BuildLock, [String; 2])> {
        let folder = &self.needs[0].folder;
        let source = |manifests| Source {
            repository: self.repository,
            folder,
            manifests,
            tag: self.tag.as_deref(),
        };
        let base = source(Changes::new());
        let mut request = Request { date, ..Request::default() };
        for system in self.needs[1].build.iter() {
            request
                .wanted
                .extend(system.requires.iter().filter(|it| requirements::is_valid(it)).cloned());
            request
                .wanted
                .extend(system.build_backend.starts_with("setuptools").then(|| "wheel".to_owned()));
        }
        let mut builds = 0;
        let (packages, built) = loop {
            let packages =
                self.uv().resolve(python, &request)?.map_err(|said| unresolved(&said))?;
            let error = match base.build(python, &packages, date) {
                Ok(built) => break (packages, built),
                Err(error) => error,
            };
            let before = request.wanted.len();
            let further = base.further_requirements(python, &packages, date).unwrap_or_default();
            let is_absent = |it: &String| {
                requirements::is_valid(it) && !packages.iter().any(|pin| name(pin) == name(it))
            };
            let modules = diagnosis::missing_modules(&error.message).into_iter();
            let modules = modules.filter(|module| {
                !self.repository.fixed.checkout.join(folder).join(module).exists()
            });
            request.wanted.extend(
                further
                    .into_iter()
                    .chain(modules.filter_map(diagnosis::guessed_package))
                    .filter(is_absent),
            );
            builds += 1;
            if request.wanted.len() == before || builds == MOST_BUILDS {
                return Err(error);
            }
        };
        let manifests = project::manifests_in(self.repository.fixed, folder);
        let fixed = (!manifests.is_empty())
            .then(|| source(manifests).build(python, &packages, date).ok())
            .flatten();
        let lock = BuildLock { packages, tag: self.tag.clone(), with_reference: fixed.is_some() };
        Ok((lock, [fixed.map_or(built.metadata.clone(), |fixed| fixed.metadata), built.metadata]))
    }

    /// Also gives the reason for each package that was left out.
    pub fn lock(
        &self,
        recipe: &Recipe,
        project: &BuiltProject,
        lessons: &Lessons,
    ) -> Result<(Lock, Vec<(String, Error)>)> {
        let overrides = self.repository.overrides;
        let [fixed, base] = [0, 1].map(|at| {
            let mut wanted = self.needs[at].wanted(&project.manifests[at], overrides);
            wanted.optional.extend(
                self.needs[at].wider(&project.manifests[at]).into_iter().filter(|_| recipe.is_wide),
            );
            wanted.optional.extend(lessons.packages.iter().cloned());
            // Until 3.12, every environment had it.
            wanted.optional.extend((recipe.python.minor() < 12).then(|| "setuptools".to_owned()));
            wanted
        });
        let names = |wanted: &Wanted| {
            BTreeSet::from_iter(wanted.required.iter().chain(&wanted.optional).map(|it| name(it)))
        };
        let added = &names(&fixed) - &names(&base);
        let mut left_out = Vec::new();
        let (mut request, mut packages) =
            self.resolve(recipe, fixed, &project.manifests[0], &mut left_out)?;

        let fetched = venv::fetch(self.uv(), &recipe.python, &packages, recipe.date);
        let failed = Vec::from_iter(
            fetched.into_iter().filter_map(|(pin, it)| Some((pin.clone(), it.err()?))),
        );
        for (pin, error) in failed {
            if overrides.add.iter().any(|added| name(added) == name(&pin)) {
                return Err(error);
            }
            packages.remove(&pin);
            left_out.push((name(&pin), error));
        }
        let mut for_grading = BTreeSet::new();
        if !added.is_empty() {
            request.wanted.retain(|requirement| !added.contains(&name(requirement)));
            request.preferred = packages.clone();
            let without =
                self.uv().resolve(&recipe.python, &request)?.map_err(|said| unresolved(&said))?;
            for_grading = &packages - &without;
        }
        let lock = Lock {
            settings: self.settings,
            python_minor: recipe.python.minor(),
            date: recipe.date,
            packages,
            for_grading,
            folder: self.needs[0].folder.clone(),
            build: project.lock.clone(),
            paths: lessons.paths.clone(),
            env: lessons.env.clone(),
            django: recipe.django.clone(),
        };
        Ok((lock, left_out))
    }

    /// Whatever optional requirement uv complains of loses its version and, if that does not help, its place.
    fn resolve(
        &self,
        recipe: &Recipe,
        mut wanted: Wanted,
        manifest: &Manifest,
        left_out: &mut Vec<(String, Error)>,
    ) -> Result<(Request, BTreeSet<String>)> {
        let overrides = self.repository.overrides;
        let replaced = BTreeSet::from_iter(overrides.add.iter().map(|it| name(it)));
        let (by_address, preferred) =
            self.needs[0].locked.iter().cloned().partition(|pin| pin.contains(" @ "));
        wanted.constraints.extend::<BTreeSet<_>>(by_address);
        for set in [&mut wanted.required, &mut wanted.optional, &mut wanted.constraints] {
            set.retain(|requirement| !replaced.contains(&name(requirement)));
        }
        wanted.required.extend(overrides.add.iter().cloned());
        let excluded =
            overrides.skip.iter().map(|it| name(it)).chain(manifest.name.clone()).collect();
        let mut request = Request { preferred, excluded, date: recipe.date, ..Request::default() };
        let mut resolves = 0;
        loop {
            request.wanted = &wanted.required | &wanted.optional;
            request.constraints = wanted.constraints.clone();
            let said = match self.uv().resolve(&recipe.python, &request)? {
                Ok(packages) => return Ok((request, packages)),
                Err(said) => said,
            };
            resolves += 1;
            // A failed build's output names many packages that are not at fault.
            let own_words = said.split("[std").next().unwrap_or(&said);
            let roots = said.lines().filter(|line| line.contains("was included because"));
            let accused = roots.fold(own_words.to_owned(), |text, line| text + line);
            let blamed = Vec::from_iter(
                diagnosis::mentioned(&accused, wanted.optional.iter().chain(&wanted.constraints))
                    .into_iter()
                    .cloned(),
            );
            // It came from its own repository then, and reached the index only later.
            let all = Vec::from_iter(wanted.required.iter().chain(&wanted.optional));
            let too_new = said.lines().filter(|line| line.contains("exclude-newer"));
            let too_new = Vec::from_iter(
                too_new.flat_map(|line| diagnosis::mentioned(line, all.clone())).map(|it| name(it)),
            );
            if too_new.iter().any(|it| !request.undated.contains(it)) && resolves < MOST_RESOLVES {
                request.undated.extend(too_new);
                continue;
            }
            if blamed.is_empty() || resolves >= MOST_RESOLVES {
                return Err(unresolved(&said));
            }
            let is_bounded = |requirement: &String| *requirement != name(requirement);
            let loosens = blamed.iter().any(is_bounded);
            for requirement in blamed.iter().filter(|it| is_bounded(it) == loosens) {
                wanted.constraints.remove(requirement);
                if wanted.optional.remove(requirement) {
                    match loosens {
                        true => drop(wanted.optional.insert(name(requirement))),
                        false => left_out.push((name(requirement), unresolved(&said))),
                    }
                }
            }
        }
    }
}

fn unresolved(said: &str) -> Error {
    Error::machine(
        format!("cannot choose its packages' versions: {}", complaint::of_uv(said)),
        "check that the package index can be reached, or name a version in `add`, or leave a package out with `skip`",
    )
}
