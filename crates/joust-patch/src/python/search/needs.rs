//! What a repository's tests need, as far as its files say.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use joust_core::{Error, RelPath, Result};
use pep440_rs::{Version, VersionSpecifiers};
use regex::Regex;
use serde::Serialize;

use super::hints::Hints;
use super::manifest::{self, Manifest};
use super::requirements::{self, RequirementSet};
use crate::language::python;
use crate::overrides::Overrides;
use crate::python::install::project::BuildSystem;
use crate::tree::{self, Tree};

const TEST_GROUPS: [&str; 3] = ["test", "tests", "testing"];
const DEV_GROUPS: [&str; 3] = ["dev", "develop", "development"];
const MAIN_FILES: [&str; 3] =
    ["requirements.txt", "requirements/base.txt", "requirements/default.txt"];
const DJANGO_SCRIPTS: [&str; 4] =
    ["runtests.py", "tests/runtests.py", "manage.py", "tests/manage.py"];

static REQUIRES_PYTHON: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r#"(?m)^\s*(?:requires-python|python_requires|python)\s*=\s*["']?([<>=!~^][^"'\n#]*)"#,
    )
    .expect("the pattern is valid")
});
static CLASSIFIER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"Python :: 3\.(\d+)").expect("the pattern is valid"));

/// Neighbouring commits for which this is the same can share a lock.
#[derive(Serialize)]
pub struct Needs {
    /// The project's own folder, as a prefix.
    pub folder: String,
    /// `None` if it is not a project that can be installed.
    pub build: Option<BuildSystem>,
    pub manifest: Manifest,
    pub hints: Hints,
    pub locked: BTreeSet<String>,
    pub django_script: Option<RelPath>,
    /// Whether anything in it names pytest.
    pub uses_pytest: bool,
    /// The newest Python 3 that it says it works on.
    pub newest_python: Option<u32>,
    requires_python: Option<VersionSpecifiers>,
    main_files: RequirementSet,
    test_files: RequirementSet,
    dev_files: RequirementSet,
    /// Their requirements are known only once they have run.
    setup: String,
}

/// The requirements to begin with.
#[derive(Clone, Default)]
pub struct Wanted {
    /// The project does not work without them.
    pub required: BTreeSet<String>,
    /// Any of these may be dropped if it cannot be had.
    pub optional: BTreeSet<String>,
    pub constraints: BTreeSet<String>,
}

/// The folder of the project nearest above one of `files`, or else the top.
pub fn project_folder<'a>(tree: Tree, mut files: impl Iterator<Item = &'a str>) -> String {
    let above = |file| {
        let has_list = |folder: &str| {
            tree.has(&format!("{folder}requirements.txt")) && !python::is_test(folder)
        };
        let mut folders = Vec::from_iter(tree::folders(file)).into_iter().rev();
        folders
            .clone()
            .find(|folder| is_project(tree, folder))
            .or_else(|| folders.find(|it| has_list(it)))
    };
    files.find_map(above).unwrap_or_default().to_owned()
}

/// Whether the file may say what a project needs.
pub fn may_declare(path: &str) -> bool {
    let name = tree::name(path);
    python::is_manifest(name)
        || ["tox.ini", "manage.py", "runtests.py"].contains(&name)
        || path.contains("requirements")
}

fn is_project(tree: Tree, folder: &str) -> bool {
    let text = |name: &str| tree.text(&format!("{folder}{name}")).unwrap_or_default();
    let is_in_package = !folder.is_empty() && tree.has(&format!("{folder}__init__.py"));
    let pyproject = text("pyproject.toml");
    ["[project]", "[build-system]", "[tool.poetry]"].iter().any(|table| pyproject.contains(table))
        || (text("setup.py").contains("setup(") && !is_in_package)
        || text("setup.cfg").contains("[options]")
}

