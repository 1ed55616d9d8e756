//! What a lane keeps to itself. Each is made the first time that it is needed.

use joust_core::{Digest, Result};
use joust_record::{Aliases, SigningKey};

use crate::arena::lane::Lane;
use crate::random::random;

pub(crate) const SIGNING_KEY: &str = "signing key";

/// One key signs for the whole arena.
pub(crate) fn signing_key(lane: &Lane) -> Result<SigningKey> {
    lane.ledger().secret(SIGNING_KEY, random()?).map(SigningKey::new)
}

pub fn public_key(lane: &Lane) -> Result<joust_record::PublicKey> {
    signing_key(lane).map(|key| key.public())
}

pub(crate) fn aliases(lane: &Lane) -> Result<Aliases> {
    lane.ledger().secret(&format!("veil {}", lane.name), random()?).map(Aliases)
}

/// The secret of the round that follows `earlier` rounds in this lane.
pub(crate) fn draw_secret(lane: &Lane, earlier: usize) -> Result<Digest> {
    secret_or(lane, earlier, random()?)
}

/// Makes the first round's draw repeatable, if nothing is committed to yet.
pub fn choose_first_secret(lane: &Lane, secret: Digest) -> Result<()> {
    secret_or(lane, 0, secret).map(drop)
}

fn secret_or(lane: &Lane, earlier: usize, fresh: Digest) -> Result<Digest> {
    lane.ledger().secret(&format!("draw {} {earlier}", lane.name), fresh)
}

/// Chooses the faults that are minted, and hides them in their problems' ids.
pub fn minting(lane: &Lane) -> Result<Digest> {
    lane.ledger().secret(&format!("mint {}", lane.name), random()?)
}
