//! The scores that a pool came with.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, PoisonError},
    time::SystemTime,
};

use fs_err as fs;
use joust_core::{Error, Result, text};
use serde::{Deserialize, Deserializer, Serialize, de};

const MOST_BASELINES_BYTES: u64 = 64 << 20;

/// The names are those of gitminer's `meta.json`. DAS is Gittensor's data service.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Recorded {
    /// The reference's quality, from `baselines.json`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub baseline: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none", deserialize_with = "figure")]
    pub das_score: Option<f64>,
    /// The reference's quality, as the validator found it.
    #[serde(skip_serializing_if = "Option::is_none", deserialize_with = "figure")]
    pub das_base_score: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none", deserialize_with = "figure")]
    pub das_token_score: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none", deserialize_with = "figure")]
    pub das_structural_score: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub das_total_nodes: Option<u64>,
    /// Replaces the lane's `saturation` for this problem.
    #[serde(skip_serializing_if = "Option::is_none", deserialize_with = "figure")]
    pub src_tok_saturation_scale: Option<f64>,
}

/// DAS writes its decimals as strings.
fn figure<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<f64>, D::Error> {
    let written = match serde_json::Value::deserialize(deserializer)? {
        serde_json::Value::Null => return Ok(None),
        serde_json::Value::String(text) if text.trim().is_empty() => return Ok(None),
        serde_json::Value::String(text) => text,
        other => other.to_string(),
    };
    match written.trim().parse() {
        Ok(figure @ 0.0..=1e12) => Ok(Some(figure)),
        _ => Err(de::Error::custom(format!(
            "`{}` is not a number of 0 or more",
            text::one_line(&written, 50)
        ))),
    }
}

/// The mean of `(quality, weight)` pairs, as gitminer states its oracle.
pub fn oracle(references: impl IntoIterator<Item = (f64, f64)>) -> Option<f64> {
    weighted_mean(references).map(|mean| joust_quality::rounded(mean, 2))
}

pub fn weighted_mean(values: impl IntoIterator<Item = (f64, f64)>) -> Option<f64> {
    let add = |(sum, all), (value, weight)| (sum + value * weight, all + weight);
    let (sum, all) = values.into_iter().fold((0.0, 0.0), add);
    (all > 0.0).then(|| sum / all)
}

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
    if fs::metadata(file)?.len() > MOST_BASELINES_BYTES {
        return Err(Error::input("over the size limit of 64 MB", fix));
    }
    let table: Table = serde_json::from_str(text::utf8(&fs::read(file)?)?)
        .map_err(|error| Error::input(error.to_string(), fix))?;
    let rows = table.problems.into_iter().filter_map(|row| Some((row.id, row.base_score?)));
    Ok(Arc::new(rows.collect()))
}
