//! Unified diffs: read as people and models write them, applied exactly, and written.

mod apply;
mod binary;
mod bytes;
mod header;
mod hunk;
mod line_ends;
mod parse;
#[cfg(test)]
mod tests;
mod write;

use std::path::Path;

use joust_core::{Changes, Error, RelPath, Result};

pub use self::bytes::{from_bytes, to_bytes};
pub use self::write::{as_text, changed_lines, section};

/// The most that a diff or an answer may weigh.
pub const MOST_BYTES: u64 = 4 << 20;
pub const SHRINK: &str = "leave out generated files";

/// What `diff` would do to the tree at `base`. Nothing is written. An `Input` error blames the diff.
/// Binary data is passed over, since nothing could tell who wrote it.
pub fn changes(diff: &str, base: &Path) -> Result<Changes> {
    apply_those(diff, base, |section| section.binary.is_none())
}

/// As `changes`, for a reference.
pub fn with_binaries(diff: &str, base: &Path) -> Result<Changes> {
    apply_those(diff, base, |_| true)
}

fn apply_those(diff: &str, base: &Path, is_wanted: fn(&parse::Section) -> bool) -> Result<Changes> {
    if diff.len() as u64 > MOST_BYTES {
        return Err(too_large());
    }
    let mut sections = parse::parse(diff)?;
    sections.retain(is_wanted);
    Ok(line_ends::convert(apply::apply(&sections, base)?, base))
}

/// The files for which the diff holds binary data.
pub fn binaries(diff: &str) -> Vec<RelPath> {
    if !diff.contains(parse::BINARY) {
        return Vec::new();
    }
    let sections = parse::parse(diff).unwrap_or_default().into_iter();
    sections.filter_map(|section| section.binary.and(section.path)).collect()
}

/// Each file that the diff changes, with the file that it is renamed or copied from.
pub fn files(diff: &str) -> Result<Vec<(RelPath, Option<RelPath>)>> {
    let named = |section: parse::Section| match section.action {
        parse::Action::Skip => None,
        parse::Action::Rename(from) | parse::Action::Copy(from) => {
            Some((section.path?, Some(from)))
        }
        _ => Some((section.path?, None)),
    };
    Ok(parse::parse(diff)?.into_iter().filter_map(named).collect())
}

/// Whether the text holds a diff that could apply to some tree.
pub fn check(diff: &str) -> Result<()> {
    parse::parse(diff).map(drop)
}

pub fn too_large() -> Error {
    Error::input(format!("the patch is over the size limit of {} MB", MOST_BYTES >> 20), SHRINK)
}

fn refuse(why: String) -> Error {
    Error::input(why, "make the patch with `git diff` against the problem's base commit")
}
