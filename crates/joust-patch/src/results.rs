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
pub enum Event {
    Started,
    Test {
        id: String,
        outcome: Outcome,
        message: String,
    },
    LoadError {
        id: String,
        message: String,
    },
    /// The values with which a failed test was run, as source.
    Parameters {
        id: String,
        values: Vec<(String, String)>,
    },
    /// How long a test file took to load.
    Loaded {
        id: String,
        seconds: f64,
    },
    /// The probes that a test passed through.
    Covered {
        id: String,
        probes: Vec<usize>,
    },
    Finished,
}

impl Event {
    pub fn test(id: impl Into<String>, outcome: Outcome, message: &str) -> Self {
        Self::Test { id: id.into(), outcome, message: message.to_owned() }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Failure {
    pub test: String,
    pub message: String,
}

/// One run of a problem's tests.
#[derive(Debug, Default)]
pub struct Run {
    pub tests: BTreeMap<String, (Outcome, String)>,
    /// Modules that could not be imported, with the reason.
    pub load_errors: BTreeMap<String, String>,
    pub parameters: BTreeMap<String, Vec<(String, String)>>,
    pub loading: BTreeMap<String, f64>,
    pub covered: BTreeMap<String, Vec<usize>>,
    pub finished: bool,
}

impl Run {
    pub const NONE: Self = Self {
        tests: BTreeMap::new(),
        load_errors: BTreeMap::new(),
        parameters: BTreeMap::new(),
        loading: BTreeMap::new(),
        covered: BTreeMap::new(),
        finished: false,
    };

    pub fn outcome(&self, test: &str) -> Option<Outcome> {
        self.tests.get(test).map(|(outcome, _)| *outcome)
    }

    pub fn has_passed(&self, test: &str) -> bool {
        self.outcome(test) == Some(Outcome::Passed)
    }

    pub fn first_load_error(&self) -> Option<String> {
        self.load_errors
            .values()
            .next()
            .map(|message| text::last_line(message).trim_start_matches("E   ").to_owned())
    }

    /// In a line, why a test failed or was skipped.
    pub fn complaint(&self, test: &str) -> Option<String> {
        Some(complaint(&self.tests.get(test)?.1)).filter(|said| !said.is_empty())
    }
}

/// The line of a runner's output that names an error, or else its last.
pub fn complaint(output: &str) -> String {
    let names_error = |line: &&str| {
        ["Error: ", "Error [", "error: ", "ERROR: "].iter().any(|it| line.contains(it))
    };
    let line = output.lines().rfind(|line| line.starts_with("E   ") && names_error(line));
    let line = line.or_else(|| output.lines().find(names_error));
    line.map_or_else(
        || text::last_line(output),
        |line| text::one_line(line.trim_start_matches("E   "), 300),
    )
}

/// Reads up to the first line that is not a record, so a damaged file never reads as finished.
pub fn events(bytes: &[u8]) -> impl Iterator<Item = Event> {
    bytes.split(|&byte| byte == b'\n').map_while(|line| serde_json::from_slice(line).ok())
}

/// Reads lines that each hold a probe's number and a test's name.
pub fn covered(text: &str) -> impl Iterator<Item = Event> {
    text.lines().filter_map(|line| {
        let (probe, test) = line.split_once(' ')?;
        Some(Event::Covered { id: test.to_owned(), probes: vec![probe.parse().ok()?] })
    })
}

pub fn runs(events: impl IntoIterator<Item = Event>) -> Vec<Run> {
    let mut runs: Vec<Run> = Vec::new();
    for event in events {
        match (event, runs.last_mut()) {
            (Event::Started, _) => runs.push(Run::default()),
            (_, None) => break,
            (Event::Test { id, outcome, message }, Some(run)) => {
                if run.outcome(&id) < Some(outcome) {
                    run.tests.insert(id, (outcome, message));
                }
            }
            (Event::LoadError { id, message }, Some(run)) => {
                drop(run.load_errors.insert(id, message))
            }
            (Event::Parameters { id, values }, Some(run)) => {
                drop(run.parameters.insert(id, values))
            }
            (Event::Loaded { id, seconds }, Some(run)) => drop(run.loading.insert(id, seconds)),
            (Event::Covered { id, probes }, Some(run)) => {
                run.covered.entry(id).or_default().extend(probes)
            }
            (Event::Finished, Some(run)) => run.finished = true,
        }
    }
    runs
}

/// How often to run the tests: `fewest` times, then up to `most` while that is quick.
#[derive(Clone, Copy, Serialize)]
pub struct Repeats {
    pub fewest: u32,
    pub most: u32,
    /// Python repeats by forking. Only a new process shows which tests' names hold an address.
    pub last_is_fresh: bool,
}

impl Repeats {
    pub const ONCE: Self = Self { fewest: 1, most: 1, last_is_fresh: false };
    pub const QUICK_SECONDS: u32 = 2;
}

/// The tests that an answer must pass.
#[derive(Serialize, Deserialize)]
pub struct Criteria {
    pub fail_to_pass: Vec<String>,
    pub pass_to_pass: Vec<String>,
}
