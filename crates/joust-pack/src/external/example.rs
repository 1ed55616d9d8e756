//! The worked example, which is also where a new pack starts.

use std::path::Path;

use joust_core::{Bundle, Error, LaneName, Result};
use joust_sandbox::tree;

use super::manifest;

const MANIFEST: &str = include_str!("../../../../packs/sql/pack.toml");
const FILES: [(&str, &str); 4] = [
    ("pack.py", include_str!("../../../../packs/sql/pack.py")),
    ("problems.json", include_str!("../../../../packs/sql/problems.json")),
    ("library.sql", include_str!("../../../../packs/sql/library.sql")),
    ("agent/agent.py", include_str!("../../../../packs/sql/agent/agent.py")),
];

/// Names the pack after its folder.
pub fn write_example(folder: &Path) -> Result<()> {
    if folder.exists() && !std::fs::read_dir(folder).is_ok_and(|mut inside| inside.next().is_none())
    {
        return Err(Error::input(
            format!("{} already exists", folder.display()),
            "name a new or empty folder",
        ));
    }
    let name = folder.file_name().and_then(|name| name.to_str()?.parse::<LaneName>().ok());
    let manifest = name
        .map_or(MANIFEST.to_owned(), |name| MANIFEST.replace("\"sql\"", &format!("\"{name}\"")));
    let files = [&FILES[..], &[(manifest::FILE, &manifest)]].concat();
    Ok(tree::write_all(folder, &Bundle::of_texts(&files).files)?)
}
