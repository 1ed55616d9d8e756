//! What an agent is given to run a repository's tests.

use std::collections::BTreeMap;
use std::path::PathBuf;

use joust_core::Files;
use serde::Serialize;

use crate::language::Language;

/// How an agent runs the repository's present tests.
#[derive(Default, Serialize)]
pub struct HowToTest {
    pub language: Option<Language>,
    /// Without the problem's own arguments, which name the test files that the reference changes.
    pub test_cmd: Vec<String>,
    pub test_dir: Option<PathBuf>,
    /// Variables to add to the agent's own for `test_cmd`.
    pub test_env: BTreeMap<String, String>,
    pub test_python: Option<PathBuf>,
    pub test_paths: Vec<PathBuf>,
}

/// What an agent's sandbox holds so that it can run tests. By default, nothing.
#[derive(Default)]
pub struct Kit {
    pub how: HowToTest,
    pub inputs: Files,
    /// Laid over the checkout.
    pub layers: Vec<PathBuf>,
    pub tools: Vec<PathBuf>,
    pub hidden: Vec<PathBuf>,
    /// Added to the agent's own variables.
    pub env: BTreeMap<String, String>,
    /// The names of what the tools leave in the checkout, which is no part of an answer.
    pub litter: Vec<String>,
}
