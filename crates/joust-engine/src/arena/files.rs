//! The names of the published files. A reader sees each one whole, or as it was.

use std::io::Write;
use std::path::{Path, PathBuf};

use fs_err as fs;
use joust_core::{Error, Files, Result};
use joust_pack::read::at_most;
pub use joust_record::files::{json, lane_file, report_path};
use joust_sandbox::tree;
use rustix::fs::{CWD, RenameFlags, renameat_with};
use serde::de::DeserializeOwned;

pub const SETTINGS: &str = "joust.toml";
pub(crate) const DRAFT: &str = ".joust-draft";

pub const STANDINGS: &str = "standings.json";

pub const COMMITMENTS: &str = "commitments.json";

pub const FALLEN: &str = "fallen";

/// Hidden files are no part of a bundle, so the folder is still the king's bundle, hash and all.
pub(crate) const KING: &str = ".king.json";

/// What takes the place of `path` once it is whole.
fn draft_of(path: &Path) -> PathBuf {
    path.with_file_name(format!(".{}{DRAFT}", path.file_name().unwrap_or_default().display()))
}

pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    let draft = draft_of(path);
    path.parent().map(fs::create_dir_all).transpose()?;
    let write = || {
        let mut file = fs::File::create(&draft)?;
        if let Ok(old) = fs::metadata(path) {
            file.set_permissions(old.permissions())?;
        }
        file.write_all(bytes)?;
        file.sync_all()?;
        fs::rename(&draft, path)
    };
    write().map_err(|error| {
        let _ = fs::remove_file(&draft);
        Error::from(error).about(path.display())
    })
}

pub fn replace(target: &Path, files: &Files) -> Result<()> {
    let draft = draft_of(target);
    if draft.exists() {
        fs::remove_dir_all(&draft)?;
    }
    tree::write_all(&draft, files)?;
    files.keys().try_for_each(|path| fs::File::open(draft.join(path))?.sync_all())?;
    if target.exists() {
        renameat_with(CWD, &draft, CWD, target, RenameFlags::EXCHANGE).map_err(|error| {
            Error::machine(
                format!("cannot swap {} into place: {error}", target.display()),
                "keep the arena on a local disk",
            )
        })?;
        fs::remove_dir_all(draft)?;
    } else {
        fs::rename(draft, target)?;
    }
    Ok(fs::File::open(target.parent().unwrap_or(target))?.sync_all()?)
}

pub(crate) const FETCH_AGAIN: &str = "fetch the arena again";

pub(crate) const TELL: &str = "tell the arena's operator";

const MOST_LIST_BYTES: u64 = 128 << 20;

/// `None` if there is no such file.
pub(crate) fn read_json<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    let read = || {
        serde_json::from_slice(&at_most(path, MOST_LIST_BYTES, TELL)?)
            .map_err(|error| Error::input(error.to_string(), FETCH_AGAIN))
    };
    path.exists().then(read).transpose().map_err(|error| error.about(path.display()))
}
