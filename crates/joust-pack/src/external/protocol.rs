//! What joust and a pack's program say to each other: one JSON object each way, in each process.

use std::collections::BTreeMap;

use joust_core::{Difficulty, Metrics, ProblemId, RelPath, Score, text};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Serialize)]
#[serde(tag = "request", rename_all = "snake_case")]
pub enum Request<'a> {
    List { pool: Option<&'a str> },
    Grade { problem: &'a ExternalProblem, answer: &'a Value },
}

#[derive(Deserialize)]
pub struct List {
    pub problems: Vec<ExternalProblem>,
}

#[derive(Serialize, Deserialize)]
pub struct ExternalProblem {
    pub id: ProblemId,
    #[serde(default)]
    pub title: String,
    /// With `files`, all that an agent sees.
    pub question: Value,
    #[serde(default)]
    pub files: BTreeMap<RelPath, String>,
    /// For the grader alone.
    #[serde(default)]
    pub key: Value,
    pub reference: Value,
    #[serde(default)]
    pub category: String,
    #[serde(default)]
    pub difficulty: Difficulty,
}

#[derive(Serialize, Deserialize)]
pub struct ExternalGrade {
    pub score: Score,
    #[serde(default)]
    pub metrics: Metrics,
    pub reason: Option<String>,
    /// May quote the key.
    pub evidence: Option<String>,
}

/// One JSON value and nothing after it. An error names the field.
pub fn read<T: DeserializeOwned>(reply: &[u8]) -> Result<T, String> {
    let mut json = serde_json::Deserializer::from_slice(reply);
    let read = serde_path_to_error::deserialize(&mut json).map_err(|error| error.to_string());
    read.and_then(|value| json.end().map(|()| value).map_err(|error| error.to_string()))
        .map_err(|why| text::one_line(&why, 300))
}

#[cfg(test)]
mod tests {
    use joust_testkit::fuzz;

    use super::*;
    use crate::Data;

    #[test]
    fn a_damaged_reply_is_refused_or_is_in_range_and_can_be_stored() {
        let list = br#"{"problems":[{"id":"a-1","title":"t","question":{"q":[1.5]},"files":{"d/f.txt":"x"},"key":null,"reference":1,"difficulty":"hard"}]}"#;
        fuzz(&[list], 1500, |damaged| {
            for problem in read::<List>(damaged).map(|list| list.problems).unwrap_or_default() {
                assert!(problem.files.keys().all(|path| {
                    !path.as_str().split('/').any(|part| ["", "..", ".git"].contains(&part))
                }));
                assert_eq!(
                    Data::of(&Data::of(&problem).parse::<ExternalProblem>().unwrap()),
                    Data::of(&problem)
                );
            }
        });
        fuzz(
            &[br#"{"score":0.5,"metrics":{"rows":12},"reason":"no","evidence":"e"}"#],
            1500,
            |damaged| match read::<ExternalGrade>(damaged) {
                Ok(marked) => assert!(
                    (0.0..=1.0).contains(&marked.score.get())
                        && marked.metrics.values().all(|it| it.get() >= 0.0)
                ),
                Err(why) => assert!(why.chars().count() <= 301 && !why.contains('\n')),
            },
        );
    }
}
