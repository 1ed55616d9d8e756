//! Rust, with cargo and the built-in test harness.

mod inline;
mod targets;

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::LazyLock;

use fs_err as fs;
use jiff::Timestamp;
use joust_core::{Error, Result};
use regex::Regex;
use serde::Deserialize;

pub use self::inline::with_tests_of;
use self::targets::Target;
pub use self::targets::belongs_to_tests;
use super::fetch::FetchContext;
use super::project::{JOBS, Place, Project, Subjects, words};
use super::script::{
    Report, Step, {self},
};
use super::toolchain::{Finder, Toolchain};
use super::{Repository, unknown_runner};
use crate::results::{Event, Outcome};
use crate::tree::{Tree, lies_in, name};

const INSTALL: &str =
    "Rust with rustup (on Debian: cargo), in the version that the repository asks for";
/// How cargo names its default registry, whichever mirror serves it.
const CRATES_IO: &str = "https://github.com/rust-lang/crates.io-index";
const MOST_DOWNGRADES: usize = 10;
/// With one of these, the command has chosen what to run.
const SELECTING: [&str; 15] = [
    "--lib",
    "--bin",
    "--bins",
    "--test",
    "--tests",
    "--example",
    "--examples",
    "--all-targets",
    "--doc",
    "-p",
    "--package",
    "--workspace",
    "--all",
    "--exclude",
    "--manifest-path",
];
/// A line of the harness's log. A reason can go on over indented lines.
static LOGGED: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m)^(ok|failed|ignored)(?:: .*(?:\n .*)*)? (\S+)$").expect("the pattern is valid")
});

pub fn is_test(path: &str) -> bool {
    let folders = ["tests", "testdata", "test_data", "test-data", "fixtures", "snapshots"];
    lies_in(path, &folders)
        || ["/tests.rs", "_tests.rs", ".snap"].iter().any(|ending| path.ends_with(ending))
}

pub fn is_manifest(path: &str) -> bool {
    ["Cargo.toml", "Cargo.lock"].contains(&name(path)) || lies_in(path, &[".cargo"])
}

pub fn steers_runner(path: &str) -> bool {
    name(path).starts_with("rust-toolchain")
        || (name(path) == "build.rs" && !lies_in(path, &["src"]))
}

pub fn holds_tests(tree: Tree, path: &str) -> bool {
    let has_marker = |text: String| text.contains("test") && inline::has_tests(&text);
    targets::is_root_by_name(path) || tree.text(path).is_some_and(has_marker)
}

/// Whether a file has more in it than tests and what only they use.
pub fn shares_with_code(fixed: Tree, path: &str) -> bool {
    !is_test(path) && !belongs_to_tests(fixed, path)
}

pub fn tests_differ(fixed: Tree, path: &str) -> bool {
    let [before, after] = [fixed.base(), fixed].map(|tree| tree.text(path).unwrap_or_default());
    !shares_with_code(fixed, path) || with_tests_of(&before, &after) != Some(before)
}

pub struct Cargo {
    folder: String,
    /// The command's own arguments, for cargo and for the harness.
    arguments: [Vec<String>; 2],
    /// Empty if the command chooses its own.
    targets: BTreeSet<Target>,
    /// For a repository with no lock file, the time as of which versions are chosen.
    date: Option<Timestamp>,
}

impl Cargo {
    pub fn open(repository: &Repository, command: &[String], subjects: Subjects) -> Result<Self> {
        let fixed = repository.fixed;
        let Some([_, _, arguments @ ..]) =
            Some(command).filter(|_| command.get(1).is_some_and(|word| word == "test"))
        else {
            return Err(unknown_runner(command));
        };
        let mut halves = arguments.splitn(2, |word| word == "--").map(<[String]>::to_vec);
        let arguments = [(); 2].map(|()| halves.next().unwrap_or_default());
        let Some(folder) = fixed
            .holding(subjects.start(), &["Cargo.toml"])
            .first()
            .map(|folder| (*folder).to_owned())
        else {
            return Err(Error::input(
                "there is no Cargo.toml above its tests",
                "leave the problem out",
            ));
        };
        let subjects = subjects.within(&folder);
        let is_selecting =
            |word: &String| SELECTING.contains(&word.split('=').next().unwrap_or(word));
        let mut targets = BTreeSet::new();
        if subjects.are_changed && !arguments[0].iter().any(is_selecting) {
            targets.extend(targets::of_files(fixed, &subjects.files));
        }
        let date = repository.stretch().filter(|_| !fixed.has(&format!("{folder}Cargo.lock")));
        Ok(Self { folder, arguments, targets, date: date.map(|[start, _]| start) })
    }

