//! Trials and rounds, with one module for each stage. It names no particular pack.
//!
//! A stage is a set of functions over a `Lane`, or over a `Runner` if it runs trials. Each stage
//! uses only those that are listed before it here: `arena`, `trial`, `pool`, `publish`, `intake`,
//! `duel`, `round`, `practice`, `watch`, `upkeep`.

pub mod arena;
pub mod duel;
pub mod inputs;
pub mod intake;
pub mod pool;
pub mod practice;
mod progress;
pub mod publish;
mod random;
pub mod remote;
pub mod rewards;
pub mod round;
pub mod trial;
pub mod upkeep;
pub mod watch;

pub use crate::arena::{Arena, Config, Lane};
pub use crate::progress::Progress;
pub use crate::random::random;
pub use crate::trial::Runner;
