//! Looking after an arena: its state at a glance, its backups, and what it no longer needs.

mod backup;
mod status;

use jiff::Timestamp;
use joust_core::Result;
pub use joust_ledger::Collected;

pub use self::{backup::restore, status::Status};
use crate::Arena;

impl Arena {
    /// Rounds and intake store a blob a moment before they name it, so neither may be under way.
    pub fn collect(&self, before: Timestamp, is_dry: bool) -> Result<Collected> {
        let _rounds =
            self.config.lanes.keys().map(|lane| self.lock(lane)).collect::<Result<Vec<_>>>()?;
        let _intake = self.lock_publishing()?;
        self.ledger.collect(before, is_dry)
    }
}
