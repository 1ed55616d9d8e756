//! Quotes: how a room gets one, and what a verifier asks of it.

mod attester;
mod development;
mod events;
mod inspection;
mod policy;
mod quote;

pub use self::attester::Attester;
pub use self::events::{Boot, KeyProvider};
pub use self::inspection::Inspection;
pub use self::policy::{Policy, TcbStatus};
pub use self::quote::{Claims, Collateral, OsImage, Quote, Register};
