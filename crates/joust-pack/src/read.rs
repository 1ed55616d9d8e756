//! Reads a stranger's file.

use std::path::Path;

use joust_core::{Result, capped};

/// `fix` is for a file that is larger than `most` bytes.
pub fn at_most(path: &Path, most: u64, fix: &str) -> Result<Vec<u8>> {
    let file = fs_err::File::open(path)?;
    capped::read(&file, file.metadata()?.len(), most, fix)
}
