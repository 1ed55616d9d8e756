//! joust's own route, `POST /v1/solve`.

use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use joust_core::Digest;
use joust_gateway::Share;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::attest::Quote;
use crate::signing::Window;
use crate::{Details, Ending, Subject};

pub const ROUTE: &str = "/v1/solve";
/// The header that holds the ticket.
pub const TICKET: &str = "x-joust-ticket";
pub const MOST_REQUEST_BYTES: usize = 128 << 20;
pub const MOST_REPLY_BYTES: u64 = 320 << 20;

/// It is what is signed, so a stranger's body is never read.
#[derive(Serialize, Deserialize)]
pub struct Ticket {
    #[serde(flatten)]
    pub window: Window,
    pub body_sha256: Digest,
}

#[derive(Serialize, Deserialize)]
pub struct Request {
    pub subject: Subject,
    pub problem: Base64,
    pub bundle: String,
    pub sealed_key: Option<String>,
    /// What the trial may spend of the operator's money, if that is capped.
    pub share: Option<Share>,
}

#[derive(Serialize, Deserialize)]
pub struct Reply {
    pub ending: Ending,
    pub details: Details,
    pub artifacts: Artifacts,
    /// What is left of the share.
    pub rest: Option<Share>,
    #[serde(flatten)]
    pub quote: Quote,
}

/// `GET /pubkey`
#[derive(Serialize, Deserialize)]
pub struct PublicKeyReply {
    #[serde(with = "hex")]
    pub pubkey: Vec<u8>,
    #[serde(flatten)]
    pub quote: Quote,
}

/// What a solve leaves, by name.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Artifacts(BTreeMap<String, Base64>);

impl Artifacts {
    pub fn insert(&mut self, name: &str, bytes: Vec<u8>) {
        self.0.insert(name.to_owned(), Base64(bytes));
    }

    pub fn get(&self, name: &str) -> Option<&[u8]> {
        self.0.get(name).map(|bytes| &*bytes.0)
    }

    pub fn hashes(&self) -> BTreeMap<String, Digest> {
        self.0.iter().map(|(name, bytes)| (name.clone(), Digest::of(&bytes.0))).collect()
    }

    pub fn into_blobs(self) -> Vec<Vec<u8>> {
        self.0.into_values().map(|bytes| bytes.0).collect()
    }
}

#[derive(Clone)]
pub struct Base64(pub Vec<u8>);

impl Serialize for Base64 {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&STANDARD.encode(&self.0))
    }
}

impl<'de> Deserialize<'de> for Base64 {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        STANDARD.decode(String::deserialize(deserializer)?).map(Self).map_err(D::Error::custom)
    }
}
