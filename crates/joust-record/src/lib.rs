//! What a round publishes, and how anyone can check it. Nothing here needs a ledger, a sandbox or a
//! network. `verify` is the place to start reading.

mod aliases;
mod attestation;
mod chain;
mod check;
mod duels;
pub mod files;
mod finding;
mod history;
mod notes;
mod opened;
mod plan;
mod playoff;
mod pool;
mod public_trials;
mod replay;
mod report;
mod signature;

pub use self::aliases::{Aliases, ProblemKey};
pub use self::attestation::{Attestation, Evidence, Trust};
pub use self::chain::{Chain, ChainRound};
pub use self::check::{Check, Verification, verify};
pub use self::history::{Ground, lock_entries};
pub use self::opened::read_report;
pub use self::plan::Plan;
pub use self::playoff::{Contender, Playoff, PlayoffSummary};
pub use self::pool::{LockedPool, LockedProblem, PoolProof};
pub use self::public_trials::{PublicProblem, PublicTrial, PublicTrials};
pub use self::replay::lane_state;
pub use self::report::{
    Baseline, Behaviour, CarriedPair, Conditions, Draw, DrawnProblem, Duel, FORMAT, Link, Lock,
    LockedEntry, Origins, REPORT_FORMAT, Report,
};
pub use self::signature::{PublicKey, SigningKey, fingerprint};
