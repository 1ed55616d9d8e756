//! The Python that agents, tests and graders run on.

pub mod complaint;
mod environment;
mod index;
mod interpreter;
mod pins;
pub mod uv;

use std::path::Path;

use fs_err as fs;
use joust_core::{Error, Result};

pub use self::environment::{Environment, Packages, Support};
pub use self::interpreter::Interpreter;
pub use self::pins::FILE as PINS;
pub(crate) use self::pins::pinned;

/// A package's name as indexes compare it.
pub fn normal(name: &str) -> String {
    name.trim().to_lowercase().replace(['_', '.'], "-")
}

/// An option in place of a package would steer pip.
pub fn check_requirements<'a>(lines: impl IntoIterator<Item = &'a String>) -> Result<()> {
    let is_bad = |line: &&String| {
        line.trim().starts_with('-') || line.trim().is_empty() || line.contains('\n')
    };
    match lines.into_iter().find(is_bad) {
        None => Ok(()),
        Some(bad) => Err(Error::input(
            format!("{bad:?} is not a package"),
            "write one requirement, such as \"httpx==0.28.1\"",
        )),
    }
}

pub(crate) fn write_lines<'a>(
    file: &Path,
    lines: impl IntoIterator<Item = &'a String>,
) -> Result<()> {
    Ok(fs::write(file, String::from_iter(lines.into_iter().map(|line| format!("{line}\n"))))?)
}
