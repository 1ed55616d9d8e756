//! SWE-bench's predictions.

use std::collections::HashSet;

use joust_core::{Error, ProblemId, Result};
use serde::Serialize;

use crate::Row;

#[derive(Serialize)]
pub struct Prediction<'a> {
    instance_id: &'a ProblemId,
    model_name_or_path: &'a str,
    model_patch: String,
}

/// The harness keeps one prediction for each id, so these are one agent's first on each problem.
pub fn predictions(
    rows: &[Row],
    patch: impl Fn(&Row) -> Result<String>,
) -> Result<Vec<Prediction<'_>>> {
    let mut agents = Vec::from_iter(rows.iter().map(|row| row.agent.as_str()));
    agents.sort_unstable();
    agents.dedup();
    if agents.len() > 1 {
        return Err(Error::input(
            "a file of predictions holds one agent's answers",
            format!("choose with --entry: {}", agents.join(", ")),
        ));
    }
    let mut seen = HashSet::new();
    let mut predictions = Vec::new();
    for row in rows.iter().filter(|row| seen.insert(&row.trial.problem)) {
        let mut model_patch = patch(row)?;
        // `git apply` refuses a patch without its last newline.
        if !model_patch.is_empty() && !model_patch.ends_with('\n') {
            model_patch.push('\n');
        }
        predictions.push(Prediction {
            instance_id: &row.trial.problem,
            model_name_or_path: &row.agent,
            model_patch,
        });
    }
    Ok(predictions)
}
