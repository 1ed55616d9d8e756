//! What screening and contestants need to know of the pack.

use std::collections::HashSet;

use joust_core::{Bundle, Called, EntryPoint, Result};
use joust_pack::{AgentsPart, Contest, Data, Tracing};

use crate::{
    Answer, PatchPack,
    agents::{self, Agent},
    origin,
};

const ENTRY_POINT: EntryPoint = EntryPoint {
    file: "agent.py",
    called: Called::Subclass { base: "BaseAgent", methods: &["solve", "repair"] },
};

impl Contest for PatchPack {
    fn entry_point(&self) -> &EntryPoint {
        &ENTRY_POINT
    }

    fn scaffold(&self) -> Bundle {
        agents::REFERENCE.bundle()
    }

    fn usual_agent(&self) -> Bundle {
        agents::MENDER.bundle()
    }

    fn examples(&self) -> Vec<Bundle> {
        [agents::BASELINE, agents::MENDER, agents::REWRITER].iter().map(Agent::bundle).collect()
    }

    /// The lines that a diff adds, less those that it only moves or indents.
    fn substance(&self, answer: &Data) -> Result<Vec<String>> {
        let diff = answer.parse::<Answer>()?.diff;
        let signed = |sign: char, header: &'static str| {
            let lines = diff.lines().filter(move |line| !line.starts_with(header));
            lines.filter_map(move |line| Some(line.strip_prefix(sign)?.trim()))
        };
        let removed: HashSet<_> = signed('-', "--- ").collect();
        Ok(signed('+', "+++ ").filter(|line| !removed.contains(line)).map(str::to_owned).collect())
    }

    fn agents_part(&self, tracing: &Tracing) -> Result<AgentsPart> {
        origin::agents_part(self, tracing)
    }
}
