//! Go, with modules and `go test`.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::LazyLock;

use joust_core::{Changes, Error, File, Result};
use regex::Regex;

use super::fetch::FetchContext;
use super::project::{JOBS, Place, Project, Subjects, words};
use super::script::{
    Report, Step, {self},
};
use super::toolchain::{Finder, Toolchain};
use super::{Repository, unknown_runner};
use crate::results::{Event, Outcome};
use crate::tree::{Tree, folder, lies_in, name};

const INSTALL: &str = "Go (on Debian: golang-go), in the version that go.mod asks for";
const RECORDER: &str = include_str!("../../runners/record.go");

static TEST: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m)^func (Test\w*)\(\s*(\w*)\s*\*(\w+\.)?T\s*\)\s*\{")
        .expect("the pattern is valid")
});
static PACKAGE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?m)^\u{feff}?package (\w+)").expect("the pattern is valid"));

pub fn is_test(path: &str) -> bool {
    path.ends_with("_test.go") || lies_in(path, &["testdata"])
}

pub fn is_manifest(path: &str) -> bool {
    ["go.mod", "go.sum", "go.work", "go.work.sum"].contains(&name(path))
}

pub fn steers_runner(path: &str) -> bool {
    lies_in(path, &["vendor"])
}

pub fn holds_tests(tree: Tree, path: &str) -> bool {
    let is_built = |text: String| TEST.is_match(&text) && !text.contains("//go:build ignore");
    path.ends_with("_test.go")
        && !lies_in(path, &["testdata", "vendor"])
        && tree.text(path).is_some_and(is_built)
}

pub struct Go {
    folder: String,
    /// The command's own arguments, without `./...`.
    arguments: Vec<String>,
    /// Whether the command names packages of its own.
    has_packages: bool,
    subjects: Subjects,
}

impl Go {
    pub fn open(repository: &Repository, command: &[String], subjects: Subjects) -> Result<Self> {
        if command.get(1).is_none_or(|word| word != "test") {
            return Err(unknown_runner(command));
        }
        let Some(folder) =
            repository.fixed.nearest(subjects.start(), &["go.mod"]).map(str::to_owned)
        else {
            return Err(Error::input(
                "there is no go.mod above its tests",
                "leave the problem out",
            ));
        };
        let mut arguments = command[2..].to_vec();
        arguments.retain(|word| word != "./...");
        let has_packages = arguments.iter().any(|word| word == "." || word.starts_with("./"));
        Ok(Self { subjects: subjects.within(&folder), folder, arguments, has_packages })
    }

    /// `go vet` would fail a package for what a later Go has learned to dislike.
    fn command(&self, packages: Option<&str>) -> Vec<String> {
        let packages = packages.filter(|_| !self.has_packages).map(str::to_owned);
        [words("go test -vet=off -count=1"), self.arguments.clone(), packages.into_iter().collect()]
            .concat()
    }

    /// The folders to test one by one, or none if one command runs all.
    fn packages(&self) -> BTreeSet<&str> {
        let files =
            self.subjects.files.iter().filter(|_| self.subjects.are_changed && !self.has_packages);
        files.map(|file| folder(file)).collect()
    }

    /// Compiles and links test programs, and starts `true` in place of each.
    fn build(&self, packages: &str) -> String {
        let mut command = self.command(Some(packages));
        command.insert(2, "-exec=true".to_owned());
        script::line(&command)
    }
}

impl Project for Go {
    fn folder(&self) -> &str {
        &self.folder
    }

    fn toolchain(&self, finder: &Finder) -> Result<Toolchain> {
        let said = finder.ask(
            &finder.program("go", INSTALL)?,
            &["env", "GOROOT", "GOVERSION"],
            INSTALL,
        )?;
        let (root, version) = said.split_once('\n').unwrap_or_default();
        let mut toolchain = Toolchain::new(version);
        toolchain.variables.insert("GOROOT".to_owned(), root.to_owned());
        toolchain.variables.insert("GOTOOLCHAIN".to_owned(), "local".to_owned());
        toolchain.hidden.push("/usr/share/gocode".into());
        Ok(toolchain.with_program(Path::new(root).join("bin/go")).showing([root.into()]))
    }

