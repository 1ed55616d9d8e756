//! Kata's registry, lane state, run summaries, routes and protocols.

pub mod benchmark;
mod file;
pub mod flags;
pub mod freshness;
pub mod intake;
pub mod king;
pub(crate) mod mirror;
mod names;
pub mod preset;
pub mod promote;
mod protocols;
mod records;
pub mod registry;
mod routes;
pub mod run;
pub mod sample;
pub mod summary;
mod totals;
mod write;

pub use self::names::{EVALUATOR, KataLane, lane_with, names, own_name};
pub(crate) use self::names::{KEY, check};
pub use self::protocols::{AGENT_PATHS, ROOM_LABELS};
pub(crate) use self::routes::routes;
