//! The room: it opens a key, has one solve run, and quotes what came of it.

mod http;
mod routes;

use joust_core::FaultKind;
use std::path::PathBuf;
use std::sync::OnceLock;

use joust_core::{Bundle, Digest, Doubt, Result, Usage};
use joust_gateway::{Key, Share};

use crate::attest::Attester;
use crate::labels::Labels;
use crate::nonces::Nonces;
use crate::seal::SealingKey;
use crate::{Artifacts, Details, Ending, KeyFault, Secret, Subject};

/// What runs trials in a room. An error of the kind `Input` is told to the caller, and no other is.
pub trait Solver: Send + Sync {
    /// Refuses a subject that is not as the room's own settings have it.
    fn terms(&self, subject: &Subject, bundle: &Bundle) -> Result<Terms>;

    /// For the original's route, which names a problem of the room's own pool.
    fn pose(&self, problem: &str, bundle: &Bundle) -> Result<PosedProblem>;

    fn solve(&self, work: Work) -> Result<WorkResult>;

    /// Takes what callers are not told.
    fn log(&self, failure: &str);
}

pub struct Terms {
    pub provider: String,
    pub contestants_pay: bool,
}

pub struct PosedProblem {
    pub subject: Subject,
    pub problem: Vec<u8>,
}

pub struct Work<'a> {
    pub subject: &'a Subject,
    pub problem: Vec<u8>,
    pub bundle: Bundle,
    /// The contestant's. Without one, the operator pays.
    pub key: Option<Key>,
    pub share: Option<Share>,
}

pub struct WorkResult {
    pub ending: Ending,
    pub agent_environment: Digest,
    pub usage: Usage,
    pub fault: Option<String>,
    pub fault_kind: Option<FaultKind>,
    pub doubt: Option<Doubt>,
    /// What is left of its share.
    pub rest: Option<Share>,
    pub artifacts: Artifacts,
}

impl WorkResult {
    pub fn key_failed(fault: KeyFault) -> Self {
        let mut artifacts = Artifacts::default();
        [Details::EXCHANGES, Details::LOG]
            .iter()
            .for_each(|name| artifacts.insert(name, Vec::new()));
        Self {
            ending: Ending::KeyFailed(fault),
            agent_environment: Digest([0; 32]),
            usage: Usage::default(),
            fault: Some(fault.words().to_owned()),
            fault_kind: None,
            doubt: None,
            rest: None,
            artifacts,
        }
    }
}

pub struct Room {
    labels: &'static Labels,
    attester: Attester,
    sealing_key: SealingKey,
    secret: Option<Secret>,
    nonces: Nonces,
    solver: Box<dyn Solver>,
    /// Anyone may ask for it, and a quote is slow to make.
    published: OnceLock<String>,
}

impl Room {
    /// Without a secret it gives its public key, and runs nothing.
    pub fn new(
        labels: &'static Labels,
        attester: Attester,
        secret: Option<Secret>,
        nonces: PathBuf,
        solver: Box<dyn Solver>,
    ) -> Result<Self> {
        let sealing_key = SealingKey::new(&attester.sealing_key(labels.key_path)?)?;
        let nonces = Nonces::open(nonces)?;
        Ok(Self {
            labels,
            attester,
            sealing_key,
            secret,
            nonces,
            solver,
            published: OnceLock::new(),
        })
    }
}
