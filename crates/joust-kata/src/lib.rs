//! Kata's registry, lane state and run summaries, read from a checkout and written from the ledger.

pub mod benchmark;
mod file;
pub mod freshness;
pub mod intake;
pub mod king;
mod mirror;
mod records;
pub mod registry;
pub mod run;
pub mod summary;
mod totals;

use joust_core::{Error, Result};
use joust_engine::{KataLane, Lane};

pub use crate::mirror::KataFiles;

/// The one evaluator that Kata has, which is joust's `audit` pack.
pub const EVALUATOR: &str = "sn60_bitsec";

/// What Kata calls the lane.
pub fn names<'a>(lane: &Lane<'a>) -> Result<&'a KataLane> {
    lane.config().kata.as_ref().ok_or_else(|| {
        Error::input(
            format!("that is for Kata's lanes, and lane `{}` is none", lane.name),
            "choose one with --lane, or make an arena with `joust init --preset kata`",
        )
    })
}
