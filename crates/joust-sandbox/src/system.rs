//! Where a job's programs come from: the host, or an image.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use joust_core::Result;
use serde::{Serialize, Serializer};

use crate::container::{Image, Shared};
use crate::install::Installer;
use crate::job::InstallPaths;
use crate::{Paths, Settings};

/// So that many problems do not each wait for the same failed pull.
const FAILURE_KEPT: Duration = Duration::from_secs(10);

/// Looks each image up once.
pub struct Systems {
    settings: Settings,
    cache: PathBuf,
    installer: Arc<Installer>,
    found: Mutex<HashMap<String, (Instant, Result<System>)>>,
}

impl Systems {
    /// `cache` is the one host folder that an image's commands share with joust.
    pub fn new(settings: &Settings, cache: &Path, arena: &Path) -> Self {
        let installer = Installer::new(settings.clone(), vec![cache.to_owned(), arena.to_owned()]);
        Self {
            settings: settings.clone(),
            cache: cache.to_owned(),
            installer: installer.into(),
            found: Mutex::default(),
        }
    }

    /// The image that is named, or else the container backend's, or else the host.
    pub fn get(&self, image: Option<&str>) -> Result<System> {
        let host = System { installer: Some(self.installer.clone()), ..System::default() };
        let Some(name) = image.or(self.settings.default_image()) else {
            return Ok(host);
        };
        let find = || {
            let image = Image::find(name, &self.settings, &self.cache)?;
            image.prove_once()?;
            Ok(System { image: Some(image.into()), ..host.clone() })
        };
        let mut found = self.found.lock().unwrap_or_else(PoisonError::into_inner);
        found.retain(|_, (at, system)| system.is_ok() || at.elapsed() < FAILURE_KEPT);
        let find = || {
            let system = find();
            (Instant::now(), system)
        };
        found.entry(name.to_owned()).or_insert_with(find).1.clone()
    }

    /// Builds the `Dockerfile` in a folder that is named by its content, once, and names the image.
    pub fn build(&self, context: &Path) -> Result<String> {
        Image::build(context, &self.settings)
    }
}

/// The host by default. In a cache key it is the image's id, or null.
#[derive(Clone, Default)]
pub struct System {
    pub(crate) image: Option<Arc<Image>>,
    layout: Option<(PathBuf, Vec<PathBuf>)>,
    installer: Option<Arc<Installer>>,
}

impl System {
    /// The image's id.
    pub fn image(&self) -> Option<&str> {
        self.image.as_ref().map(|image| image.id.as_str())
    }

    /// Runs a package manager in the sandbox, with the network.
    pub fn install(&self, command: &mut Command, paths: &InstallPaths) -> Result<Output> {
        let installer =
            self.installer.as_ref().expect("a system that installs comes from `Systems`");
        installer.run(self.image.as_deref(), command, paths)
    }

    /// Runs a command that starts none of other people's code, with the network and no limits. In an
    /// image it sees the cache, at its own path, and no other folder of the host's.
    pub fn output(&self, command: &mut Command) -> io::Result<Output> {
        match &self.image {
            Some(image) => image.output(command, Shared::Cache),
            None => command.output(),
        }
    }

    /// As `output`, but as an image's root, who may change the image's files for the length of the
    /// command and can only read the cache.
    pub fn output_as_root(&self, command: &Command) -> io::Result<Output> {
        self.image
            .as_ref()
            .ok_or_else(|| io::Error::other("that needs an image"))?
            .output(command, Shared::CacheToRead)
    }

    /// The image's `WORKDIR`.
    pub fn workdir(&self) -> Option<&Path> {
        self.image.as_ref()?.workdir.as_deref()
    }

    /// For an image whose programs expect fixed paths: its jobs have their workspace there, and
    /// each of `scratch` as an empty folder that they can write.
    #[must_use]
    pub fn with_layout(self, workspace: &Path, scratch: &[&str]) -> Self {
        let layout = (workspace.to_owned(), scratch.iter().map(PathBuf::from).collect());
        Self { layout: Some(layout), ..self }
    }

    /// Where a job in the image finds things.
    pub(crate) fn paths(&self) -> Paths {
        match self.layout.clone() {
            Some((workspace, scratch)) => Paths { workspace, scratch, ..Paths::confined() },
            None => Paths::confined(),
        }
    }

    pub fn which(&self, program: &str) -> Option<PathBuf> {
        let Some(image) = &self.image else { return which::which(program).ok() };
        let find = "import shutil, sys; print(end=shutil.which(sys.argv[1]) or '')";
        let found = image
            .output(Command::new("python3").args(["-I", "-c", find, program]), Shared::Cache)
            .ok()?;
        String::from_utf8(found.stdout).ok().filter(|path| !path.is_empty()).map(PathBuf::from)
    }

    pub fn variable(&self, name: &str) -> Option<String> {
        match &self.image {
            Some(image) => image.env.get(name).cloned(),
            None => std::env::var(name).ok(),
        }
    }
}

impl Serialize for System {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.image().serialize(serializer)
    }
}
