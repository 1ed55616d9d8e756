//! Reports as SARIF 2.1.0.

use joust_core::{Digest, RelPath};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use crate::{Answer, Finding};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

/// A run for each report, which is given with its agent and its project.
pub fn sarif<'a>(reports: impl IntoIterator<Item = (&'a str, &'a str, Answer)>) -> Value {
    let run = |(agent, project, answer): (&str, &str, Answer)| {
        json!({
            "tool": { "driver": { "name": "joust", "version": env!("CARGO_PKG_VERSION") } },
            "automationDetails": { "id": format!("{agent}/{project}/") },
            "results": Vec::from_iter(answer.vulnerabilities.iter().map(result)),
            "properties": { "agent": agent, "problem": project },
        })
    };
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": Vec::from_iter(reports.into_iter().map(run)),
    })
}

fn result(finding: &Finding) -> Value {
    let Finding { title, description, severity, file, location, line } = finding;
    let level = match severity.as_str() {
        "critical" | "high" => "error",
        "low" | "informational" => "note",
        _ => "warning",
    };
    // In a message, square brackets make a link and braces a placeholder.
    let text = format!("{title}\n\n{description}");
    let escapes = [("\\", "\\\\"), ("[", "\\["), ("]", "\\]"), ("{", "{{"), ("}", "}}")];
    let text = escapes.iter().fold(text, |text, (from, to)| text.replace(from, to));
    let place = |path: RelPath| {
        let uri = utf8_percent_encode(path.as_str(), ESCAPED).to_string();
        json!({ "physicalLocation": { "artifactLocation": { "uri": uri }, "region": { "startLine": line.unwrap_or(1) } } })
    };
    json!({
        "ruleId": "flaw",
        "level": level,
        "message": { "text": text.trim() },
        "locations": Vec::from_iter(file.parse().ok().map(place)),
        "partialFingerprints": { "finding/v1": Digest::of_json(&(title, file, location)).short() },
        "properties": { "severity": severity, "title": title, "location": location },
    })
}
