//! Per-test results, as joust's runner records them.

use std::collections::BTreeMap;

use joust_core::text;
use serde::{Deserialize, Serialize};

/// Ordered from best to worst, since the worst of a test's reports is its result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Passed,
    Skipped,
    Failed,
}

#[derive(Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
enum Event {
    Started,
    Test { id: String, outcome: Outcome, message: String },
    LoadError { id: String, message: String },
    Finished,
}

/// One run of a problem's tests.
#[derive(Debug, Default)]
pub struct Run {
    pub tests: BTreeMap<String, (Outcome, String)>,
    /// Modules that could not be imported, with the reason.
    pub load_errors: BTreeMap<String, String>,
    /// The outcomes of the planted tests, which are not among `tests`.
    pub planted: Vec<Outcome>,
    pub finished: bool,
}

impl Run {
    pub fn outcome(&self, test: &str) -> Option<Outcome> {
        self.tests.get(test).map(|(outcome, _)| *outcome)
    }

    /// Whether the runner can still report a failure.
    pub fn planted_failed(&self) -> bool {
        self.planted.contains(&Outcome::Failed) && !self.planted.contains(&Outcome::Passed)
    }

    pub fn first_load_error(&self) -> Option<String> {
        self.load_errors
            .values()
            .next()
            .map(|message| text::last_line(message).trim_start_matches("E   ").to_owned())
    }
}

/// Reads up to the first line that is not a record, so a damaged file never reads as finished.
pub fn parse(bytes: &[u8], planted: &str) -> Vec<Run> {
    let mut runs: Vec<Run> = Vec::new();
    for event in
        bytes.split(|&byte| byte == b'\n').map_while(|line| serde_json::from_slice(line).ok())
    {
        match (event, runs.last_mut()) {
            (Event::Started, _) => runs.push(Run::default()),
            (_, None) => break,
            (Event::Test { id, outcome, .. }, Some(run)) if id.ends_with(planted) => {
                run.planted.push(outcome)
            }
            (Event::Test { id, outcome, message }, Some(run)) => {
                if run.outcome(&id) < Some(outcome) {
                    run.tests.insert(id, (outcome, message));
                }
            }
            (Event::LoadError { id, message }, Some(run)) => {
                drop(run.load_errors.insert(id, message))
            }
            (Event::Finished, Some(run)) => run.finished = true,
        }
    }
    runs
}

/// A name that reads like any other test's, so that a forged runner cannot pick it out.
pub fn planted_name(rng: &mut fastrand::Rng) -> String {
    const WORDS: &str = "accepts after before bound call case cast check clear close copy count default empty error first flag \
        format given handles input item keeps key last length limit list load long missing mixed mode name nested none \
        number open option order output parse path plain range read repeat reset result returns same short single size \
        split state string twice type unset update value with write";
    let words: Vec<_> = WORDS.split_whitespace().collect();
    (0..rng.usize(4..=6))
        .fold("test".to_owned(), |name, _| name + "_" + words[rng.usize(..words.len())])
}
