//! The scores that a pool came with.

use joust_core::{Result, text};
use serde::{Deserialize, Deserializer, Serialize, de};

/// The names are those of gitminer's `meta.json`. DAS is Gittensor's data service.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RecordedScores {
    /// The reference's quality, from `baselines.json`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub baseline: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none", deserialize_with = "figure")]
    pub das_score: Option<f64>,
    /// The reference's quality, as the validator found it.
    #[serde(skip_serializing_if = "Option::is_none", deserialize_with = "figure")]
    pub das_base_score: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none", deserialize_with = "figure")]
    pub das_token_score: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none", deserialize_with = "figure")]
    pub das_structural_score: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub das_total_nodes: Option<u64>,
    /// Replaces the lane's `saturation` for this problem.
    #[serde(skip_serializing_if = "Option::is_none", deserialize_with = "figure")]
    pub src_tok_saturation_scale: Option<f64>,
}

/// DAS writes its decimals as strings.
pub fn figure<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<f64>, D::Error> {
    let written = match serde_json::Value::deserialize(deserializer)? {
        serde_json::Value::Null => return Ok(None),
        serde_json::Value::String(text) if text.trim().is_empty() => return Ok(None),
        serde_json::Value::String(text) => text,
        other => other.to_string(),
    };
    match written.trim().parse() {
        Ok(figure @ 0.0..=1e12) => Ok(Some(figure)),
        _ => Err(de::Error::custom(format!(
            "`{}` is not a number of 0 or more",
            text::one_line(&written, 50)
        ))),
    }
}
