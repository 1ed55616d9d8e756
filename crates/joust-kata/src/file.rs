//! Kata's JSON files.

use std::path::Path;

use fs_err as fs;
use joust_core::{Error, Result, text};
use joust_engine::publish;
use serde::{Serialize, de::DeserializeOwned};

const MOST_MB: u64 = 16;

/// `None` if there is no such file.
pub fn read<T: DeserializeOwned>(path: &Path, fix: &str) -> Result<Option<T>> {
    let read = || {
        if !path.is_file() || fs::metadata(path)?.len() > MOST_MB << 20 {
            return Err(Error::input(format!("not a file of at most {MOST_MB} MB"), fix));
        }
        serde_json::from_str(text::utf8(&fs::read(path)?)?)
            .map_err(|error| Error::input(error.to_string(), fix))
    };
    path.exists().then(read).transpose().map_err(|error| error.about(path.display()))
}

pub fn write(path: &Path, value: &impl Serialize) -> Result<()> {
    publish::write(path, &publish::json(value))
}
