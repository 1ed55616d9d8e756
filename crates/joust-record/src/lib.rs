//! What a round publishes, and how anyone can check it. Nothing here needs a ledger, a sandbox or a
//! network. `verify` is the place to start reading.

mod attestation;
mod chain;
mod check;
mod duels;
pub mod files;
mod history;
mod notes;
mod opened;
mod plan;
mod report;
mod signature;
mod veil;

pub use self::{
    attestation::{Attestation, Evidence, Trust},
    chain::{Chain, Chained},
    check::{Check, Verification, verify},
    history::lock_entries,
    opened::read_report,
    plan::Plan,
    report::{
        Baseline, Behaviour, Carried, Conditions, Draw, Drawn, Duel, FORMAT, Link, Lock, Locked,
        Pooled, Report,
    },
    signature::{PublicKey, SigningKey, fingerprint},
    veil::Veil,
};
