//! `kings/current/`, `kings/current.json` and `kings/baseline/`.

use std::path::Path;

use joust_core::rule::Verdict;
use joust_core::{Bundle, Error, Result, text};
use joust_engine::arena::files;
use joust_engine::{Lane, publish};
use joust_record::Report;
use serde::{Deserialize, Serialize};

use crate::imagent::names::Names;

const SCHEMA: &str = "imagent-king-1.0";
const FILE: &str = "kings/current.json";
pub const FOLDER: &str = "kings/current";

#[derive(Serialize, Deserialize)]
pub struct Current {
    schema_version: String,
    pub agent_id: String,
    submission: u64,
    commit_sha: String,
    crowned_at: String,
    defenses: u32,
    challenges: Vec<String>,
}

pub fn read(root: &Path) -> Result<Option<Current>> {
    let path = root.join(FILE);
    let read = || {
        let fix = "restore it from git, or remove it";
        serde_json::from_str(text::utf8(&joust_pack::read::at_most(&path, 16 << 20, fix)?)?)
            .map_err(|error| Error::input(error.to_string(), fix))
    };
    path.exists().then(read).transpose().map_err(|error| error.about(path.display()))
}

/// `challenges` has each round's challenge id and report.
pub(crate) fn write(lane: &Lane, names: &Names, challenges: &[(String, Report)]) -> Result<()> {
    let root = &lane.arena.root;
    let king = lane.king()?;
    let mut files = publish::exact_files(lane, &king.bundle)?;
    files.retain(|path, _| path.as_str() != Bundle::SEALED_KEY);
    files::replace(&root.join("kings/current"), &files)?;
    if !root.join("kings/baseline").exists() {
        files::replace(
            &root.join("kings/baseline"),
            &lane.pack.info().agents.baseline.clone().files,
        )?;
    }

    // A king that was adopted keeps the record that it came with.
    let agent_id = names.id(&king.bundle).to_owned();
    let adopted = read(root)
        .unwrap_or_default()
        .filter(|old| king.entry.is_none() && old.agent_id == agent_id);
    let (submission, commit_sha) = names.pull(&king.bundle).unwrap_or_default();
    let mut current = adopted.unwrap_or(Current {
        schema_version: SCHEMA.to_owned(),
        agent_id,
        submission,
        commit_sha,
        crowned_at: king.since.to_string(),
        defenses: 0,
        challenges: Vec::new(),
    });
    for (id, report) in challenges {
        let is_defence = report.lock.king.since == king.since
            && report.entries.iter().map(|duel| duel.verdict).all(Verdict::is_loss);
        if (is_defence || king.round == Some(report.round)) && !current.challenges.contains(id) {
            current.challenges.push(id.clone());
            current.defenses += u32::from(is_defence);
        }
    }
    files::write(&root.join(FILE), &files::json(&current))
}
