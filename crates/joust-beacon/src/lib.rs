//! Public randomness that nobody, the operator included, knows when a round locks.
//!
//! A drand chain signs each of its round numbers at a fixed time. There is only one valid signature
//! for each, so its hash cannot be chosen, and anyone can check it offline.

mod relay;

use blst::BLST_ERROR;
use blst::min_sig::{PublicKey, Signature};
use jiff::Timestamp;
use joust_core::settings::in_range;
use joust_core::{Digest, Error, Result};
use serde::{Deserialize, Serialize};

pub use crate::relay::Beacon;

/// The domain of drand's scheme `bls-unchained-g1-rfc9380`.
const DOMAIN: &[u8] = b"BLS_SIG_BLS12381G1_XMD:SHA-256_SSWU_RO_NUL_";
const QUICKNET_HASH: &str = "52db9ba70e0cc0f6eaf7803dd07447a1f5477735fd3f661792ba94600c84e971";
const QUICKNET_KEY: &str = "83cf0f2896adee7eb8b5f01fcad3912212c437e0073e911fb90022d3e760183c\
    8c4b450b6a0a6c3ac6a5776a2d1064510d1fec758c921cc22b0e17e63aaf4bcb\
    5ed66304de9cf809bd274ca73bab4af5a6e9c76a4bc09e76eae8991ef5ece45a";

/// The keys are those of a relay's `/info`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Chain {
    pub hash: Digest,
    #[serde(with = "hex")]
    pub public_key: Vec<u8>,
    /// Unix time.
    pub genesis_time: u32,
    /// Seconds.
    pub period: u32,
}

/// One of a chain's rounds, named before it is released.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BeaconRound {
    pub chain: Chain,
    pub round: u64,
}

/// A released round.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pulse {
    #[serde(with = "hex")]
    pub signature: Vec<u8>,
}

impl Chain {
    /// The League of Entropy's chain, with a round every three seconds.
    pub fn quicknet() -> Self {
        Self {
            hash: QUICKNET_HASH.parse().expect("it is hex"),
            public_key: hex::decode(QUICKNET_KEY).expect("it is hex"),
            genesis_time: 1_692_803_367,
            period: 3,
        }
    }

    fn check(&self) -> Result<()> {
        in_range("beacon.chain.period", self.period, 1..=3600)?;
        PublicKey::key_validate(&self.public_key).map(drop).map_err(|_| {
            let fix = "copy it from the /info of a chain whose scheme is bls-unchained-g1-rfc9380";
            Error::input("`beacon.chain.public_key` is not a key in BLS12-381's G2", fix)
        })
    }

    /// The first round that is released after `second`.
    fn round_after(&self, second: i64) -> u64 {
        let since = u64::try_from(second - i64::from(self.genesis_time));
        since.map_or(1, |since| since / u64::from(self.period) + 2)
    }
}

impl BeaconRound {
    pub fn released_at(&self) -> Timestamp {
        let since = self.round.saturating_sub(1).saturating_mul(self.chain.period.into());
        let second = i64::try_from(since.saturating_add(self.chain.genesis_time.into()));
        second.ok().and_then(|second| Timestamp::from_second(second).ok()).unwrap_or(Timestamp::MAX)
    }

    pub fn is_signed(&self, pulse: &Pulse) -> bool {
        let message = Digest::of(self.round.to_be_bytes()).0;
        let parsed = Signature::from_bytes(&pulse.signature)
            .ok()
            .zip(PublicKey::from_bytes(&self.chain.public_key).ok());
        parsed.is_some_and(|(signature, key)| {
            // The long form of the same signature would hash to other randomness.
            signature.compress()[..] == pulse.signature
                && signature.verify(true, &message, DOMAIN, &[], &key, true)
                    == BLST_ERROR::BLST_SUCCESS
        })
    }
}

impl Pulse {
    pub fn randomness(&self) -> Digest {
        Digest::of(&self.signature)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_real_quicknet_round_is_believed_for_that_round_and_in_that_form_only() {
        let signature = "b75c69d0b72a5d906e854e808ba7e2accb1542ac355ae486d591aa9d43765482e26cd02df835d3546d23c4b13e0dfc92";
        let pulse = Pulse { signature: hex::decode(signature).unwrap() };
        let round = |round| BeaconRound { chain: Chain::quicknet(), round };
        assert!(round(123).is_signed(&pulse) && !round(124).is_signed(&pulse));
        let long = Signature::from_bytes(&pulse.signature).unwrap().serialize().to_vec();
        assert!(!round(123).is_signed(&Pulse { signature: long }));

        let released = round(123).released_at().as_second();
        assert_eq!(released, 1_692_803_367 + 366);
        assert_eq!([-1, 0].map(|late| Chain::quicknet().round_after(released + late)), [123, 124]);
    }
}
