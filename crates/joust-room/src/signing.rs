//! What shows that a request is the operator's, and is fresh.

use joust_core::{Error, Result};
use ring::hmac;
use serde::{Deserialize, Serialize};

pub const LIFETIME_SECONDS: i64 = 1200;
pub const SKEW_SECONDS: i64 = 30;

/// Shared by an arena and its room.
pub struct Secret(hmac::Key);

impl Secret {
    pub fn new(secret: &str) -> Self {
        Self(hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes()))
    }

    pub fn read(variable: &str) -> Result<Self> {
        let secret = std::env::var(variable).unwrap_or_default();
        match secret.trim() {
            "" => Err(Error::input(
                "the variable that `room.secret_env` names is unset or empty",
                "export the secret that the arena and its room share, by default as JOUST_ROOM_SECRET",
            )),
            secret => Ok(Self::new(secret)),
        }
    }

    pub(crate) fn sign(&self, bytes: &[u8]) -> String {
        hex::encode(hmac::sign(&self.0, bytes))
    }

    pub(crate) fn has_signed(&self, bytes: &[u8], signature: &[u8]) -> bool {
        hex::decode(signature).is_ok_and(|tag| hmac::verify(&self.0, bytes, &tag).is_ok())
    }
}

/// The fields that every request has. Times are Unix seconds.
#[derive(Serialize, Deserialize)]
pub struct Window {
    #[serde(with = "hex")]
    pub nonce: Vec<u8>,
    pub issued_at: i64,
    pub expires_at: i64,
}

impl Window {
    pub fn check(&self, now: i64) -> Result<(), &'static str> {
        let lifetime = self.expires_at.saturating_sub(self.issued_at);
        Err(match () {
            () if !(8..=32).contains(&self.nonce.len()) => "the nonce is not 8 to 32 bytes",
            () if !(1..=LIFETIME_SECONDS).contains(&lifetime) => {
                "the request's lifetime is not 1 to 1200 seconds"
            }
            () if self.issued_at > now + SKEW_SECONDS => "the request is from the future",
            () if self.expires_at < now - SKEW_SECONDS => "the request has expired",
            () => return Ok(()),
        })
    }
}
