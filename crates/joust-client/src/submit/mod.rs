//! Puts an agent in a pull request.

mod draft;
mod pull;

use std::path::PathBuf;

use joust_core::{Author, Digest, Finding, Result};
use joust_engine::Lane;
use serde::Serialize;

pub use self::draft::Draft;
pub use self::pull::{Pull, PullOpener};

#[derive(Serialize)]
pub struct SubmitResult {
    pub handle: Author,
    pub model: Option<String>,
    pub sha256: Digest,
    pub folder: PathBuf,
    pub findings: Vec<Finding>,
    #[serde(flatten)]
    pub pull: Pull,
    /// What is left for the user to run.
    pub commands: Vec<String>,
    pub pushed: bool,
    /// `None` too if the push has updated one that was open.
    pub pull_request: Option<String>,
}

/// An agent that is checked, with the means to submit it.
pub struct CheckedDraft {
    pub draft: Draft,
    pub findings: Vec<Finding>,
    /// Without one, the steps are left to the user.
    pub opener: Option<PullOpener>,
}

impl CheckedDraft {
    pub fn submit(self, lane: &Lane, evidence: Option<&str>) -> Result<SubmitResult> {
        let Self { draft, findings, opener } = self;
        draft.write()?;
        let pull = Pull::of(lane, &draft, evidence);
        Ok(SubmitResult {
            pull_request: opener.as_ref().map(|opener| pull.open(opener)).transpose()?.flatten(),
            commands: if opener.is_some() { Vec::new() } else { pull.commands() },
            pushed: opener.is_some(),
            sha256: draft.bundle.commitment(),
            handle: draft.author,
            model: draft.model,
            folder: draft.folder,
            findings,
            pull,
        })
    }
}
