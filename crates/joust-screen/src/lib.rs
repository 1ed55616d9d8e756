//! Bundle checks and copy detection. Nothing here runs a bundle, or spends anything.

pub mod answers;
mod archive;
mod contents;
pub mod copies;
mod fingerprint;
mod gather;
mod hash;
mod identity;
mod inspect;
mod layout;
mod plain;
mod python;
mod reader;
mod settings;
mod start;
#[cfg(test)]
mod tests;

use std::path::Path;

pub use joust_core::Finding;
use joust_core::{Bundle, Result};

pub use crate::fingerprint::{Fingerprint, Marks, Sketch, VERSION};
pub use crate::gather::{ReadBundle, gather};
pub use crate::identity::{SUBMISSION, identity};
pub use crate::inspect::{Inspection, inspect};
pub use crate::layout::{FolderName, Layout};
pub use crate::settings::Settings;

/// A bundle that can be read whole, or why this is not one. Its contents are not looked into.
pub fn read(path: &Path) -> Result<Result<Bundle, Vec<Finding>>> {
    let ReadBundle { bundle, findings, .. } = gather(path, &Settings::default())?;
    Ok(if findings.is_empty() { Ok(bundle) } else { Err(findings) })
}
