//! Looking after an arena: its state at a glance, its backups, and what it no longer needs.

pub mod backup;
pub mod exposure;
pub mod status;

use jiff::Timestamp;
use joust_core::Result;
pub use joust_ledger::Removals;

pub use self::status::Status;
use crate::arena::Arena;

/// Rounds and intake store a blob a moment before they name it, so neither may be under way.
pub fn collect(arena: &Arena, before: Timestamp, is_dry: bool) -> Result<Removals> {
    let _rounds =
        arena.config.lanes.keys().map(|lane| arena.lock(lane)).collect::<Result<Vec<_>>>()?;
    let _intake = arena.lock_publishing()?;
    arena.ledger.collect(before, is_dry)
}
