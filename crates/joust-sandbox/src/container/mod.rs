//! The container backend: podman or docker, through its command line.
//!
//! On macOS joust is not a Linux program and shares no socket with the engine's virtual machine. So
//! process 1 of each container is a *supervisor* written in Python, and the job, its results and its
//! calls to the gateway all cross the container's standard streams.

mod job;
mod prepare;
mod relay;
mod running;
mod seccomp;
mod wire;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use fs_err as fs;
use joust_core::{Digest, Error, Result, text};
use serde::Deserialize;

pub use self::prepare::Shared;
use crate::{EngineName, Job, Paths, Settings, Workspace, hand_over};

const SUPERVISOR: [(&str, &str); 8] = [
    ("__main__.py", include_str!("../../python/__main__.py")),
    ("harvest.py", include_str!("../../python/harvest.py")),
    ("job.py", include_str!("../../python/job.py")),
    ("kernel.py", include_str!("../../python/kernel.py")),
    ("prepare.py", include_str!("../../python/prepare.py")),
    ("relay.py", include_str!("../../python/relay.py")),
    ("root.py", include_str!("../../python/root.py")),
    ("wire.py", include_str!("../../python/wire.py")),
];
const PROFILE: &str = "seccomp.json";

struct Engine {
    name: &'static str,
    program: PathBuf,
}

impl Engine {
    fn find(chosen: Option<EngineName>) -> Result<Self> {
        let names: &[_] = match chosen {
            Some(EngineName::Podman) => &["podman"],
            Some(EngineName::Docker) => &["docker"],
            None => &["podman", "docker"],
        };
        let found = |&name| which::which(name).ok().map(|program| Self { name, program });
        names.iter().find_map(found).ok_or_else(|| {
            let wanted = names.join(" or ");
            Error::machine(format!("an image needs {wanted} on PATH"), format!("install {wanted}"))
        })
    }
}

