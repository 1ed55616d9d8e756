//! Notices that the cache is being deleted, so that no result is blamed on an agent or a problem.

use std::collections::VecDeque;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// A step fetches its folders as it begins, so those in use are among the latest.
const MOST_WATCHED: usize = 64;

#[derive(Default)]
pub struct Losses {
    watched: VecDeque<(PathBuf, Option<Identity>)>,
    count: u64,
}

/// A finished folder never changes, and its time does as soon as anything is taken from its top.
type Identity = (u64, SystemTime);

fn identity(folder: &Path) -> Option<Identity> {
    let found = folder.metadata().ok()?;
    Some((found.ino(), found.modified().ok()?))
}

impl Losses {
    pub fn watch(&mut self, folder: &Path) {
        let now = identity(folder);
        let place = self.watched.iter().position(|(known, _)| known == folder);
        let before = place.and_then(|place| self.watched.remove(place));
        self.count += u64::from(before.is_some_and(|(_, then)| then != now));
        self.watched.push_front((folder.to_owned(), now));
        self.watched.truncate(MOST_WATCHED);
    }

    /// It rises whenever a folder that was handed out has gone or changed.
    pub fn count(&mut self) -> u64 {
        let before = self.watched.len();
        self.watched.retain(|(folder, then)| then.is_some() && identity(folder) == *then);
        self.count += (before - self.watched.len()) as u64;
        self.count
    }
}