    /// With no lock file, a dependency could bring in today's release of the project itself.
    fn write_lock(&self, fetching: &FetchContext, path: &str) -> Result<()> {
        let cargo = |line: &str| {
            let mut cargo = fetching.command(&self.folder, &words(line));
            // Cargo has not yet made `--publish-time` stable.
            cargo
                .env("RUSTC_BOOTSTRAP", "1")
                .env("CARGO_RESOLVER_INCOMPATIBLE_RUST_VERSIONS", "fallback");
            fetching.run(&mut cargo)
        };
        let dated = self.date.map(|date| {
            format!("cargo generate-lockfile -Zunstable-options --publish-time={date}")
        });
        if dated.is_none_or(|line| cargo(&line).is_err()) {
            cargo("cargo generate-lockfile")?;
        }
        let later = || later_release(&fetching.staged().text(path).unwrap_or_default());
        for _ in 0..MOST_DOWNGRADES {
            let Some((name, [own, release])) = later()? else { return Ok(()) };
            if cargo(&format!("cargo update registry+{CRATES_IO}#{name}@{release} --precise={own}"))
                .is_err()
            {
                break;
            }
        }
        later()?.map_or(Ok(()), |(name, [_, release])| {
            let message = format!(
                "its dependencies bring in {name} {release}, a later release that may hold the fix"
            );
            Err(Error::input(message, "leave the problem out"))
        })
    }

    /// Examples and documentation tests are source, which an answer could rewrite.
    fn whole(&self) -> Vec<String> {
        let has_targets =
            self.arguments[0].iter().any(|word| SELECTING[..9].contains(&word.as_str()));
        let tests = Vec::from_iter((!has_targets).then(|| "--tests".to_owned()));
        [words("cargo test"), self.arguments[0].clone(), tests].concat()
    }

    /// One command for each target, so that one which does not compile leaves the others to run.
    fn commands(&self, place: Place) -> Vec<(String, Vec<String>)> {
        let command = |target: &Target| {
            let manifest = place.in_workspace(&format!("{}Cargo.toml", target.package));
            let chosen =
                [vec![format!("--manifest-path={manifest}")], target.flags.clone()].concat();
            (target.root.clone(), [words("cargo test"), self.arguments[0].clone(), chosen].concat())
        };
        match self.targets.is_empty() {
            true => vec![("cargo test".to_owned(), self.whole())],
            false => self.targets.iter().map(command).collect(),
        }
    }
}

impl Project for Cargo {
    fn folder(&self) -> &str {
        &self.folder
    }

    fn toolchain(&self, finder: &Finder) -> Result<Toolchain> {
        let rustc = finder.program("rustc", INSTALL)?;
        finder.program("cargo", INSTALL)?;
        finder.program("cc", "a C compiler, which Rust links with (on Debian: gcc)")?;
        let sysroot = finder.ask(&rustc, &["--print=sysroot"], INSTALL)?;
        let [rustc, cargo, rustdoc] = ["rustc", "cargo", "rustdoc"]
            .map(|name| Path::new(sysroot.trim()).join("bin").join(name));
        let mut toolchain =
            Toolchain::new(&finder.ask(&rustc, &["--version", "--verbose"], INSTALL)?);
        toolchain.hidden.push("/usr/share/cargo/registry".into());
        Ok(toolchain.with_program(rustc).with_program(cargo).showing([rustdoc]))
    }

    fn recipe(&self) -> Vec<String> {
        Vec::from_iter(self.date.map(|date| date.to_string()))
    }

    /// Cargo reads no manifest whose targets' files are missing.
    fn fetches_from_source(&self) -> bool {
        true
    }

    fn fetch(&self, fetching: &FetchContext) -> Result<String> {
        let path = format!("{}Cargo.lock", self.folder);
        if !fetching.repository.fixed.has(&path) {
            self.write_lock(fetching, &path)?;
        }
        let vendor = words("cargo vendor --respect-source-config --versioned-dirs");
        let sources = fetching
            .run(fetching.command(&self.folder, &vendor).arg(fetching.store.join("vendor")))?;
        // An old commit must still build under a compiler that has learned new warnings.
        let config = format!("[build]\nrustflags = ['--cap-lints=warn']\n\n{sources}");
        let home = fetching.layer.join(super::BUILD_FOLDER).join("cargo");
        fs::create_dir_all(&home)?;
        fs::write(home.join("config.toml"), config)?;
        fetching.keep_lock(&path)
    }

    fn variables(&self, place: Place) -> Vec<(&'static str, String)> {
        let fixed = [
            ("CARGO_NET_OFFLINE", "true"),
            ("CARGO_INCREMENTAL", "1"),
            // Debug information would triple what a trial writes.
            ("CARGO_PROFILE_DEV_DEBUG", "0"),
            ("CARGO_PROFILE_TEST_DEBUG", "0"),
            ("CARGO_BUILD_JOBS", JOBS),
            ("RUST_TEST_THREADS", JOBS),
            ("INSTA_UPDATE", "no"),
        ];
        let folders = [("CARGO_HOME", "cargo"), ("CARGO_TARGET_DIR", "target")];
        let folders = folders.map(|(name, folder)| (name, place.in_build_folder(folder)));
        fixed.map(|(name, value)| (name, value.to_owned())).into_iter().chain(folders).collect()
    }

