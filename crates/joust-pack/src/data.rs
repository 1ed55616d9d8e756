//! JSON that only its pack understands.

use joust_core::{Digest, Error, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// A problem, an answer or a grader's evidence. The engine only stores it and hands it back.
#[derive(Clone, Debug, PartialEq)]
pub struct Data(pub Vec<u8>);

impl Data {
    pub fn of(value: &impl Serialize) -> Self {
        Self(serde_json::to_vec(value).expect("joust's types serialise"))
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_slice(&self.0).map_err(|error| {
            Error::machine(
                format!("stored data {} cannot be read: {error}", self.digest().short()),
                "use the release of joust that wrote it, or a later one",
            )
        })
    }

    pub fn digest(&self) -> Digest {
        Digest::of(&self.0)
    }
}
