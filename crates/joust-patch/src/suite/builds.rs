//! Layers of compiled files, so that a trial compiles only what its patch changed.
//!
//! The base's layer is built from the base commit alone, and agents get it. Graders also get one
//! with the reference's manifests. Neither is built with its fix, which an answer could link to, or
//! with its tests.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use walkdir::WalkDir;

use fs_err as fs;
use joust_core::{Changes, Error, File, Limits, RelPath, Result};
use joust_sandbox::{End, Harvest, Job, Site, hand_over, tree};

use crate::language::{BUILD_FOLDER, script};

const MOST_BYTES: u64 = 6 << 30;
/// Written files are held in memory.
const MOST_REBUILT_MB: u64 = 2048;
const EMPTY_FOLDERS: &str = "empty-folders";

/// The build is of the operator's own inputs, and is not held to a trial's limits.
fn limits() -> Limits {
    Limits {
        seconds: 3600,
        memory_mb: 16 << 10,
        processes: 1024,
        disk_mb: 8 << 10,
        log_kb: 16 << 10,
        ..Limits::default()
    }
}

/// The time of every compiled file: later than the checkout's files, and earlier than any edit.
/// Cargo compares these times to tell what is up to date.
pub fn time_of(checkout: &Path) -> Result<SystemTime> {
    Ok(fs::metadata(checkout.join(".git/index"))?.modified()? + Duration::from_millis(1))
}

/// A limit on what a job writes does not count the compiled files that it must write again.
pub fn with_room_to_rebuild(limits: Limits, layers: &[PathBuf]) -> Limits {
    let files = layers.iter().flat_map(|layer| WalkDir::new(layer.join(BUILD_FOLDER))).flatten();
    let bytes: u64 = files.filter_map(|file| Some(file.metadata().ok()?.len())).sum();
    let room = (bytes >> 20).min(MOST_REBUILT_MB);
    Limits { disk_mb: limits.disk_mb + room, memory_mb: limits.memory_mb + room, ..limits }
}

/// A build's last command. Only files leave a sandbox, and Gradle refuses a cache that has lost a
/// folder.
pub fn list_empty_folders(workspace: &Path) -> String {
    let workspace = script::quote(&workspace.to_string_lossy());
    format!("cd {workspace} && find {BUILD_FOLDER} -type d -empty >{BUILD_FOLDER}/{EMPTY_FOLDERS}")
}

/// Runs `job`, and fills `layer` with what it added to the build folder. A build that fails keeps
/// what it has: old tests may not compile on new dependencies.
pub fn build(site: Site, mut job: Job, layer: &Path, time: SystemTime) -> Result<()> {
    let below = job.layers.clone();
    job.limits = limits();
    job.harvest = Some(Harvest {
        skip: vec![".git".to_owned()],
        bytes: MOST_BYTES,
        always: true,
        salvage: None,
    });
    let outcome = site.run(job, None)?;
    if !matches!(outcome.end, End::Exited(_)) {
        return Err(Error::machine(
            format!("the first build {}", outcome.end.describe(&limits())),
            "narrow the repository's `test_cmd`, so that it builds less",
        ));
    }
    keep(outcome.changes, &below, layer, time)?;
    hand_over(layer)
}

fn keep(mut changes: Changes, below: &[PathBuf], layer: &Path, time: SystemTime) -> Result<()> {
    let list: RelPath = format!("{BUILD_FOLDER}/{EMPTY_FOLDERS}").parse()?;
    // These come first, while the layer has no link that could lead elsewhere.
    if let Some(Some(list)) = changes.remove(&list) {
        let list = String::from_utf8_lossy(list.bytes());
        let mut folders = list.lines().filter_map(|line| line.parse::<RelPath>().ok());
        folders.try_for_each(|folder| fs::create_dir_all(layer.join(folder)))?;
    }
    for (path, file) in changes {
        let Some(file) = file.filter(|_| Path::new(path.as_str()).starts_with(BUILD_FOLDER)) else {
            continue;
        };
        let old = below.iter().rev().find_map(|lower| tree::read(&lower.join(&path)).transpose());
        if old.transpose()?.as_ref() == Some(&file) {
            continue;
        }
        let target = layer.join(&path);
        let is_regular = matches!(file, File::Regular { .. });
        tree::write_all(layer, &[(path, file)].into())?;
        if is_regular {
            std::fs::File::open(target)?.set_modified(time)?;
        }
    }
    Ok(())
}
