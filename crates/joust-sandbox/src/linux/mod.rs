//! The Linux sandbox, as the engine sees it.
//!
//! The engine runs its own binary again as the *spawner*. For each job that forks *init*, process 1
//! of a new set of namespaces, and init forks the *payload*. When the engine dies, init sees its
//! control socket close and ends everything, and the spawner, which stays on the host's side, removes
//! the cgroups.

mod cgroup;
mod init;
mod payload;
mod process;
mod root;
mod seccomp;
mod spawner;
mod user;
mod watch;
mod wire;

use std::io::{self, ErrorKind};
use std::net::{Shutdown, TcpListener};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::time::Duration;

use fs_err as fs;
use joust_core::{Error, Result};

use self::cgroup::Parents;
use self::spawner::Spawner;
pub use self::spawner::launch_if_asked;
pub use self::user::step_down;
use self::wire::{Message, Plan};
use crate::{Clock, End, Job, Outcome, Outside, Paths, Settings, Workspace};

/// Who the payload is inside the sandbox, and also on the host when joust runs as root.
const NOBODY: u32 = 65_534;

const NO_LANDLOCK: &str =
    "no Landlock, which takes Linux 5.19 or later with `landlock` in its `lsm=` list";

/// How long init has to report once it is told to stop.
const GRACE: Duration = Duration::from_secs(10);

/// The host user that jobs run as, if it is not the current one.
pub fn job_user() -> Option<u32> {
    let maps_nobody = |line: &str| {
        let range: Vec<u64> = line.split_whitespace().flat_map(str::parse).collect();
        matches!(range[..], [first, _, count] if (first..first + count).contains(&NOBODY.into()))
    };
    // Root in a container that maps a single user has nobody to switch to.
    let can_switch = || {
        fs::read_to_string("/proc/self/uid_map").map_or(true, |map| map.lines().any(maps_nobody))
    };
    (nix::unistd::geteuid().is_root() && can_switch()).then_some(NOBODY)
}

pub struct Host {
    as_root: bool,
    has_landlock: bool,
    cgroups: Option<Parents>,
    workspace: Workspace,
    private: Vec<PathBuf>,
    spawner: Spawner,
}

impl Host {
    pub fn probe(settings: Settings, private: Vec<PathBuf>) -> Result<Self> {
        let private = private.iter().flat_map(fs::canonicalize).collect();
        let mut host = Self {
            as_root: job_user().is_some(),
            has_landlock: payload::has_landlock(),
            cgroups: Parents::find(),
            workspace: settings.workspace,
            private,
            // After the cgroups are found, which under version 2 needs the engine to be alone.
            spawner: Spawner::start().map_err(|error| cannot_start(&error.to_string()))?,
        };
        let (outcome, workspace) = host.launch(Paths::confined(), Job::trivial(), None)?;
        if let Some(why) = outcome.why_not_trivial() {
            return Err(cannot_start(&why));
        }
        host.workspace = workspace;
        Ok(host)
    }

    pub fn describe(&self) -> String {
        let workspace = self.workspace.describe();
        let limits = match self.cgroups {
            Some(_) => "memory and processes held by a cgroup",
            None => "memory sampled, as no cgroup is writable",
        };
        match self.has_landlock {
            true => format!("namespaces, seccomp, Landlock, {workspace}; {limits}"),
            false => format!("namespaces, seccomp, {workspace}; {limits}; {NO_LANDLOCK}"),
        }
    }

    pub fn run(&self, paths: Paths, job: Job, outside: Option<&dyn Outside>) -> Result<Outcome> {
        self.launch(paths, job, outside).map(|(outcome, _)| outcome)
    }

    fn launch(
        &self,
        paths: Paths,
        mut job: Job,
        outside: Option<&dyn Outside>,
    ) -> Result<(Outcome, Workspace)> {
        job.hidden.extend_from_slice(&self.private);
        let plan = Plan {
            as_root: self.as_root,
            has_landlock: self.has_landlock,
            cgroup: self.cgroups.as_ref().map(Parents::child),
            workspace: self.workspace,
            listen: outside.is_some(),
            paths,
            job,
        };
        let (control, theirs) = UnixStream::pair()?;
        let init =
            self.spawner.launch(&plan, theirs).map_err(|error| cannot_start(&error.to_string()))?;
        let ran = supervise(&control, &plan, outside);
        let _ = control.shutdown(Shutdown::Both);
        if matches!(&ran, Ok((Outcome { end: End::Lost(_), .. }, _))) {
            init.kill();
        }
        init.wait()?;
        if let Some(cgroup) = &plan.cgroup {
            cgroup.remove();
        }
        ran
    }
}

