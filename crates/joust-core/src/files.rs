//! Trees of files held in memory, with paths that cannot leave the tree.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{Error, Result, text};

pub type Files = BTreeMap<RelPath, File>;

/// New contents by path; `None` deletes the file.
pub type Changes = BTreeMap<RelPath, Option<File>>;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum File {
    Regular {
        #[serde(with = "serde_bytes")]
        bytes: Vec<u8>,
        executable: bool,
    },
    Symlink {
        target: String,
    },
}

impl File {
    pub fn plain(bytes: impl Into<Vec<u8>>) -> Self {
        Self::Regular { bytes: bytes.into(), executable: false }
    }

    /// The content as git stores it: for a link, its target.
    pub fn bytes(&self) -> &[u8] {
        match self {
            Self::Regular { bytes, .. } => bytes,
            Self::Symlink { target } => target.as_bytes(),
        }
    }
}

/// A relative path with `/` between its parts, and no `..` or `.git` among them.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct RelPath(String);

impl RelPath {
    const LONGEST: usize = 1024;
    const LONGEST_PART: usize = 255;

    /// For paths written in joust's own source.
    pub fn known(path: &str) -> Self {
        path.parse().expect("a built-in path is valid")
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn file_name(&self) -> &str {
        self.0.rsplit('/').next().unwrap_or_default()
    }

    /// The folders above the file, outermost first: `a`, `a/b`.
    pub fn folders(&self) -> impl Iterator<Item = Self> {
        self.0.match_indices('/').map(|(end, _)| Self(self.0[..end].to_owned()))
    }
}

impl FromStr for RelPath {
    type Err = Error;

    fn from_str(path: &str) -> Result<Self> {
        let parts: Vec<_> = path.split('/').filter(|part| !["", "."].contains(part)).collect();
        let fault = if path.starts_with('/') || parts.contains(&"..") {
            "leaves its folder"
        } else if parts.iter().any(|part| part.eq_ignore_ascii_case(".git")) {
            "reaches into `.git`"
        } else if parts.is_empty() {
            "is empty"
        } else if path.chars().any(char::is_control) {
            "holds a control character"
        } else if path.len() > Self::LONGEST
            || parts.iter().any(|part| part.len() > Self::LONGEST_PART)
        {
            "is too long"
        } else {
            return Ok(Self(parts.join("/")));
        };
        Err(Error::input(
            format!("the path `{}` {fault}", text::one_line(path, 200)),
            "name an ordinary file, by its path from the top folder",
        ))
    }
}

impl TryFrom<String> for RelPath {
    type Error = Error;

    fn try_from(path: String) -> Result<Self> {
        path.parse()
    }
}

impl AsRef<Path> for RelPath {
    fn as_ref(&self) -> &Path {
        self.0.as_ref()
    }
}

impl fmt::Display for RelPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}
