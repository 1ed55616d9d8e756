//! Signed JSON. A signature covers the canonical form (RFC 8785) of all else in its document, so
//! reformatting changes nothing, and any language can check it.

use std::fmt;
use std::str::FromStr;

use joust_core::Digest;
use ring::signature::{ED25519, Ed25519KeyPair, KeyPair, UnparsedPublicKey};
use serde::{Deserialize, Serialize};
use serde_json::Value;

const FIELD: &str = "signature";

/// The SHA-256 of a value's canonical JSON.
pub fn fingerprint(value: &impl Serialize) -> Digest {
    Digest::of(serde_json_canonicalizer::to_vec(value).expect("joust's types serialise"))
}

/// Ed25519.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct PublicKey(Digest);

pub struct SigningKey(Ed25519KeyPair);

#[derive(Serialize, Deserialize)]
struct Signature {
    key: PublicKey,
    /// Of the document's fingerprint, as 32 bytes.
    #[serde(with = "hex")]
    ed25519: Vec<u8>,
}

impl SigningKey {
    pub fn new(seed: Digest) -> Self {
        Self(Ed25519KeyPair::from_seed_unchecked(&seed.0).expect("any 32 bytes are a seed"))
    }

    pub fn public(&self) -> PublicKey {
        PublicKey(Digest(self.0.public_key().as_ref().try_into().expect("a key has 32 bytes")))
    }

    /// The document with its signature, as a file, and its fingerprint.
    pub fn sign(&self, document: &impl Serialize) -> (Vec<u8>, Digest) {
        #[derive(Serialize)]
        struct SignedDocument<'a, T> {
            #[serde(flatten)]
            document: &'a T,
            signature: Signature,
        }
        let fingerprint = fingerprint(document);
        let signature = Signature {
            key: self.public(),
            ed25519: self.0.sign(&fingerprint.0).as_ref().to_vec(),
        };
        (crate::files::json(&SignedDocument { document, signature }), fingerprint)
    }
}

/// Takes the signature out of a document. Gives the fingerprint of the rest, and the key that
/// signed it if the signature holds.
pub fn open(document: &mut Value) -> (Digest, Option<PublicKey>) {
    let signature = document.as_object_mut().and_then(|fields| fields.remove(FIELD));
    let fingerprint = fingerprint(document);
    let holds = |Signature { key, ed25519 }: &Signature| {
        UnparsedPublicKey::new(&ED25519, key.0.0).verify(&fingerprint.0, ed25519).is_ok()
    };
    let signature = signature.and_then(|signature| serde_json::from_value(signature).ok());
    (fingerprint, signature.filter(holds).map(|signature| signature.key))
}

impl FromStr for PublicKey {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.parse().map(Self)
    }
}

impl fmt::Display for PublicKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
