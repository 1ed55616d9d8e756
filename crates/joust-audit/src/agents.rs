//! joust's own auditors, and what screening needs to know of the pack.

use crate::grade::Evidence;
use joust_core::{Bundle, Called, EntryPoint, Result};
use joust_pack::{AgentsPart, Contest, Data, Tracing};

use crate::{Answer, AuditPack, Finding, origin};

const ENTRY_POINT: EntryPoint =
    EntryPoint { file: "agent.py", called: Called::Function("agent_main") };
const MANIFEST: (&str, &str) =
    (Bundle::KATA_MANIFEST, include_str!("../../../agents/auditor/agent_manifest.json"));

/// The one to fork.
pub fn auditor() -> Bundle {
    Bundle::of_texts(&[("agent.py", include_str!("../../../agents/auditor/agent.py")), MANIFEST])
}

/// The model with no agent around it.
pub fn baseline() -> Bundle {
    Bundle::of_texts(&[("agent.py", include_str!("../../../agents/skimmer/agent.py")), MANIFEST])
}

impl Contest for AuditPack {
    fn entry_point(&self) -> &EntryPoint {
        &ENTRY_POINT
    }

    fn scaffold(&self) -> Bundle {
        auditor()
    }

    fn examples(&self) -> Vec<Bundle> {
        vec![baseline()]
    }

    fn repeats_credited(&self, answer: &Data, evidence: &Data) -> Result<bool> {
        let (Evidence { reported, matches, .. }, answer) =
            (evidence.parse()?, answer.parse::<Answer>()?);
        let mut credited = matches
            .into_iter()
            .flatten()
            .map(|place| &reported[place])
            .filter(|title| !title.is_empty());
        Ok(credited
            .any(|title| answer.vulnerabilities.iter().any(|finding| finding.title == *title)))
    }

    fn substance(&self, answer: &Data) -> Result<Vec<String>> {
        let findings = answer.parse::<Answer>()?.vulnerabilities;
        Ok(findings.iter().flat_map(sentences).collect())
    }

    fn agents_part(&self, tracing: &Tracing) -> Result<AgentsPart> {
        origin::agents_part(self, tracing)
    }
}

pub(crate) fn sentences(finding: &Finding) -> impl Iterator<Item = String> {
    let lines = finding.title.lines().chain(finding.description.lines());
    lines.flat_map(|line| line.split(". ")).map(str::to_owned)
}
