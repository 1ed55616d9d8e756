//! Collects a bundle's files one by one, and stops at the lane's limits.

use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use fs_err as fs;
use joust_core::{Check, Error, File, Files, Finding, RelPath, Result, text};
use walkdir::{DirEntry, WalkDir};

use crate::Settings;

/// What an operating system or Python leaves in a folder.
const LITTER: [&str; 4] = ["__pycache__", "__MACOSX", "Thumbs.db", "desktop.ini"];

/// Folders and litter are not files, but each takes time to pass over.
pub const MOST_ENTRIES: usize = 20_000;

/// A king's files are published, and hidden ones such as `.env` are where keys are kept.
fn is_left_out(name: &str) -> bool {
    name.starts_with('.') || LITTER.iter().any(|litter| litter.eq_ignore_ascii_case(name))
}

/// Whether a package manager made the folder. Such packages are installed again from their lock.
fn is_installed(entry: &DirEntry) -> bool {
    let has = |name: &str| entry.path().join(name).exists();
    let marks = [".package-lock.json", ".modules.yaml", ".yarn-integrity"];
    let is_nodes = || {
        entry.file_name() == "node_modules" && marks.into_iter().any(has) && has("../package.json")
    };
    let is_pythons = || has("pyvenv.cfg") && entry.path().join("bin/python").is_symlink();
    entry.depth() == 1 && entry.file_type().is_dir() && (is_nodes() || is_pythons())
}

pub enum EntryKind {
    Folder,
    File { executable: bool },
    Link,
    Other,
}

pub struct Reader<'a> {
    settings: &'a Settings,
    pub files: Files,
    pub findings: Vec<Finding>,
    entries: usize,
    bytes: u64,
    pub is_cut: bool,
}

impl<'a> Reader<'a> {
    pub fn new(settings: &'a Settings) -> Self {
        Self {
            settings,
            files: Files::new(),
            findings: Vec::new(),
            entries: 0,
            bytes: 0,
            is_cut: false,
        }
    }

    pub fn folder(&mut self, root: &Path) -> Result<()> {
        let is_wanted = |entry: &DirEntry| {
            entry.depth() == 0
                || !(is_left_out(&entry.file_name().to_string_lossy()) || is_installed(entry))
        };
        for entry in WalkDir::new(root).min_depth(1).into_iter().filter_entry(is_wanted) {
            let entry = entry.map_err(io::Error::from)?;
            let name = entry.path().strip_prefix(root).unwrap_or(entry.path());
            self.file(name.as_os_str().as_encoded_bytes(), entry.path())?;
            if self.is_cut {
                break;
            }
        }
        self.findings.sort_by(|a, b| a.file.cmp(&b.file));
        Ok(())
    }

    pub fn file(&mut self, name: impl AsRef<[u8]>, path: &Path) -> Result<()> {
        let meta = fs::symlink_metadata(path)?;
        let nature = match meta.file_type() {
            kind if kind.is_dir() => EntryKind::Folder,
            kind if kind.is_symlink() => EntryKind::Link,
            kind if kind.is_file() => EntryKind::File { executable: meta.mode() & 0o100 != 0 },
            _ => EntryKind::Other,
        };
        Ok(self.take(name.as_ref(), nature, || fs::File::open(path))?)
    }

    pub fn most_bytes(&self) -> u64 {
        self.settings.max_kb << 10
    }

    pub fn stop(&mut self, finding: Finding) {
        self.findings.push(finding);
        self.is_cut = true;
    }

    pub fn too_large(&self) -> Finding {
        let message = format!("the bundle is past the limit of {} KB", self.settings.max_kb);
        Check::Size.finds(message, "keep only what the agent needs to run")
    }

    /// Reads no more of the content than the limit leaves room for, whatever size it claims.
    pub fn take<R: Read>(
        &mut self,
        name: &[u8],
        nature: EntryKind,
        open: impl FnOnce() -> io::Result<R>,
    ) -> io::Result<()> {
        let too_many = |what: String| {
            Check::FileCount
                .finds(format!("more than {what}"), "keep only what the agent needs to run")
        };
        self.entries += 1;
        if self.entries > MOST_ENTRIES {
            self.stop(too_many(format!("{MOST_ENTRIES} files and folders")));
            return Ok(());
        }
        let Some(name) = self.name(name, &nature) else { return Ok(()) };
        let found = match nature {
            EntryKind::Folder => return Ok(()),
            _ if self.files.len() + self.findings.len() >= self.settings.max_files => {
                self.is_cut = true;
                too_many(text::count(self.settings.max_files, "file"))
            }
            EntryKind::Link => Check::Symlink
                .finds("it is a link", "put a copy of the file in its place")
                .in_file(&name),
            EntryKind::Other => {
                Check::Shape.finds("it is not an ordinary file", "remove it").in_file(&name)
            }
            EntryKind::File { executable } => {
                let mut bytes = Vec::new();
                self.bytes += open()?
                    .take(self.most_bytes() - self.bytes + 1)
                    .read_to_end(&mut bytes)? as u64;
                if self.bytes > self.most_bytes() {
                    self.stop(self.too_large().in_file(&name));
                    return Ok(());
                }
                if self.files.insert(name.clone(), File::Regular { bytes, executable }).is_none() {
                    return Ok(());
                }
                Check::Path
                    .finds("the archive holds it twice", "make the archive again")
                    .in_file(&name)
            }
        };
        self.findings.push(found);
        Ok(())
    }

    /// `None` if it is no part of the bundle.
    fn name(&mut self, name: &[u8], nature: &EntryKind) -> Option<RelPath> {
        let not_text = |_| {
            let shown = text::one_line(&String::from_utf8_lossy(name), 200);
            Error::input(format!("the name `{shown}` is not UTF-8"), "rename the file")
        };
        let name = str::from_utf8(name).map_err(not_text).and_then(|name| {
            let is_left_out = |part: &str| ![".", ".."].contains(&part) && is_left_out(part);
            let is_top = matches!(nature, EntryKind::Folder) && name.trim_end_matches('/') == ".";
            let leaves = name.starts_with('/') || name.split('/').any(|part| part == "..");
            (leaves || !(is_top || name.split('/').any(is_left_out)))
                .then(|| name.parse())
                .transpose()
        });
        name.map_err(|error| self.findings.push(Check::Path.because(error))).ok()?
    }
}
