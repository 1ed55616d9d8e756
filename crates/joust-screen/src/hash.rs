//! Quick hashes that are the same in every run, since fingerprints are stored.

use xxhash_rust::xxh3::xxh3_64;

pub fn of(bytes: impl AsRef<[u8]>) -> u64 {
    xxh3_64(bytes.as_ref())
}

pub fn pair(first: u64, second: u64) -> u64 {
    of((u128::from(first) << 64 | u128::from(second)).to_le_bytes())
}

/// In order.
pub fn all(parts: impl IntoIterator<Item = u64>) -> u64 {
    parts.into_iter().fold(1, pair)
}
