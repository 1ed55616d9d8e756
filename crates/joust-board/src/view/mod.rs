//! What one reader may see of a lane. These types are also the replies of `/api/v1`.

mod authors;
mod lane;
mod problems;
mod rounds;
mod trial;

use jiff::Timestamp;
use joust_core::{ProblemId, rule};
use joust_engine::watch::Watched;
use schemars::JsonSchema;
use serde::Serialize;

pub use self::{lane::*, problems::*, rounds::*, trial::*};
use crate::{
    ask::{Answer, Refusal},
    known::{self, Known},
};

#[derive(Clone, Copy)]
pub struct Seen<'a> {
    pub known: &'a Known,
    pub is_operator: bool,
}

impl<'a> Seen<'a> {
    pub fn problem(&self, id: &str) -> Answer<&'a known::Problem> {
        self.known
            .pool
            .get(id)
            .filter(|problem| problem.is_public || self.is_operator)
            .ok_or_else(|| Refusal::no("problem"))
    }

    /// Whether a round's trials on a problem show more than their scores. An open round's draw is
    /// secret, and a problem that was held out then, or is now, stays hidden.
    fn reveals(&self, round: &Watched, id: &ProblemId) -> bool {
        // A problem that was made up for its round is never met again.
        let is_public =
            || self.known.lane.pack.generator().is_some() || self.problem(id.as_str()).is_ok();
        self.is_operator || (round.ending.is_some() && !round.held_out && is_public())
    }

    /// The problem at a round's place, counted from 0, if it may be shown.
    pub fn revealed(&self, round: &Watched, place: usize) -> Option<&'a known::Problem> {
        let id = &round.places.get(place)?.problem;
        self.known.pool.get(id.as_str()).filter(|_| self.reveals(round, id))
    }

    pub fn shows_references(&self) -> bool {
        self.is_operator || self.known.settings.references
    }
}

/// A stretch of a list.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "PageOf{T}")]
pub struct Page<T> {
    pub total: usize,
    pub offset: usize,
    pub limit: usize,
    pub items: Vec<T>,
}

#[derive(Clone, Copy)]
pub struct Span {
    pub offset: usize,
    pub limit: usize,
}

impl Span {
    pub fn first(limit: usize) -> Self {
        Self { offset: 0, limit }
    }

    pub fn of<S, T>(
        self,
        all: impl ExactSizeIterator<Item = S>,
        show: impl FnMut(S) -> T,
    ) -> Page<T> {
        let Self { offset, limit } = self;
        Page {
            total: all.len(),
            offset,
            limit,
            items: all.skip(offset).take(limit).map(show).collect(),
        }
    }
}

/// One side against the king. Scores are from 0 to 1.
#[derive(Serialize, JsonSchema)]
pub struct Figures {
    pub problems: usize,
    pub won: usize,
    pub lost: usize,
    pub tied: usize,
    pub score: f64,
    pub king_score: f64,
    /// From -1 to 1.
    pub lead: f64,
    pub interval: [f64; 2],
    pub confidence: f64,
}

impl From<&rule::Summary> for Figures {
    fn from(
        &rule::Summary {
            problems,
            won,
            lost,
            tied,
            lead,
            interval,
            confidence,
            score,
            king_score,
            ..
        }: &rule::Summary,
    ) -> Self {
        Self { problems, won, lost, tied, score, king_score, lead, interval, confidence }
    }
}

#[derive(Serialize, JsonSchema)]
pub struct Usage {
    pub calls: u32,
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub cost_usd: Option<f64>,
}

impl From<joust_core::Usage> for Usage {
    fn from(
        joust_core::Usage { calls, input_tokens, output_tokens, cost_usd }: joust_core::Usage,
    ) -> Self {
        Self { calls, input_tokens, output_tokens, cost_usd }
    }
}

pub fn time(at: Timestamp) -> String {
    format!("{at:.0}")
}

/// The name that a variant has in joust's own JSON.
pub fn name(variant: impl Serialize) -> String {
    serde_json::json!(variant).as_str().unwrap_or_default().to_owned()
}
