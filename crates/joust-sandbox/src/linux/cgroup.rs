//! A cgroup for each job, below the engine's own so that outer limits still apply.

use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use fs_err as fs;
use joust_core::Limits;
use nix::unistd::{AccessFlags, access};
use serde::{Deserialize, Serialize};

use crate::Limit;

const MOUNT: &str = "/sys/fs/cgroup";
const PREFIX: &str = "joust-job-";
/// Version 2 lets only a leaf hold processes, so the engine moves into this one.
const ENGINE_LEAF: &str = "joust-engine";

/// One folder for each controller. In version 2 they are all the same.
#[derive(Clone, Serialize, Deserialize)]
pub struct Cgroup {
    memory: PathBuf,
    pids: PathBuf,
    /// Gives each job an equal share, so that one cannot starve its rival of time.
    cpu: Option<PathBuf>,
}

/// Where jobs' cgroups go.
pub struct Parents(Cgroup);

impl Parents {
    /// `None` where this user may not create cgroups.
    pub fn find() -> Option<Self> {
        let own = fs::read_to_string("/proc/self/cgroup").ok()?;
        let folder = |controller: &str| {
            let mut lines = own.lines().filter_map(|line| line.split_once(':')?.1.split_once(':'));
            let (_, path) =
                lines.find(|(names, _)| names.split(',').any(|name| name == controller))?;
            let folder = Path::new(MOUNT).join(controller).join(path.trim_start_matches('/'));
            access(&folder.join("cgroup.procs"), AccessFlags::W_OK).is_ok().then_some(folder)
        };
        let parents = match (folder("memory"), folder("pids")) {
            (Some(memory), Some(pids)) => Cgroup { memory, pids, cpu: folder("cpu") },
            _ => delegated(&folder("")?).map(|one| Cgroup {
                memory: one.clone(),
                pids: one,
                cpu: None,
            })?,
        };
        parents.folders().for_each(|folder| sweep(folder));
        Some(Self(parents))
    }

    pub fn child(&self) -> Cgroup {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        let name =
            format!("{PREFIX}{}-{}", std::process::id(), NEXT.fetch_add(1, Ordering::Relaxed));
        let Cgroup { memory, pids, cpu } = &self.0;
        Cgroup {
            memory: memory.join(&name),
            pids: pids.join(&name),
            cpu: cpu.as_ref().map(|cpu| cpu.join(&name)),
        }
    }
}

/// The version 2 cgroup that jobs can go below: one that already passes its controllers down, or
/// one that joust has to itself, as `systemd-run --scope -p Delegate=yes` gives.
fn delegated(own: &Path) -> Option<PathBuf> {
    let own = if own.ends_with(ENGINE_LEAF) { own.parent()? } else { own };
    let lists_both = |file: &str| {
        let text = fs::read_to_string(own.join(file)).unwrap_or_default();
        ["memory", "pids"].iter().all(|wanted| text.split_whitespace().any(|name| name == *wanted))
    };
    if !lists_both("cgroup.subtree_control") {
        let members = fs::read_to_string(own.join("cgroup.procs")).ok()?;
        if !lists_both("cgroup.controllers") || members.trim() != std::process::id().to_string() {
            return None;
        }
        fs::create_dir_all(own.join(ENGINE_LEAF)).ok()?;
        fs::write(own.join(ENGINE_LEAF).join("cgroup.procs"), "0").ok()?;
        fs::write(own.join("cgroup.subtree_control"), "+memory +pids").ok()?;
        // Not every delegation includes it.
        let _ = fs::write(own.join("cgroup.subtree_control"), "+cpu");
    }
    Some(own.to_owned())
}

/// Removes the empty cgroups left when an engine and its spawner were killed together.
fn sweep(parent: &Path) {
    for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
        let name = entry.file_name();
        let engine = name.to_str().and_then(|name| name.strip_prefix(PREFIX)?.split('-').next());
        if engine.is_some_and(|pid| !Path::new("/proc").join(pid).exists()) {
            let _ = fs::remove_dir(entry.path());
        }
    }
}

impl Cgroup {
    fn is_version_2(&self) -> bool {
        self.memory == self.pids
    }

    fn folders(&self) -> impl Iterator<Item = &PathBuf> {
        [Some(&self.memory), (!self.is_version_2()).then_some(&self.pids), self.cpu.as_ref()]
            .into_iter()
            .flatten()
    }

    pub fn create(&self, limits: &Limits) -> io::Result<Open> {
        self.folders().try_for_each(fs::create_dir_all)?;
        let bytes = (limits.memory_mb << 20).to_string();
        // In version 1, `tasks` moves a single thread and so avoids a system-wide lock.
        let (members, memory, swap, events) = if self.is_version_2() {
            ("cgroup.procs", "memory.max", ("memory.swap.max", "0"), "memory.events")
        } else {
            (
                "tasks",
                "memory.limit_in_bytes",
                ("memory.memsw.limit_in_bytes", bytes.as_str()),
                "memory.oom_control",
            )
        };
        fs::write(self.memory.join(memory), &bytes)?;
        if self.memory.join(swap.0).exists() {
            fs::write(self.memory.join(swap.0), swap.1)?;
        }
        fs::write(self.pids.join("pids.max"), limits.processes.to_string())?;
        let open_members =
            |folder: &PathBuf| fs::OpenOptions::new().write(true).open(folder.join(members));
        Ok(Open {
            members: self.folders().map(open_members).collect::<io::Result<_>>()?,
            memory_events: fs::File::open(self.memory.join(events))?,
            pids_events: fs::File::open(self.pids.join("pids.events"))?,
        })
    }

    /// Waits a little for processes that are still dying.
    pub fn remove(&self) {
        for folder in self.folders() {
            for _ in 0..500 {
                match fs::remove_dir(folder) {
                    Err(error) if error.kind() == ErrorKind::ResourceBusy => {
                        std::thread::sleep(Duration::from_millis(10))
                    }
                    _ => break,
                }
            }
        }
    }
}

/// A cgroup's files, opened while the host's folders are still in sight.
pub struct Open {
    members: Vec<fs::File>,
    memory_events: fs::File,
    pids_events: fs::File,
}

impl Open {
    pub fn join(&self) -> io::Result<()> {
        self.members.iter().try_for_each(|mut members| members.write_all(b"0"))
    }

    /// The limit that the kernel has had to enforce, if any.
    pub fn enforced(&self) -> io::Result<Option<Limit>> {
        for (events, event, limit) in [
            (&self.memory_events, "oom_kill ", Limit::Memory),
            (&self.pids_events, "max ", Limit::Processes),
        ] {
            let mut text = [0; 512];
            let length = events.file().read_at(&mut text, 0)?;
            let text = String::from_utf8_lossy(&text[..length]);
            if text.lines().filter_map(|line| line.strip_prefix(event)).any(|count| count != "0") {
                return Ok(Some(limit));
            }
        }
        Ok(None)
    }
}
