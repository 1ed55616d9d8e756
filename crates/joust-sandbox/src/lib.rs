//! Runs one process tree in isolation, and reports how it ended. It knows nothing of agents.

mod harvest;
mod job;
#[cfg(target_os = "linux")]
mod linux;
pub mod tree;
mod unconfined;
#[cfg(not(target_os = "linux"))]
mod unsupported;

use std::{
    net::TcpListener,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use joust_core::{Error, Limits, Result};
use serde::{Deserialize, Serialize};

pub use crate::job::{End, Harvest, Job, Limit, Outcome, Paths};
#[cfg(target_os = "linux")]
use crate::linux as confined;
#[cfg(not(target_os = "linux"))]
use crate::unsupported as confined;
pub use confined::launch_if_asked;

/// The `[sandbox]` table.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub workspace: Workspace,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Workspace {
    /// Copy on write: its cost does not depend on the tree's size.
    #[default]
    Overlay,
    /// A plain copy, in which an ordinary user can also rename the tree's folders.
    Copy,
}

/// What a job can reach outside, and what governs its clock.
pub trait Outside: Sync {
    /// Takes the one socket that the job can connect to.
    fn serve(&self, listener: TcpListener) -> Result<()>;
    /// Time that does not count against the job.
    fn excused(&self) -> Duration;
    /// Whether there is no point in going on.
    fn is_down(&self) -> bool;
}

pub struct Sandbox(Option<confined::Host>);

impl Sandbox {
    /// Isolation, proven by running a trivial job. No job sees anything under `private`, even
    /// where it lies inside a system folder.
    pub fn confined(settings: Settings, private: Vec<PathBuf>) -> Result<Self> {
        confined::Host::probe(settings, private).map(|host| Self(Some(host)))
    }

    /// No isolation: a copy of the tree, a cleared environment, and limits on time and output.
    pub fn unconfined() -> Self {
        Self(None)
    }

    pub fn is_confined(&self) -> bool {
        self.0.is_some()
    }

    /// How this host enforces the limits, for people.
    pub fn describe(&self) -> String {
        self.0.as_ref().map_or_else(|| "not sandboxed".to_owned(), confined::Host::describe)
    }

    /// A place for one job. The job's command and environment can name its paths.
    pub fn site(&self) -> Result<Site<'_>> {
        Ok(match &self.0 {
            Some(host) => Site { paths: Paths::confined(), place: Place::Confined(host) },
            None => {
                let (folder, paths) = unconfined::Folder::new()?;
                Site { paths, place: Place::Unconfined(folder) }
            }
        })
    }
}

pub struct Site<'a> {
    pub paths: Paths,
    place: Place<'a>,
}

enum Place<'a> {
    Confined(&'a confined::Host),
    Unconfined(unconfined::Folder),
}

impl Site<'_> {
    /// Runs the job to its end. An error means that the job never started.
    pub fn run(self, mut job: Job, outside: Option<&dyn Outside>) -> Result<Outcome> {
        for name in ["HOME", "TMPDIR"] {
            job.env.insert(name.to_owned(), self.paths.tmp.display().to_string());
        }
        match self.place {
            Place::Confined(host) => host.run(job, outside),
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
