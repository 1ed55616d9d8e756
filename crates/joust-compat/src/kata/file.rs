//! Kata's JSON files.

use std::path::Path;

use joust_core::{Error, Result, text};
use joust_engine::arena::files;
use serde::Serialize;
use serde::de::DeserializeOwned;

const MOST_BYTES: u64 = 16 << 20;

/// `None` if there is no such file.
pub fn read<T: DeserializeOwned>(path: &Path, fix: &str) -> Result<Option<T>> {
    let read = || {
        if !path.is_file() {
            return Err(Error::input("not a file", fix));
        }
        serde_json::from_str(text::utf8(&joust_pack::read::at_most(path, MOST_BYTES, fix)?)?)
            .map_err(|error| Error::input(error.to_string(), fix))
    };
    path.exists().then(read).transpose().map_err(|error| error.about(path.display()))
}

pub fn write(path: &Path, value: &impl Serialize) -> Result<()> {
    files::write(path, &files::json(value))
}
