//! What GitHub and Gitea both say of repositories, issues and pull requests.

use jiff::Timestamp;
use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer, Serialize};

use crate::Repo;

#[derive(Debug, Deserialize)]
pub struct Repository {
    pub full_name: Repo,
    pub private: bool,
    pub(crate) clone_url: Option<String>,
    pub default_branch: String,
    #[serde(default)]
    pub html_url: String,
    /// The token's. An App's are in its token instead.
    pub(crate) permissions: Option<Permissions>,
    /// GitHub tells only a token that may push.
    pub(crate) allow_squash_merge: Option<bool>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Permissions {
    pub admin: bool,
    pub push: bool,
}

#[derive(Debug, Deserialize)]
pub struct Issue {
    pub number: u64,
    pub title: String,
    #[serde(default, deserialize_with = "null_as_empty")]
    pub body: String,
    pub html_url: String,
    /// Both forges serve a pull request as an issue too.
    #[serde(default, rename = "pull_request", deserialize_with = "is_present")]
    pub is_pull: bool,
}

#[derive(Debug, Deserialize)]
pub struct Pull {
    pub number: u64,
    pub title: String,
    #[serde(default, deserialize_with = "null_as_empty")]
    pub body: String,
    pub updated_at: Timestamp,
    pub merged_at: Option<Timestamp>,
    pub base: Side,
    pub head: Side,
    /// Gitea's alone. Its `base.sha` follows the branch, even after the merge.
    pub merge_base: Option<String>,
}

pub(crate) type ListedPull = Option<Pull>;

#[derive(Debug, Deserialize)]
pub struct Side {
    pub sha: String,
}

#[derive(Serialize)]
pub struct NewPull<'a> {
    pub title: &'a str,
    pub body: &'a str,
    /// `branch`, or `owner:branch` in a fork.
    pub head: &'a str,
    pub base: &'a str,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct OpenedPull {
    pub number: u64,
    pub html_url: String,
}

pub(crate) fn null_as_empty<'de, D: Deserializer<'de>>(from: D) -> Result<String, D::Error> {
    Ok(Option::deserialize(from)?.unwrap_or_default())
}

fn is_present<'de, D: Deserializer<'de>>(from: D) -> Result<bool, D::Error> {
    Ok(Option::<IgnoredAny>::deserialize(from)?.is_some())
}
