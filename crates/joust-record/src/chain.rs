//! `lanes/<lane>/chain.json`: what the operator has pledged, each part before it could matter.

use std::path::{Path, PathBuf};

use joust_core::{Digest, LaneName};
use serde::{Deserialize, Serialize};

use crate::PublicKey;

#[derive(Serialize, Deserialize)]
pub struct Chain {
    pub format: u32,
    pub lane: LaneName,
    pub public_key: PublicKey,
    /// The bundle that holds the crown. No report covers a king that has only been seated.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub king: Option<Digest>,
    /// The hash of the secret that the next round to lock will draw from.
    pub next_commitment: Digest,
    pub rounds: Vec<ChainRound>,
}

/// A round is listed from the moment it locks.
#[derive(Serialize, Deserialize)]
pub struct ChainRound {
    pub round: u32,
    pub commitment: Digest,
    /// The fingerprints of its lock and, once it is over, of its report.
    pub lock: Digest,
    pub report: Option<Digest>,
}

impl Chain {
    /// The lane's chain if it is as its own key signed it, or else why not.
    pub fn read(arena: &Path, lane: &LaneName) -> joust_core::Result<Result<Self, String>> {
        let path = Self::path(arena, lane);
        Ok(super::opened::read::<Self>(&path)?.and_then(|opened| {
            let chain = opened.document;
            let is_sound = opened.signer == Some(chain.public_key) && chain.lane == *lane;
            is_sound
                .then_some(chain)
                .ok_or_else(|| format!("{} has changed since it was signed", path.display()))
        }))
    }

    pub fn path(arena: &Path, lane: &LaneName) -> PathBuf {
        crate::files::lane_file(arena, lane, "chain.json")
    }
}
