//! What a round publishes, and how anyone can check it. Nothing here needs the ledger.

mod attestation;
mod chain;
mod check;
mod duels;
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
    opened::read_report,
    report::{
        Baseline, Behaviour, Carried, Conditions, Draw, Drawn, Duel, FORMAT, Link, Lock, Locked,
        Pooled, Report,
    },
    signature::{PublicKey, fingerprint},
};
pub(crate) use self::{history::lock_entries, plan::Plan, signature::SigningKey, veil::Veil};
