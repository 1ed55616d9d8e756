//! What a bundle's own files say that it depends on.

use std::collections::{BTreeMap, BTreeSet};

use joust_core::{Bundle, Error, Result, settings, text};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::npm_files::{Manifest, NodeTree};
use super::wanted::{name_of, not_a_release};
use crate::python::normal;

const REQUIREMENTS: &str = "requirements.txt";
const PYPROJECT: &str = "pyproject.toml";
const PYTHON_LOCKS: [&str; 4] = ["uv.lock", "poetry.lock", "pdm.lock", "pylock.toml"];
const PACKAGE: &str = "package.json";
const NPM_LOCKS: [&str; 2] = ["npm-shrinkwrap.json", "package-lock.json"];
const OTHER_NODE_LOCKS: [&str; 3] = ["pnpm-lock.yaml", "yarn.lock", "bun.lock"];
const MOST_REQUIREMENTS: usize = 2000;

#[derive(Default, Serialize)]
pub struct Declared {
    pub python: PythonNeeds,
    pub node: NodeNeeds,
}

#[derive(Default, Serialize)]
pub struct PythonNeeds {
    pub wanted: BTreeSet<String>,
    pub constraints: BTreeSet<String>,
    /// From a lock file that has several versions of a package, one for each Python.
    pub preferred: BTreeSet<String>,
    /// The only files to take, for each package that lists any.
    pub hashes: BTreeMap<String, BTreeSet<String>>,
}

#[derive(Default, Serialize)]
pub struct NodeNeeds {
    pub manifest: Manifest,
    pub locked: NodeTree,
}

impl Declared {
    pub fn of(bundle: &Bundle) -> Result<Self> {
        Ok(Self { python: PythonNeeds::of(bundle)?, node: NodeNeeds::of(bundle)? })
    }

    pub fn is_empty(&self) -> bool {
        self.python.wanted.is_empty() && self.node.manifest.is_empty()
    }
}

/// Its name may be in any letter case.
fn text_of<'a>(bundle: &'a Bundle, name: &str) -> Result<Option<&'a str>> {
    let named = || bundle.files.iter().find(|(path, _)| path.as_str().eq_ignore_ascii_case(name));
    let file = bundle.file(name).or_else(|| Some(named()?.1));
    file.map(|file| text::utf8(file.bytes()).map_err(|error| error.about(name))).transpose()
}

fn toml_in<T: DeserializeOwned>(bundle: &Bundle, name: &str) -> Result<Option<T>> {
    let read = |text| settings::typed(settings::parse(text)?, "");
    text_of(bundle, name)?.map(read).transpose().map_err(|error| error.about(name))
}

fn json_in<T: DeserializeOwned>(bundle: &Bundle, name: &str) -> Result<Option<T>> {
    let unread = |error: serde_json::Error| unreadable(name, &error.to_string());
    text_of(bundle, name)?.map(|text| serde_json::from_str(text).map_err(unread)).transpose()
}

