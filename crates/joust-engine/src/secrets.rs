//! What a lane keeps to itself. Each is made the first time that it is needed.

use joust_core::{Digest, Error, Result};
use joust_record::{SigningKey, Veil};

use crate::Lane;

pub(crate) const SIGNING_KEY: &str = "signing key";

/// 256 bits that nobody can guess.
pub fn random() -> Result<Digest> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).map_err(|error| {
        Error::machine(format!("no random numbers: {error}"), "check the kernel's random source")
    })?;
    Ok(Digest(bytes))
}

impl Lane<'_> {
    /// One key signs for the whole arena.
    pub(crate) fn signing_key(&self) -> Result<SigningKey> {
        self.ledger().secret(SIGNING_KEY, random()?).map(SigningKey::new)
    }

    pub fn public_key(&self) -> Result<joust_record::PublicKey> {
        self.signing_key().map(|key| key.public())
    }

    pub(crate) fn veil(&self) -> Result<Veil> {
        self.ledger().secret(&format!("veil {}", self.name), random()?).map(Veil)
    }

    /// The secret of the round that follows `earlier` rounds in this lane.
    pub(crate) fn draw_secret(&self, earlier: usize) -> Result<Digest> {
        self.secret_or(earlier, random()?)
    }

    /// Makes the first round's draw repeatable, if nothing is committed to yet.
    pub fn choose_first_secret(&self, secret: Digest) -> Result<()> {
        self.secret_or(0, secret).map(drop)
    }

    fn secret_or(&self, earlier: usize, fresh: Digest) -> Result<Digest> {
        self.ledger().secret(&format!("draw {} {earlier}", self.name), fresh)
    }
}
