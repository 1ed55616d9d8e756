//! The published list of a lane's practice problems.

use joust_core::{Digest, Facets, ProblemId};
use serde::{Deserialize, Serialize};

pub const INDEX: &str = "practice.json";

pub const FOLDER: &str = "practice";

#[derive(Serialize, Deserialize)]
pub struct Index {
    pub format: u32,
    pub problems: Vec<IndexRow>,
}

#[derive(Serialize, Deserialize)]
pub struct IndexRow {
    pub id: ProblemId,
    pub title: String,
    /// Of `practice/<id>.json`.
    pub sha256: Digest,
    pub weight: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub same_as: Option<ProblemId>,
    #[serde(flatten)]
    pub facets: Facets,
}
