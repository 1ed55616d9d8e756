//! Reads a `challenge_summary.json`.

use std::path::{Path, PathBuf};

use joust_core::{Error, Result};
use joust_engine::round::Exhibition;
use serde::Deserialize;
use serde_json::Value;

use crate::kata::file;

/// What later commands read of a `challenge_summary.json`.
#[derive(Deserialize)]
pub struct Challenge {
    pub mode: String,
    pub validator_model: String,
    pub candidate_artifact: PathBuf,
    pub king_artifact_hash: String,
    pub candidate_artifact_hash: String,
    pub primary_pool_fingerprint: Option<String>,
    pub promotion_ready: bool,
    pub promotion_reason: String,
    /// Absent if Kata wrote it.
    pub exhibition: Option<Exhibition>,
}

impl Challenge {
    pub fn read(path: &Path) -> Result<Self> {
        let fix = "give the challenge_summary.json that `submission evaluate` or `round` wrote";
        file::read(path, fix)?
            .ok_or_else(|| Error::missing(format!("{}: no such file", path.display()), fix))
    }
}

/// `first` with the fields of `second`.
pub(crate) fn joined(mut first: Value, second: Value) -> Value {
    if let (Value::Object(fields), Value::Object(more)) = (&mut first, second) {
        fields.extend(more);
    }
    first
}
