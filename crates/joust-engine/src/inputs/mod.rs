//! Files of results and figures that people bring.

mod duels;
pub mod file;
mod outcomes;

pub use self::duels::{DuelOutcome, duels};
pub use self::outcomes::outcomes;
