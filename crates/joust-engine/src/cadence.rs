//! When a lane's rounds are due.

use jiff::Timestamp;
use joust_core::Result;

use crate::{Lane, LaneConfig};

pub fn check(_lane: &LaneConfig) -> Result<()> {
    Ok(())
}

impl Lane<'_> {
    pub fn next_round(&self, _now: Timestamp) -> Option<Timestamp> {
        None
    }
}
