//! When a lane's next round is due.

use jiff::Timestamp;
use joust_core::Result;

use crate::arena::Lane;

/// `None` until a bot has run here. A time that was missed is still due.
pub fn due(lane: &Lane) -> Result<Option<Timestamp>> {
    Ok(lane
        .ledger()
        .note(&format!("schedule {}", lane.name))?
        .and_then(|kept| lane.config().cron.after(kept)))
}

/// Every time up to now has had its round, or needed none.
pub fn keep(lane: &Lane) -> Result<()> {
    lane.ledger().set_note(&format!("schedule {}", lane.name), &Timestamp::now())
}
