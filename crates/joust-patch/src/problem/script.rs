//! How a problem from another benchmark runs its own tests.

use std::collections::BTreeMap;

use joust_core::{Files, Limits};
use serde::{Deserialize, Serialize};

pub type Variables = BTreeMap<String, String>;

/// A benchmark's own way to run its tests, in an image.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Script {
    Harbor(Box<HarborTask>),
    SweBench(Harness),
}

#[derive(Serialize, Deserialize)]
pub struct HarborTask {
    /// Without one, the image is built from `environment`.
    pub image: Option<String>,
    pub environment: Files,
    pub tests: Files,
    pub solution: Files,
    pub workdir: Option<String>,
    pub env: Variables,
    pub verifier_env: Variables,
    pub solution_env: Variables,
    pub agent_seconds: Option<f64>,
    pub verifier_seconds: Option<f64>,
    pub memory_mb: Option<u64>,
    pub storage_mb: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub separate: Option<SeparateVerifier>,
}

/// A verifier that has a container of its own.
#[derive(Serialize, Deserialize)]
pub struct SeparateVerifier {
    /// Without one, the image is built from `tests/Dockerfile`, or else is the task's own.
    pub image: Option<String>,
    /// The paths of what it is given of the agent's work. With none, the whole working folder.
    pub artifacts: Vec<String>,
}

impl HarborTask {
    /// The lane's limits, lowered where the task's own are lower.
    pub fn limits(&self, lane: &Limits) -> Limits {
        let time = |own: Option<f64>, lane: u32| {
            own.map_or(lane, |own| (own.ceil() as u32).clamp(1, lane.max(1)))
        };
        let size = |own: Option<u64>, lane: u64| own.map_or(lane, |own| own.min(lane));
        Limits {
            seconds: time(self.agent_seconds, lane.seconds),
            grade_seconds: time(self.verifier_seconds, lane.grade_seconds),
            memory_mb: size(self.memory_mb, lane.memory_mb),
            disk_mb: size(self.storage_mb, lane.disk_mb),
            ..*lane
        }
    }
}

/// How SWE-bench's own harness runs an instance.
#[derive(Serialize, Deserialize)]
pub struct Harness {
    pub image: String,
    pub eval_script: String,
    pub log_parser: String,
}
