//! What screening and contestants need to know of a pack.

use joust_core::{Bundle, EntryPoint, Finding, Result};

use crate::Data;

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
    /// Whether an answer holds something for which another, with this evidence, was given credit.
    fn repeats_credited(&self, _answer: &Data, _evidence: &Data) -> Result<bool> {
        Ok(false)
    }
}
