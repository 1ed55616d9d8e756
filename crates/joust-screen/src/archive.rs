//! Reads a zip or tar archive as a bundle. Nothing is unpacked to disk.

use std::io::{self, BufReader, Read};
use std::path::Path;

use flate2::read::GzDecoder;
use fs_err as fs;
use joust_core::{Check, Files, RelPath, Result, text};
use tar::EntryType;

use crate::reader::{EntryKind, Reader};

/// Room for the headers, and for the hidden files that are left out.
const SLACK_BYTES: u64 = 8 << 20;

/// Says whether the name is that of an archive.
pub fn read(path: &Path, reader: &mut Reader) -> Result<bool> {
    let name = path.to_string_lossy().to_lowercase();
    let file = fs::File::open(path)?;
    let most = reader.most_bytes() + SLACK_BYTES;
    let is_gzip = name.ends_with(".tar.gz") || name.ends_with(".tgz");
    if !is_gzip && !name.ends_with(".tar") && !name.ends_with(".zip") {
        return Ok(false);
    }
    let size = file.metadata()?.len();
    let file = BufReader::new(file);
    let is_within = match () {
        () if size > most => Ok(false),
        () if is_gzip => tar(GzDecoder::new(file), most, reader),
        () if name.ends_with(".tar") => tar(file, most, reader),
        () => zip(file, reader).map(|()| true),
    };
    match is_within {
        Ok(true) => {}
        Ok(false) => reader.stop(reader.too_large()),
        Err(error) => {
            let message =
                format!("the archive cannot be read: {}", text::one_line(&error.to_string(), 200));
            reader.stop(Check::Shape.finds(message, "make it again, or give the folder"));
        }
    }
    reader.files = unwrapped(std::mem::take(&mut reader.files));
    let is_under_a_file = |name: &&RelPath| name.folders().any(|up| reader.files.contains_key(&up));
    if let Some(name) = reader.files.keys().find(is_under_a_file) {
        reader.findings.push(
            Check::Path.finds("its folder is also a file", "make the archive again").in_file(name),
        );
    }
    Ok(true)
}

/// Says whether it ended within `most` bytes. Even what is passed over has to be inflated.
fn tar(stream: impl Read, most: u64, reader: &mut Reader) -> io::Result<bool> {
    let mut archive = tar::Archive::new(stream.take(most));
    let mut read = || {
        for entry in archive.entries()? {
            let entry = entry?;
            let nature = match entry.header().entry_type() {
                EntryType::XGlobalHeader => continue,
                EntryType::Directory => EntryKind::Folder,
                EntryType::Symlink | EntryType::Link => EntryKind::Link,
                EntryType::Regular => {
                    EntryKind::File { executable: entry.header().mode()? & 0o100 != 0 }
                }
                _ => EntryKind::Other,
            };
            let name = entry.path_bytes().into_owned();
            reader.take(&name, nature, || Ok(entry))?;
            if reader.is_cut {
                break;
            }
        }
        Ok(true)
    };
    let ended = read();
    if archive.into_inner().limit() == 0 && !reader.is_cut { Ok(false) } else { ended }
}

fn zip(file: impl Read + io::Seek, reader: &mut Reader) -> io::Result<()> {
    let mut archive = zip::ZipArchive::new(file)?;
    for index in 0..archive.len() {
        let entry = archive.by_index(index)?;
        // Some Windows tools write their own separator.
        let name = entry.name()?.replace('\\', "/");
        let nature = match () {
            () if name.ends_with('/') => EntryKind::Folder,
            () if entry.is_symlink() => EntryKind::Link,
            () => EntryKind::File {
                executable: entry.unix_mode().is_some_and(|mode| mode & 0o100 != 0),
            },
        };
        reader.take(name.as_bytes(), nature, || Ok(entry))?;
        if reader.is_cut {
            break;
        }
    }
    Ok(())
}

/// Archiving a folder puts that folder at the top.
fn unwrapped(files: Files) -> Files {
    let top = files.keys().next().and_then(|first| first.folders().next());
    let inside = |name: &RelPath| {
        name.as_str().strip_prefix(top.as_ref()?.as_str())?.strip_prefix('/')?.parse().ok()
    };
    match files.keys().map(inside).collect::<Option<Vec<_>>>() {
        Some(names) => names.into_iter().zip(files.into_values()).collect(),
        None => files,
    }
}
