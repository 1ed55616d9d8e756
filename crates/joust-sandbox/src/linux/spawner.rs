//! The spawner: one small process with one thread, which forks an init for each job.
//!
//! The engine cannot safely fork, since it has threads and holds keys. Starting the binary afresh
//! for each job would cost a third of the sandbox's time in linking alone.

use std::io;
use std::net::Shutdown;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio, exit};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use nix::sys::wait::{WaitPidFlag, wait, waitpid};
use nix::unistd::dup2_stdin;
use rustix::process::{Pid, PidfdFlags, Signal, pidfd_open, pidfd_send_signal};
use serde::{Deserialize, Serialize};

use super::cgroup::Cgroup;
use super::{init, process, wire};

const ARGUMENT: &str = "__sandbox";
/// As a main thread's. Only the pages that init touches take memory.
const STACK_BYTES: usize = 8 << 20;

/// Comes with the job's control socket.
#[derive(Serialize, Deserialize)]
struct Request {
    as_root: bool,
    cgroup: Option<Cgroup>,
}

pub struct Spawner {
    socket: Mutex<UnixStream>,
    process: Child,
}

/// An init, by a descriptor that cannot come to mean another process.
pub struct InitProcess(OwnedFd);

impl Spawner {
    pub fn start() -> io::Result<Self> {
        let (socket, theirs) = UnixStream::pair()?;
        // Its own process group lets it outlive a signal to the engine's, and tidy up.
        let process = Command::new("/proc/self/exe")
            .arg0("joust")
            .arg(ARGUMENT)
            .env_clear()
            .process_group(0)
            .stdin(OwnedFd::from(theirs))
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()?;
        Ok(Self { socket: Mutex::new(socket), process })
    }

    /// An init that takes its plan from `control`.
    pub fn launch(&self, plan: &wire::Plan, control: UnixStream) -> io::Result<InitProcess> {
        let socket = self.socket.lock().unwrap_or_else(PoisonError::into_inner);
        let request = Request { as_root: plan.as_root, cgroup: plan.cgroup.clone() };
        wire::send(&socket, &request, Some(control.as_fd()))?;
        let (why_not, init) = wire::receive::<Option<String>>(&socket)?;
        init.map(InitProcess).ok_or_else(|| {
            io::Error::other(why_not.unwrap_or_else(|| "too many open files".to_owned()))
        })
    }
}

impl Drop for Spawner {
    fn drop(&mut self) {
        let _ =
            self.socket.get_mut().unwrap_or_else(PoisonError::into_inner).shutdown(Shutdown::Both);
        let _ = self.process.wait();
    }
}

impl InitProcess {
    pub fn kill(&self) {
        let _already_gone = pidfd_send_signal(&self.0, Signal::KILL);
    }

    /// Init does not end until every process in its namespace has.
    pub fn wait(&self) -> io::Result<()> {
        while wire::ready([self.0.as_fd()], Duration::from_secs(60))? == [false] {}
        Ok(())
    }
}

/// Call first in `main`, before any thread starts. It does not return in a spawner.
pub fn launch_if_asked() {
    if std::env::args_os().nth(1).is_some_and(|argument| argument == ARGUMENT) {
        let mut cgroups = Vec::new();
        let _engine_is_gone = serve(&mut cgroups);
        while wait().is_ok() {}
        cgroups.iter().for_each(|(_, cgroup)| cgroup.remove());
        exit(0)
    }
}

/// `cgroups` are those of the inits that have not been reaped, which a killed engine leaves behind.
fn serve(cgroups: &mut Vec<(nix::unistd::Pid, Cgroup)>) -> io::Result<()> {
    let mut engine = Some(UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?));
    dup2_stdin(std::fs::File::open("/dev/null")?)?;
    let mut stack = vec![0; STACK_BYTES];
    while let Some((Request { as_root, cgroup }, Some(control))) =
        engine.as_ref().map(wire::receive).transpose()?
    {
        while let Ok(Some(ended)) =
            waitpid(None, Some(WaitPidFlag::WNOHANG)).map(|status| status.pid())
        {
            cgroups
                .extract_if(.., |(init, _)| *init == ended)
                .for_each(|(_, cgroup)| cgroup.remove());
        }
        let control = UnixStream::from(control);
        let init = process::fork_as_first(as_root, &mut stack, |entered| {
            // Nothing of a job may keep a way to ask for more.
            engine = None;
            init::main(&control, entered)
        });
        drop(control);
        let init = init.and_then(|init| {
            cgroups.extend(cgroup.map(|cgroup| (init, cgroup)));
            let pid = Pid::from_raw(init.as_raw()).expect("a child's id is positive");
            Ok(pidfd_open(pid, PidfdFlags::empty())?)
        });
        let why_not = init.as_ref().err().map(ToString::to_string);
        engine.iter().try_for_each(|engine| {
            wire::send(engine, &why_not, init.as_ref().ok().map(AsFd::as_fd))
        })?;
    }
    Ok(())
}
