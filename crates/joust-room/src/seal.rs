//! A provider key that only a room can read, and only for one bundle.

use std::collections::BTreeMap;

use ecies::{PublicKey, SecretKey};
use joust_core::{Bundle, Digest, Error, Result};
use joust_gateway::Key;
use serde::{Deserialize, Serialize};

use crate::labels::Labels;

const LONGEST_KEY: usize = 8192;
/// Hex digits. There is room for the longest key with every character escaped.
const LONGEST_SEALED: usize = 64 << 10;

/// Why a contestant's key did not pay for a trial.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum KeyFault {
    Absent,
    Unreadable,
    NotBoundToBundle,
    OtherProvider,
    Rejected,
    OutOfCredit,
    Throttled,
}

impl KeyFault {
    pub fn words(self) -> &'static str {
        match self {
            Self::Absent => "the entry has no sealed key",
            Self::Unreadable => "the room cannot open the sealed key",
            Self::NotBoundToBundle => "the key was sealed for other files",
            Self::OtherProvider => "the key was sealed for another provider",
            Self::Rejected => "the provider rejects the sealed key",
            Self::OutOfCredit => "the sealed key has no credit",
            Self::Throttled => "the provider throttles the sealed key",
        }
    }
}

/// Both versions of the plaintext. Each has exactly its own fields.
#[derive(Serialize, Deserialize)]
#[serde(untagged, deny_unknown_fields)]
enum Plain {
    One {
        version: u8,
        provider: String,
        api_key: String,
        bundle_binding: Digest,
    },
    Two {
        version: u8,
        credential_profile: String,
        credentials: BTreeMap<String, Credential>,
        bundle_binding: Digest,
    },
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Credential {
    api_key: String,
}

/// What a `sealed_inference_key` holds.
pub fn seal(
    labels: &Labels,
    room: &[u8],
    provider: &str,
    key: &str,
    bundle: &Bundle,
) -> Result<String> {
    if key.len() > LONGEST_KEY || Key::of(key).is_none() {
        return Err(Error::input(
            "the key is empty or too long, or holds a space, a line break or a non-ASCII letter",
            "give the key alone",
        ));
    }
    let plain = Plain::One {
        version: 1,
        provider: provider.to_owned(),
        api_key: key.to_owned(),
        bundle_binding: labels.binding(bundle),
    };
    let sealed = ecies::encrypt(room, &serde_json::to_vec(&plain).expect("it serialises"));
    sealed.map(hex::encode).map_err(|_| {
        Error::machine("the room's public key is not a point on secp256k1", "tell its operator")
    })
}

/// The room's own secret.
pub struct SealingKey(SecretKey);

impl SealingKey {
    pub fn new(secret: &Digest) -> Result<Self> {
        SecretKey::parse_slice(&secret.0)
            .map(Self)
            .map_err(|_| Error::machine("the room's secret is no secp256k1 key", "make another"))
    }

    pub fn public(&self) -> [u8; 33] {
        PublicKey::from_secret_key(&self.0).serialize_compressed()
    }

    pub fn decrypt(&self, sealed: &str) -> Option<Vec<u8>> {
        let bytes = hex::decode(Some(sealed).filter(|it| it.len() <= LONGEST_SEALED)?).ok()?;
        ecies::decrypt(&self.0.serialize(), &bytes).ok()
    }

    pub fn open(&self, sealed: &str, provider: &str, binding: Digest) -> Result<Key, KeyFault> {
        let sealed = sealed.trim_start_matches('\u{feff}').trim();
        if sealed.is_empty() {
            return Err(KeyFault::Absent);
        }
        let plain = self.decrypt(sealed).and_then(|plain| serde_json::from_slice(&plain).ok());
        let (mut keys, bound_to) = match plain {
            Some(Plain::One { version: 1, provider, api_key, bundle_binding }) => {
                ([(provider, Credential { api_key })].into(), bundle_binding)
            }
            Some(Plain::Two { version: 2, credentials, bundle_binding, .. })
                if credentials.values().all(|it| it.api_key.len() >= 16) =>
            {
                (credentials, bundle_binding)
            }
            _ => return Err(KeyFault::Unreadable),
        };
        if bound_to != binding {
            return Err(KeyFault::NotBoundToBundle);
        }
        let key =
            keys.remove(provider).filter(|_| keys.is_empty()).ok_or(KeyFault::OtherProvider)?;
        Key::of(&key.api_key)
            .filter(|_| key.api_key.len() <= LONGEST_KEY)
            .ok_or(KeyFault::Unreadable)
    }
}
