//! Reads a bundle from disk and checks its shape. It never runs one.

use std::{os::unix::fs::MetadataExt, path::Path};

use fs_err as fs;
pub use joust_core::Finding;
use joust_core::{Bundle, Check, Error, File, Files, RelPath, Result};
use walkdir::{DirEntry, WalkDir};

mod layout;
mod settings;

pub use layout::{Layout, Placed};
pub use settings::Settings;

const MOST_FILES: usize = 1000;
const MOST_BYTES: u64 = 16 << 20;

/// Reads a folder, an `agent.toml` with its folder, or a lone Python file as `agent.py`.
pub fn read(path: &Path) -> Result<Result<Bundle, Vec<Finding>>> {
    if !path.exists() {
        let fix = "give an `agent.py`, or a folder with an `agent.py` or an `agent.toml` in it";
        return Err(Error::missing(format!("{}: no such file or folder", path.display()), fix));
    }
    let mut reader = Reader::default();
    let path = fs::canonicalize(path)?;
    if path.is_dir() {
        reader.folder(&path)?;
    } else if path.ends_with(Bundle::AGENT_TOML) {
        reader.folder(path.parent().unwrap_or(&path))?;
    } else if path.extension().is_some_and(|extension| extension == "py") {
        reader.file(RelPath::known("agent.py"), &path)?;
        let meta = path.with_file_name(Bundle::META);
        if path.ends_with("agent.py") && meta.exists() {
            reader.file(RelPath::known(Bundle::META), &meta)?;
        }
    } else {
        reader.find(
            Check::Shape,
            "this file is not an agent".to_owned(),
            "give a Python file, or a folder with an `agent.toml`",
        );
    }
    let Reader { files, mut findings, .. } = reader;
    let bundle = Bundle { files };
    findings.extend(bundle.command().err().map(|error| Check::Manifest.because(error)));
    Ok(if findings.is_empty() { Ok(bundle) } else { Err(findings) })
}

#[derive(Default)]
struct Reader {
    files: Files,
    bytes: u64,
    findings: Vec<Finding>,
}

impl Reader {
    fn folder(&mut self, root: &Path) -> Result<()> {
        // A king's files are published, and hidden ones such as `.env` are where keys are kept.
        let is_wanted = |entry: &DirEntry| {
            let name = entry.file_name().to_string_lossy();
            entry.depth() == 0 || !(name.starts_with('.') || name == "__pycache__")
        };
        let entries = WalkDir::new(root).into_iter().filter_entry(is_wanted);
        for (count, entry) in entries
            .filter(|entry| !entry.as_ref().is_ok_and(|entry| entry.file_type().is_dir()))
            .enumerate()
        {
            let entry = entry.map_err(std::io::Error::from)?;
            if count == MOST_FILES {
                self.find(
                    Check::FileCount,
                    format!("more than {MOST_FILES} files"),
                    "keep only what the agent needs to run",
                );
            }
            if count == MOST_FILES || self.bytes > MOST_BYTES {
                break;
            }
            let name = entry.path().strip_prefix(root).unwrap_or(entry.path());
            match name.to_str().map(str::parse) {
                Some(Ok(name)) => self.file(name, entry.path())?,
                Some(Err(error)) => self.findings.push(Check::Path.because(error)),
                None => self.find(
                    Check::Path,
                    format!("the name {name:?} is not UTF-8"),
                    "rename the file",
                ),
            }
        }
        Ok(())
    }

    fn file(&mut self, name: RelPath, path: &Path) -> Result<()> {
        let meta = fs::symlink_metadata(path)?;
        self.bytes = self.bytes.saturating_add(meta.len());
        if meta.is_symlink() {
            self.find(
                Check::Symlink,
                format!("`{name}` is a symbolic link"),
                "put a copy of the file in its place",
            );
        } else if !meta.is_file() {
            self.find(Check::Shape, format!("`{name}` is not an ordinary file"), "remove it");
        } else if self.bytes > MOST_BYTES {
            let message = format!("`{name}` takes the bundle past {} MB", MOST_BYTES >> 20);
            self.find(Check::Size, message, "keep only what the agent needs to run");
        } else {
            self.files.insert(
                name,
                File::Regular { bytes: fs::read(path)?, executable: meta.mode() & 0o100 != 0 },
            );
        }
        Ok(())
    }

    fn find(&mut self, rule: Check, message: String, fix: &str) {
        self.findings.push(rule.finds(message, fix));
    }
}
