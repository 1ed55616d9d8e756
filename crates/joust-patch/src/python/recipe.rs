//! What a repository's tests need, worked out from its own files at the base commit.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use joust_core::{Error, File, Files, RelPath, Result, settings, text};
use joust_sandbox::{Paths, tree};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::lock::{
    Lock, {self},
};
use super::requirements::{
    RequirementSet, normal, {self},
};
use super::{Packages, TestRunner};
use crate::overrides::Overrides;

/// The first row that the project has any of is used.
const GROUPS: [&[&str]; 2] = [&["test", "tests", "testing"], &["dev"]];
const TEST_FILES: [&str; 12] = [
    "requirements/test.txt",
    "requirements/tests.txt",
    "requirements/testing.txt",
    "requirements-test.txt",
    "requirements-tests.txt",
    "requirements_test.txt",
    "test-requirements.txt",
    "tests/requirements.txt",
    "requirements/dev.txt",
    "requirements-dev.txt",
    "requirements_dev.txt",
    "dev-requirements.txt",
];
const MAIN_FILES: [&str; 3] =
    ["requirements.txt", "requirements/base.txt", "requirements/default.txt"];
/// The inputs' folder that holds the project's package metadata.
const METADATA: &str = "site";

#[derive(Serialize, Deserialize)]
pub struct Recipe {
    pub requires_python: Option<String>,
    pub packages: Packages,
    paths: Vec<RelPath>,
    /// The project is imported from the workspace and never installed, but it may look itself up.
    metadata: BTreeMap<RelPath, String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct PyProject {
    project: Project,
    dependency_groups: BTreeMap<String, Vec<GroupItem>>,
    tool: Tool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct Project {
    name: Option<String>,
    version: Option<String>,
    requires_python: Option<String>,
    dependencies: Vec<String>,
    optional_dependencies: BTreeMap<String, Vec<String>>,
    entry_points: BTreeMap<String, BTreeMap<String, String>>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum GroupItem {
    Requirement(String),
    Include {
        #[serde(rename = "include-group")]
        group: String,
    },
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Tool {
    poetry: Poetry,
}

/// Poetry's own tables. Their version ranges are not pip's, so versions come from its lock file.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Poetry {
    name: Option<String>,
    version: Option<String>,
    dependencies: toml::Table,
    group: BTreeMap<String, Poetry>,
}

impl Poetry {
    fn names(&self) -> impl Iterator<Item = String> {
        let is_needed = |(name, spec): &(&String, &toml::Value)| {
            *name != "python" && spec.get("optional") != Some(&true.into())
        };
        self.dependencies.iter().filter(is_needed).map(|(name, _)| name.clone())
    }
}

impl PyProject {
    fn name(&self) -> Option<&String> {
        self.project.name.as_ref().or(self.tool.poetry.name.as_ref())
    }

    /// The requirements of a dependency group or an extra, and the groups that it includes.
    fn group(&self, name: &str) -> Option<(Vec<String>, Vec<String>)> {
        fn named<'a, T>(groups: &'a BTreeMap<String, T>, name: &str) -> Option<&'a T> {
            groups.iter().find(|(key, _)| normal(key) == normal(name)).map(|(_, group)| group)
        }
        let items = named(&self.dependency_groups, name);
        let extra = named(&self.project.optional_dependencies, name);
        let poetry = named(&self.tool.poetry.group, name);
        let mut wanted: Vec<_> = extra
            .into_iter()
            .flatten()
            .cloned()
            .chain(poetry.into_iter().flat_map(Poetry::names))
            .collect();
        let mut included = Vec::new();
        for item in items.into_iter().flatten() {
            match item {
                GroupItem::Requirement(requirement) => wanted.push(requirement.clone()),
                GroupItem::Include { group } => included.push(group.clone()),
            }
        }
        (items.is_some() || extra.is_some() || poetry.is_some()).then_some((wanted, included))
    }

    fn requirements(&self, mut groups: Vec<String>) -> Vec<String> {
        let mut wanted: Vec<_> =
            self.project.dependencies.iter().cloned().chain(self.tool.poetry.names()).collect();
        let mut seen = BTreeSet::new();
        while let Some(group) = groups.pop() {
            let Some((more, included)) = self.group(&group).filter(|_| seen.insert(normal(&group)))
            else {
                continue;
            };
            let own = more.iter().filter(|requirement| {
                Some(requirements::name(requirement)) == self.name().map(|name| normal(name))
            });
            groups.extend(
                own.flat_map(|requirement| requirements::extras(requirement)).chain(included),
            );
            wanted.extend(more);
        }
        wanted
    }

    fn metadata(&self) -> Result<BTreeMap<RelPath, String>> {
        let Some(name) = self.name() else { return Ok(BTreeMap::new()) };
        let version = self
            .project
            .version
            .as_ref()
            .or(self.tool.poetry.version.as_ref())
            .map_or("0", String::as_str);
        let folder = format!("{METADATA}/{}-{version}.dist-info", normal(name).replace('-', "_"));
        let mut points = String::new();
        for (group, entries) in &self.project.entry_points {
            points += &format!("[{group}]\n");
            points.extend(entries.iter().map(|(name, target)| format!("{name} = {target}\n")));
        }
        let files = [
            ("METADATA", format!("Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")),
            ("entry_points.txt", points),
        ];
        files
            .into_iter()
            .map(|(file, text)| Ok((format!("{folder}/{file}").parse()?, text)))
            .collect()
    }
}

impl Recipe {
    pub fn read(checkout: &Path, overrides: &Overrides, runner: TestRunner) -> Result<Self> {
        let project: PyProject = read_toml(checkout, "pyproject.toml")?.unwrap_or_default();
        let lock: Option<Lock> = lock::FILES
            .iter()
            .find_map(|file| read_toml(checkout, file).transpose())
            .transpose()?;

        let first = |files: &[&str]| {
            files.iter().map(|file| checkout.join(file)).find(|file| file.is_file())
        };
        let test_file = first(&TEST_FILES).filter(|_| lock.is_none());
        let files: Vec<_> = match &overrides.requirements {
            Some(files) => files.iter().map(|file| checkout.join(file)).collect(),
            None => first(&MAIN_FILES)
                .filter(|_| lock.is_none())
                .into_iter()
                .chain(test_file.clone())
                .collect(),
        };
        let mut listed = RequirementSet::default();
        files.iter().try_for_each(|file| listed.read(checkout, file, false))?;

        let has = |name: &&&str| project.group(name).is_some();
        let usual = GROUPS
            .iter()
            .map(|row| row.iter().filter(has).map(|name| (*name).to_owned()).collect::<Vec<_>>())
            .find(|row| !row.is_empty());
        let groups =
            overrides.groups.clone().or(usual.filter(|_| test_file.is_none())).unwrap_or_default();

        let never = project.name().map(|name| normal(name));
        let replaced: BTreeSet<_> = overrides
            .add
            .iter()
            .chain(&overrides.skip)
            .map(|line| requirements::name(line))
            .chain(never.clone())
            .collect();
        let is_kept = |line: &String| !replaced.contains(&requirements::name(line));
        let mut wanted: BTreeSet<_> = project
            .requirements([groups, listed.extras].concat())
            .into_iter()
            .chain(listed.wanted)
            .filter(is_kept)
            .collect();
        wanted.extend(overrides.add.iter().cloned());
        if runner == TestRunner::Pytest
            && !wanted.iter().any(|line| requirements::name(line) == "pytest")
        {
            wanted.insert("pytest".to_owned());
        }
        let pins = lock
            .iter()
            .flat_map(|lock| lock.pins(&wanted))
            .chain(listed.pins)
            .filter(is_kept)
            .collect();

        let source =
            || checkout.join("src").is_dir().then(|| RelPath::known("src")).into_iter().collect();
        Ok(Self {
            packages: Packages { wanted, pins, never },
            paths: overrides.paths.clone().unwrap_or_else(source),
            metadata: project.metadata()?,
            requires_python: project.project.requires_python,
        })
    }

