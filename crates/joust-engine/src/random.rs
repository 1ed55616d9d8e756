//! Randomness for secrets and names.

use joust_core::{Digest, Error, Result};

/// 256 bits that nobody can guess.
pub fn random() -> Result<Digest> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).map_err(|error| {
        Error::machine(format!("no random numbers: {error}"), "check the kernel's random source")
    })?;
    Ok(Digest(bytes))
}
