//! What the two forges have in common, cut down to what is used.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Deserializer, Serialize};

use crate::model::null_as_empty;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct User {
    pub login: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PullRequest {
    pub number: u64,
    state: String,
    /// Empty if the account is gone.
    #[serde(deserialize_with = "null_as_default")]
    pub user: User,
    pub head: Branch,
    pub base: Branch,
    #[serde(default, deserialize_with = "null_as_default")]
    pub labels: Vec<Label>,
    #[serde(default)]
    pub draft: bool,
    pub merged_at: Option<Timestamp>,
}

impl PullRequest {
    pub fn mark_closed(&mut self) {
        "closed".clone_into(&mut self.state);
    }

    pub fn is_open(&self) -> bool {
        self.state == "open"
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Branch {
    #[serde(rename = "ref")]
    pub name: String,
    pub sha: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Label {
    pub id: u64,
    pub name: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Comment {
    pub id: u64,
    #[serde(deserialize_with = "null_as_default")]
    pub user: User,
    /// No more is ever read, and anyone can write a long comment.
    #[serde(rename = "body", default, deserialize_with = "first_line")]
    pub first_line: String,
    pub html_url: String,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
}

impl Comment {
    /// The issue or pull request that it is on.
    pub fn thread(&self) -> Option<u64> {
        self.html_url.split('#').next()?.rsplit('/').next()?.parse().ok()
    }
}

/// A list's pages as they were last read, by address. GitHub repeats an unchanged one for nothing.
pub type Pages<T> = BTreeMap<String, Page<T>>;

#[derive(Serialize, Deserialize)]
pub struct Page<T> {
    pub etag: String,
    pub(super) items: Vec<T>,
    pub(super) has_next: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Status {
    pub state: Signal,
    pub description: String,
    pub target_url: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Signal {
    Pending,
    Success,
    Failure,
}

pub enum MergeResult {
    Done,
    /// In the forge's words. A base that has just moved looks like a conflict, so this may pass.
    Refused(String),
}

pub struct Rights {
    pub login: String,
    pub is_app: bool,
    /// What it must be able to write to, and cannot.
    pub lacks: Vec<&'static str>,
    /// Gitea tells only a repository's admins what others may do there.
    pub knows_maintainers: bool,
}

fn null_as_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    from: D,
) -> Result<T, D::Error> {
    Ok(Option::deserialize(from)?.unwrap_or_default())
}

fn first_line<'de, D: Deserializer<'de>>(from: D) -> Result<String, D::Error> {
    let body = null_as_empty(from)?;
    Ok(body
        .trim_start_matches(['\r', '\n'])
        .lines()
        .next()
        .unwrap_or("")
        .chars()
        .take(400)
        .collect())
}
