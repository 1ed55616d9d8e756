//! TypeScript and JavaScript, with npm, pnpm, yarn or bun.

mod install;
mod package;
pub(super) mod report;
mod runner;
mod start;

use std::sync::LazyLock;

use joust_core::{Error, Result};
use regex::Regex;
use walkdir::WalkDir;

use self::install::LOCKS;
use self::runner::Start;
use super::Repository;
use super::fetch::FetchContext;
use super::project::{Place, Project, Subjects};
use super::script::{Report, Step};
use super::toolchain::{Finder, Toolchain};
use crate::results::Event;
use crate::tree::{Tree, folders, lies_in, name};

const INSTALL: &str = "Node.js with npm (on Debian: nodejs and npm)";
/// A package's wish for another version of Node, or of its package manager, stops no install.
const INSTALLING: [(&str, &str); 7] = [
    ("CI", "true"),
    ("YARN_NODE_LINKER", "node-modules"),
    ("YARN_ENABLE_IMMUTABLE_INSTALLS", "false"),
    ("COREPACK_ENABLE_STRICT", "0"),
    ("npm_config_fetch_retry_maxtimeout", "10000"),
    ("npm_config_engine_strict", "false"),
    ("npm_config_manage_package_manager_versions", "false"),
];
/// Where npm, pnpm and yarn keep what they download.
const DOWNLOADS: [&str; 3] = ["npm_config_cache", "npm_config_store_dir", "YARN_CACHE_FOLDER"];
const MODULES: &str = "node_modules";
const CONFIGS: [&str; 12] = [
    ".mocharc",
    ".taprc",
    "ava.config.",
    "mocha.opts",
    "vitest.",
    "vite.config.",
    "jest.",
    "babel.config.",
    ".babelrc",
    ".swcrc",
    "tsconfig",
    "setupTests.",
];

static TEST: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m)^\s*(await )?(it|test|describe|suite|t\.test|tap\.test|QUnit)[.(]")
        .expect("the pattern is valid")
});
/// A setting that names files which run before the tests.
static SETUP: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?:setupFiles\w*|globalSetup|testEnvironment)["']?\s*:\s*(\[[^\]]*\]|.*)"#)
        .expect("the pattern is valid")
});

pub fn is_test(path: &str) -> bool {
    let folders = [
        "test",
        "tests",
        "test.js",
        "test.ts",
        "test-d",
        "__tests__",
        "__mocks__",
        "__snapshots__",
        "__fixtures__",
    ];
    lies_in(path, &folders)
        || [".test.", ".spec.", ".test-d."].iter().any(|mark| name(path).contains(mark))
}

pub fn is_manifest(path: &str) -> bool {
    let names = [
        "package.json",
        "pnpm-workspace.yaml",
        ".npmrc",
        ".pnpmfile.cjs",
        ".yarnrc",
        ".yarnrc.yml",
        ".yarn",
    ];
    lies_in(path, &names)
        || LOCKS.iter().any(|(lock, _)| name(path) == *lock)
        || (lies_in(path, &["patches"]) && path.ends_with(".patch"))
}

pub fn steers_runner(path: &str) -> bool {
    lies_in(path, &[MODULES]) || CONFIGS.iter().any(|start| name(path).starts_with(start))
}

pub fn holds_tests(tree: Tree, path: &str) -> bool {
    let is_named = [".test.", ".spec."].iter().any(|mark| name(path).contains(mark));
    is_test(path) && (is_named || tree.text(path).is_some_and(|text| TEST.is_match(&text)))
}

/// The versions of Node.js that the repository says it works on.
pub fn wanted_version(tree: Tree) -> Option<String> {
    let package: serde_json::Value = serde_json::from_str(&tree.text("package.json")?).ok()?;
    Some(joust_core::text::one_line(package["engines"]["node"].as_str()?, 60))
}

pub struct Node {
    /// Where the lock file is.
    root: String,
    /// Where the runner starts.
    folder: String,
    /// Each is tried until one works.
    installs: Vec<Vec<String>>,
    start: Start,
    subjects: Subjects,
    setup_files: Vec<String>,
}

impl Node {
    pub fn open(repository: &Repository, command: &[String], subjects: Subjects) -> Result<Self> {
        let fixed = repository.fixed;
        let packages = fixed.holding(subjects.start(), &["package.json"]);
        let locked = fixed.nearest(subjects.start(), &LOCKS.map(|(lock, _)| lock));
        let Some(root) = locked.or(packages.first().copied()).map(str::to_owned) else {
            return Err(Error::input(
                "there is no package.json above its tests",
                "leave the problem out",
            ));
        };
        let packages: Vec<_> =
            packages.into_iter().filter(|folder| folder.starts_with(&root)).collect();

        let (folder, start) = start::find(fixed, command, &packages, &subjects.files)?;
        let installs = install::commands(repository, &root)?;
        let mut setup_files = setup_files(fixed, &packages);
        setup_files.extend(start.options.iter().flat_map(|it| with_endings(&folder, it)));
        Ok(Self { subjects: subjects.within(&folder), root, folder, installs, start, setup_files })
    }
}

