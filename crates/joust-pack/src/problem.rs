//! A problem, as far as the engine may know it.

use joust_core::{Digest, Facets, ProblemId};

use crate::Data;

#[derive(Clone)]
pub struct Problem {
    pub id: ProblemId,
    pub title: String,
    /// Equal for problems that are the same task under different ids.
    pub fingerprint: Digest,
    /// How much it counts under a rule that weighs by difficulty.
    pub weight: f64,
    pub facets: Facets,
    pub data: Data,
}
