//! Starts the job's command with every privilege given up.

use std::io::{self, PipeWriter, Read, Write};
use std::os::unix::fs::fchown;
use std::os::unix::process::CommandExt;
use std::process::{Command, exit};

use fs_err as fs;
use landlock::{
    ABI, Access, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr,
    RulesetStatus, Scope, path_beneath_rules,
};
use nix::errno::Errno;
use nix::sched::{CloneFlags, unshare};
use nix::sys::prctl;
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::sys::signal::SigSet;
use nix::unistd::{Gid, Pid, Uid, setgroups, setresgid, setresuid, setsid};

use super::process::{enter_user_namespace, fork};
use super::root::Root;
use super::wire::Plan;
use super::{NOBODY, Step, cgroup, seccomp};

/// Room above the process limit when it is sampled, so that going over it can be seen.
const SPARE_PROCESSES: u64 = 8;
const OPEN_FILES: u64 = 4096;

pub fn start(
    plan: &Plan,
    root: &Root,
    cgroup: Option<&cgroup::Open>,
    output: &PipeWriter,
) -> io::Result<Pid> {
    let job = &plan.job;
    // Where the job may read, since opening /dev/stdin opens the file anew.
    let input = root.tmp.join("stdin");
    fs::write(&input, &job.stdin)?;
    let stdin = std::fs::File::open(&input)?;
    fs::remove_file(input)?;
    if plan.as_root {
        // Or the payload could not open /dev/stdout.
        fchown(output, Some(NOBODY), Some(NOBODY))?;
    }
    let mut command = Command::new(&job.command[0]);
    command.args(&job.command[1..]).env_clear().envs(&job.env).current_dir(&job.dir);
    command.stdin(stdin).stdout(output.try_clone()?).stderr(output.try_clone()?);

    // Closed by `exec`, so silence on it means that the restrictions are in place.
    let (mut failure, mut report) = io::pipe()?;
    let Some(payload) = fork()? else {
        match restrict(plan, root, cgroup) {
            Err(error) => drop(write!(report, "{error}")),
            Ok(()) => {
                let error = command.exec();
                let _ = writeln!(&*output, "cannot run `{}`: {error}", job.command[0]);
            }
        }
        exit(127)
    };
    drop(report);
    let mut why = String::new();
    failure.read_to_string(&mut why)?;
    if why.is_empty() { Ok(payload) } else { Err(io::Error::other(why)) }
}

fn restrict(plan: &Plan, root: &Root, cgroup: Option<&cgroup::Open>) -> io::Result<()> {
    SigSet::empty().thread_set_mask()?;
    setsid()?;
    // If the host runs short of memory, the job goes before the engine does.
    prctl::set_dumpable(true)?;
    fs::write("/proc/self/oom_score_adj", "1000")?;
    if let Some(cgroup) = cgroup {
        cgroup.join()?;
    }
    unshare(CloneFlags::CLONE_NEWCGROUP).step("create a cgroup namespace")?;
    if plan.as_root {
        let user = Uid::from_raw(NOBODY);
        let group = Gid::from_raw(NOBODY);
        setgroups(&[])
            .and_then(|()| setresgid(group, group, group))
            .and_then(|()| setresuid(user, user, user))
            .step("give up root")?;
    }
    if cgroup.is_none() {
        if plan.as_root {
            // The process limit counts per user and user namespace, and every job is `nobody`.
            prctl::set_dumpable(true)?;
            enter_user_namespace()?;
        }
        lower(Resource::RLIMIT_NPROC, u64::from(plan.job.limits.processes) + SPARE_PROCESSES)?;
    }
    lower(Resource::RLIMIT_CORE, 0)?;
    lower(Resource::RLIMIT_NOFILE, OPEN_FILES)?;
    close_others_on_exec()?;
    if plan.has_landlock {
        landlock(root)?;
    }
    seccomp::apply(cgroup.is_some()).step("apply the seccomp filter")
}

fn lower(resource: Resource, most: u64) -> io::Result<()> {
    let most = most.min(getrlimit(resource)?.1);
    setrlimit(resource, most, most).step(format_args!("set {resource:?}"))
}

/// Covers descriptors that joust itself inherited.
#[allow(unsafe_code)]
fn close_others_on_exec() -> io::Result<()> {
    // SAFETY: no crate in use wraps `close_range`. With this flag it closes nothing yet, so every
    // descriptor that Rust owns stays valid.
    let done =
        unsafe { libc::syscall(libc::SYS_close_range, 3, u32::MAX, libc::CLOSE_RANGE_CLOEXEC) };
    Errno::result(done).map(drop).step("close inherited files")
}

/// Before Linux 5.19, Landlock forbids moving any file to another folder, and is of no use.
pub fn has_landlock() -> bool {
    let ruleset = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    ruleset.handle_access(AccessFs::Refer).and_then(Ruleset::create).is_ok()
}

/// A second wall behind the mounts: a path that is not listed stays shut even if it is mounted.
fn landlock(root: &Root) -> io::Result<()> {
    let abi = ABI::V6;
    let restrict = || {
        Ruleset::default()
            .handle_access(AccessFs::from_all(abi))?
            .scope(Scope::from_all(abi))?
            .create()?
            .add_rules(path_beneath_rules(["/"], AccessFs::ReadDir))?
            .add_rules(path_beneath_rules(&root.readable, AccessFs::from_read(abi)))?
            .add_rules(path_beneath_rules(&root.writable, AccessFs::from_all(abi)))?
            .restrict_self()
    };
    match restrict().step("apply Landlock")?.ruleset {
        RulesetStatus::NotEnforced => Err(io::Error::other("Landlock was not enforced")),
        _ => Ok(()),
    }
}
