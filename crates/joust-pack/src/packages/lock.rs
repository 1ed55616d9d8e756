//! `joust.lock`: the exact releases that a bundle runs with. It names no registry.
//!
//! Anyone can write one, so nothing in it reaches a package manager unchecked.

use std::collections::BTreeSet;

use jiff::Timestamp;
use joust_core::{Bundle, Digest, Error, File, Result, text};
use serde::{Deserialize, Serialize};

use super::npm_files::{Manifest, NodeTree};
use super::wanted::{name_of, unhashed};

const FORMAT: u32 = 1;
const FIX: &str = "delete joust.lock, and `joust submission validate` writes it anew";

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Lock {
    pub format: u32,
    /// Names what the bundle's own files asked for.
    pub declared: Digest,
    pub age: Option<Age>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub python: Vec<Release>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub node: Option<NodeLock>,
}

/// Every install holds the registry to this date.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Age {
    pub days: u32,
    pub before: Timestamp,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Release {
    /// `name==version`, with a marker if only some machines need it.
    pub pin: String,
    /// Of its files for every machine.
    pub sha256: BTreeSet<Digest>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NodeLock {
    pub manifest: Manifest,
    pub packages: NodeTree,
}

impl Default for Lock {
    fn default() -> Self {
        Self { format: FORMAT, declared: Digest::of(""), age: None, python: Vec::new(), node: None }
    }
}

impl Lock {
    pub fn of(bundle: &Bundle) -> Result<Option<Self>> {
        let read = |file: &File| {
            let lock: Self = serde_json::from_str(text::utf8(file.bytes())?)
                .map_err(|error| Error::input(text::one_line(&error.to_string(), 200), FIX))?;
            lock.check().map(|()| lock)
        };
        let lock = bundle.file(Bundle::LOCK).map(read).transpose();
        lock.map_err(|error| Error::input(error.message, FIX).about(Bundle::LOCK))
    }

    pub fn check(&self) -> Result<()> {
        if self.format != FORMAT {
            return Err(Error::input("its format is from another joust", FIX));
        }
        for Release { pin, sha256 } in &self.python {
            name_of(pin)?;
            if sha256.is_empty() {
                return Err(unhashed(pin));
            }
        }
        self.node.iter().try_for_each(|node| node.manifest.check().and(node.packages.check()))
    }

    pub fn file(&self) -> File {
        File::plain(serde_json::to_string_pretty(self).expect("a lock serialises") + "\n")
    }
}
