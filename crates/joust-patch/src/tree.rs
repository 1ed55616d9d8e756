//! A checkout as it would be with some changes made.
//!
//! A folder is named by a prefix: empty for the top, and otherwise ending in a slash.

use std::collections::BTreeSet;
use std::path::Path;

use joust_core::{Changes, File, RelPath, Result};
use joust_sandbox::tree;
use walkdir::WalkDir;

pub static UNCHANGED: Changes = Changes::new();

#[derive(Clone, Copy)]
pub struct Tree<'a> {
    pub checkout: &'a Path,
    pub changes: &'a Changes,
}

impl<'a> Tree<'a> {
    pub fn new(checkout: &'a Path, changes: &'a Changes) -> Self {
        Self { checkout, changes }
    }

    pub fn base(self) -> Self {
        Self { changes: &UNCHANGED, ..self }
    }

    /// Follows no link, so nothing outside the checkout is ever read.
    pub fn file(self, path: &str) -> Option<File> {
        let path: RelPath = path.parse().ok()?;
        match self.changes.get(&path) {
            Some(changed) => changed.clone(),
            None if path.folders().any(|folder| self.checkout.join(folder).is_symlink()) => None,
            None => tree::read(&self.checkout.join(path)).ok()?,
        }
    }

    pub fn has(self, path: &str) -> bool {
        self.file(path).is_some()
    }

    pub fn text(self, path: &str) -> Option<String> {
        match self.file(path)? {
            File::Regular { bytes, .. } => String::from_utf8(bytes).ok(),
            File::Symlink { .. } => None,
        }
    }

    pub fn paths(self) -> Result<BTreeSet<String>> {
        let mut paths = BTreeSet::from_iter(regular_files(self.checkout)?);
        for (path, file) in self.changes {
            match file {
                Some(_) => paths.insert(path.to_string()),
                None => paths.remove(path.as_str()),
            };
        }
        Ok(paths)
    }

    /// The folders above `path` that hold one of `names`, outermost first.
    pub fn holding<'p>(self, path: &'p str, names: &[&str]) -> Vec<&'p str> {
        let holds = |folder: &&str| names.iter().any(|name| self.has(&format!("{folder}{name}")));
        folders(path).filter(holds).collect()
    }

    pub fn nearest<'p>(self, path: &'p str, names: &[&str]) -> Option<&'p str> {
        self.holding(path, names).pop()
    }
}

/// The folders above `path`, outermost first.
pub fn folders(path: &str) -> impl Iterator<Item = &str> {
    [""].into_iter().chain(path.match_indices('/').map(|(at, _)| &path[..=at]))
}

pub fn folder(path: &str) -> &str {
    &path[..path.len() - name(path).len()]
}

pub fn name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// Whether the file, or any folder above it, has one of these names.
pub fn lies_in(path: &str, names: &[&str]) -> bool {
    path.split('/').any(|part| names.contains(&part))
}

/// No link is followed or listed, so nothing outside the checkout is ever read.
pub fn regular_files(checkout: &Path) -> Result<Vec<String>> {
    let mut paths = Vec::new();
    let walk = WalkDir::new(checkout).sort_by_file_name().into_iter();
    for entry in walk.filter_entry(|entry| entry.file_name() != ".git") {
        let entry = entry.map_err(std::io::Error::from)?;
        let path = entry.path().strip_prefix(checkout).ok().and_then(Path::to_str);
        paths.extend(path.filter(|_| entry.file_type().is_file()).map(str::to_owned));
    }
    Ok(paths)
}
