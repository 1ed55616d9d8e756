//! imagent's files, its draw of problems and its rules.

pub(crate) mod files;
mod king;
mod match_log;
mod names;
mod preset;
mod report;
mod seeds;
mod settings;

pub use self::match_log::match_log;
pub use self::preset::preset;
pub use self::seeds::SEEDS;
pub(crate) use self::settings::{KEY, check, is_kept_by};
