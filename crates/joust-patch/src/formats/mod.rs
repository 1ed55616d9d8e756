//! The formats that a pool can come in.

mod given;

use std::path::Path;

use joust_core::Result;
use joust_pack::{Found, Problem};

pub use self::given::Given;
use crate::import;

pub fn find(pool: &Path) -> Result<Vec<Found>> {
    import::find(pool)
}

pub fn read(found: &Found) -> Result<Problem> {
    import::read(found)
}
