//! Rules about the source itself.

use std::fs;
use std::path::{Path, PathBuf};

const CRATES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

/// From the ground up. A crate may use only those on earlier lines.
const FLOORS: [&[&str]; 10] = [
    &["core", "testkit"],
    &["http"],
    &["beacon", "forge", "gateway", "ledger", "quality", "sandbox", "screen"],
    &["export", "pack", "queue", "room"],
    &["audit", "image", "patch", "record"],
    &["engine"],
    &["board", "bot", "client"],
    &["compat"],
    &["vision"],
    &["joust"],
];

/// What a crate must do without, though it lies below.
const BARRED: [(&str, &[&str]); 5] = [
    ("record", &["forge", "http", "ledger", "pack", "queue", "sandbox"]),
    ("audit", &["ledger"]),
    ("image", &["ledger"]),
    ("patch", &["ledger"]),
    ("engine", &["audit", "image", "patch"]),
];

/// The engine's stages. Each may use only those before it.
const STAGES: [&str; 10] =
    ["arena", "trial", "pool", "publish", "intake", "duel", "round", "practice", "watch", "upkeep"];

fn floor(name: &str) -> usize {
    let floor = FLOORS.iter().position(|floor| floor.contains(&name));
    floor.unwrap_or_else(|| panic!("`{name}` is on no floor"))
}

/// Each crate's name without its prefix, and its folder.
fn crates() -> Vec<(String, PathBuf)> {
    let named = |folder: fs::DirEntry| {
        (
            folder.file_name().to_str().unwrap().trim_start_matches("joust-").to_owned(),
            folder.path(),
        )
    };
    fs::read_dir(CRATES).unwrap().map(|folder| named(folder.unwrap())).collect()
}

/// The lines of Rust under `folder`, less their comments, each with where it is.
fn code(folder: &Path) -> Vec<(String, String)> {
    let mut lines = Vec::new();
    for entry in walkdir::WalkDir::new(folder) {
        let path = entry.unwrap().into_path();
        if path.extension().is_some_and(|ending| ending == "rs") {
            for (line, number) in fs::read_to_string(&path).unwrap().lines().zip(1..) {
                if !line.trim_start().starts_with("//") {
                    lines.push((format!("{}:{number}", path.display()), line.to_owned()));
                }
            }
        }
    }
    assert!(!lines.is_empty(), "no code in {}", folder.display());
    lines
}

#[test]
fn a_crate_knows_only_the_floors_below_it() {
    for (name, folder) in crates() {
        let manifest: toml::Table =
            fs::read_to_string(folder.join("Cargo.toml")).unwrap().parse().unwrap();
        let barred = BARRED.iter().find(|(own, _)| *own == name).map_or(&[][..], |rule| rule.1);
        let dependencies = manifest["dependencies"].as_table().unwrap().keys();
        for used in dependencies.filter_map(|used| used.strip_prefix("joust-")) {
            assert!(floor(used) < floor(&name) && !barred.contains(&used), "{name} uses {used}");
        }
    }
}

#[test]
fn no_crate_below_compat_names_an_original_but_in_a_comment() {
    for (_, folder) in crates().iter().filter(|(name, _)| floor(name) < floor("compat")) {
        for (place, line) in code(folder) {
            let line = line.to_lowercase();
            assert!(
                !["gitminer", "kata", "imagent"].iter().any(|name| line.contains(name)),
                "{place}"
            );
        }
    }
}

#[test]
fn a_stage_uses_only_the_stages_before_it() {
    for (index, stage) in STAGES.iter().enumerate() {
        for (place, line) in code(&Path::new(CRATES).join("joust-engine/src").join(stage)) {
            let uses = |later: &&str| line.contains(&format!("crate::{later}"));
            assert!(!STAGES[index + 1..].iter().any(uses), "{place}");
            assert!(
                !line.contains("use crate::{") || line.ends_with(';'),
                "{place} hides its imports"
            );
            let named = line.strip_prefix("use crate::{").unwrap_or_default();
            let mut named = named.split([',', ' ', '}']);
            assert!(!named.any(|name| STAGES[index + 1..].contains(&name)), "{place}");
        }
    }
}
