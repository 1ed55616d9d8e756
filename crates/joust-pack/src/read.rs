//! Reads a stranger's file, which may be a pipe or have no end.

use std::{io::Read, path::Path};

use joust_core::{Error, Result};

/// `fix` is for a file that is larger than `most` bytes.
pub fn at_most(path: &Path, most: u64, fix: &str) -> Result<Vec<u8>> {
    let file = fs_err::File::open(path)?;
    let size = file.metadata()?.len();
    let mut bytes = Vec::new();
    if size <= most {
        bytes.reserve_exact(size as usize);
        file.take(most + 1).read_to_end(&mut bytes)?;
    }
    if size.max(bytes.len() as u64) > most {
        return Err(Error::input(format!("over the size limit of {} MB", most >> 20), fix));
    }
    Ok(bytes)
}
