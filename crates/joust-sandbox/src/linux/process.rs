//! New processes and user namespaces. The callers never start a thread.

use std::io;

use fs_err as fs;
use nix::sched::{CloneFlags, clone, unshare};
use nix::unistd::{ForkResult, Gid, Pid, Uid, getegid, geteuid};

use super::{NOBODY, Step};

/// The child's id in the parent, and `None` in the child.
#[allow(unsafe_code)]
pub fn fork() -> io::Result<Option<Pid>> {
    // SAFETY: there is one thread, so the child may do anything that the parent may.
    Ok(match unsafe { nix::unistd::fork() }.step("fork")? {
        ForkResult::Parent { child } => Some(child),
        ForkResult::Child => None,
    })
}

/// Runs `child` as process 1 of a new namespace. Without root that takes a user namespace too, and
/// `child` is told whether becoming `nobody` there worked.
#[allow(unsafe_code)]
pub fn fork_as_first(
    as_root: bool,
    stack: &mut [u8],
    mut child: impl FnMut(io::Result<()>) -> isize,
) -> io::Result<Pid> {
    let (flags, doing) = match as_root {
        true => (CloneFlags::CLONE_NEWPID, "create a process namespace"),
        false => (CloneFlags::CLONE_NEWPID | CloneFlags::CLONE_NEWUSER, "create a user namespace"),
    };
    let outside = (geteuid(), getegid());
    let begin = Box::new(|| child(if as_root { Ok(()) } else { map_to_nobody(outside) }));
    // SAFETY: `fork` cannot put its child in new namespaces. As with `fork`, there is one thread and
    // the child has its own copy of memory, `stack` included.
    unsafe { clone(begin, stack, flags, Some(libc::SIGCHLD)) }.step(doing)
}

/// Becomes `nobody` in a new user namespace, with capabilities there until the next `exec`.
pub fn enter_user_namespace() -> io::Result<()> {
    let outside = (geteuid(), getegid());
    unshare(CloneFlags::CLONE_NEWUSER).step("create a user namespace")?;
    map_to_nobody(outside)
}

fn map_to_nobody((user, group): (Uid, Gid)) -> io::Result<()> {
    fs::write("/proc/self/setgroups", "deny")?;
    fs::write("/proc/self/uid_map", format!("{NOBODY} {user} 1"))?;
    fs::write("/proc/self/gid_map", format!("{NOBODY} {group} 1"))
}
