//! Tells which limit a job has reached.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use fs_err as fs;
use joust_core::Limits;
use nix::sys::statvfs::statvfs;

use super::cgroup;
use super::root::SCRATCH;
use crate::Limit;

/// About as fast as a process can touch fresh memory.
const BYTES_A_MILLISECOND: u64 = 4 << 20;
const LONGEST_PAUSE_MS: u64 = 500;

pub struct Watch<'a> {
    limits: &'a Limits,
    cgroup: Option<&'a cgroup::Open>,
    /// What joust itself put in the scratch.
    furnished: u64,
}

impl<'a> Watch<'a> {
    pub fn new(limits: &'a Limits, cgroup: Option<&'a cgroup::Open>) -> io::Result<Self> {
        let scratch = statvfs(SCRATCH)?;
        Ok(Self {
            limits,
            cgroup,
            furnished: (scratch.blocks() - scratch.blocks_free()) * scratch.fragment_size(),
        })
    }

    /// The limit that was reached, or else how long it is safe not to look.
    pub fn look(&self) -> io::Result<Result<Duration, Limit>> {
        let scratch = statvfs(SCRATCH)?;
        if scratch.blocks_free() == 0 || scratch.files_free() == 0 {
            return Ok(Err(Limit::Disk));
        }
        if let Some(cgroup) = self.cgroup {
            return Ok(cgroup.enforced()?.map_or(Ok(self.pause(0)), Err));
        }
        let processes = processes()?;
        if processes.iter().map(Vec::len).sum::<usize>() > self.limits.processes as usize {
            return Ok(Err(Limit::Processes));
        }
        let written = ((scratch.blocks() - scratch.blocks_free()) * scratch.fragment_size())
            .saturating_sub(self.furnished);
        // The last thread, since a first thread that has exited reports no memory.
        let used = |measure: fn(&Path) -> Option<u64>| {
            written + processes.iter().filter_map(|threads| measure(threads.last()?)).sum::<u64>()
        };
        let quick = used(resident);
        let most = self.limits.memory_mb << 20;
        Ok(if quick > most && used(proportional) > most {
            Err(Limit::Memory)
        } else {
            Ok(self.pause(quick))
        })
    }

    /// Without a cgroup, looks again before the job could have used what memory is left.
    pub fn pause(&self, used: u64) -> Duration {
        let left = (self.limits.memory_mb << 20).saturating_sub(used) / BYTES_A_MILLISECOND;
        Duration::from_millis(if self.cgroup.is_some() {
            LONGEST_PAUSE_MS
        } else {
            left.clamp(20, LONGEST_PAUSE_MS)
        })
    }
}

/// The threads of each process but init.
fn processes() -> io::Result<Vec<Vec<PathBuf>>> {
    let is_job = |entry: &fs::DirEntry| {
        entry.file_name().to_str().and_then(|name| name.parse::<u32>().ok()) > Some(1)
    };
    let threads = |entry: fs::DirEntry| {
        fs::read_dir(entry.path().join("task"))
            .into_iter()
            .flatten()
            .flatten()
            .map(|thread| thread.path())
            .collect()
    };
    Ok(fs::read_dir("/proc")?.flatten().filter(is_job).map(threads).collect())
}

/// Cheap, but counts pages that forked processes share once for each.
fn resident(thread: &Path) -> Option<u64> {
    bytes(&thread.join("status"), &["RssAnon:", "RssShmem:", "VmSwap:"])
}

fn proportional(thread: &Path) -> Option<u64> {
    bytes(&thread.join("smaps_rollup"), &["Pss_Anon:", "Pss_Shmem:", "SwapPss:"])
        .or_else(|| resident(thread))
}

fn bytes(file: &Path, fields: &[&str]) -> Option<u64> {
    // Lossy, since a process can put any bytes in its own name.
    let text = String::from_utf8_lossy(&fs::read(file).ok()?).into_owned();
    let lines = text.lines().filter(|line| fields.iter().any(|field| line.starts_with(field)));
    Some(
        lines.filter_map(|line| line.split_whitespace().nth(1)?.parse::<u64>().ok()).sum::<u64>()
            << 10,
    )
}