fn supervise(
    control: &UnixStream,
    plan: &Plan,
    outside: Option<&dyn Outside>,
) -> Result<(Outcome, Workspace)> {
    let early = |error: io::Error| cannot_start(&format!("it did not answer: {error}"));
    wire::send(control, plan, None).map_err(early)?;
    let (workspace, listener) = match wire::receive(control).map_err(early)? {
        (Message::Started(workspace), listener) => (workspace, listener),
        (Message::Failed(why), _) => return Err(cannot_start(&why)),
        (Message::Ended(_), _) => return Err(cannot_start("it answered out of turn")),
    };
    if let (Some(outside), Some(listener)) = (outside, listener) {
        outside.serve(TcpListener::from(listener))?;
    }

    let clock = Clock::start(&plan.job.limits, outside);
    let stopped = loop {
        match clock.wait() {
            Ok(wait) if wire::is_ready(control, wait)? => break None,
            Ok(_) => {}
            Err(end) => break Some(end),
        }
    };
    if stopped.is_some() {
        control.shutdown(Shutdown::Write)?;
    }
    control.set_read_timeout(Some(GRACE))?;
    let lost = |why: String| Outcome::empty(End::Lost(why), Vec::new());
    let outcome = match wire::receive(control) {
        Ok((Message::Ended(outcome), _)) => match stopped {
            Some(end) if !matches!(outcome.end, End::Over(_)) => {
                Outcome { end, result: None, ..outcome }
            }
            _ => outcome,
        },
        Ok((Message::Failed(why), _)) => lost(why),
        Ok((Message::Started(_), _)) => lost("it started twice".to_owned()),
        Err(error) if error.kind() == ErrorKind::UnexpectedEof => lost("it was killed".to_owned()),
        Err(error) => lost(error.to_string()),
    };
    Ok((outcome, workspace))
}

/// Names the host setting that most likely stands in the way.
fn cannot_start(why: &str) -> Error {
    let is = |setting: &str, value: &str| {
        fs::read_to_string(format!("/proc/sys/{setting}")).is_ok_and(|text| text.trim() == value)
    };
    let fix = if why.contains("overlay") {
        "keep JOUST_CACHE on a local disk, or set `sandbox.workspace = \"copy\"` in joust.toml"
            .to_owned()
    } else if is("user/max_user_namespaces", "0") {
        "allow user namespaces: `sudo sysctl -w user.max_user_namespaces=15000`".to_owned()
    } else if is("kernel/unprivileged_userns_clone", "0") {
        "allow user namespaces: `sudo sysctl -w kernel.unprivileged_userns_clone=1`".to_owned()
    } else if is("kernel/apparmor_restrict_unprivileged_userns", "1") {
        // Root needs one too where it has no cgroup, and makes it as an ordinary user.
        format!(
            "AppArmor restricts user namespaces here. As root, write `abi <abi/4.0>, profile joust \"{}\" \
             flags=(unconfined) {{ userns, }}` to /etc/apparmor.d/joust, and run `apparmor_parser -r` on it",
            std::env::current_exe().unwrap_or_default().display()
        )
    } else {
        "joust must be allowed to create namespaces and mounts: run it on the host, or in a container \
         started with --privileged"
            .to_owned()
    };
    Error::machine(
        format!("the sandbox cannot start: {why}"),
        format!("{fix}; or, with podman or docker, set `sandbox.backend = \"container\"`"),
    )
}

/// Says which step of the set-up failed, which an error number alone does not.
trait Step<T> {
    fn step(self, what: impl std::fmt::Display) -> io::Result<T>;
}

impl<T, E: std::fmt::Display> Step<T> for Result<T, E> {
    fn step(self, what: impl std::fmt::Display) -> io::Result<T> {
        self.map_err(|error| io::Error::other(format!("cannot {what}: {error}")))
    }
}
