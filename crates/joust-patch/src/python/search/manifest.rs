//! What a project's pyproject.toml, its lock file and its built metadata say that it needs.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;
use serde::Serialize;
use toml::{Table, Value};

use super::requirements::{self, normal};
use crate::tree::Tree;

const LOCK_FILES: [&str; 3] = ["uv.lock", "poetry.lock", "pdm.lock"];

static EXTRA: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"\bextra\s*==\s*['"]([^'"]*)['"]"#).expect("the pattern is valid")
});

#[derive(Clone, Default, Serialize)]
pub struct Manifest {
    pub name: Option<String>,
    pub requires: Vec<String>,
    /// Extras, and each tool's groups. `name[group]` in one includes another.
    pub groups: BTreeMap<String, Vec<String>>,
}

/// Stands for the project in a group that includes another.
const ITSELF: &str = "this-project";

impl Manifest {
    pub fn read(pyproject: &Table) -> Self {
        let at = |path: &str| {
            let (first, rest) = path.split_once('.').unwrap_or((path, ""));
            rest.split_terminator('.').try_fold(pyproject.get(first)?, |value, key| value.get(key))
        };
        let name = at("project.name").or(at("tool.poetry.name")).and_then(Value::as_str);
        let mut manifest = Self {
            name: name.map(normal),
            requires: [listed(at("project.dependencies")), poetry(at("tool.poetry.dependencies"))]
                .concat(),
            groups: BTreeMap::new(),
        };
        let entries = |path| at(path).and_then(Value::as_table).into_iter().flatten();
        for path in
            ["project.optional-dependencies", "dependency-groups", "tool.pdm.dev-dependencies"]
        {
            entries(path).for_each(|(group, list)| manifest.add(group, listed(Some(list))));
        }
        for (group, table) in entries("tool.poetry.group") {
            manifest.add(group, poetry(table.get("dependencies")));
        }
        for (env, table) in entries("tool.hatch.envs") {
            let group = match env.as_str() {
                "default" => "dev",
                "hatch-test" => "test",
                other => other,
            };
            manifest.add(group, listed(table.get("dependencies")));
            manifest.add(group, listed(table.get("extra-dependencies")));
            manifest.add(group, including(table.get("features")));
        }
        manifest.add("dev", poetry(at("tool.poetry.dev-dependencies")));
        manifest.add("dev", listed(at("tool.uv.dev-dependencies")));
        manifest.add("dev", listed(at("tool.rye.dev-dependencies")));
        manifest.add("test", listed(at("tool.tox.env_run_base.deps")));
        manifest.add("test", including(at("tool.tox.env_run_base.extras")));
        manifest.add("test", including(at("tool.tox.env_run_base.dependency_groups")));
        manifest
    }

    fn add(&mut self, group: &str, requirements: Vec<String>) {
        if !requirements.is_empty() {
            self.groups.entry(normal(group)).or_default().extend(requirements);
        }
    }

    /// With the name, requirements and extras of its wheel, wherever the project keeps them.
    #[must_use]
    pub fn built(mut self, metadata: &str) -> Self {
        self.requires.clear();
        for (key, value) in metadata.lines().filter_map(|line| line.split_once(": ")) {
            match key {
                "Name" => self.name = Some(normal(value)),
                "Requires-Dist" if !EXTRA.is_match(value) => self.requires.push(value.to_owned()),
                "Requires-Dist" => {
                    let always = EXTRA.replace_all(value, "python_version >= '3'");
                    for extra in EXTRA.captures_iter(value) {
                        self.add(&extra[1], vec![always.to_string()]);
                    }
                }
                _ => {}
            }
        }
        self
    }

    /// The requirements of these groups, and of those that they include.
    pub fn requirements(&self, groups: impl IntoIterator<Item = String>) -> Vec<String> {
        let mut waiting = Vec::from_iter(groups);
        let mut seen = BTreeSet::new();
        let mut wanted = Vec::new();
        while let Some(group) = waiting.pop() {
            let group = normal(&group);
            for requirement in
                self.groups.get(&group).filter(|_| seen.insert(group.clone())).into_iter().flatten()
            {
                let name = requirements::name(requirement);
                match name == ITSELF || Some(&name) == self.name.as_ref() {
                    true => waiting.extend(requirements::extras(requirement)),
                    false => wanted.push(requirement.clone()),
                }
            }
        }
        wanted
    }
}

fn listed(list: Option<&Value>) -> Vec<String> {
    let line = |item: &Value| match item.get("include-group") {
        Some(group) => Some(format!("{ITSELF}[{}]", group.as_str()?)),
        None => item.as_str().filter(|line| requirements::is_valid(line)).map(str::to_owned),
    };
    list.and_then(Value::as_array).into_iter().flatten().filter_map(line).collect()
}

fn including(groups: Option<&Value>) -> Vec<String> {
    listed(groups).iter().map(|group| format!("{ITSELF}[{group}]")).collect()
}

/// Poetry's version ranges are not pip's, so only the names are taken. Its lock file has versions.
fn poetry(table: Option<&Value>) -> Vec<String> {
    let entries = table.and_then(Value::as_table).into_iter().flatten();
    let needed =
        entries.filter(|(name, it)| *name != "python" && it.get("optional") != Some(&true.into()));
    needed
        .map(|(name, it)| {
            format!("{name}[{}]", listed(it.get("extras")).join(",")).replace("[]", "")
        })
        .collect()
}

/// The versions in the nearest lock file of uv, Poetry or PDM.
pub fn locked_versions(tree: Tree, folder: &str) -> BTreeSet<String> {
    let read = || {
        let folder = tree.nearest(folder, &LOCK_FILES)?;
        let text = LOCK_FILES.iter().find_map(|name| tree.text(&format!("{folder}{name}")))?;
        text.parse::<Table>().ok()?.remove("package")
    };
    let pin = |package: &Value| {
        let name = package.get("name")?.as_str()?;
        let git =
            package.get("source").and_then(|source| source.get("git")?.as_str()?.split_once('#'));
        Some(match git {
            Some((url, commit)) => format!("{name} @ git+{}@{commit}", url.split('?').next()?),
            None => format!("{name}=={}", package.get("version")?.as_str()?),
        })
    };
    let packages = read();
    let pins = packages.iter().filter_map(Value::as_array).flatten().filter_map(pin);
    pins.filter(|pin| requirements::is_valid(pin)).collect()
}
