//! Takes what a finished job left behind, as bounded data.

use std::collections::BTreeSet;
use std::fs::Metadata;
use std::io;
use std::path::Path;
use walkdir::WalkDir;

use fs_err as fs;
use joust_core::{Changes, RelPath};

use crate::{End, Harvest, Job, Limit, Outcome, Paths, tree};

/// What each changed file costs against the limit, so that empty files are bounded too.
pub const BYTES_A_PATH: u64 = 1024;

/// The workspace's two sides.
pub struct Views<'a> {
    pub base: &'a Path,
    /// Holds every path that the job wrote: an overlay's upper folder, or the whole copy.
    pub written: &'a Path,
}

/// Call only when none of the job's processes is left to change the files.
pub fn gather(
    job: &Job,
    paths: &Paths,
    views: &Views,
    end: End,
    log: Vec<u8>,
) -> io::Result<Outcome> {
    let mut outcome = Outcome::empty(end, log);
    let has_ended = matches!(outcome.end, End::Exited(_) | End::Signalled(_));
    if let Some(meta) = tree::stat(&paths.result)?.filter(|meta| has_ended && meta.is_file()) {
        if meta.len() > job.result_bytes {
            outcome.end = End::Over(Limit::Answer(job.result_bytes));
            return Ok(outcome);
        }
        outcome.result = Some(fs::read(&paths.result)?);
    }
    let is_wanted = |harvest: &&Harvest| {
        has_ended && (harvest.always || outcome.result.is_none())
            || harvest.salvage.is_some() && outcome.end != End::Exited(0)
    };
    let Some(harvest) = job.harvest.as_ref().filter(is_wanted) else { return Ok(outcome) };
    let mut walk = Walk {
        harvest,
        now: &paths.workspace,
        views,
        bytes: 0,
        new_bytes: 0,
        changes: Changes::new(),
        left_out: Vec::new(),
    };
    walk.folder("", [true, true])?;
    if walk.bytes <= harvest.bytes {
        outcome.changes = walk.changes;
        outcome.left_out = walk.left_out;
    } else if has_ended {
        outcome.end = End::Over(Limit::Answer(harvest.bytes));
    }
    Ok(outcome)
}

struct Walk<'a> {
    harvest: &'a Harvest,
    now: &'a Path,
    views: &'a Views<'a>,
    bytes: u64,
    /// Of those, what is new may take half.
    new_bytes: u64,
    changes: Changes,
    left_out: Vec<RelPath>,
}

impl Walk<'_> {
    /// `sides` says whether the folder is a real one in the base and now, so no link is followed.
    fn folder(&mut self, folder: &str, sides: [bool; 2]) -> io::Result<()> {
        let roots = [self.views.base, self.now];
        let mut names = BTreeSet::new();
        for side in (0..2).filter(|&side| sides[side]) {
            for entry in fs::read_dir(roots[side].join(folder))? {
                names.extend(entry?.file_name().into_string());
            }
        }
        for name in names.iter().filter(|name| !self.harvest.skip.contains(name)) {
            let Ok(path) = format!("./{folder}/{name}").parse::<RelPath>() else { continue };
            let stat = |side: usize| {
                if sides[side] { tree::stat(&roots[side].join(&path)) } else { Ok(None) }
            };
            match (stat(0)?, stat(1)?) {
                (None, Some(new)) if self.is_too_large(&path, &new, sides[0]) => {
                    self.left_out.push(path)
                }
                (before, after) => self.entry(path, before, after)?,
            }
            if self.bytes > self.harvest.bytes {
                break;
            }
        }
        Ok(())
    }

    /// A new folder is weighed once, at its top, without the files that are too large by themselves.
    fn is_too_large(&mut self, path: &RelPath, new: &Metadata, is_top: bool) -> bool {
        let Some(most) = self.harvest.salvage else { return false };
        if new.len() > most || !is_top {
            return new.len() > most;
        }
        let walk = WalkDir::new(self.now.join(path)).follow_root_links(false).into_iter();
        let walk = walk.filter_entry(|it| {
            !self.harvest.skip.iter().any(|name| it.file_name() == name.as_str())
        });
        let files = walk.flatten().filter_map(|it| it.metadata().ok()).filter(|it| !it.is_dir());
        let bytes: u64 =
            files.filter(|it| it.len() <= most).map(|it| BYTES_A_PATH + it.len()).sum();
        let fits = bytes <= most && self.new_bytes + bytes <= self.harvest.bytes / 2;
        self.new_bytes += if fits { bytes } else { 0 };
        !fits
    }

    fn entry(
        &mut self,
        path: RelPath,
        before: Option<Metadata>,
        after: Option<Metadata>,
    ) -> io::Result<()> {
        if let (Some(before), Some(after)) = (&before, &after)
            && (before.len(), before.modified()?) == (after.len(), after.modified()?)
            && tree::stat(&self.views.written.join(&path))?.is_none()
        {
            return Ok(());
        }
        let folders = [&before, &after].map(|meta| meta.as_ref().is_some_and(Metadata::is_dir));
        if folders.contains(&true) {
            self.folder(path.as_str(), folders)?;
        }
        let size = |meta: &Option<Metadata>| {
            meta.as_ref().filter(|meta| !meta.is_dir()).map(Metadata::len)
        };
        let old_size = size(&before);
        let new_size = size(&after);
        // A sparse file can claim any size, so count it before reading it.
        let cost = BYTES_A_PATH.saturating_add(new_size.unwrap_or(0));
        if old_size != new_size && self.bytes.saturating_add(cost) > self.harvest.bytes {
            self.bytes = self.bytes.saturating_add(cost);
            return Ok(());
        }
        let read = |root: &Path, size: Option<u64>| {
            size.map_or(Ok(None), |_| tree::read(&root.join(&path)))
        };
        let new = read(self.now, new_size)?;
        if new != read(self.views.base, old_size)? {
            self.bytes = self.bytes.saturating_add(cost);
            self.changes.insert(path, new);
        }
        Ok(())
    }
}
