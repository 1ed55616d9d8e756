//! The formats that a pool can come in.

use std::path::Path;

use joust_core::Result;
use joust_pack::{Found, Problem};

use crate::import;

pub fn find(pool: &Path) -> Result<Vec<Found>> {
    import::find(pool)
}

pub fn read(found: &Found) -> Result<Problem> {
    import::read(found)
}
