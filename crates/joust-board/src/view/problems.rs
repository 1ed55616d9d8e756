//! The pool, and its problems.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;

use super::Part;
use crate::known;
use crate::known::Filter;
use crate::reply::Answer;
use crate::view::parts::{Page, Span, time};
use crate::view::reader::LaneView;

const MOST_REPOS: usize = 100;

#[derive(Serialize, JsonSchema)]
pub struct ProblemRow {
    pub id: String,
    pub title: String,
    pub repo: String,
    pub category: String,
    pub difficulty: String,
    pub date: Option<String>,
    /// Only the operator is shown one that is.
    pub held_out: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct Problem {
    #[serde(flatten)]
    pub listed: ProblemRow,
    pub question: Vec<Part>,
    /// Only where the lane shows references.
    pub reference: Option<Vec<Part>>,
}

/// Problems that are not public are only counted.
#[derive(Serialize, JsonSchema)]
pub struct Pool {
    pub problems: usize,
    pub public: usize,
    pub held_out: usize,
    pub repos: usize,
    pub by_category: BTreeMap<String, usize>,
    pub by_difficulty: BTreeMap<String, usize>,
    /// The hundred largest.
    pub by_repo: BTreeMap<String, usize>,
    /// This week's practice problems.
    pub shard: Vec<ProblemRow>,
    pub next_rotation: String,
}

impl From<&known::Problem> for ProblemRow {
    fn from(known::Problem { id, title, facets, held_out, .. }: &known::Problem) -> Self {
        Self {
            id: id.to_string(),
            title: title.clone(),
            repo: facets.repo.clone(),
            category: facets.category.clone(),
            difficulty: facets.difficulty.to_string(),
            date: facets.date.map(time),
            held_out: *held_out,
        }
    }
}

impl<'a> LaneView<'a> {
    pub fn find(&self, filter: Filter) -> Vec<&'a known::Problem> {
        self.known.pool.find(&Filter { with_hidden: self.is_operator, ..filter })
    }

    pub fn problems(&self, filter: Filter, span: Span) -> Page<ProblemRow> {
        span.of(self.find(filter).into_iter(), ProblemRow::from)
    }

    pub fn whole_problem(&self, id: &str) -> Answer<Problem> {
        let problem = self.problem(id)?;
        let lane = &self.known.lane;
        let data = lane.data(&problem.digest)?;
        let reference =
            || lane.pack.info().present.answer(&lane.pack.reference(&data)?, None).map(Part::all);
        Ok(Problem {
            listed: problem.into(),
            question: Part::all(lane.pack.info().present.question(&data)?),
            reference: (self.shows_references() && lane.pack.info().has_references)
                .then(reference)
                .transpose()?,
        })
    }

    pub fn pool(&self) -> Pool {
        let pool = &self.known.pool;
        let counts = &self.known.pool.counts;
        Pool {
            problems: pool.problems.len(),
            public: counts.public,
            held_out: pool.held_out,
            repos: counts.repos.len(),
            by_category: counts.categories.clone(),
            by_difficulty: counts
                .difficulties
                .iter()
                .map(|(&name, &count)| (name.to_owned(), count))
                .collect(),
            by_repo: counts.repos.iter().take(MOST_REPOS).cloned().collect(),
            shard: pool.shard().map(ProblemRow::from).collect(),
            next_rotation: pool.week.next_rotation().to_string(),
        }
    }
}
