//! Virtual environments, built once and shown to trials read-only.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use fs_err as fs;
use joust_core::{Bundle, Digest, Error, Limits, Result, text};
use joust_sandbox::{End, InstallPaths, Job, Sandbox, System, hand_over, tree};
use serde::{Deserialize, Serialize};

use super::{Interpreter, normal, write_lines};
use crate::{Cache, process};

/// A pack's own Python, which starts its agents and graders.
pub struct Support {
    files: &'static [(&'static str, &'static str)],
    digest: OnceLock<Digest>,
}

impl Support {
    pub const fn new(files: &'static [(&'static str, &'static str)]) -> Self {
        Self { files, digest: OnceLock::new() }
    }

    fn digest(&self) -> Digest {
        *self.digest.get_or_init(|| Digest::of_json(&self.files))
    }
}

/// The list of what is installed, one `name-version` a line.
const INSTALLED: &str = "installed.txt";
const WITHOUT_PIP: &str = "--without-pip";

#[derive(Default, Serialize, Deserialize)]
pub struct Packages {
    pub wanted: BTreeSet<String>,
    /// Versions for whatever those pull in.
    pub pins: BTreeSet<String>,
}

#[derive(Clone)]
pub struct Environment {
    /// Names what is really installed, which for unpinned packages depends on the day.
    pub digest: Digest,
    pub(crate) cache: Cache,
    pub(crate) system: System,
    pub(crate) interpreter: Interpreter,
    pub(crate) venv: PathBuf,
    /// One whose packages this one can import too.
    below: Option<PathBuf>,
    support: PathBuf,
}

impl Environment {
    /// With pip, which every Python has.
    pub fn build(
        cache: &Cache,
        system: &System,
        interpreter: Interpreter,
        packages: &Packages,
        own: &Support,
    ) -> Result<Self> {
        let contents = (!packages.wanted.is_empty()).then_some(packages);
        let make = |venv: &Path| match contents {
            Some(packages) => install(system, &interpreter, packages, venv),
            None => create(system, &interpreter, venv, &[WITHOUT_PIP]),
        };
        Self::cached(cache, system, &interpreter, &contents, own, make)
    }

    /// An empty one, in which `fill` puts the packages that `contents` names.
    pub fn filled(
        cache: &Cache,
        system: &System,
        interpreter: &Interpreter,
        contents: &impl Serialize,
        own: &Support,
        fill: impl FnOnce(&Path) -> Result<()>,
    ) -> Result<Self> {
        Self::cached(cache, system, interpreter, contents, own, |venv| {
            create(system, interpreter, venv, &[WITHOUT_PIP])?;
            fill(venv)
        })
    }

    /// This one with more packages, which `fill` installs and which come before its own.
    pub(crate) fn extended(
        &self,
        contents: &impl Serialize,
        fill: impl FnOnce(&Path) -> Result<()>,
    ) -> Result<Self> {
        let Self { cache, system, interpreter, .. } = self;
        let packages = format!("lib/python3.{}/site-packages", interpreter.minor());
        let venv = cache.folder("environments", &(&self.venv, contents), |venv| {
            create(system, interpreter, venv, &[WITHOUT_PIP])?;
            let below = self.venv.join(&packages).display().to_string();
            fs::write(venv.join(&packages).join("joust-lane.pth"), below + "\n")?;
            fill(venv)?;
            hand_over(venv)
        })?;
        Ok(Self { venv, below: Some(self.venv.clone()), ..self.clone() })
    }

    fn cached(
        cache: &Cache,
        system: &System,
        interpreter: &Interpreter,
        contents: &impl Serialize,
        own: &Support,
        make: impl FnOnce(&Path) -> Result<()>,
    ) -> Result<Self> {
        let python = (system, &interpreter.executable, &interpreter.version);
        let venv = cache.folder("environments", &(python, contents), |venv| {
            make(venv)?;
            // This replaces a link that a build script left there, and does not write through it.
            let mut list = tempfile::NamedTempFile::new_in(venv)?;
            list.write_all(installed(venv).join("\n").as_bytes())?;
            list.persist(venv.join(INSTALLED)).map_err(|error| error.error)?;
            hand_over(venv)
        })?;
        let support = cache.folder("support", &(python, own.digest()), |folder| {
            tree::write_all(folder, &Bundle::of_texts(own.files).files)?;
            // Named as relative paths, so that a traceback shows nothing of the host.
            let compile = ["-I", "-m", "compileall", "-q", "."];
            process::run_on(
                system,
                Command::new(&interpreter.executable).args(compile).current_dir(folder),
                "compile joust's Python",
                "use Python 3.9 or later",
            )?;
            hand_over(folder)
        })?;
        let digest = Digest::of_json(&(
            &interpreter.version,
            fs::read_to_string(venv.join(INSTALLED))?,
            own.digest(),
        ));
        Ok(Self {
            digest,
            cache: cache.clone(),
            system: system.clone(),
            interpreter: interpreter.clone(),
            venv,
            below: None,
            support,
        })
    }

