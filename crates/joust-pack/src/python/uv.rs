//! uv, which chooses versions, installs packages and fetches interpreters.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;

use fs_err as fs;
use jiff::Timestamp;
use joust_core::{Error, Result, text};
use joust_sandbox::{InstallPaths, System, hand_over, tree};
use serde::Serialize;

use super::{Environment, Interpreter, Packages, Support, complaint, index, write_lines};
use crate::Cache;

/// The versions whose options joust has been tried with.
const WANTED: &str = "uv>=0.13,<0.15";
const OLDEST: semver::Version = semver::Version::new(0, 13, 0);
static NO_SUPPORT: Support = Support::new(&[]);

#[derive(Clone, Copy)]
pub struct Uv<'a> {
    pub cache: &'a Cache,
    pub system: &'a System,
}

/// What versions are to be chosen for.
#[derive(Clone, Default, Serialize)]
pub struct Request {
    pub wanted: BTreeSet<String>,
    /// Bounds on whatever those pull in.
    pub constraints: BTreeSet<String>,
    /// Versions to take where they fit.
    pub preferred: BTreeSet<String>,
    /// Names to leave out, whatever asks for them.
    pub excluded: BTreeSet<String>,
    pub date: Option<Timestamp>,
    /// Names that may be newer than the date.
    pub undated: BTreeSet<String>,
}

