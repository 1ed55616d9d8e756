//! Process 1 of the sandbox: builds it, watches the payload, and reports.

use std::io::{self, PipeReader, Read};
use std::net::{Ipv4Addr, TcpListener, UdpSocket};
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

use nix::errno::Errno;
use nix::sched::{CloneFlags, unshare};
use nix::sys::prctl;
use nix::sys::signal::{SigSet, Signal, kill};
use nix::sys::signalfd::{SfdFlags, SignalFd};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::{Pid, sethostname};

use super::watch::Watch;
use super::wire::{self, Message, Plan};
use super::{Step, payload, root};
use crate::{End, Limit, harvest};

/// Takes a plan, carries it out, and gives an exit status. `entered` is how the start went.
pub fn main(control: &UnixStream, entered: io::Result<()>) -> isize {
    let ran =
        wire::receive(control).and_then(|(plan, _)| entered.and_then(|()| run(control, &plan)));
    if let Err(error) = &ran {
        let _ = wire::send(control, &Message::Failed(error.to_string()), None);
    }
    ran.is_err().into()
}

fn run(control: &UnixStream, plan: &Plan) -> io::Result<()> {
    let cgroup = plan.cgroup.as_ref().map(|cgroup| cgroup.create(&plan.job.limits)).transpose()?;
    let namespaces = CloneFlags::CLONE_NEWNS | CloneFlags::CLONE_NEWIPC | CloneFlags::CLONE_NEWUTS;
    unshare(namespaces).step("create namespaces")?;
    sethostname("joust").step("name the host")?;
    if plan.job.install.is_none() {
        unshare(CloneFlags::CLONE_NEWNET).step("create a network namespace")?;
        raise_loopback().step("raise the loopback interface")?;
    }
    let paths = &plan.paths;
    let listener =
        plan.listen.then(|| TcpListener::bind((Ipv4Addr::LOCALHOST, paths.port))).transpose()?;
    let root = root::build(plan, paths)?;
    // After the set-up, because changing user clears it.
    prctl::set_pdeathsig(Signal::SIGKILL).step("follow the spawner")?;

    let sigchld = SigSet::from(Signal::SIGCHLD);
    sigchld.thread_block()?;
    let children = SignalFd::with_flags(&sigchld, SfdFlags::SFD_CLOEXEC | SfdFlags::SFD_NONBLOCK)?;
    let watch = Watch::new(&plan.job.limits, cgroup.as_ref())?;
    // Holding a writer keeps the pipe from reading as closed, which `poll` would report forever.
    let (output, theirs) = io::pipe()?;
    let payload = payload::start(plan, &root, cgroup.as_ref(), &theirs)?;
    wire::send(control, &Message::Started(root.workspace), listener.as_ref().map(AsFd::as_fd))?;
    drop(listener);

    let mut log = Log { output, bytes: Vec::new(), most: (plan.job.limits.log_kb << 10) as usize };
    let mut look_at = Instant::now() + watch.pause(0);
    let mut end = loop {
        let fds = [control.as_fd(), children.as_fd(), log.output.as_fd()];
        let [told_to_stop, child_ended, printed] = wire::ready(fds, look_at - Instant::now())?;
        if printed && log.read()? == Some(Limit::Output) {
            break End::Over(Limit::Output);
        }
        let exited =
            if child_ended { children.read_signal().and_then(|_| reap(payload))? } else { None };
        let ended = exited.or(told_to_stop.then_some(End::Stopped));
        if ended.is_some() || Instant::now() >= look_at {
            match (watch.look()?, ended) {
                (Err(limit), _) => break End::Over(limit),
                (Ok(_), Some(end)) => break end,
                (Ok(pause), None) => look_at = Instant::now() + pause,
            }
        }
    };

    // From process 1, -1 means every other process in the namespace.
    let _ = kill(Pid::from_raw(-1), Signal::SIGKILL);
    while waitpid(None, Some(WaitPidFlag::__WALL)) != Err(Errno::ECHILD) {}
    while !matches!(end, End::Over(_))
        && wire::ready([log.output.as_fd()], Duration::ZERO)? == [true]
    {
        end = log.read()?.map_or(end, End::Over);
    }
    let outcome = harvest::gather(&plan.job, paths, &root.views(), end, log.bytes)?;
    wire::send(control, &Message::Ended(outcome), None)
}

struct Log {
    output: PipeReader,
    bytes: Vec<u8>,
    most: usize,
}

impl Log {
    fn read(&mut self) -> io::Result<Option<Limit>> {
        let mut chunk = [0; 16 << 10];
        let length = self.output.read(&mut chunk)?;
        self.bytes.extend_from_slice(&chunk[..length]);
        let over = self.bytes.len() > self.most;
        self.bytes.truncate(self.most);
        Ok(over.then_some(Limit::Output))
    }
}

/// Collects children that have ended, orphans included, and says if the payload is one.
fn reap(payload: Pid) -> nix::Result<Option<End>> {
    loop {
        match waitpid(None, Some(WaitPidFlag::WNOHANG | WaitPidFlag::__WALL)) {
            Ok(WaitStatus::Exited(pid, code)) if pid == payload => {
                return Ok(Some(End::Exited(code)));
            }
            Ok(WaitStatus::Signaled(pid, signal, _)) if pid == payload => {
                return Ok(Some(End::Signalled(signal as i32)));
            }
            Ok(WaitStatus::StillAlive) => return Ok(None),
            // EINVAL: the child was reaped, but died of a real-time signal that nix cannot name.
            Err(Errno::EINVAL) if kill(payload, None).is_err() => {
                return Ok(Some(End::Signalled(libc::SIGRTMIN())));
            }
            Ok(_) | Err(Errno::EINVAL) => {}
            Err(error) => return Err(error),
        }
    }
}

#[allow(unsafe_code)]
fn raise_loopback() -> io::Result<()> {
    let socket = UdpSocket::bind((Ipv4Addr::UNSPECIFIED, 0))?;
    let mut name = [0; libc::IFNAMSIZ];
    name[..2].copy_from_slice(&[b'l' as _, b'o' as _]);
    let request = libc::ifreq {
        ifr_name: name,
        ifr_ifru: libc::__c_anonymous_ifr_ifru { ifru_flags: libc::IFF_UP as _ },
    };
    // SAFETY: no crate in use wraps this ioctl. It only reads `request`, which outlives the call.
    Errno::result(unsafe { libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &request) })?;
    Ok(())
}