fn unreadable(name: &str, why: &str) -> Error {
    Error::input(format!("{name}: {}", text::one_line(why, 200)), "correct that file")
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Pyproject {
    project: Project,
    tool: Tools,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Project {
    dependencies: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Tools {
    poetry: Poetry,
    uv: UvTable,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Poetry {
    dependencies: toml::Table,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct UvTable {
    sources: toml::Table,
}

#[derive(Deserialize)]
struct PythonLock {
    #[serde(default, alias = "packages")]
    package: Vec<LockedRelease>,
}

#[derive(Deserialize)]
struct LockedRelease {
    name: String,
    version: Option<String>,
}

impl PythonNeeds {
    fn of(bundle: &Bundle) -> Result<Self> {
        let mut needs = Self::default();
        needs.read_requirements(bundle)?;
        needs.read_pyproject(bundle)?;
        if !needs.wanted.is_empty() {
            PYTHON_LOCKS.into_iter().try_for_each(|name| needs.read_lock(bundle, name))?;
        }
        if needs.wanted.len() + needs.constraints.len() + needs.preferred.len() > MOST_REQUIREMENTS
        {
            let message = format!("it lists more than {MOST_REQUIREMENTS} Python packages");
            return Err(Error::input(message, "keep only what the agent needs to run"));
        }
        Ok(needs)
    }

    fn read_requirements(&mut self, bundle: &Bundle) -> Result<()> {
        let mut waiting = Vec::from_iter(
            text_of(bundle, REQUIREMENTS)?.map(|_| (REQUIREMENTS.to_owned(), false)),
        );
        let mut read = BTreeSet::new();
        while let Some((name, is_constraint)) = waiting.pop() {
            if !read.insert((name.clone(), is_constraint)) {
                continue;
            }
            let absent = || {
                unreadable(&text::one_line(&name, 100), "it is included, but is not in the bundle")
            };
            let text = text_of(bundle, &name)?.ok_or_else(absent)?;
            let text = text
                .replace("\r\n", "\n")
                .replace('\r', "\n")
                .replace("\\\n", " ")
                .replace('\t', " ");
            let lines = text.lines().map(|line| line.split(" #").next().unwrap_or(line).trim());
            for line in lines.filter(|line| !line.is_empty() && !line.starts_with('#')) {
                let beside = |file: &str| {
                    let folder = name.rsplit_once('/').map_or("", |(folder, _)| folder);
                    let file = file.trim_start_matches([' ', '=']).trim_start_matches("./");
                    format!("{folder}/{file}").trim_start_matches('/').to_owned()
                };
                let after =
                    |options: [&str; 2]| options.iter().find_map(|it| line.strip_prefix(it));
                if let Some(file) = after(["--requirement", "-r"]) {
                    waiting.push((beside(file), is_constraint));
                } else if let Some(file) = after(["--constraint", "-c"]) {
                    waiting.push((beside(file), true));
                } else if !["--require-hashes", "--prefer-binary", "-e .", "."].contains(&line) {
                    self.add(line, is_constraint).map_err(|error| error.about(&name))?;
                }
            }
        }
        Ok(())
    }

    fn add(&mut self, line: &str, is_constraint: bool) -> Result<()> {
        let mut parts = line.split("--hash");
        let requirement = parts.next().unwrap_or_default().trim();
        let name = name_of(requirement)?;
        for hash in parts {
            let hash = hash.trim_matches([' ', '=']).trim_start_matches("sha256:").to_lowercase();
            self.hashes.entry(name.clone()).or_default().insert(hash);
        }
        let lines = if is_constraint { &mut self.constraints } else { &mut self.wanted };
        lines.insert(requirement.to_owned());
        Ok(())
    }

    fn read_pyproject(&mut self, bundle: &Bundle) -> Result<()> {
        let Pyproject { project, tool } = toml_in(bundle, PYPROJECT)?.unwrap_or_default();
        if project.dependencies.is_empty()
            && tool.poetry.dependencies.keys().any(|name| name != "python")
        {
            let fix = "list them as `dependencies` under `[project]`, which Poetry 2 reads too";
            return Err(Error::input(
                "pyproject.toml lists its packages in Poetry's own table",
                fix,
            ));
        }
        for line in &project.dependencies {
            let name = name_of(line.trim()).map_err(|error| error.about(PYPROJECT))?;
            if tool.uv.sources.keys().any(|other| normal(other) == name) {
                return Err(not_a_release(&name).about(PYPROJECT));
            }
            self.wanted.insert(line.trim().to_owned());
        }
        Ok(())
    }

    fn read_lock(&mut self, bundle: &Bundle, file: &str) -> Result<()> {
        let Some(PythonLock { package }) = toml_in(bundle, file)? else { return Ok(()) };
        let mut pins = BTreeMap::<_, Vec<_>>::new();
        for LockedRelease { name, version } in package {
            let Some(pin) = version.map(|version| format!("{name}=={version}")) else { continue };
            pins.entry(name_of(&pin).map_err(|error| error.about(file))?).or_default().push(pin);
        }
        for pins in pins.into_values() {
            let lines = if pins.len() == 1 { &mut self.constraints } else { &mut self.preferred };
            lines.extend(pins);
        }
        Ok(())
    }
}

impl NodeNeeds {
    fn of(bundle: &Bundle) -> Result<Self> {
        #[derive(Deserialize)]
        struct NpmLock {
            packages: NodeTree,
        }
        // A bundle that holds its packages' files needs no install.
        if bundle.files.keys().any(|path| path.as_str().starts_with("node_modules/")) {
            return Ok(Self::default());
        }
        let manifest: Manifest = json_in(bundle, PACKAGE)?.unwrap_or_default();
        if manifest.is_empty() {
            return Ok(Self::default());
        }
        manifest.check().map_err(|error| error.about(PACKAGE))?;
        for name in NPM_LOCKS {
            if let Some(NpmLock { packages }) = json_in(bundle, name)? {
                let locked = packages.for_running().map_err(|error| error.about(name))?;
                return Ok(Self { manifest, locked });
            }
        }
        match OTHER_NODE_LOCKS.into_iter().find(|name| bundle.file(name).is_some()) {
            None => Ok(Self { manifest, ..Self::default() }),
            Some(name) => Err(Error::input(
                format!("joust installs with npm, which does not follow {name}"),
                "add a package-lock.json with `npm install --package-lock-only`, or remove that file",
            )),
        }
    }
}
