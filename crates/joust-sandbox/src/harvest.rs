//! Takes what a finished job left behind, as bounded data.

use std::collections::BTreeSet;
use std::fs::Metadata;
use std::io;
use std::path::Path;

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
    if !matches!(outcome.end, End::Exited(_) | End::Signalled(_)) {
        return Ok(outcome);
    }
    if let Some(meta) = tree::stat(&paths.result)?.filter(Metadata::is_file) {
        if meta.len() > job.result_bytes {
            outcome.end = End::Over(Limit::Answer(job.result_bytes));
            return Ok(outcome);
        }
        outcome.result = Some(fs::read(&paths.result)?);
    }
    if let Some(harvest) =
        job.harvest.as_ref().filter(|harvest| harvest.always || outcome.result.is_none())
    {
        let mut walk =
            Walk { harvest, now: &paths.workspace, views, bytes: 0, changes: Changes::new() };
        walk.folder("", [true, true])?;
        if walk.bytes > harvest.bytes {
            outcome.end = End::Over(Limit::Answer(harvest.bytes));
        } else {
            outcome.changes = walk.changes;
        }
    }
    Ok(outcome)
}

struct Walk<'a> {
    harvest: &'a Harvest,
    now: &'a Path,
    views: &'a Views<'a>,
    bytes: u64,
    changes: Changes,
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
            self.entry(path.clone(), stat(0)?, stat(1)?)?;
            if self.bytes > self.harvest.bytes {
                break;
            }
        }
        Ok(())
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
