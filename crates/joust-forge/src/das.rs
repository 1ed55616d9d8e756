//! Gittensor's data service, which lists the pull requests that it has scored.

use std::thread;
use std::time::Duration;

use jiff::Timestamp;
use joust_core::{Error, Result};
use serde::de::Error as _;
use serde::{Deserialize, Deserializer};

use crate::http::Http;
use crate::model::null_as_empty;
use crate::{Repo, base_url};

/// It allows 50 requests in 10 seconds.
const PACE: Duration = Duration::from_millis(200);

pub struct Das(Http);

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ScoredPull {
    pub repository: Repo,
    pub pull_request_number: u64,
    pr_state: String,
    pub merged_at: Option<Timestamp>,
    #[serde(default, deserialize_with = "decimal")]
    pub score: f64,
    #[serde(default, deserialize_with = "decimal")]
    pub base_score: f64,
    #[serde(default, deserialize_with = "decimal")]
    pub token_score: f64,
    #[serde(default, deserialize_with = "decimal")]
    pub structural_score: f64,
    #[serde(default, deserialize_with = "decimal")]
    pub total_nodes_scored: f64,
}

impl Das {
    pub const URL: &str = "https://api.gittensor.io";

    pub fn new(url: &str) -> Result<Self> {
        let url = base_url(url).map_err(|why| {
            Error::input(format!("--das is refused: {why}"), format!("write it as {}", Self::URL))
        })?;
        Ok(Self(Http::new(url, None, &[])?))
    }

    pub fn merged(&self) -> Result<Vec<ScoredPull>> {
        let mut all: Vec<ScoredPull> = self.0.get("prs")?.ok_or_else(|| {
            Error::input("the data service has no `/prs`", "check the address given to --das")
        })?;
        all.retain(|pull| pull.pr_state == "MERGED");
        Ok(all)
    }

    /// The pull request's text as it was scored. Empty if the service has none.
    pub fn description(&self, repo: &Repo, number: u64) -> Result<String> {
        #[derive(Deserialize)]
        struct Details {
            #[serde(default, deserialize_with = "null_as_empty")]
            description: String,
        }
        thread::sleep(PACE);
        let details = self.0.get::<Details>(&format!("prs/details?repo={repo}&number={number}"))?;
        Ok(details.map(|details| details.description).unwrap_or_default())
    }
}

/// Its figures are numbers, decimal strings or null.
fn decimal<'de, D: Deserializer<'de>>(from: D) -> Result<f64, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged)]
    enum Figure {
        Number(f64),
        Text(String),
    }
    match Option::deserialize(from)? {
        None => Ok(0.0),
        Some(Figure::Number(number)) => Ok(number),
        Some(Figure::Text(text)) => {
            let number = text.parse().ok().filter(|number: &f64| number.is_finite());
            number.ok_or_else(|| D::Error::custom("a score is not a number"))
        }
    }
}
