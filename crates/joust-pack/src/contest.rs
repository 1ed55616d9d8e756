//! What screening and contestants need to know of a pack.

use joust_core::{Bundle, EntryPoint, Finding, Result};

use crate::{
    Data,
    trace::{self, Call, Origin, Passage},
};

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

pub trait Contest {
    fn entry_point(&self) -> &EntryPoint;

    /// A working agent to start from.
    fn scaffold(&self) -> Bundle;

    /// The agent that commands run when none is named.
    fn usual_agent(&self) -> Bundle {
        self.scaffold()
    }

    /// Its other agents. Sharing their code, or the scaffold's, makes no entry a copy.
    fn examples(&self) -> Vec<Bundle>;

    /// Problems that screening runs an agent on, with a silent model. Their answers must differ.
    fn sentinels(&self) -> Vec<Data> {
        Vec::new()
    }

    /// What else it holds against a bundle's files.
    fn objections(&self, _bundle: &Bundle) -> Vec<Finding> {
        Vec::new()
    }

    /// The lines of an answer that are its own, without what merely carries them.
    fn substance(&self, answer: &Data) -> Result<Vec<String>>;

    /// By default there is no `alone`: an honest answer may be the output of the model's program.
    fn agents_part(&self, tracing: &Tracing) -> Result<AgentsPart> {
        let lines = self.substance(tracing.answer)?;
        let passages = Vec::from_iter(lines.iter().map(|line| Passage::new(line)));
        let traced = trace::trace(&passages, tracing.calls, |_| Ok(()))?;
        let own = lines.iter().zip(traced).filter(|(_, tokens)| Origin::Agent.count(tokens) > 0);
        let lines = own.map(|(line, _)| line.clone()).collect();
        Ok(AgentsPart { lines, ..AgentsPart::default() })
    }

    /// Whether an answer holds something for which another, with this evidence, was given credit.
    fn repeats_credited(&self, _answer: &Data, _evidence: &Data) -> Result<bool> {
        Ok(false)
    }
}