impl Uv<'_> {
    /// The user's own if it is recent, and otherwise one that pip puts in the cache.
    fn program(self) -> Result<PathBuf> {
        let Self { cache, system } = self;
        let key = (WANTED, system, system.variable("PATH"));
        let is_there = |program: &PathBuf| {
            program.exists() || !program.starts_with(cache.root()) && system.image().is_some()
        };
        cache.value("toolchains", &key, is_there, || {
            let own =
                system.which("uv").map(|program| fs::canonicalize(&program).unwrap_or(program));
            if let Some(own) = own.filter(|program| self.is_recent(program)) {
                return Ok(own);
            }
            let python = Interpreter::find(cache, system, None)?;
            let packages = Packages { wanted: [WANTED.to_owned()].into(), ..Packages::default() };
            let built = Environment::build(cache, system, python, &packages, &NO_SUPPORT);
            built.map(|venv| venv.python().with_file_name("uv")).map_err(|mut error| {
                error.fix = format!("{}, or put uv {OLDEST} or later on PATH", error.fix);
                error.about("uv")
            })
        })
    }

    /// It is asked in the sandbox, where a version manager's shim does not work.
    fn is_recent(self, program: &Path) -> bool {
        let ask = || {
            let scratch = tempfile::tempdir_in(self.cache.root()).ok()?;
            let paths = InstallPaths {
                writable: vec![scratch.path().to_owned()],
                tools: vec![program.to_owned()],
            };
            let said =
                self.system.install(Command::new(program).arg("--version"), &paths).ok()?.stdout;
            String::from_utf8(said).ok()?.split_whitespace().nth(1)?.parse::<semver::Version>().ok()
        };
        ask().is_some_and(|version| version >= OLDEST)
    }

    /// Runs in `folder`, the only one that it can write. The inner error is all that it printed.
    fn run(
        self,
        folder: &Path,
        python: Option<&Interpreter>,
        arguments: &[&str],
    ) -> Result<Result<(), String>> {
        let scratch = tempfile::tempdir_in(folder)?;
        let mut uv = Command::new(self.program()?);
        uv.arg("--cache-dir").arg(scratch.path());
        self.start(uv, folder, python, arguments)
    }

    /// As `run`, but it unpacks in the sandbox's /tmp, whose limit keeps the host's disk from filling.
    pub(crate) fn run_bounded(
        self,
        folder: &Path,
        python: &Interpreter,
        arguments: &[&str],
    ) -> Result<Result<(), String>> {
        let mut uv = Command::new("env");
        uv.arg("TMPDIR=/tmp").arg(self.program()?).arg("--no-cache");
        self.start(uv, folder, Some(python), arguments)
    }

    fn start(
        self,
        mut uv: Command,
        folder: &Path,
        python: Option<&Interpreter>,
        arguments: &[&str],
    ) -> Result<Result<(), String>> {
        let program = self.program()?;
        uv.args(["--color=never", "--no-progress"]).args(arguments);
        uv.current_dir(folder).env("UV_NO_WRAP", "1");
        let settings = tempfile::tempdir_in(folder)?;
        index::configure(&mut uv, &settings.path().join("uv.toml"))?;
        let mut tools = vec![program];
        if let Some(python) = python {
            uv.env("UV_PYTHON", &python.executable);
            tools.extend(python.files_to_build());
        }
        let output = self
            .system
            .install(&mut uv, &InstallPaths { writable: vec![folder.to_owned()], tools })?;
        Ok(match output.status.success() {
            true => Ok(()),
            false => Err(String::from_utf8_lossy(&output.stderr).into_owned()),
        })
    }

    /// The pins that meet the request. The inner error is all that uv printed.
    pub fn resolve(
        self,
        python: &Interpreter,
        request: &Request,
    ) -> Result<Result<BTreeSet<String>, String>> {
        if request.wanted.is_empty() {
            return Ok(Ok(BTreeSet::new()));
        }
        let scratch = tempfile::tempdir_in(self.cache.root())?;
        let folder = scratch.path();
        for (name, lines) in [
            ("wanted.txt", &request.wanted),
            ("constraints.txt", &request.constraints),
            ("excluded.txt", &request.excluded),
            // uv keeps what it can of the versions that its output holds already.
            ("pins.txt", &request.preferred),
        ] {
            write_lines(&folder.join(name), lines)?;
        }
        let line = "pip compile wanted.txt --constraints=constraints.txt --excludes=excluded.txt \
            --output-file=pins.txt --no-annotate --no-header";
        let date = request.date.map(|date| format!("--exclude-newer={date}"));
        let undated = request
            .undated
            .iter()
            .map(|name| format!("--exclude-newer-package={name}={}", Timestamp::now()));
        let dates = Vec::from_iter(date.into_iter().chain(undated));
        let arguments = Vec::from_iter(line.split(' ').chain(dates.iter().map(String::as_str)));
        if let Err(said) = self.run(folder, Some(python), &arguments)? {
            return Ok(Err(said));
        }
        let pins = tree::read(&folder.join("pins.txt"))?;
        let pins = String::from_utf8_lossy(pins.as_ref().map_or(&[], |file| file.bytes()));
        let pins =
            pins.lines().filter(|line| line.starts_with(|c: char| c.is_ascii_alphanumeric()));
        Ok(Ok(pins.map(|pin| pin.split(" ;").next().unwrap_or(pin).trim().to_owned()).collect()))
    }

    /// A folder that holds the one package, laid out as in an environment.
    pub fn package(
        self,
        python: &Interpreter,
        pin: &str,
        date: Option<Timestamp>,
    ) -> Result<PathBuf> {
        let key = (self.system, &python.executable, &python.version, pin);
        let folder = self.cache.folder("packages", &key, |folder| {
            let install = |date: Option<&str>| {
                let line = "pip install --no-deps --compile-bytecode --prefix=prefix";
                self.run(folder, Some(python), &Vec::from_iter(line.split(' ').chain(date).chain(["--", pin])))
            };
            // Wheels are often added after a release. But a source may build only with its own day's tools.
            let mut installed = install(None)?;
            if let (Err(_), Some(date)) = (&installed, date) {
                installed = install(Some(&format!("--exclude-newer={date}")))?.or(installed);
            }
            installed.map_err(|said| {
                Error::machine(
                    format!("cannot install `{}`: {}", text::one_line(pin, 100), complaint::of_uv(&said)),
                    "install what its build needs, or name another version in `add`, or leave it out with `skip`",
                )
            })?;
            hand_over(folder)
        })?;
        Ok(folder.join("prefix"))
    }

    /// One that is installed, or else one that uv fetches into the cache.
    pub fn python(self, minor: u32) -> Result<Interpreter> {
        let Self { cache, system } = self;
        let version = format!("3.{minor}");
        if let Some(python) =
            Interpreter::installed(cache, system)?.into_iter().find(|it| it.minor() == minor)
        {
            return Ok(python);
        }
        let missing = |said: &str| {
            Error::machine(
                format!("Python {version} is not installed, and uv cannot fetch it: {said}"),
                "install it on PATH, or with pyenv or uv, or name another as `python`",
            )
        };
        let folder = cache.folder("pythons", &(system, &version), |folder| {
            let arguments = ["python", "install", "--no-bin", "--install-dir=.", &version];
            self.run(folder, None, &arguments)?.map_err(|said| missing(&complaint::of_uv(&said)))
        })?;
        let programs =
            fs::read_dir(folder)?.flatten().map(|entry| entry.path().join("bin/python3"));
        let program = programs.filter(|program| program.exists()).max();
        let program = program.ok_or_else(|| missing("it left no program"))?;
        Interpreter::find(cache, system, Some(&program.to_string_lossy()))
    }
}
