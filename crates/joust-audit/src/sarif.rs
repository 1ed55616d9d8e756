//! Reports as SARIF 2.1.0.

use joust_core::{Digest, RelPath};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use crate::{Answer, Finding, ProofResult};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

pub struct SarifRun<'a> {
    pub agent: &'a str,
    pub project: &'a str,
    pub answer: Answer,
    /// Of its findings' proofs, if those were run.
    pub proofs: Vec<ProofResult>,
}

pub fn sarif<'a>(runs: impl IntoIterator<Item = SarifRun<'a>>) -> Value {
    let run = |SarifRun { agent, project, answer, proofs }| {
        let results = answer
            .vulnerabilities
            .iter()
            .enumerate()
            .map(|(place, finding)| result(finding, proofs.get(place)));
        json!({
            "tool": { "driver": { "name": "joust", "version": env!("CARGO_PKG_VERSION") } },
            "automationDetails": { "id": format!("{agent}/{project}/") },
            "results": Vec::from_iter(results),
            "properties": { "agent": agent, "problem": project },
        })
    };
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": Vec::from_iter(runs.into_iter().map(run)),
    })
}

fn result(finding: &Finding, ran: Option<&ProofResult>) -> Value {
    let Finding { title, description, severity, file, location, line, proof } = finding;
    let level = match severity.as_str() {
        "critical" | "high" => "error",
        "low" | "informational" => "note",
        _ => "warning",
    };
    // In a message, square brackets make a link and braces a placeholder.
    let text =
        format!("{title}\n\n{description}\n\n{}", ran.map(ProofResult::words).unwrap_or_default());
    let escapes = [("\\", "\\\\"), ("[", "\\["), ("]", "\\]"), ("{", "{{"), ("}", "}}")];
    let text = escapes.iter().fold(text, |text, (from, to)| text.replace(from, to));
    let place = |path: RelPath| {
        let uri = utf8_percent_encode(path.as_str(), ESCAPED).to_string();
        json!({ "physicalLocation": { "artifactLocation": { "uri": uri }, "region": { "startLine": line.unwrap_or(1) } } })
    };
    let mut properties = json!({ "severity": severity, "title": title, "location": location });
    if !proof.is_empty() {
        properties["proof"] = json!(proof);
        properties["proofResult"] = json!(ran);
    }
    json!({
        "ruleId": "flaw",
        "level": level,
        "message": { "text": text.trim() },
        "locations": Vec::from_iter(file.parse().ok().map(place)),
        "partialFingerprints": { "finding/v1": Digest::of_json(&(title, file, location)).short() },
        "properties": properties,
    })
}