    fn support(&self) -> &'static [(&'static str, &'static str)] {
        &[("cargo.sh", include_str!("../../../runners/cargo.sh"))]
    }

    fn litter(&self) -> &'static [&'static str] {
        &["Cargo.lock", "target"]
    }

    fn visible(&self, _: Place) -> Vec<String> {
        self.whole()
    }

    fn build_dependencies(&self) -> Vec<String> {
        let build = script::line(&self.whole()) + " --no-run";
        let own = "cargo tree --workspace --prefix=none --format={p} | grep ' (/' | cut -d ' ' -f 1 | sort -u";
        let clean =
            format!("own=$({own}) && [ -n \"$own\" ] && cargo clean $(printf -- '-p %s ' $own)");
        vec![
            build,
            format!("{clean} || rm -rf \"$CARGO_TARGET_DIR\""),
            "rm -rf \"$CARGO_TARGET_DIR\"/*/incremental".to_owned(),
        ]
    }

    fn build_base(&self, _: Place) -> Vec<String> {
        let line =
            script::line(&[words("cargo test --no-run"), self.arguments[0].clone()].concat());
        vec![format!("{line} --lib || {line} --bins")]
    }

    fn build_for_agents(&self) -> Vec<String> {
        vec![script::line(&self.whole()) + " --no-run"]
    }

    fn build_tests(&self, place: Place) -> Vec<String> {
        // A macro may list a folder's files as modules, and cargo would miss a new one.
        let roots = self.targets.iter().map(|target| place.in_workspace(&target.root));
        let touch = roots.map(|root| format!("touch -c {}", script::quote(&root)));
        let build = self
            .commands(place)
            .into_iter()
            .map(|(_, command)| script::line(&command) + " --no-run");
        touch.chain(build).collect()
    }

    fn steps(&self, place: Place) -> Vec<Step> {
        let runner = toml::Value::from(vec!["/bin/sh".to_owned(), place.input("cargo.sh")]);
        let step = |(name, mut command): (String, Vec<String>)| {
            command.retain(|word| word != "--no-fail-fast");
            command.push(format!("--config=target.'cfg(all())'.runner={runner}"));
            let command = [command, words("--no-fail-fast --"), self.arguments[1].clone()].concat();
            Step { name, command: script::line(&command) }
        };
        self.commands(place).into_iter().map(step).collect()
    }

    fn read(&self, report: &Report, _: &str) -> Vec<Event> {
        read(report)
    }
}

pub(super) fn read(report: &Report) -> Vec<Event> {
    let program =
        report.name.rsplit_once('@').map_or(report.name, |(named, _)| named).replace('@', "/");
    let program = script::short_name(&program);
    let mut complaints = script::sections(report.output, "---- ", " stdout ----\n");
    let event = |found: regex::Captures| {
        let (_, [outcome, test]) = found.extract();
        let id = format!("{program}::{test}");
        match outcome {
            "ok" => Event::test(id, Outcome::Passed, ""),
            "ignored" => Event::test(id, Outcome::Skipped, ""),
            _ => {
                let said = complaints.remove(test).and_then(|rest| rest.split("\n---- ").next());
                Event::test(id, Outcome::Failed, &script::excerpt(said.unwrap_or_default()))
            }
        }
    };
    LOGGED.captures_iter(report.text).take(script::MOST_RESULTS).map(event).collect()
}

/// A package of the project's of which the lock holds a later release, with both versions.
fn later_release(lock: &str) -> Result<Option<(String, [semver::Version; 2])>> {
    #[derive(Deserialize)]
    struct Lock {
        package: Vec<Package>,
    }
    #[derive(Deserialize)]
    struct Package {
        name: String,
        version: semver::Version,
        source: Option<String>,
    }
    let lock: Lock = toml::from_str(lock).map_err(std::io::Error::other)?;
    let (own, others): (Vec<_>, Vec<_>) =
        lock.package.iter().partition(|package| package.source.is_none());
    let later = |other: &&Package| {
        let own = own.iter().find(|own| own.name == other.name && own.version < other.version)?;
        Some((own.name.clone(), [own.version.clone(), other.version.clone()]))
    };
    Ok(others.iter().find_map(later))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reason_in_the_log_cannot_pass_for_a_result() {
        let log = "ok a::b\nfailed: panic did not contain expected string\n      panic message: \"y\\nok z\"\n expected substring: \"x\" c\nignored: why not d\nfailed e\n";
        let found: Vec<_> = LOGGED.captures_iter(log).map(|found| found.extract::<2>().1).collect();
        assert_eq!(found, [["ok", "a::b"], ["failed", "c"], ["ignored", "d"], ["failed", "e"]]);
    }

    #[test]
    fn a_later_release_of_the_project_is_found_and_an_earlier_one_is_not() {
        let lock = |version| {
            format!(
                "package = [{{ name = 'a', version = '1.9.0' }}, {{ name = 'a', version = '{version}', source = 'registry' }}]"
            )
        };
        let (name, [_, release]) = later_release(&lock("1.10.0")).unwrap().unwrap();
        assert_eq!(format!("{name} {release}"), "a 1.10.0");
        assert!(later_release(&lock("0.3.0")).unwrap().is_none());
    }
}
