//! What a pool holds, before it is read.

use std::path::PathBuf;

/// A problem found in a pool, not yet read.
pub struct Found {
    pub name: String,
    pub path: PathBuf,
}
