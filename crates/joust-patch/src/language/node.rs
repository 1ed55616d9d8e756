//! TypeScript and JavaScript, with npm, pnpm, yarn or bun, and vitest or jest.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use joust_core::{Error, Result, text};
use regex::Regex;
use serde::Deserialize;
use walkdir::WalkDir;

use super::Repository;
use super::fetch::FetchContext;
use super::project::{Place, Project, Subjects, words};
use super::script::{
    Report, Step, {self},
};
use super::toolchain::{Finder, Toolchain};
use crate::results::{Event, Outcome};
use crate::tree::{Tree, folders, lies_in, name};

const INSTALL: &str = "Node.js with npm (on Debian: nodejs and npm)";
const MODULES: &str = "node_modules";
/// Each lock file with its package manager, the likeliest to be in use first.
const LOCKS: [(&str, &str); 6] = [
    ("pnpm-lock.yaml", "pnpm"),
    ("package-lock.json", "npm"),
    ("npm-shrinkwrap.json", "npm"),
    ("yarn.lock", "yarn"),
    ("bun.lock", "bun"),
    ("bun.lockb", "bun"),
];
const CONFIGS: [&str; 8] = [
    "vitest.",
    "vite.config.",
    "jest.",
    "babel.config.",
    ".babelrc",
    ".swcrc",
    "tsconfig",
    "setupTests.",
];

static TEST: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?m)^\s*(it|test|describe)[.(]").expect("the pattern is valid"));
/// A setting that names files which run before the tests.
static SETUP: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?:setupFiles\w*|globalSetup|testEnvironment)["']?\s*:\s*(\[[^\]]*\]|.*)"#)
        .expect("the pattern is valid")
});

pub fn is_test(path: &str) -> bool {
    let folders = ["test", "tests", "__tests__", "__mocks__", "__snapshots__", "__fixtures__"];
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

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Package {
    package_manager: Option<String>,
    scripts: BTreeMap<String, String>,
    dependencies: BTreeMap<String, String>,
    dev_dependencies: BTreeMap<String, String>,
}

impl Package {
    fn read(tree: Tree, folder: &str) -> Result<Self> {
        let path = format!("{folder}package.json");
        let Some(json) = tree.text(&path) else { return Ok(Self::default()) };
        serde_json::from_str(json.trim_start_matches('\u{feff}')).map_err(|error| {
            Error::input(format!("the repository's {path}: {error}"), "leave the problem out")
        })
    }
}

#[derive(Clone, Copy, PartialEq)]
enum TestRunner {
    Vitest,
    Jest,
}

/// A runner, as a command or a package's script starts it.
struct Start {
    runner: TestRunner,
    /// `NAME=value` words.
    variables: Vec<String>,
    arguments: Vec<String>,
}

impl Start {
    fn plain(runner: TestRunner) -> Self {
        Self { runner, variables: Vec::new(), arguments: Vec::new() }
    }

    /// From the words of one command, or of several that a shell would chain.
    fn among(words: &[String]) -> Option<Self> {
        words.split(|word| ["&&", "||", ";", "|"].contains(&word.as_str())).find_map(|command| {
            let (at, runner) =
                command.iter().enumerate().find_map(|(at, word)| match name(word) {
                    "vitest" => Some((at, TestRunner::Vitest)),
                    "jest" | "jest.js" => Some((at, TestRunner::Jest)),
                    _ => None,
                })?;
            let mut variables = command[..at].to_vec();
            variables.retain(|word| word.contains('=') && !word.starts_with('-'));
            let mut arguments = command[at + 1..].to_vec();
            arguments.retain(|word| {
                !["run", "watch", "--run", "--runInBand", "-i"].contains(&word.as_str())
                    && !["--coverage", "--watch", "--bail", "--maxWorkers="]
                        .iter()
                        .any(|flag| word.starts_with(flag))
            });
            Some(Self { runner, variables, arguments })
        })
    }

    /// The outermost package whose script starts a runner, or else the nearest that depends on one.
    fn find(tree: Tree, command: &[String], packages: &[&str]) -> Result<(String, Self)> {
        let read = packages.iter().map(|folder| Ok((*folder, Package::read(tree, folder)?)));
        let read: Vec<_> = read.collect::<Result<_>>()?;
        let script =
            command.iter().skip(1).find(|word| *word != "run").map_or("test", String::as_str);
        let given =
            Self::among(command).zip(packages.first()).map(|(start, folder)| (*folder, start));
        let scripted = || {
            read.iter().find_map(|(folder, package)| {
                Some((*folder, Self::among(&shlex::split(package.scripts.get(script)?)?)?))
            })
        };
        let installed = || {
            let has = |name: &str| {
                read.iter().any(|(_, package)| {
                    package.dev_dependencies.contains_key(name)
                        || package.dependencies.contains_key(name)
                })
            };
            let runner = [("vitest", TestRunner::Vitest), ("jest", TestRunner::Jest)]
                .into_iter()
                .find(|(name, _)| has(name))?
                .1;
            Some((*packages.last()?, Self::plain(runner)))
        };
        let found = given.or_else(scripted).or_else(installed);
        found.map(|(folder, start)| (folder.to_owned(), start)).ok_or_else(|| {
            let script = read.first().and_then(|(_, package)| package.scripts.get(script));
            let said = script.cloned().unwrap_or_else(|| command.join(" "));
            Error::input(
                format!(
                    "its tests run with `{}`, and joust reads only vitest and jest",
                    text::one_line(&said, 40)
                ),
                "set `test_cmd` to a command of either",
            )
        })
    }

    fn command(&self) -> Vec<String> {
        let runner = words(match self.runner {
            TestRunner::Vitest => "vitest run --no-file-parallelism --coverage.enabled=false",
            TestRunner::Jest => "jest --ci --runInBand --coverage=false",
        });
        let variables = Vec::from_iter(self.variables.first().map(|_| "env".to_owned()));
        [variables, self.variables.clone(), runner, self.arguments.clone()].concat()
    }
}

pub struct Node {
    /// Where the lock file is.
    root: String,
    /// Where the runner starts.
    folder: String,
    manager: String,
    install: Vec<String>,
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
        let (folder, start) = Start::find(fixed, command, &packages)?;
        let (manager, install) = installer(repository, &root)?;
        let setup_files = setup_files(fixed, &packages);
        Ok(Self {
            subjects: subjects.within(&folder),
            root,
            folder,
            manager,
            install,
            start,
            setup_files,
        })
    }
}

