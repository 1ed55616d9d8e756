//! joust's vocabulary and its decisions. Nothing here reads a clock, a disk or the network.

mod bundle;
mod digest;
pub mod draw;
mod error;
mod files;
pub mod lifecycle;
mod limits;
mod names;
pub mod ratings;
pub mod rewards;
pub mod rule;
pub mod settings;
pub mod simulate;
pub mod standings;
pub mod text;
mod trial;

pub use bundle::{Bundle, Manifest};
pub use digest::Digest;
pub use error::{Error, ErrorKind, Result};
pub use files::{Changes, File, Files, RelPath};
pub use limits::Limits;
pub use names::{Author, EntryId, LaneName, ProblemId};
pub use trial::{Grade, Marks, Metric, Score, Status, Trial, Usage};
