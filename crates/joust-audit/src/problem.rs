//! One project, and the flaws that it is known to have.

use crate::proven::{Mend, Proving};
use jiff::Timestamp;
use joust_core::{Digest, Facets, Made, ProblemId, text};
use joust_pack::{Data, Problem};
use serde::{Deserialize, Serialize};

use crate::Answer;
use crate::source::Tree;

#[derive(Serialize, Deserialize)]
pub struct AuditProblem {
    pub id: ProblemId,
    pub name: String,
    pub source: Source,
    pub key: Answer,
    /// The start of the month in which its findings were published.
    pub month: Option<Timestamp>,
    /// Decides its names in one round.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub salt: Option<Digest>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub proving: Option<Proving>,
    /// In a minted problem, what was done to the source. Its tests are then taken out too.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub planted: Option<Mend>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    Git {
        url: String,
        commit: String,
        /// Whether the pool named a branch, whose head this was.
        is_head: bool,
    },
    Files(Tree),
    /// With the reason.
    Unpinned(String),
}

impl AuditProblem {
    pub fn listed(self, category: &str, repo: &str) -> Problem {
        Problem {
            id: self.id.clone(),
            title: text::one_line(&self.name, 200),
            fingerprint: Digest::of_json(&(&self.source, &self.key)),
            weight: 1.0,
            facets: Facets {
                category: text::one_line(category, 40).to_lowercase(),
                repo: text::one_line(repo, 200),
                date: self.month,
                made: match (&self.planted, self.month) {
                    (Some(_), _) => Made::Minted,
                    (None, Some(_)) => Made::Built,
                    (None, None) => Made::Written,
                },
                // Unless they are planted, its findings come from a published report, or with joust itself.
                public_since: self
                    .month
                    .or(Some(Timestamp::UNIX_EPOCH))
                    .filter(|_| self.planted.is_none()),
                ..Facets::default()
            },
            data: Data::of(&self),
        }
    }
}
