//! Runs one process tree in isolation, and reports how it ended. It knows nothing of agents.

mod container;
mod harvest;
mod install;
mod job;
#[cfg(target_os = "linux")]
mod linux;
mod settings;
mod sources;
mod syscalls;
mod system;
pub mod tree;
mod unconfined;
#[cfg(not(target_os = "linux"))]
mod unsupported;

use std::net::TcpListener;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

pub use confined::{launch_if_asked, step_down};
use joust_core::{Error, Limits, Result};

use crate::container::Image;
pub use crate::job::{End, Harvest, InstallPaths, Job, Limit, Outcome, Paths};
#[cfg(target_os = "linux")]
use crate::linux as confined;
pub use crate::settings::{Backend, EngineName, Settings, Workspace};
pub use crate::sources::Sources;
pub use crate::system::{System, Systems};
#[cfg(not(target_os = "linux"))]
use crate::unsupported as confined;

/// What a job can reach outside, and what governs its clock.
pub trait Outside: Sync {
    /// Takes the one socket that the job can connect to.
    fn serve(&self, listener: TcpListener) -> Result<()>;
    /// Takes one connection that the job has made, where its socket cannot be handed over.
    fn answer(&self, connection: UnixStream) -> Result<()>;
    /// Time that does not count against the job.
    fn excused(&self) -> Duration;
    /// Whether there is no point in going on.
    fn is_down(&self) -> bool;
}

pub struct Sandbox(Confinement);

enum Confinement {
    Builtin(confined::Host),
    Container(Arc<Image>),
    None,
}

impl Sandbox {
    /// The backend that the settings choose, proven by running a trivial job. No job sees anything
    /// in the cache or under `private` but its own tools, even inside a system folder.
    pub fn chosen(settings: &Settings, cache: &Path, mut private: Vec<PathBuf>) -> Result<Self> {
        let Some(name) = settings.default_image() else {
            private.push(cache.to_owned());
            return Self::confined(settings.clone(), private);
        };
        let image = Image::find(name, settings, cache)?;
        image.prove()?;
        Ok(Self(Confinement::Container(image.into())))
    }

    /// The built-in backend, whichever the settings choose.
    pub fn confined(settings: Settings, private: Vec<PathBuf>) -> Result<Self> {
        confined::Host::probe(settings, private).map(|host| Self(Confinement::Builtin(host)))
    }

    /// No isolation: a copy of the tree, a cleared environment, and limits on time and output.
    pub fn unconfined() -> Self {
        Self(Confinement::None)
    }

    pub fn is_confined(&self) -> bool {
        !matches!(self.0, Confinement::None)
    }

    /// Under the container backend, the id of its image.
    pub fn image(&self) -> Option<&str> {
        if let Confinement::Container(image) = &self.0 { Some(&image.id) } else { None }
    }

    /// How this host enforces the limits, for people.
    pub fn describe(&self) -> String {
        match &self.0 {
            Confinement::Builtin(host) => host.describe(),
            Confinement::Container(image) => image.describe(),
            Confinement::None => "not sandboxed".to_owned(),
        }
    }

    /// A place for one job. The job's command and environment can name its paths.
    pub fn site(&self) -> Result<Site<'_>> {
        self.site_on(&System::default())
    }

    /// A place for a job whose programs come from `system`. An image's run only in a container.
    pub fn site_on(&self, system: &System) -> Result<Site<'_>> {
        let (paths, place) = match (&system.image, &self.0) {
            (Some(image), _) | (None, Confinement::Container(image)) => {
                (system.paths(), Place::Container(image.clone()))
            }
            (None, Confinement::Builtin(host)) => (Paths::confined(), Place::Confined(host)),
            (None, Confinement::None) => {
                let (folder, paths) = unconfined::Folder::new()?;
                (paths, Place::Unconfined(folder))
            }
        };
        Ok(Site { paths, place })
    }
}

pub struct Site<'a> {
    pub paths: Paths,
    place: Place<'a>,
}

enum Place<'a> {
    Confined(&'a confined::Host),
    Container(Arc<Image>),
    Unconfined(unconfined::Folder),
}

impl Site<'_> {
    /// For programs that expect fixed paths. A job that is not sandboxed cannot be given them.
    #[must_use]
    pub fn laid_out(mut self, workspace: &str, inputs: &str, result: &str) -> Self {
        if !matches!(self.place, Place::Unconfined(_)) {
            let [workspace, inputs, result] = [workspace, inputs, result].map(PathBuf::from);
            self.paths = Paths { workspace, inputs, result, ..self.paths };
        }
        self
    }

    /// Runs the job to its end. An error means that the job never started.
    pub fn run(self, mut job: Job, outside: Option<&dyn Outside>) -> Result<Outcome> {
        for name in ["HOME", "TMPDIR"] {
            job.env.insert(name.to_owned(), self.paths.tmp.display().to_string());
        }
        match self.place {
            Place::Confined(host) => host.run(self.paths, job, outside),
            Place::Container(image) => image.run(&self.paths, &job, outside),
            Place::Unconfined(folder) => folder.run(&self.paths, &job, outside),
        }
    }
}

/// Gives a prepared tree to the user that jobs run as, so that they can read it and edit a view of it.
pub fn hand_over(tree: &Path) -> Result<()> {
    let Some(user) = confined::job_user() else { return Ok(()) };
    for entry in walkdir::WalkDir::new(tree) {
        let entry = entry.map_err(std::io::Error::from)?;
        std::os::unix::fs::lchown(entry.path(), Some(user), Some(user))
            .map_err(|error| Error::from(error).about(entry.path().display()))?;
    }
    Ok(())
}

/// Decides when a running job must be stopped.
struct Clock<'a> {
    started: Instant,
    allowed: Duration,
    outside: Option<&'a dyn Outside>,
}

impl<'a> Clock<'a> {
    fn start(limits: &Limits, outside: Option<&'a dyn Outside>) -> Self {
        Self {
            started: Instant::now(),
            allowed: Duration::from_secs(limits.seconds.into()),
            outside,
        }
    }

    /// How long to wait before asking again, or why to stop now.
    fn wait(&self) -> Result<Duration, End> {
        if self.outside.is_some_and(Outside::is_down) {
            return Err(End::Stopped);
        }
        let allowed = self.allowed + self.outside.map_or(Duration::ZERO, Outside::excused);
        match allowed.saturating_sub(self.started.elapsed()) {
            Duration::ZERO => Err(End::Over(Limit::Time)),
            left => Ok(left.min(Duration::from_millis(500))),
        }
    }
}
