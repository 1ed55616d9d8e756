//! The sealed room: a remote, attested machine that runs trials with a contestant's sealed key.
//! It scores nothing, and knows no pack.

mod archive;
pub mod attest;
mod client;
mod labels;
mod nonces;
mod original;
mod seal;
mod server;
mod settings;
mod signing;
mod statement;
#[cfg(test)]
mod tests;
mod wire;

pub use crate::client::{Client, VerifiedReply};
pub use crate::labels::Labels;
pub use crate::seal::{KeyFault, seal};
pub use crate::server::{PosedProblem, Room, Solver, Terms, Work, WorkResult};
pub use crate::settings::Settings;
pub use crate::signing::Secret;
pub use crate::statement::{Details, Ending, Statement, Subject};
pub use crate::wire::Artifacts;

fn now() -> i64 {
    jiff::Timestamp::now().as_second()
}

fn random() -> joust_core::Digest {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).expect("the kernel has random numbers");
    joust_core::Digest(bytes)
}
