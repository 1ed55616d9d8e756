//! Subjects, and the JSON that is sent on them.

use joust_core::{Digest, Error};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

/// The number after the `+` goes up whenever a job or a result changes its form.
pub const VERSION: &str = concat!(env!("CARGO_PKG_VERSION"), "+2");

pub const JOBS: &str = "JOUST_JOBS";
pub const RESULTS: &str = "JOUST_RESULTS";
pub const BUCKET: &str = "joust";
/// Every worker answers a request here.
pub const ROLL_CALL: &str = "joust.workers";

/// The consumer that a pack's workers share. Those of another version have another.
pub fn consumer(pack: &str) -> String {
    format!("{pack}-{}", VERSION.replace(['.', '+'], "-"))
}

pub fn job(pack: &str, id: &str) -> String {
    format!("joust.jobs.{}.{id}", consumer(pack))
}

pub fn result(id: &Digest) -> String {
    format!("joust.results.{id}")
}

/// Not stored.
pub fn news(id: &Digest) -> String {
    format!("joust.news.{id}")
}

/// A job or its result, with the content that it names.
pub struct Parcel {
    pub body: Box<RawValue>,
    pub blobs: Vec<Vec<u8>>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BlobLocation {
    Inline(#[serde(with = "hex")] Vec<u8>),
    /// In the object store.
    Stored(Digest),
}

#[derive(Serialize, Deserialize)]
pub struct Job {
    pub id: Digest,
    pub ack_seconds: u64,
    pub body: Box<RawValue>,
    pub blobs: Vec<BlobLocation>,
}

#[derive(Serialize, Deserialize)]
pub struct JobResult {
    pub id: Digest,
    pub version: String,
    pub worker: String,
    pub body: Box<RawValue>,
    pub blobs: Vec<BlobLocation>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum JobUpdate {
    Took,
    /// It has given the job back.
    Declined {
        worker: String,
        error: Error,
    },
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Worker {
    pub name: String,
    pub version: String,
    pub packs: Vec<String>,
    /// How many jobs it runs at once.
    pub slots: usize,
    pub running: usize,
    pub draining: bool,
}

pub fn bytes(value: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(value).expect("joust's types serialise")
}
