//! A model that a grader may put questions to.

use joust_core::{Result, ladder::Winner};
use serde::{Deserialize, Serialize};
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

pub trait Pairwise {
    /// Has the judge choose between two graded answers: the challenger's, then the king's.
    fn choose(&self, problem: &Data, sides: [Side; 2], judge: &dyn Judge) -> Result<Choice>;

    /// A graded answer's perceptual hash, unless it was invalid.
    fn likeness(&self, evidence: &Data) -> Result<Option<u64>>;
}

pub struct Side {
    pub answer: Data,
    pub evidence: Data,
}

/// The judge's votes, one for each order of the answers.
#[derive(Clone, Serialize, Deserialize)]
pub struct Choice(pub [Vote; 2]);

impl Choice {
    /// A judge that favours a position disagrees with itself, which is a tie.
    pub fn winner(&self) -> Winner {
        let [first, second] = &self.0;
        let agree = first.winner == second.winner
            && first.is_challenger_first != second.is_challenger_first;
        if agree { first.winner } else { Winner::Tie }
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Vote {
    /// Whether the challenger's answer was shown first.
    pub is_challenger_first: bool,
    pub winner: Winner,
    pub reason: String,
}
