//! Where the record's files lie in an arena, and how they are written.

use std::path::{Path, PathBuf};

use joust_core::LaneName;
use serde::Serialize;

pub fn json(value: &impl Serialize) -> Vec<u8> {
    let mut json = serde_json::to_vec_pretty(value).expect("joust's types serialise");
    json.push(b'\n');
    json
}

pub fn lane_file(arena: &Path, lane: &LaneName, name: &str) -> PathBuf {
    arena.join("lanes").join(lane.as_str()).join(name)
}

pub fn report_path(arena: &Path, round: u32) -> PathBuf {
    arena.join("runs").join(round.to_string()).join("report.json")
}
