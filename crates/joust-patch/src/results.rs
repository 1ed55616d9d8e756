//! Per-test results, as joust's runner records them.

use std::collections::BTreeMap;

use joust_core::{Result, text};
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
pub enum Event {
    Started,
    Test { id: String, outcome: Outcome, message: String },
    LoadError { id: String, message: String },
    Finished,
}

impl Event {
    pub fn test(id: impl Into<String>, outcome: Outcome, message: &str) -> Self {
        Self::Test { id: id.into(), outcome, message: message.to_owned() }
    }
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

    pub fn planted_failures(&self) -> usize {
        self.planted.iter().filter(|outcome| **outcome == Outcome::Failed).count()
    }

    pub fn first_load_error(&self) -> Option<String> {
        self.load_errors
            .values()
            .next()
            .map(|message| text::last_line(message).trim_start_matches("E   ").to_owned())
    }
}

/// Reads up to the first line that is not a record, so a damaged file never reads as finished.
pub fn events(bytes: &[u8]) -> impl Iterator<Item = Event> {
    bytes.split(|&byte| byte == b'\n').map_while(|line| serde_json::from_slice(line).ok())
}

/// `planted` is what the planted tests' names hold.
pub fn runs(events: impl IntoIterator<Item = Event>, planted: &str) -> Vec<Run> {
    let mut runs: Vec<Run> = Vec::new();
    for event in events {
        match (event, runs.last_mut()) {
            (Event::Started, _) => runs.push(Run::default()),
            (_, None) => break,
            (Event::Test { id, outcome, .. }, Some(run)) if id.contains(planted) => {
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
pub struct Planted {
    words: Vec<&'static str>,
    /// Decides where among the tests it goes.
    pub seed: u32,
}

impl Planted {
    const WORDS: &str = "accepts after before bound call case cast check clear close copy count default empty error first flag \
        format given handles input item keeps key last length limit list load long missing mixed mode name nested none \
        number open option order output parse path plain range read repeat reset result returns same short single size \
        split state string twice type unset update value with write";

    pub fn random() -> Result<Self> {
        let mut rng = fastrand::Rng::with_seed(getrandom::u64().map_err(std::io::Error::other)?);
        let known: Vec<_> = Self::WORDS.split_whitespace().collect();
        let words = (0..rng.usize(4..=6)).map(|_| known[rng.usize(..known.len())]).collect();
        Ok(Self { words, seed: rng.u32(..) })
    }

    pub fn snake_case(&self) -> String {
        format!("test_{}", self.words.join("_"))
    }

    pub fn camel_case(&self) -> String {
        self.words.iter().map(|word| word[..1].to_uppercase() + &word[1..]).collect()
    }

    pub fn sentence(&self) -> String {
        self.words.join(" ")
    }
}
