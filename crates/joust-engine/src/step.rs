//! The units of work. A step names all that can change its result, so its digest is its key.

use joust_core::{Author, Digest, Grade, Limits, ProblemId, Quoted, Usage};
use joust_gateway::Pin;
use joust_pack::PackId;
use serde::{Deserialize, Serialize};

/// What every step on one problem depends on.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Setting {
    pub problem: Digest,
    pub environment: Digest,
    pub pack: PackId,
    pub sandboxed: bool,
    /// The id of the image that jobs run in, under the container backend.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub image: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(tag = "step", rename = "verify")]
pub struct Verify {
    pub setting: Setting,
    pub limits: Limits,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum VerifyResult {
    Usable { criteria: Digest, summary: String },
    SetAside(String),
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(tag = "step", rename = "solve")]
pub struct Solve {
    pub setting: Setting,
    pub bundle: Digest,
    pub agent_environment: Digest,
    pub model: Pin,
    pub limits: Limits,
    /// Tells apart tries that must not share their luck, such as a king's in two rounds.
    pub replica: String,
    /// An earlier answer, and the evidence against it.
    pub repair: Option<(Digest, Digest)>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub room: Option<RoomStep>,
}

/// For a solve that a room must run.
#[derive(Clone, Serialize, Deserialize)]
pub struct RoomStep {
    /// Names what the lane asks of the room.
    pub trust: Digest,
    /// What the report calls the problem.
    pub shown_as: ProblemId,
    /// Whose sealed key pays, if not the operator's. The key itself is left out, so that sealing
    /// again draws no new luck.
    pub payer: Option<Author>,
}

#[derive(Serialize, Deserialize)]
pub struct SolveResult {
    pub answer: Option<Digest>,
    /// Why there is no answer.
    pub fault: Option<String>,
    /// Whether that is because it asked for another model.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub substituted: bool,
    /// Or because its sealed key did not pay.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub key_failed: bool,
    pub usage: Usage,
    pub exchanges: Digest,
    pub log: Digest,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub room: Option<Quoted>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(tag = "step", rename = "grade")]
pub struct GradeStep {
    pub setting: Setting,
    pub criteria: Digest,
    pub answer: Digest,
    pub limits: Limits,
    /// Set for practice, which always runs afresh. Rounds share the grade of an answer.
    pub replica: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub judge: Option<Pin>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_control: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_thorough: bool,
}

#[derive(Serialize, Deserialize)]
pub struct GradeResult {
    pub grade: Grade,
    pub evidence: Option<Digest>,
    /// What the judge used.
    #[serde(default)]
    pub usage: Usage,
}

/// A result as the ledger keeps it.
#[derive(Serialize, Deserialize)]
pub struct Counted<T> {
    #[serde(flatten)]
    pub result: T,
    pub retries: u32,
}

/// What a log or a bill says of any step's result.
pub trait Outcome {
    const KIND: &str;

    fn usage(&self) -> Usage {
        Usage::default()
    }
}

impl Outcome for VerifyResult {
    const KIND: &str = "verify";
}

impl Outcome for SolveResult {
    const KIND: &str = "solve";

    fn usage(&self) -> Usage {
        self.usage
    }
}

impl Outcome for GradeResult {
    const KIND: &str = "grade";

    fn usage(&self) -> Usage {
        self.usage
    }
}
