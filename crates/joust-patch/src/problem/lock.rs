//! The Python environment in which a problem's tests were found to run.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use joust_core::{Digest, RelPath};
use serde::{Deserialize, Serialize};

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Lock {
    /// Names the lane's settings for the repository. Under others, joust looks for another lock.
    pub settings: Digest,
    /// The 11 of Python 3.11.
    pub python_minor: u32,
    /// The day as of which the versions were chosen, if they were not the latest.
    pub date: Option<Timestamp>,
    /// Each is `name==version` or `name @ address`.
    pub packages: BTreeSet<String>,
    /// Those that only the reference asks for. An agent would take them for a hint.
    pub for_grading: BTreeSet<String>,
    /// The project's own folder, as a prefix.
    pub folder: String,
    /// `None` if the project cannot be installed, and is only imported.
    pub build: Option<BuildLock>,
    /// More folders to import from.
    pub paths: BTreeSet<RelPath>,
    pub env: BTreeMap<String, String>,
    /// The project's script for Django's runner, if that runs the tests which pytest was to.
    pub django: Option<RelPath>,
}

/// How the project is built from its own checkout.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct BuildLock {
    pub packages: BTreeSet<String>,
    /// The last release before the base commit.
    pub tag: Option<String>,
    /// Whether graders get it built with the reference's manifests.
    pub with_reference: bool,
}
