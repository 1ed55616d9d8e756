//! Reads a stranger's input, which may be a pipe or have no end.

use std::io::Read;

use crate::{Error, Result};

/// `size` is what the source says that it holds, or 0. `fix` is for one of more than `most` bytes.
pub fn read(source: impl Read, size: u64, most: u64, fix: &str) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if size <= most {
        bytes.reserve_exact(size as usize);
        source.take(most + 1).read_to_end(&mut bytes)?;
    }
    if size.max(bytes.len() as u64) > most {
        return Err(Error::input(format!("over the size limit of {} MB", most >> 20), fix));
    }
    Ok(bytes)
}