impl Needs {
    pub fn read(tree: Tree, folder: &str, overrides: &Overrides) -> Result<Self> {
        let paths = tree.paths()?;
        let text = |name: &str| tree.text(&format!("{folder}{name}")).unwrap_or_default();
        let pyproject = text("pyproject.toml");
        let table = pyproject.trim_start_matches('\u{feff}').parse().map_err(
            |error: toml::de::Error| {
                let message =
                    format!("the repository's {folder}pyproject.toml: {}", error.message());
                Error::input(message, "leave the problem out")
            },
        )?;
        let setup = text("setup.py") + &text("setup.cfg");
        let declared = format!("{pyproject}\n{setup}");
        let requires_python = REQUIRES_PYTHON
            .captures(&declared)
            .and_then(|it| it[1].trim().replace('^', ">=").parse().ok());

        let first = |names: Vec<String>| {
            let mut set = RequirementSet::default();
            let mut files = names.iter().map(|name| format!("{folder}{name}"));
            files.find(|path| tree.has(path)).inspect(|path| set.read(tree, path, false));
            set
        };
        let mut needs = Self {
            folder: folder.to_owned(),
            build: is_project(tree, folder).then(|| BuildSystem::read(tree, folder)),
            manifest: Manifest::read(&table),
            hints: Hints::read(tree, &paths, folder),
            locked: manifest::locked_versions(tree, folder),
            django_script: DJANGO_SCRIPTS
                .iter()
                .filter(|name| text(name).contains("django"))
                .find_map(|name| format!("{folder}{name}").parse().ok()),
            uses_pytest: declared.contains("pytest")
                || paths
                    .iter()
                    .any(|path| path.ends_with("conftest.py") || path.ends_with("pytest.ini")),
            newest_python: CLASSIFIER.captures_iter(&declared).flat_map(|it| it[1].parse()).max(),
            requires_python,
            main_files: first(MAIN_FILES.map(str::to_owned).into()),
            test_files: first(file_names(&TEST_GROUPS)),
            dev_files: first(file_names(&DEV_GROUPS)),
            setup,
        };
        if let Some(files) = &overrides.requirements {
            [needs.main_files, needs.test_files, needs.dev_files] = Default::default();
            for file in files {
                if !tree.has(file.as_str()) {
                    let message = format!("the requirement file `{file}` is not in the repository");
                    return Err(Error::input(message, "check its name"));
                }
                needs.test_files.read(tree, file.as_str(), false);
            }
        }
        Ok(needs)
    }

    pub fn allows_python(&self, minor: u32) -> bool {
        let version = |patch| Version::new([3, u64::from(minor), patch]);
        self.requires_python
            .as_ref()
            .is_none_or(|range| [0, 99].iter().any(|it| range.contains(&version(*it))))
    }

    /// `manifest` is its own, or what its wheel makes of that.
    pub fn wanted(&self, manifest: &Manifest, overrides: &Overrides) -> Wanted {
        let groups =
            |names: &[&str]| manifest.requirements(names.iter().map(|name| (*name).to_owned()));
        let mut sets = vec![&self.main_files, &self.test_files];
        sets.extend(
            (overrides.groups.is_none() && overrides.requirements.is_none())
                .then_some(&self.hints.tox),
        );
        let listed = |set: &RequirementSet| {
            [set.wanted.clone(), manifest.requirements(set.extras.clone())].concat()
        };
        let mut optional = match &overrides.groups {
            Some(chosen) => manifest.requirements(chosen.clone()),
            None => groups(&TEST_GROUPS),
        };
        if optional.is_empty()
            && sets[1..].iter().all(|set| listed(set).is_empty())
            && overrides.groups.is_none()
        {
            optional = groups(&DEV_GROUPS);
            sets.push(&self.dev_files);
        }
        optional.extend(sets.iter().flat_map(|set| listed(set)));
        // A list may name the project by its name, with extras.
        let own = optional.iter().filter(|it| Some(requirements::name(it)) == manifest.name);
        optional.extend(
            manifest.requirements(Vec::from_iter(own.flat_map(|it| requirements::extras(it)))),
        );
        Wanted {
            required: manifest.requires.iter().cloned().collect(),
            optional: optional.into_iter().filter(|it| !requirements::is_tool(it)).collect(),
            constraints: sets.iter().flat_map(|set| set.constraints.clone()).collect(),
        }
    }

    /// Every requirement that it names anywhere, those of its own manifest first.
    pub fn known(&self, manifest: &Manifest) -> Vec<String> {
        let groups = manifest.requirements(manifest.groups.keys().cloned());
        [groups, self.hints.tox.wanted.clone(), self.hints.mentioned.wanted.clone()].concat()
    }

    /// What its developers install, and its CI.
    pub fn wider(&self, manifest: &Manifest) -> Vec<String> {
        let groups = DEV_GROUPS.iter().chain(&["all"]).map(|name| (*name).to_owned());
        let groups =
            groups.chain(self.dev_files.extras.clone()).chain(self.hints.mentioned.extras.clone());
        let groups = groups.filter(|name| !name.starts_with("doc"));
        let mut wider = [manifest.requirements(groups), self.dev_files.wanted.clone()].concat();
        // Such as a package of its own test data.
        let is_companion = |it: &&String| {
            manifest
                .name
                .as_ref()
                .is_some_and(|own| requirements::name(it).starts_with(&format!("{own}-")))
        };
        wider.extend(self.hints.mentioned.wanted.iter().filter(is_companion).cloned());
        wider.retain(|requirement| !requirements::is_tool(requirement));
        wider
    }
}

/// How the requirement files for one of these purposes are named.
fn file_names(purposes: &[&str]) -> Vec<String> {
    let forms = [
        "requirements/@.txt",
        "requirements-@.txt",
        "requirements_@.txt",
        "requirements.@.txt",
        "@-requirements.txt",
        "@_requirements.txt",
        "@/requirements.txt",
        "requirements/requirements-@.txt",
    ];
    forms
        .iter()
        .flat_map(|form| purposes.iter().map(|purpose| form.replace('@', purpose)))
        .collect()
}
