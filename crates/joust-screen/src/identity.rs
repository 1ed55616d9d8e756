//! Whether a bundle's folder, its manifests and its author agree on whose it is.

use joust_core::{Author, Bundle, Check, Digest, Finding, RelPath, text};
use serde::Deserialize;

use crate::FolderName;

pub const SUBMISSION: &str = Bundle::SUBMISSION;
/// They say who wrote a bundle, or how it is started. No agent is changed by them alone.
const MANIFESTS: [&str; 5] =
    [Bundle::AGENT_TOML, Bundle::META, SUBMISSION, Bundle::AGENT_MANIFEST, Bundle::SEALED_KEY];

#[derive(Default, Deserialize)]
struct Submission {
    submission_id: Option<String>,
    author: Option<String>,
}

pub fn is_manifest(path: &RelPath) -> bool {
    MANIFESTS.contains(&path.as_str())
}

/// Whose the bundle is, as given or else as its folder says, and all that disagrees with that.
/// Manifests bind only in the lane's submissions folder: elsewhere a bundle may be anyone's fork.
pub fn identity(
    bundle: &Bundle,
    placed: Option<&FolderName>,
    given: Option<&Author>,
) -> (Option<Author>, Vec<Finding>) {
    let mut findings = Vec::new();
    let submission = bundle.file(SUBMISSION).and_then(|file| {
        let parsed =
            serde_json::from_str::<Submission>(text::utf8(file.bytes()).ok()?).map_err(|error| {
                let fix = "make it a JSON object, in which `submission_id` and `author` are text";
                Check::Manifest
                    .finds(error.to_string(), fix)
                    .at(&RelPath::known(SUBMISSION), error.line())
            });
        parsed.map_err(|finding| findings.push(finding)).ok()
    });
    let Some(placed) = placed else { return (given.cloned(), findings) };
    let Submission { submission_id, author: written } = submission.unwrap_or_default();
    let meta = bundle.meta().unwrap_or_default();
    let owner = placed.author().map_err(|error| findings.push(Check::Id.because(error))).ok();
    let author = given.cloned().or(owner.clone());
    let mut disagree = |check: Check, file, key, written: Option<String>, due: &str| {
        if let Some(written) = written.filter(|written| !written.trim().eq_ignore_ascii_case(due)) {
            let message = format!("`{key}` is `{}`", text::one_line(&written, 100));
            findings.push(
                check.finds(message, format!("set it to `{due}`")).in_file(&RelPath::known(file)),
            );
        }
    };
    if let FolderName::Id(id) = placed {
        disagree(Check::Id, SUBMISSION, "submission_id", submission_id, id);
    }
    if let Some(author) = &author {
        disagree(Check::Author, SUBMISSION, "author", written, author.as_str());
        disagree(Check::Author, Bundle::META, "handle", meta.handle, author.as_str());
    }
    if let Some(agent) = bundle.file("agent.py") {
        // git may have changed the line ends since the hash was taken.
        let unix = String::from_utf8_lossy(agent.bytes()).replace("\r\n", "\n");
        let others = [Digest::of(&unix), Digest::of(unix.replace('\n', "\r\n"))]
            .map(|hash| hash.to_string());
        let written =
            meta.sha256.filter(|written| !written.is_empty() && !others.contains(written));
        disagree(
            Check::Manifest,
            Bundle::META,
            "sha256",
            written,
            &Digest::of(agent.bytes()).to_string(),
        );
    }
    if let Some((owner, given)) = owner.zip(given).filter(|(owner, given)| !owner.is(given)) {
        let fix = format!("put it in a folder of {given}'s own, as `joust submission init` does");
        findings.push(
            Check::Author.finds(format!("the folder is {owner}'s, and the author is {given}"), fix),
        );
    }
    (author, findings)
}
