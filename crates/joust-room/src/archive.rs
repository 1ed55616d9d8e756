//! A bundle on the wire: a gzipped tar, in base64. Nothing is unpacked to disk, and nothing is left
//! out, so the binding covers all that can run.

use std::io::Read;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use joust_core::{Bundle, File, Files, RelPath};
use tar::EntryType;

#[derive(Clone, Copy)]
pub struct ArchiveLimits {
    pub packed: usize,
    pub bytes: u64,
    pub files: usize,
}

/// The original's limits.
pub const ORIGINAL: ArchiveLimits =
    ArchiveLimits { packed: 512 << 10, bytes: 256 << 10, files: 16 };
/// Whatever a lane's screen can let in.
pub const OWN: ArchiveLimits = ArchiveLimits { packed: 24 << 20, bytes: 16 << 20, files: 1000 };
/// For one file's headers, its long name and its folders.
const HEADER_BYTES: u64 = 8 << 10;

pub fn pack(bundle: &Bundle) -> String {
    let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::fast()));
    for (path, file) in &bundle.files {
        let mut header = tar::Header::new_gnu();
        header.set_size(file.bytes().len() as u64);
        header.set_mode(match file {
            File::Regular { executable: true, .. } => 0o755,
            _ => 0o644,
        });
        archive.append_data(&mut header, path, file.bytes()).expect("it writes to memory");
    }
    STANDARD.encode(archive.into_inner().and_then(GzEncoder::finish).expect("it writes to memory"))
}

pub fn unpack(text: &str, most: ArchiveLimits) -> Result<Bundle, &'static str> {
    const LARGE: &str = "the bundle is too large";
    const BROKEN: &str = "the bundle is not a gzipped tar in base64";
    if text.len() / 4 * 3 > most.packed + 2 {
        return Err(LARGE);
    }
    let packed = STANDARD.decode(text).map_err(|_| BROKEN)?;
    let stream = GzDecoder::new(&*packed).take(most.bytes + (most.files as u64 + 4) * HEADER_BYTES);
    let mut archive = tar::Archive::new(stream);
    let mut files = Files::new();
    let mut left = most.bytes;
    for entry in archive.entries().map_err(|_| BROKEN)? {
        let mut entry = entry.map_err(|_| BROKEN)?;
        match entry.header().entry_type() {
            EntryType::Directory | EntryType::XGlobalHeader => continue,
            EntryType::Regular => {}
            _ => return Err("the bundle holds something other than a regular file"),
        }
        let path = str::from_utf8(&entry.path_bytes()).ok().and_then(|path| path.parse().ok());
        let path: RelPath = path.ok_or("the bundle holds a path that is not allowed")?;
        left = left.checked_sub(entry.size()).ok_or(LARGE)?;
        let mut bytes = Vec::new();
        if entry.read_to_end(&mut bytes).ok() != Some(entry.size() as usize) {
            return Err(BROKEN);
        }
        let executable = entry.header().mode().map_err(|_| BROKEN)? & 0o100 != 0;
        if files.insert(path, File::Regular { bytes, executable }).is_some() {
            return Err("the bundle holds a path twice");
        }
        if files.len() > most.files {
            return Err("the bundle has too many files");
        }
    }
    if archive.into_inner().limit() == 0 {
        return Err(LARGE);
    }
    if files.keys().flat_map(RelPath::folders).any(|folder| files.contains_key(&folder)) {
        return Err("the bundle has a folder that is also a file");
    }
    Ok(Bundle { files })
}
