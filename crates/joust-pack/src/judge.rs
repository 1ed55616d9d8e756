//! A model that a grader may put questions to.

use joust_core::Result;
use joust_core::ladder::Choice;
use serde_json::Value;

use crate::Data;

pub trait Judge {
    fn name(&self) -> &str;

    /// Sends a chat request, unless its reply is on record. A reply that is not `usable` is asked
    /// for again the next time. An error is an outage.
    fn ask(&self, request: &Value, is_usable: &dyn Fn(&str) -> bool) -> Result<Ruling>;
}

pub enum Ruling {
    Said(String),
    /// The provider works, and will not take this request. Usually it is too long.
    Refused(String),
}

pub trait Pairwise: Send + Sync {
    /// Has the judge choose between two graded answers: the challenger's, then the king's.
    fn choose(&self, problem: &Data, sides: [Side; 2], judge: &dyn Judge) -> Result<Choice>;

    /// A graded answer's perceptual hash, unless it was invalid.
    fn likeness(&self, evidence: &Data) -> Result<Option<u64>>;
}

pub struct Side {
    pub answer: Data,
    pub evidence: Data,
}
