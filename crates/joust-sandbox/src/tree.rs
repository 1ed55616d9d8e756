//! Moves trees of files between memory and disk.

use std::fs::{Metadata, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;
use std::time::{Duration, SystemTime};

use fs_err as fs;
use joust_core::{Changes, Digest, File, Files, RelPath};

/// Reads a file or link without following it. `None` for anything else, or for nothing.
pub fn read(path: &Path) -> io::Result<Option<File>> {
    Ok(match stat(path)? {
        Some(meta) if meta.is_file() => {
            Some(File::Regular { bytes: fs::read(path)?, executable: meta.mode() & 0o100 != 0 })
        }
        Some(meta) if meta.is_symlink() => {
            Some(File::Symlink { target: fs::read_link(path)?.to_string_lossy().into_owned() })
        }
        _ => None,
    })
}

/// What is at a path, without following a link.
pub fn stat(path: &Path) -> io::Result<Option<Metadata>> {
    match fs::symlink_metadata(path) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(None)
        }
        other => other.map(Some),
    }
}

pub fn write_all(root: &Path, files: &Files) -> io::Result<()> {
    fs::create_dir_all(root)?;
    files.iter().try_for_each(|(path, file)| write(root, path, file))
}

/// Deletes first, so that a file can take the place of a folder.
pub fn edit(root: &Path, changes: &Changes) -> io::Result<()> {
    for (path, _) in changes.iter().filter(|(_, file)| file.is_none()) {
        refuse_links(root, path)?;
        if stat(&root.join(path))?.is_some() {
            fs::remove_file(root.join(path))?;
        }
        // As git does: a folder goes with its last file.
        let folders: Vec<_> = path.folders().collect();
        let _ = folders.iter().rev().try_for_each(|folder| fs::remove_dir(root.join(folder)));
    }
    for (path, file) in changes {
        let Some(file) = file else { continue };
        write(root, path, file)?;
        if let File::Regular { bytes, .. } = file {
            std::fs::File::open(root.join(path))?
                .set_modified(SystemTime::UNIX_EPOCH + stamp(bytes))?;
        }
    }
    Ok(())
}

/// A time in the past that follows from the content. Bytecode is checked by size and time, so a
/// cached copy is used for the same text and never for an edit of the same length.
pub(crate) fn stamp(bytes: &[u8]) -> Duration {
    let [a, b, c, d, ..] = Digest::of(bytes).0;
    Duration::from_secs(1_000_000_000 + u64::from(u32::from_be_bytes([a, b, c, d]) >> 3))
}

fn refuse_links(root: &Path, path: &RelPath) -> io::Result<()> {
    match path.folders().find(|folder| root.join(folder).is_symlink()) {
        Some(link) => Err(io::Error::other(format!("`{path}` lies behind the link `{link}`"))),
        None => Ok(()),
    }
}

fn write(root: &Path, path: &RelPath, file: &File) -> io::Result<()> {
    refuse_links(root, path)?;
    let path = root.join(path);
    fs::create_dir_all(path.parent().unwrap_or(root))?;
    if stat(&path)?.is_some() {
        fs::remove_file(&path)?;
    }
    match file {
        File::Symlink { target } => fs::os::unix::fs::symlink(target, path),
        File::Regular { bytes, executable } => {
            let mut out = fs::File::create_new(path)?;
            out.set_permissions(Permissions::from_mode(if *executable { 0o755 } else { 0o644 }))?;
            out.write_all(bytes)
        }
    }
}

/// Copies a tree over another, with its files' times.
pub fn copy(from: &Path, to: &Path) -> io::Result<()> {
    for entry in walkdir::WalkDir::new(from) {
        let entry = entry?;
        let target = to.join(entry.path().strip_prefix(from).map_err(io::Error::other)?);
        if entry.file_type().is_dir() {
            fs::create_dir_all(target)?;
        } else if entry.file_type().is_symlink() {
            fs::os::unix::fs::symlink(fs::read_link(entry.path())?, target)?;
        } else {
            fs::copy(entry.path(), &target)?;
            std::fs::File::open(target)?.set_modified(entry.metadata()?.modified()?)?;
        }
    }
    Ok(())
}
