//! Screening: at intake, before a crown, and on a contestant's own machine.

mod behaviour;
mod contestant;
mod copies;
mod files;

use serde_json::Value;

use crate::support::World;

/// A `BaseAgent` with enough code of its own to be recognised by.
const AGENT: &str = r#"
import re
from agent.base import BaseAgent, Patch

PROMPT = "Fix the bug."

def rank(files, issue):
    words = set(re.findall(r"\w+", issue.lower()))
    scored = []
    for file in files:
        hits = sum(file.content.lower().count(word) for word in words if len(word) > 3)
        if file.path.startswith("tests/"):
            hits //= 4
        scored.append((hits / (1 + len(file.content)) ** 0.5, file.path, file))
    return [file for _, _, file in sorted(scored, reverse=True)[:3]]

def window(text, needle, width=40):
    lines = text.splitlines()
    middle = next((number for number, line in enumerate(lines) if needle in line), 0)
    while middle > 0 and lines[middle].startswith(" "):
        middle -= 1
    return "\n".join(lines[max(0, middle - 2) : middle + width])

class Mine(BaseAgent):
    def solve(self, problem):
        parts = {}
        for file in rank(problem.context_files, problem.issue_body):
            try:
                parts[file.path] = window(file.content, problem.issue_title.split()[0])
            except IndexError:
                continue
        notes = ", ".join(f"{path}: {len(part)}" for path, part in parts.items())
        return Patch("", PROMPT + notes)
"#;

impl World {
    /// Enters `source` as the author's `agent.py`.
    fn offer(&self, author: &str, source: &str) -> Value {
        self.write(&format!("arena/{author}/agent.py"), source);
        self.joust(&format!("enter {author} --author {author} --replace --json")).json()
    }
}

/// The status, and then each finding's rule.
fn told(result: &Value) -> String {
    let findings = result["findings"].as_array().map(Vec::as_slice).unwrap_or_default();
    let words = [&result["status"]].into_iter().chain(findings.iter().map(|found| &found["rule"]));
    words.map(|word| word.as_str().unwrap()).collect::<Vec<_>>().join(" ")
}
