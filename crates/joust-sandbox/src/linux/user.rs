//! Gives up root for good.

use std::os::fd::IntoRawFd;
use std::path::{Path, PathBuf};

use joust_core::{Error, Result};
use nix::unistd::{Gid, Uid, setgid, setgroups, setuid};
use rustix::fs::{Mode, OFlags, open};
use rustix::process::{DumpableBehavior, set_dumpable_behavior};

/// Becomes `user`, in a process that nothing of that user's can look into. Gives a path to `socket`
/// that works for this process alone, though the user cannot enter the socket's folder.
pub fn step_down(user: u32, socket: Option<&Path>) -> Result<Option<PathBuf>> {
    let hold = |path: &Path| {
        let held = open(path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty());
        let held =
            held.map_err(|error| Error::from(std::io::Error::from(error)).about(path.display()));
        held.map(|held| PathBuf::from(format!("/proc/self/fd/{}", held.into_raw_fd())))
    };
    let held = socket.map(hold).transpose()?;
    let refused = |why: String| {
        Error::input(
            format!("cannot become user {user}: {why}"),
            "start as root, and name another user",
        )
    };
    if user == 0 {
        return Err(refused("that is root".to_owned()));
    }
    setgroups(&[])
        .and_then(|()| setgid(Gid::from_raw(user)))
        .and_then(|()| setuid(Uid::from_raw(user)))
        .map_err(|error| refused(error.to_string()))?;
    set_dumpable_behavior(DumpableBehavior::NotDumpable).map_err(std::io::Error::from)?;
    match socket.filter(|path| path.exists()) {
        None => Ok(held),
        Some(path) => Err(Error::input(
            format!("user {user} can still reach {}", path.display()),
            "mount it in a folder that only root can enter",
        )),
    }
}
