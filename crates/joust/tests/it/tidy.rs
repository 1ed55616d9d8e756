//! Rules about the source itself.

use std::fs;

/// From the ground up. A crate may use only those on earlier lines.
const FLOORS: [&[&str]; 9] = [
    &["core", "testkit"],
    &["beacon", "forge", "gateway", "ledger", "quality", "sandbox", "screen"],
    &["export", "pack", "queue", "room"],
    &["audit", "image", "patch", "record"],
    &["engine"],
    &["board", "bot"],
    &["imagent", "kata"],
    &["vision"],
    &["joust"],
];

/// What a crate must do without, though it lies below.
const BARRED: [(&str, &[&str]); 5] = [
    ("record", &["forge", "ledger", "pack", "queue", "sandbox"]),
    ("audit", &["ledger"]),
    ("image", &["ledger"]),
    ("patch", &["ledger"]),
    ("engine", &["audit", "image", "patch"]),
];

fn floor(name: &str) -> usize {
    let floor = FLOORS.iter().position(|floor| floor.contains(&name));
    floor.unwrap_or_else(|| panic!("`{name}` is on no floor"))
}

#[test]
fn a_crate_knows_only_the_floors_below_it() {
    for folder in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/..")).unwrap() {
        let manifest = fs::read_to_string(folder.unwrap().path().join("Cargo.toml")).unwrap();
        let manifest: toml::Table = manifest.parse().unwrap();
        let name = manifest["package"]["name"].as_str().unwrap().trim_start_matches("joust-");
        let barred = BARRED.iter().find(|(own, _)| *own == name).map_or(&[][..], |rule| rule.1);
        let dependencies = manifest["dependencies"].as_table().unwrap().keys();
        for used in dependencies.filter_map(|used| used.strip_prefix("joust-")) {
            assert!(floor(used) < floor(name) && !barred.contains(&used), "{name} uses {used}");
        }
    }
}
