//! The versions of the agents' packages, kept in the arena so that every clone installs the same.

use std::collections::BTreeSet;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::Mutex;

use joust_core::{Error, Result, text};
use serde::{Deserialize, Serialize};

use super::{Environment, Packages};

pub const FILE: &str = "agent-packages.lock";
const MOST_BYTES: u64 = 1 << 20;

/// The pins of one list of `agent_packages`.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Row {
    wanted: BTreeSet<String>,
    pins: BTreeSet<String>,
}

/// Builds with the arena's pins for `wanted`. If it has none yet, records what was installed.
pub fn pinned(
    arena: &Path,
    wanted: &[String],
    build: impl FnOnce(&Packages) -> Result<Environment>,
) -> Result<Environment> {
    static WRITING: Mutex<()> = Mutex::new(());
    let mut packages = Packages { wanted: wanted.iter().cloned().collect(), ..Packages::default() };
    if wanted.is_empty() {
        return build(&packages);
    }
    let file = arena.join(FILE);
    if let Some(row) = read(&file)?.into_iter().find(|row| row.wanted == packages.wanted) {
        packages.pins = row.pins;
        return build(&packages);
    }
    let environment = build(&packages)?;
    let _writing = WRITING.lock();
    let mut rows = read(&file)?;
    rows.retain(|row| row.wanted != packages.wanted);
    rows.push(Row { wanted: packages.wanted, pins: environment.pins()? });
    let mut draft = tempfile::Builder::new()
        .permissions(PermissionsExt::from_mode(0o644))
        .tempfile_in(arena)?;
    serde_json::to_writer_pretty(&mut draft, &rows).map_err(std::io::Error::other)?;
    writeln!(draft)?;
    draft.persist(file).map_err(|error| error.error)?;
    Ok(environment)
}

fn read(file: &Path) -> Result<Vec<Row>> {
    let refuse = |why: String| {
        Error::input(
            format!("{}: {why}", file.display()),
            "delete the file, and joust writes it anew",
        )
    };
    if !file.exists() {
        return Ok(Vec::new());
    }
    let bytes =
        crate::read::at_most(file, MOST_BYTES, "").map_err(|error| refuse(error.message))?;
    let json = text::utf8(&bytes).map_err(|error| refuse(error.message))?;
    let rows: Vec<Row> = serde_json::from_str(json).map_err(|error| refuse(error.to_string()))?;
    // Anything more could be an option of pip's, or an address to install from.
    let is_word = |text: &str| {
        text.starts_with(|c: char| c.is_ascii_alphanumeric())
            && text.chars().all(|c| c.is_ascii_alphanumeric() || "._-+!".contains(c))
    };
    let is_plain = |pin: &str| {
        pin.split_once("==").is_some_and(|(name, version)| is_word(name) && is_word(version))
    };
    match rows.iter().flat_map(|row| &row.pins).find(|pin| !is_plain(pin)) {
        Some(pin) => Err(refuse(format!("`{}` is not `name==version`", text::one_line(pin, 100)))),
        None => Ok(rows),
    }
}
