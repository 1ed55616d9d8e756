//! Quotes: how a room gets one, and what a verifier asks of it.

mod attester;
mod development;
mod events;
mod policy;
mod quote;

pub use self::{
    attester::Attester,
    events::{Boot, KeyProvider},
    policy::{Policy, TcbStatus},
    quote::{Claims, Collateral, OsImage, Quote, Register},
};