    fn fetch(&self, fetching: &FetchContext) -> Result<String> {
        let staged = fetching.staged();
        if !staged.has(&format!("{}vendor/modules.txt", self.folder)) {
            let mut download =
                fetching.command(&self.folder, &words("go mod download -modcacherw"));
            // Only `all` writes the sums that a build needs.
            download.args((!staged.has(&format!("{}go.sum", self.folder))).then_some("all"));
            fetching.run(download.env("GOMODCACHE", fetching.store.join("modules")))?;
        }
        fetching.keep_lock(&format!("{}go.sum", self.folder))
    }

    fn variables(&self, place: Place) -> Vec<(&'static str, String)> {
        vec![
            ("GOPROXY", "off".to_owned()),
            ("GOMAXPROCS", JOBS.to_owned()),
            ("GOMODCACHE", place.in_store("modules")),
            ("GOCACHE", place.in_build_folder("go")),
        ]
    }

    fn support(&self) -> &'static [(&'static str, &'static str)] {
        &[("record.go", RECORDER)]
    }

    fn litter(&self) -> &'static [&'static str] {
        &["go.sum"]
    }

    fn visible(&self, _: Place) -> Vec<String> {
        self.command(Some("./..."))
    }

    fn build_base(&self, _: Place) -> Vec<String> {
        vec![self.build("./..."), "go build testing runtime/debug".to_owned()]
    }

    fn instrument(&self, tree: Tree) -> Result<Changes> {
        let packages = self.packages();
        let is_run = |path: &&String| {
            path.starts_with(&self.folder)
                && (packages.is_empty() || packages.contains(folder(path)))
        };
        let mut edits = Changes::new();
        for path in tree.paths()?.iter().filter(is_run).filter(|path| holds_tests(tree, path)) {
            let text = tree.text(path).unwrap_or_default();
            let Some(package) = PACKAGE.captures(&text).map(|found| found[1].to_owned()) else {
                continue;
            };
            let own = folder(path);
            let recorded = TEST.replace_all(&text, |test: &regex::Captures| {
                let t = Some(&test[2]).filter(|name| !["", "_"].contains(name)).unwrap_or("joustT");
                let testing = test.get(3).map_or("", |name| name.as_str());
                let name = &test[1];
                format!("func {name}({t} *{testing}T) {{ if joustRan({t}, {name}) {{ return }};")
            });
            edits.insert(path.parse()?, Some(File::plain(recorded.into_owned())));
            let shown =
                serde_json::Value::from(format!("./{own}").trim_end_matches('/')).to_string();
            let recorder = RECORDER.replace("PACKAGE", &package).replace("FOLDER", &shown);
            edits.insert(
                format!("{own}joust_{package}_record_test.go").parse()?,
                Some(File::plain(recorder)),
            );
        }
        Ok(edits)
    }

    fn steps(&self, _: Place) -> Vec<Step> {
        let mut packages: Vec<_> = self
            .packages()
            .iter()
            .map(|package| format!("./{}", &package[self.folder.len()..]))
            .collect();
        if packages.is_empty() {
            packages.push("./...".to_owned());
        }
        let step = |name: String| Step { command: script::line(&self.command(Some(&name))), name };
        packages.into_iter().map(step).collect()
    }

    fn read(&self, report: &Report, _: &str) -> Vec<Event> {
        read(report)
    }
}

pub(super) fn read(report: &Report) -> Vec<Event> {
    let mut complaints = script::sections(report.output, "--- FAIL: ", " (");
    let event = |line: &str| {
        let (outcome, rest) = line.split_once(' ')?;
        let (test, package) = rest.split_once(' ')?;
        let id = format!("{package}::{test}");
        Some(match outcome {
            "passed" => Event::test(id, Outcome::Passed, ""),
            "skipped" => Event::test(id, Outcome::Skipped, ""),
            _ => {
                let said = complaints.remove(test).unwrap_or_default();
                let lines = said.lines().skip(1);
                let said: Vec<_> = lines.take_while(|line| line.starts_with(' ')).collect();
                Event::test(id, Outcome::Failed, &script::excerpt(&said.join("\n")))
            }
        })
    };
    report.text.lines().filter_map(event).take(script::MOST_RESULTS).collect()
}
