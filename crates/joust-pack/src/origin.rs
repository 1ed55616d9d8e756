//! Which part of an answer came from the agent, and not from its model.

use joust_core::Result;

use crate::trace::{Call, Origin, Passage};
use crate::{Data, trace};

/// A graded answer, with all that its trial saw.
pub struct Tracing<'a> {
    pub problem: &'a Data,
    pub answer: &'a Data,
    pub evidence: &'a Data,
    pub calls: &'a [Call],
}

/// What an agent put in an answer by itself: what neither the problem nor the model gave it.
#[derive(Default)]
pub struct AgentsPart {
    /// The lines of `substance` that hold some of it.
    pub lines: Vec<String>,
    /// The answer without what the model wrote, if that is worth grading.
    pub alone: Option<Data>,
    /// How many of the words and operators in `alone` are the agent's.
    pub tokens: usize,
}

impl AgentsPart {
    /// For an answer that cannot be graded in part: an honest one may be the output of the model's program.
    pub fn among(lines: Vec<String>, calls: &[Call]) -> Result<Self> {
        let passages = Vec::from_iter(lines.iter().map(|line| Passage::new(line)));
        let traced = trace::trace(&passages, calls, |_| Ok(()))?;
        let own = lines.iter().zip(traced).filter(|(_, tokens)| Origin::Agent.count(tokens) > 0);
        let lines = own.map(|(line, _)| line.clone()).collect();
        Ok(Self { lines, ..Self::default() })
    }
}
