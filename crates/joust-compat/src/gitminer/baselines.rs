//! The references' qualities, as a checkout's `results/baselines.json` has them.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::SystemTime;

use joust_core::{Error, Result, text};
use joust_patch::problem::figure;
use serde::Deserialize;

const MOST_BASELINES_BYTES: u64 = 64 << 20;

type Baselines = Arc<HashMap<String, f64>>;

/// By id, the baselines of the gitminer checkout that a problem's folder is in, if it is in one.
pub fn baselines(problem: &Path) -> Result<Baselines> {
    // Problems are read one at a time, and all of a pool's ask for the same file.
    static LAST: Mutex<Option<((PathBuf, SystemTime), Baselines)>> = Mutex::new(None);
    let file = problem
        .parent()
        .filter(|folder| folder.ends_with("benchmark/problems"))
        .and_then(|folder| Some(folder.ancestors().nth(2)?.join("results/baselines.json")));
    let Some(file) = file.filter(|file| file.exists()) else { return Ok(Baselines::default()) };
    let version = (file.clone(), fs::metadata(&file)?.modified()?);
    let mut last = LAST.lock().unwrap_or_else(PoisonError::into_inner);
    match &*last {
        Some((known, baselines)) if *known == version => Ok(baselines.clone()),
        _ => {
            let baselines = read(&file).map_err(|error| error.about(file.display()))?;
            *last = Some((version, baselines.clone()));
            Ok(baselines)
        }
    }
}

fn read(file: &Path) -> Result<Baselines> {
    #[derive(Deserialize)]
    struct Table {
        problems: Vec<Row>,
    }
    #[derive(Deserialize)]
    struct Row {
        id: String,
        #[serde(deserialize_with = "figure")]
        base_score: Option<f64>,
    }
    let fix = "it must hold `problems`, each with an id and a base_score; restore it, or remove it";
    let bytes = joust_pack::read::at_most(file, MOST_BASELINES_BYTES, fix)?;
    let table: Table = serde_json::from_str(text::utf8(&bytes)?)
        .map_err(|error| Error::input(error.to_string(), fix))?;
    let rows = table.problems.into_iter().filter_map(|row| Some((row.id, row.base_score?)));
    Ok(Arc::new(rows.collect()))
}