/// An image that the engine holds, with what it takes to run things in it.
pub struct Image {
    pub name: String,
    /// `sha256:…`. Containers start from this, so a tag that moves meanwhile changes nothing.
    pub id: String,
    pub env: BTreeMap<String, String>,
    pub workdir: Option<PathBuf>,
    engine: Engine,
    workspace: Workspace,
    cache: PathBuf,
    supervisor: PathBuf,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct ImageInspection {
    id: String,
    config: Option<ImageConfig>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase")]
struct ImageConfig {
    env: Option<Vec<String>>,
    working_dir: Option<PathBuf>,
}

impl Image {
    /// Never pulls. An image's Python runs with privileges, so which to trust is the user's word.
    pub fn find(name: &str, settings: &Settings, cache: &Path) -> Result<Self> {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "._-/:@".contains(c);
        if !name.starts_with(|c: char| c.is_ascii_alphanumeric()) || !name.chars().all(is_plain) {
            return Err(Error::input(
                format!("{:?} is not the name of an image", text::one_line(name, 200)),
                format!("write it as `{}`", Settings::USUAL_IMAGE),
            ));
        }
        let engine = Engine::find(settings.engine)?;
        let mut inspect = Command::new(&engine.program);
        let output = inspect.args(["image", "inspect", name]).stdin(Stdio::null()).output()?;
        let said = String::from_utf8_lossy(&output.stderr);
        let engine_name = engine.name;
        let Ok([found]) = serde_json::from_slice::<[ImageInspection; 1]>(&output.stdout) else {
            let lower = said.to_lowercase();
            return Err(if lower.contains("no such image") || lower.contains("image not known") {
                Error::machine(
                    format!("{engine_name} does not hold the image `{name}`"),
                    format!("if you trust it, run `{engine_name} pull {name}`"),
                )
            } else {
                Error::machine(
                    format!("{engine_name} does not answer: {}", text::last_line(&said)),
                    format!(
                        "start it (on macOS: `podman machine start`, or Docker Desktop) so that \
                         `{engine_name} info` works, or name the other in `sandbox.engine`"
                    ),
                )
            });
        };
        let config = found.config.unwrap_or_default();
        let variables = config.env.unwrap_or_default();
        let variables = variables.iter().filter_map(|line| line.split_once('='));
        let mut env: BTreeMap<_, _> =
            variables.map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
        env.entry("PATH".to_owned()).or_insert_with(|| "/usr/local/bin:/usr/bin:/bin".to_owned());
        Ok(Self {
            name: name.to_owned(),
            id: format!("sha256:{}", found.id.trim_start_matches("sha256:")),
            env,
            workdir: config.working_dir.filter(|path| path.is_absolute()),
            engine,
            workspace: settings.workspace,
            cache: cache.to_owned(),
            supervisor: write_supervisor(cache)?,
        })
    }

    /// Builds the `Dockerfile` in a folder that is named by its content, unless that has been done.
    pub fn build(context: &Path, settings: &Settings) -> Result<String> {
        let engine = Engine::find(settings.engine)?;
        let name = format!("localhost/joust-{}", Digest::of_json(&context.file_name()).short());
        let run = |arguments: &[&str]| {
            Command::new(&engine.program).args(arguments).current_dir(context).output()
        };
        if run(&["image", "inspect", &name])?.status.success() {
            return Ok(name);
        }
        let built = run(&["build", "--force-rm", "--network=host", "--tag", &name, "."])?;
        if built.status.success() {
            return Ok(name);
        }
        let said = text::last_line(&String::from_utf8_lossy(&built.stderr));
        Err(Error::machine(
            format!("cannot build its image: {said}"),
            format!("`{} build {}` shows the whole log", engine.name, context.display()),
        ))
    }

    /// Runs a trivial job.
    pub fn prove(&self) -> Result<()> {
        match self.run(&Paths::confined(), &Job::trivial(), None)?.why_not_trivial() {
            Some(why) => Err(self.cannot_start(&why)),
            None => Ok(fs::write(self.proof(), "")?),
        }
    }

    /// Or an image that cannot start would be taken for one that lacks a toolchain.
    pub fn prove_once(&self) -> Result<()> {
        if self.proof().exists() { Ok(()) } else { self.prove() }
    }

    fn proof(&self) -> PathBuf {
        let key = Digest::of_json(&(self.engine.name, &self.id, self.workspace));
        self.supervisor.with_extension(key.short())
    }

    pub fn describe(&self) -> String {
        let id: String = self.id.trim_start_matches("sha256:").chars().take(12).collect();
        format!(
            "{} containers of {} ({id}), seccomp, {}; memory and processes held by a cgroup",
            self.engine.name,
            self.name,
            self.workspace.describe()
        )
    }

    /// Names what most likely stands in the way.
    fn cannot_start(&self, why: &str) -> Error {
        let engine = self.engine.name;
        let fix = if why.contains("mount overlay") {
            "set `sandbox.workspace = \"copy\"` in joust.toml".to_owned()
        } else if why.contains("no cgroup") {
            format!(
                "run {engine} as root, or under cgroup version 2 with the memory and pids \
                 controllers delegated to your user"
            )
        } else if ["python3", "Error: No module", "TypeError", "SyntaxError"]
            .iter()
            .any(|sign| why.contains(sign))
        {
            "use an image with Python 3.9 or later on its PATH as `python3`".to_owned()
        } else {
            format!(
                "check that `{engine} run --rm {} true` works, and that {engine} can mount {}",
                self.name,
                self.cache.display()
            )
        };
        Error::machine(format!("a container of `{}` cannot start: {why}", self.name), fix)
    }
}

/// In the cache, which the engine must be able to mount in any case.
fn write_supervisor(cache: &Path) -> Result<PathBuf> {
    let profile = seccomp::profile();
    let parent = cache.join("supervisors");
    let folder = parent.join(Digest::of_json(&(SUPERVISOR, &profile)).short());
    if !folder.exists() {
        fs::create_dir_all(&parent)?;
        let draft = tempfile::tempdir_in(parent)?;
        for (name, text) in SUPERVISOR.into_iter().chain([(PROFILE, profile.as_str())]) {
            fs::write(draft.path().join(name), text)?;
        }
        hand_over(draft.path())?;
        // Another process may have been quicker.
        fs::rename(draft.path(), &folder)
            .or_else(|error| if folder.exists() { Ok(()) } else { Err(error) })?;
    }
    Ok(folder)
}
