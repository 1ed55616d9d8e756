//! `lanes/<lane>/chain.json`: what the operator has pledged, each part before it could matter.

use std::path::{Path, PathBuf};

use joust_core::{Digest, LaneName};
use serde::{Deserialize, Serialize};

use super::PublicKey;

#[derive(Serialize, Deserialize)]
pub struct Chain {
    pub format: u32,
    pub lane: LaneName,
    pub public_key: PublicKey,
    /// The hash of the secret that the next round to lock will draw from.
    pub next_commitment: Digest,
    pub rounds: Vec<Chained>,
}

/// A round is listed from the moment it locks.
#[derive(Serialize, Deserialize)]
pub struct Chained {
    pub round: u32,
    pub commitment: Digest,
    /// The fingerprints of its lock and, once it is over, of its report.
    pub lock: Digest,
    pub report: Option<Digest>,
}

impl Chain {
    pub fn path(arena: &Path, lane: &LaneName) -> PathBuf {
        crate::publish::lane_file(arena, lane, "chain.json")
    }
}