    /// A broken Python must stop the run, not count against every agent.
    pub fn check(&self, sandbox: &Sandbox) -> Result<()> {
        let command = vec![self.python().display().to_string(), "-c".to_owned(), String::new()];
        let job = Job { command, dir: "/".into(), tools: self.tools(), ..Job::default() };
        let outcome = sandbox.site_on(&self.system)?.run(job, None)?;
        if outcome.end == End::Exited(0) {
            return Ok(());
        }
        let end = outcome.end.describe(&Limits::default());
        let said = text::last_line(&String::from_utf8_lossy(&outcome.log));
        Err(Error::machine(
            format!("{} {end} in the sandbox: {said}", self.interpreter.executable.display()),
            "delete JOUST_CACHE, or name a self-contained Python as `agent_python` in the lane's table for its pack",
        ))
    }

    pub fn describe(&self) -> String {
        format!("Python {} at {}", self.interpreter.version, self.interpreter.executable.display())
    }

    /// What is installed, apart from the installer.
    pub fn pins(&self) -> Result<BTreeSet<String>> {
        let installed = fs::read_to_string(self.venv.join(INSTALLED))?;
        let packages = installed.lines().filter_map(|line| line.rsplit_once('-'));
        let packages = packages.filter(|(name, _)| !["pip", "setuptools"].contains(name));
        Ok(packages.map(|(name, version)| format!("{}=={version}", normal(name))).collect())
    }

    pub fn python(&self) -> PathBuf {
        self.venv.join("bin/python")
    }

    /// Runs `main` of one of joust's own modules, with the working folder kept off the import path.
    pub fn command(&self, module: &str) -> Vec<String> {
        let start =
            format!("import sys; sys.path[0] = sys.argv.pop(); import {module}; {module}.main()");
        vec![
            self.python().display().to_string(),
            "-c".to_owned(),
            start,
            self.support.display().to_string(),
        ]
    }

    pub fn variables(&self) -> BTreeMap<String, String> {
        let path = format!("{}:/usr/local/bin:/usr/bin:/bin", self.venv.join("bin").display());
        // Numeric libraries start a thread for each core, and threads count as processes.
        let fixed = [
            ("PATH", path.as_str()),
            ("LANG", "C.UTF-8"),
            ("TZ", "UTC"),
            ("PYTHONHASHSEED", "0"),
            ("OMP_NUM_THREADS", "1"),
        ];
        fixed.into_iter().map(|(name, value)| (name.to_owned(), value.to_owned())).collect()
    }

    /// What the sandbox must show.
    pub fn tools(&self) -> Vec<PathBuf> {
        let own = [&self.venv, &self.support].into_iter().chain(&self.below);
        self.interpreter.files().chain(own.cloned()).collect()
    }

    /// The host's own packages, among which may be a later release of the project.
    pub fn hidden(&self) -> Vec<PathBuf> {
        let system = ["/usr/lib", "/usr/lib64", "/usr/local/lib"].into_iter().flat_map(|lib| {
            let versions = ["python3".to_owned()]
                .into_iter()
                .chain((6..=20).map(|minor| format!("python3.{minor}")));
            versions
                .map(move |version| Path::new(lib).join(version))
                .filter(|folder| self.system.image().is_some() || folder.exists())
        });
        let system = system
            .flat_map(|folder| ["site-packages", "dist-packages"].map(|name| folder.join(name)));
        system.chain(self.interpreter.site.iter().cloned()).collect()
    }
}

fn create(system: &System, interpreter: &Interpreter, venv: &Path, flags: &[&str]) -> Result<()> {
    let mut create = Command::new(&interpreter.executable);
    create.args(["-I", "-m", "venv"]).args(flags).arg(venv);
    let fix = "install Python's venv module (on Debian: python3-venv)";
    process::run_on(system, &mut create, "create a virtual environment", fix).map(drop)
}

fn install(
    system: &System,
    interpreter: &Interpreter,
    packages: &Packages,
    venv: &Path,
) -> Result<()> {
    create(system, interpreter, venv, &[])?;
    for (file, lines) in [("wanted.txt", &packages.wanted), ("pins.txt", &packages.pins)] {
        write_lines(&venv.join(file), lines)?;
    }
    let mut pip = Command::new(venv.join("bin/python"));
    pip.args(["-I", "-m", "pip", "--no-input", "--disable-pip-version-check", "--quiet"]);
    pip.args(["install", "--requirement=wanted.txt", "--constraint=pins.txt"]).current_dir(venv);
    let paths =
        InstallPaths { writable: vec![venv.to_owned()], tools: interpreter.files_to_build() };
    let fix = "check that pip can reach its index";
    process::install(system, &mut pip, &paths, "install packages", fix).map(drop)
}

fn installed(venv: &Path) -> Vec<String> {
    let entries = walkdir::WalkDir::new(venv.join("lib"))
        .min_depth(3)
        .max_depth(3)
        .sort_by_file_name()
        .into_iter()
        .flatten();
    entries
        .filter_map(|entry| {
            Some(entry.file_name().to_str()?.strip_suffix(".dist-info")?.to_owned())
        })
        .collect()
}