/// The program that installs, and its command. The pool's `npm` is only a guess.
fn installer(repository: &Repository, root: &str) -> Result<(String, Vec<String>)> {
    let fixed = repository.fixed;
    let pinned = Package::read(fixed, root)?.package_manager.unwrap_or_default();
    let (named, version) =
        pinned.split('+').next().and_then(|pin| pin.split_once('@')).unwrap_or_default();
    let locks: Vec<_> =
        LOCKS.iter().filter(|(lock, _)| fixed.has(&format!("{root}{lock}"))).collect();
    let locked = locks.iter().find(|(_, manager)| *manager == named).or(locks.first());
    let is_berry = fixed.has(&format!("{root}.yarnrc.yml"));
    let (manager, arguments) = match locked.map(|(_, manager)| *manager) {
        // Links into pnpm's own store would let a later install change this one.
        Some("pnpm") => ("pnpm", "install --frozen-lockfile --package-import-method=copy"),
        Some("yarn") if is_berry => ("yarn", "install --immutable"),
        Some("yarn") => ("yarn", "install --frozen-lockfile --ignore-engines"),
        Some("bun") => ("bun", "install --frozen-lockfile --backend=copyfile"),
        Some(_) => ("npm", "ci --include=dev --no-audit --no-fund"),
        None => ("npm", "install --include=dev --no-audit --no-fund"),
    };
    let mut arguments = words(arguments);
    if !repository.overrides.install_scripts {
        arguments.push(if is_berry { "--mode=skip-build" } else { "--ignore-scripts" }.to_owned());
    }
    // With no lock file, a dependency could bring in a release of the project that holds the fix.
    arguments.extend(
        repository.merged_at.filter(|_| locked.is_none()).map(|date| format!("--before={date}")),
    );
    let is_pinned = manager == named
        && manager != "npm"
        && !is_berry
        && semver::Version::parse(version).is_ok();
    let program = match is_pinned {
        true => words(&format!(
            "npm exec --yes --ignore-scripts --package={manager}@{version} -- {manager}"
        )),
        false => words(manager),
    };
    Ok((program[0].clone(), [program, arguments].concat()))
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
                let path = named.trim_start_matches("<rootDir>/").trim_start_matches("./");
                files.extend(["", ".ts", ".js"].map(|ending| format!("{folder}{path}{ending}")));
            }
        }
    }
    files
}

