//! A patch trial's answer.

use std::path::Path;

use fs_err as fs;
use joust_core::{Error, Result, text};
use serde::{Deserialize, Serialize};

use crate::diff;

#[derive(Debug, Serialize, Deserialize)]
pub struct Answer {
    pub diff: String,
    #[serde(default)]
    pub reasoning: String,
}

impl Answer {
    pub fn from_diff(diff: String) -> Self {
        Self { diff, reasoning: String::new() }
    }

    /// Reads a patch file.
    pub fn read(path: &Path) -> Result<Self> {
        let read = || {
            if !path.exists() || path.is_dir() {
                return Err(Error::missing("no such file", "give the path of a unified diff"));
            }
            if fs::metadata(path)?.len() > diff::MOST_BYTES {
                return Err(diff::too_large());
            }
            Ok(Self::from_diff(text::utf8(&fs::read(path)?)?.to_owned()))
        };
        read().map_err(|error| error.about(path.display()))
    }
}
