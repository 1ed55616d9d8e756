//! Trials in the formats of other tools. It knows no pack, and reads and writes no file.

mod atif;
mod junit;
mod predictions;
mod table;

use joust_core::{Digest, Trial};

pub use crate::atif::trajectory;
pub use crate::junit::junit;
pub use crate::predictions::{Prediction, predictions};
pub use crate::table::csv;

/// A trial, with what other tools want to know beside it.
pub struct Row {
    pub agent: String,
    pub bundle: Digest,
    /// The problem's.
    pub title: String,
    pub trial: Trial,
}