/// The files that a setting may mean by `named`.
fn with_endings(folder: &str, named: &str) -> [String; 3] {
    let path = named.trim_start_matches("<rootDir>/").trim_start_matches("./");
    ["", ".ts", ".js"].map(|ending| format!("{folder}{path}{ending}"))
}

fn setup_files(tree: Tree, packages: &[&str]) -> Vec<String> {
    let mut files = Vec::new();
    for folder in packages {
        let configs =
            ["vitest.config", "vite.config", "jest.config"].into_iter().flat_map(|stem| {
                ["ts", "mts", "js", "mjs", "cjs", "json"].map(|ending| format!("{stem}.{ending}"))
            });
        let configs = configs.chain(["package.json".to_owned()]);
        for config in configs.filter_map(|name| tree.text(&format!("{folder}{name}"))) {
            let settings = SETUP.captures_iter(&config).map(|found| found.extract::<1>().1[0]);
            for named in settings.flat_map(|value| value.split(['"', '\'', '`']).skip(1).step_by(2))
            {
                files.extend(with_endings(folder, named));
            }
        }
    }
    files
}

impl Project for Node {
    fn folder(&self) -> &str {
        &self.folder
    }

    fn toolchain(&self, finder: &Finder) -> Result<Toolchain> {
        let ask = ["-p", "process.execPath + '\\n' + process.version"];
        let said = finder.ask(&finder.program("node", INSTALL)?, &ask, INSTALL)?;
        let (node, version) = said.split_once('\n').unwrap_or_default();
        finder.program("npm", INSTALL)?;
        Ok(Toolchain::new(version).with_program(node))
    }

    fn recipe(&self) -> Vec<String> {
        [vec![self.root.clone()], self.installs.concat()].concat()
    }

    fn fetch(&self, fetching: &FetchContext) -> Result<String> {
        let install = |line: &Vec<String>| {
            let mut install = fetching.command(&self.root, line);
            fetching.run_cached(install.envs(INSTALLING).env_remove("NODE_ENV"), &DOWNLOADS)
        };
        if let Err(first) = install(&self.installs[0])
            && !self.installs[1..].iter().any(|line| install(line).is_ok())
        {
            return Err(first);
        }
        let mut installed = Vec::new();
        let mut walk = WalkDir::new(&fetching.stage).into_iter();
        while let Some(entry) = walk.next().transpose().map_err(std::io::Error::from)? {
            if entry.file_type().is_dir() && entry.file_name() == MODULES {
                walk.skip_current_dir();
                installed.push(entry.into_path());
            }
        }
        for modules in installed {
            fetching.keep_folder(modules.strip_prefix(&fetching.stage).unwrap_or(&modules))?;
        }
        let locks = LOCKS
            .iter()
            .filter_map(|(lock, _)| fetching.staged().file(&format!("{}{lock}", self.root)));
        Ok(locks.map(|lock| String::from_utf8_lossy(lock.bytes()).into_owned()).collect())
    }

    fn variables(&self, place: Place) -> Vec<(&'static str, String)> {
        let mut above: Vec<_> = folders(&self.folder).collect();
        above.reverse();
        let programs =
            above.iter().map(|folder| place.in_workspace(&format!("{folder}{MODULES}/.bin")) + ":");
        // Under CI, no runner writes a snapshot that is missing.
        vec![
            ("PATH", programs.collect()),
            ("CI", "true".to_owned()),
            ("JOUST_WORKSPACE", place.in_workspace("")),
        ]
    }

    fn support(&self) -> &'static [(&'static str, &'static str)] {
        &runner::SUPPORT
    }

    fn before_tests(&self) -> Vec<String> {
        self.start.build.clone()
    }

    fn targets(&self) -> Vec<String> {
        self.setup_files.clone()
    }

    fn litter(&self) -> &'static [&'static str] {
        &[MODULES]
    }

    fn visible(&self, _: Place) -> Vec<String> {
        self.start.visible()
    }

    fn steps(&self, place: Place) -> Vec<Step> {
        self.start.steps(place, &self.subjects.files, self.subjects.are_changed)
    }

    fn read(&self, report: &Report, workspace: &str) -> Vec<Event> {
        report::read(report, workspace)
    }
}
