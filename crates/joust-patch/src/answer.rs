//! A patch trial's answer.

use std::path::Path;

use joust_core::{Error, Result};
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

    /// A diff as `git apply` wants it.
    pub fn bytes_of(diff: &str) -> Vec<u8> {
        diff::to_bytes(diff).into_owned()
    }

    /// Reads a patch file.
    pub fn read(path: &Path) -> Result<Self> {
        let read = || {
            if !path.exists() || path.is_dir() {
                return Err(Error::missing("no such file", "give the path of a unified diff"));
            }
            let bytes = joust_pack::read::at_most(path, diff::MOST_BYTES, diff::SHRINK)?;
            // PowerShell's `>` writes this.
            if bytes.starts_with(b"\xff\xfe") {
                return Err(Error::input(
                    "it is UTF-16, not UTF-8",
                    "write it with `git diff --output=FILE`",
                ));
            }
            let text = diff::from_bytes(&bytes);
            Ok(Self::from_diff(text.trim_start_matches('\u{feff}').to_owned()))
        };
        read().map_err(|error| error.about(path.display()))
    }
}
