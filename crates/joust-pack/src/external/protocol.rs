//! What joust and a pack's program say to each other: one JSON object each way, in each process.

use std::collections::BTreeMap;

use joust_core::{Difficulty, Metrics, ProblemId, RelPath, Score};
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Serialize)]
#[serde(tag = "request", rename_all = "snake_case")]
pub enum Request<'a> {
    List { pool: Option<&'a str> },
    Grade { problem: &'a Listed, answer: &'a Value },
}

#[derive(Deserialize)]
pub struct List {
    pub problems: Vec<Listed>,
}

#[derive(Serialize, Deserialize)]
pub struct Listed {
    pub id: ProblemId,
    #[serde(default)]
    pub title: String,
    /// With `files`, all that an agent sees.
    pub question: Value,
    #[serde(default)]
    pub files: BTreeMap<RelPath, String>,
    /// For the grader alone.
    #[serde(default)]
    pub key: Value,
    pub reference: Value,
    #[serde(default)]
    pub category: String,
    #[serde(default)]
    pub difficulty: Difficulty,
}

#[derive(Serialize, Deserialize)]
pub struct Marked {
    pub score: Score,
    #[serde(default)]
    pub metrics: Metrics,
    pub reason: Option<String>,
    /// May quote the key.
    pub evidence: Option<String>,
}