/// Jest's report, which vitest writes too.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Results {
    test_results: Vec<FileResult>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct FileResult {
    name: String,
    #[serde(default)]
    message: String,
    assertion_results: Vec<TestResult>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct TestResult {
    ancestor_titles: Vec<String>,
    title: String,
    status: String,
    failure_messages: Option<Vec<String>>,
    #[serde(default)]
    meta: Meta,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Meta {
    /// Vitest's report of whether the test's types check, which says nothing of whether it ran.
    typecheck: bool,
}

impl Project for Node {
    fn folder(&self) -> &str {
        &self.folder
    }

    fn toolchain(&self, finder: &Finder) -> Result<Toolchain> {
        let ask = ["-p", "process.execPath + '\\n' + process.version"];
        let said = finder.ask(&finder.program("node", INSTALL)?, &ask, INSTALL)?;
        let (node, version) = said.split_once('\n').unwrap_or_default();
        let install = format!("it with `npm install --global {}`", self.manager);
        finder.program(&self.manager, if self.manager == "npm" { INSTALL } else { &install })?;
        Ok(Toolchain::new(version).with_program(node))
    }

    fn recipe(&self) -> Vec<String> {
        [vec![self.root.clone()], self.install.clone()].concat()
    }

    fn fetch(&self, fetching: &FetchContext) -> Result<String> {
        let mut install = fetching.command(&self.root, &self.install);
        install.env("CI", "true").env("YARN_NODE_LINKER", "node-modules").env_remove("NODE_ENV");
        fetching.run(&mut install)?;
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
        // Under CI, neither runner writes a snapshot that is missing.
        vec![("PATH", programs.collect()), ("CI", "true".to_owned())]
    }

    fn targets(&self) -> Vec<String> {
        self.setup_files.clone()
    }

    fn litter(&self) -> &'static [&'static str] {
        &[MODULES]
    }

    fn visible(&self, _: Place) -> Vec<String> {
        self.start.command()
    }

    fn steps(&self, place: Place) -> Vec<Step> {
        let (flags, files) = match self.start.runner {
            TestRunner::Vitest => ("--reporter=json --typecheck.enabled=false", None),
            TestRunner::Jest => {
                ("--json --bail=0 --forceExit", Some("--runTestsByPath".to_owned()))
            }
        };
        let mut command = [self.start.command(), words(flags)].concat();
        command.push(format!("--outputFile={}/results.json", place.reports()));
        if self.subjects.are_changed {
            command.extend(files);
            command.extend(self.subjects.files.iter().map(|file| place.in_workspace(file)));
        }
        vec![Step { name: "the runner".to_owned(), command: script::line(&command) }]
    }

    fn read(&self, report: &Report, workspace: &str) -> Vec<Event> {
        read(report, workspace)
    }
}

pub(super) fn read(report: &Report, workspace: &str) -> Vec<Event> {
    let Ok(Results { test_results }) = serde_json::from_str(report.text) else {
        return Vec::new();
    };
    let mut events = Vec::new();
    for file in test_results {
        let path = script::short_name(file.name.trim_start_matches(workspace));
        if file.assertion_results.is_empty() && !file.message.is_empty() {
            let said = file.message.replace(workspace, "");
            let complaint =
                said.lines().map(str::trim).find(|line| !line.is_empty() && !line.starts_with('●'));
            let message = format!("{}\n{}", script::excerpt(&said), complaint.unwrap_or_default());
            events.push(Event::LoadError { id: path.to_owned(), message });
        }
        let tests = file.assertion_results.into_iter().filter(|test| !test.meta.typecheck);
        for test in tests.take(script::MOST_RESULTS.saturating_sub(events.len())) {
            let outcome = match test.status.as_str() {
                "passed" => Outcome::Passed,
                "failed" => Outcome::Failed,
                _ => Outcome::Skipped,
            };
            let titles =
                test.ancestor_titles.iter().filter(|title| !title.is_empty()).chain([&test.title]);
            let id = titles.fold(path.to_owned(), |id, title| id + " > " + title);
            let said = test.failure_messages.unwrap_or_default().join("\n").replace(workspace, "");
            events.push(Event::test(id, outcome, &script::excerpt(&said)));
        }
    }
    events
}
