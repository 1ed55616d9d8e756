//! What a room's quote says of one solve. It has two layers, so that a round on held-out problems
//! can publish the statement and keep the details.

use joust_core::FaultKind;
use std::collections::BTreeMap;

use joust_core::{Digest, Doubt, LaneName, Limits, ProblemId, Usage};
use joust_gateway::Pin;
use serde::{Deserialize, Serialize};

use crate::{Artifacts, KeyFault};

/// What the arena asked for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Subject {
    pub lane: LaneName,
    /// As the round's report names it.
    pub problem: ProblemId,
    pub replica: String,
    pub bundle: Digest,
    /// Its name and version.
    pub pack: (String, u32),
    pub model: Pin,
    pub limits: Limits,
    /// The hash of the sealed key that pays. Without one, the operator does.
    pub sealed_key: Option<Digest>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    Answered,
    NoAnswer,
    /// The agent asked for another model.
    Substituted,
    KeyFailed(KeyFault),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Statement {
    pub nonce: Digest,
    pub subject: Subject,
    pub ending: Ending,
    pub details: Digest,
}

/// All that could give a held-out problem away.
#[derive(Clone, Serialize, Deserialize)]
pub struct Details {
    /// Keeps the rest from being guessed from its hash.
    pub salt: Digest,
    pub problem: Digest,
    pub agent_environment: Digest,
    pub usage: Usage,
    /// Why there is no answer.
    pub fault: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fault_kind: Option<FaultKind>,
    pub doubt: Option<Doubt>,
    pub artifacts: BTreeMap<String, Digest>,
}

fn tagged(tag: &str, value: &impl Serialize) -> Digest {
    let json = serde_json_canonicalizer::to_vec(value).expect("joust's types serialise");
    Digest::of([tag.as_bytes(), &json].join(&0))
}

impl Statement {
    pub fn report_data(&self) -> Digest {
        tagged("joust-room-statement-v1", self)
    }
}

impl Details {
    pub const ANSWER: &str = "answer";
    pub const EXCHANGES: &str = "exchanges";
    pub const LOG: &str = "log";

    pub fn digest(&self) -> Digest {
        tagged("joust-room-details-v1", self)
    }

    /// Check 6.
    pub fn check_artifacts(&self, artifacts: &Artifacts) -> Result<(), &'static str> {
        match self.artifacts == artifacts.hashes() {
            true => Ok(()),
            false => Err("an artifact is missing, extra, or not the one that was quoted"),
        }
    }
}
