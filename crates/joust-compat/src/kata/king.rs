//! `kings/<pack>/<mode>/` and `lanes/<lane>/king.json`.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use joust_core::lifecycle::King;
use joust_core::{Author, Bundle, File, RelPath, Result, SubmissionId};
use joust_engine::arena::files;
use joust_engine::{Lane, publish};
use joust_screen::{Finding, FolderName};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::kata::{KataLane, file};

const KING: &str = "king.json";
const MEND: &str = "correct it, or restore it with git";

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct LaneKing {
    schema_version: u32,
    pub current_king_submission_id: Option<SubmissionId>,
    pub current_king_artifact_hash: Option<String>,
    promotion_source_pr: Option<String>,
    pub promotion_timestamp: Option<String>,
    updated_at: String,
}

/// The king of a checkout.
pub struct CheckoutKing {
    pub bundle: Bundle,
    pub author: Author,
    /// Whether the lane's record names other bytes than the folder holds.
    pub is_altered: bool,
}

pub fn folder(root: &Path, names: &KataLane) -> PathBuf {
    root.join("kings").join(names.subnet_pack.as_str()).join(names.mode.as_str())
}

impl LaneKing {
    pub fn read(root: &Path, names: &KataLane) -> Result<Self> {
        file::read(&files::lane_file(root, &names.lane_id, KING), MEND)
            .map(Option::unwrap_or_default)
    }
}

pub fn seated(root: &Path, names: &KataLane) -> Result<Option<CheckoutKing>> {
    let record = LaneKing::read(root, names)?;
    let folder = folder(root, names);
    if !folder.join("agent.py").exists() {
        return Ok(None);
    }
    let mut bundle =
        joust_screen::read(&folder)?.map_err(|found| Finding::error(found, &folder))?;
    let id = record.current_king_submission_id;
    if let Some(id) = &id {
        // This file is not hashed, and tells the ledger the king's id.
        let named = File::plain(files::json(&json!({ "submission_id": id })));
        bundle.files.insert(RelPath::known(Bundle::SUBMISSION), named);
    }
    let author = id.and_then(|id| FolderName::Id(id.to_string()).author().ok());
    Ok(Some(CheckoutKing {
        is_altered: record
            .current_king_artifact_hash
            .is_some_and(|hash| hash != bundle.hash().to_string()),
        author: author.map_or_else(|| "operator".parse(), Ok)?,
        bundle,
    }))
}

/// Files that already hold this king stay as they are.
pub(crate) fn write(
    lane: &Lane,
    names: &KataLane,
    king: &King,
    run_id: Option<String>,
) -> Result<()> {
    let root = &lane.arena.root;
    let hash = king.bundle.to_string();
    let is_recorded = LaneKing::read(root, names)
        .is_ok_and(|record| record.current_king_artifact_hash.as_ref() == Some(&hash));
    if is_recorded
        && matches!(seated(root, names), Ok(Some(CheckoutKing { is_altered: false, .. })))
    {
        return Ok(());
    }
    let id = king.submission.clone().or_else(|| king.entry.as_ref()?.as_str().parse().ok());
    let about = json!({
        "repo_pack": names.subnet_pack,
        "mode": names.mode,
        "submission_id": id,
        "challenge_run_id": run_id,
        "king_artifact_hash": hash,
        "candidate_artifact_hash": hash,
    });
    let mut files = publish::exact_files(lane, &king.bundle)?;
    files.insert(RelPath::known(KING), File::plain(files::json(&about)));
    files::replace(&folder(root, names), &files)?;
    let record = LaneKing {
        schema_version: 1,
        current_king_submission_id: id,
        current_king_artifact_hash: Some(hash),
        promotion_source_pr: None,
        promotion_timestamp: Some(king.since.to_string()),
        updated_at: Timestamp::now().to_string(),
    };
    file::write(&files::lane_file(root, &names.lane_id, KING), &record)
}