    /// Files for a job's inputs.
    pub fn metadata(&self) -> Files {
        self.metadata
            .iter()
            .map(|(path, text)| (path.clone(), File::plain(text.as_str())))
            .collect()
    }

    pub fn import_paths(&self, site: &Paths) -> Vec<PathBuf> {
        self.paths
            .iter()
            .map(|path| site.workspace.join(path))
            .chain([site.workspace.clone(), site.inputs.join(METADATA)])
            .collect()
    }
}

fn read_toml<T: DeserializeOwned>(checkout: &Path, name: &str) -> Result<Option<T>> {
    let Some(file @ File::Regular { .. }) = tree::read(&checkout.join(name))? else {
        return Ok(None);
    };
    let read = || settings::typed(settings::parse(text::utf8(file.bytes())?)?, "");
    read().map(Some).map_err(|error: Error| {
        Error::input(format!("the repository's {name}: {error}"), "leave the problem out")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn packages(files: &[(&str, &str)], overrides: &str) -> Result<(Vec<String>, Vec<String>)> {
        let folder = tempfile::tempdir().unwrap();
        let checkout = folder.path().canonicalize().unwrap().join("repo");
        tree::write_all(
            &checkout,
            &files.iter().map(|(path, text)| (RelPath::known(path), File::plain(*text))).collect(),
        )
        .unwrap();
        std::fs::write(folder.path().join("outside.txt"), "secret").unwrap();
        let Packages { wanted, pins, .. } =
            Recipe::read(&checkout, &toml::from_str(overrides).unwrap(), TestRunner::Pytest)?
                .packages;
        Ok((wanted.into_iter().collect(), pins.into_iter().collect()))
    }

    const PYPROJECT: &str = r#"
        [project]
        name = "My_Lib"
        dependencies = ["core>=1"]
        optional-dependencies.fast = ["speed"]
        [dependency-groups]
        tests = ["my-lib[fast]", { include-group = "cover" }]
        cover = ["Cover_Tool"]
        docs = ["sphinx"]"#;
    const UV_LOCK: &str = r#"package = [
        { name = "my-lib", version = "1", source = { editable = "." } },
        { name = "core", version = "1.2", dependencies = [{ name = "deep" }] },
        { name = "deep", version = "1", resolution-markers = ["python_version < '3.11'"] },
        { name = "deep", version = "2", resolution-markers = ["python_version >= '3.11'"] },
        { name = "cover-tool", version = "7" }, { name = "pytest", version = "8" }, { name = "sphinx", version = "9" }]"#;

    #[test]
    fn a_lock_file_pins_what_the_test_group_needs_and_no_more() {
        let (wanted, pins) =
            packages(&[("pyproject.toml", PYPROJECT), ("uv.lock", UV_LOCK)], "").unwrap();
        assert_eq!(wanted, ["Cover_Tool", "core>=1", "pytest", "speed"]);
        let deep = ["deep==1 ; (python_version < '3.11')", "deep==2 ; (python_version >= '3.11')"];
        assert_eq!(pins, ["core==1.2", "cover-tool==7", deep[0], deep[1], "pytest==8"]);
    }

    #[test]
    fn overrides_replace_a_requirement_and_its_pin() {
        let overrides = "add = ['deep==3']\nskip = ['core']\ngroups = []";
        let (wanted, pins) =
            packages(&[("pyproject.toml", PYPROJECT), ("uv.lock", UV_LOCK)], overrides).unwrap();
        assert_eq!(
            (wanted, pins),
            (vec!["deep==3".to_owned(), "pytest".to_owned()], vec!["pytest==8".to_owned()])
        );
    }

    #[test]
    fn poetry_gives_the_names_and_its_lock_the_versions() {
        let project = "[tool.poetry]\ndependencies = { python = '^3.9', core = '^1', big = { optional = true } }\ngroup.dev.dependencies.pytest = '*'";
        let lock = "package = [{ name = 'core', version = '1.5', dependencies.deep = '*' }, { name = 'deep', version = '2' }]";
        let (wanted, pins) =
            packages(&[("pyproject.toml", project), ("poetry.lock", lock)], "").unwrap();
        assert_eq!(wanted, ["core", "pytest"]);
        assert_eq!(pins, ["core==1.5", "deep==2"]);
    }

    #[test]
    fn requirement_files_are_followed_but_never_out_of_the_repository() {
        let tests = "# tools\r\n-r ../base.txt\r\n-c pins.txt\r\n-e .[fast]\r\n--index-url https://x.invalid\r\npytest==8 \\\r\n  --hash=sha256:00\r\n";
        let mut files = vec![
            ("pyproject.toml", PYPROJECT),
            ("requirements/tests.txt", tests),
            ("requirements/pins.txt", "deep[x]==2"),
            ("base.txt", "core==1.1  # why\n-r requirements/tests.txt"),
        ];
        let (wanted, pins) = packages(&files, "").unwrap();
        assert_eq!(wanted, ["core==1.1", "core>=1", "pytest==8", "speed"]);
        assert_eq!(pins, ["deep==2"]);
        files.push(("base.txt", "-r ../outside.txt"));
        assert!(packages(&files, "").unwrap_err().message.contains("not in the repository"));
    }
}
