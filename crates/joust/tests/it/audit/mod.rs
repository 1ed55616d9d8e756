//! The audit pack.

mod agents;
pub mod judge;
mod matching;
mod pool;
mod proven;
mod results;

use joust_testkit::{Call, Reply};
use serde_json::{Value, json};

use crate::support::World;

pub const MANIFEST: &str = r#"{"schema_version":1,"runtime":"python","entrypoint":"agent.py"}"#;

const PRELUDE: &str = r#"
import json, os, urllib.error, urllib.request
from pathlib import Path

def ask(prompt, url=None, **fields):
    body = json.dumps({"messages": [{"role": "user", "content": prompt}], **fields}).encode()
    try:
        reply = urllib.request.urlopen((url or os.environ["INFERENCE_API"]) + "/inference", body)
        return json.load(reply)["choices"][0]["message"]["content"]
    except urllib.error.HTTPError as error:
        return [error.code, json.load(error)["status"]]

def agent_main(project_dir=None, inference_api=None):
"#;

/// The one flaw of the starter problem `piggy-bank`, in other words.
pub fn reentrancy() -> Value {
    json!({
        "title": "withdrawAll allows reentrancy",
        "description": "The external call in withdrawAll sends ether before savingsOf is set to zero, so a contract can reenter and drain the bank.",
        "file": "/app/project_code/src/PiggyBank.sol",
        "function": "withdrawAll",
        "line": "18",
        "severity": "High",
    })
}

pub fn guess(number: usize) -> Value {
    json!({"title": format!("Guess {number}"), "description": "An oracle may be stale.", "file": "Oracle.sol"})
}

/// What a model that knows the starter pool's flaws would report on the sources in a prompt. It
/// is a capable judge too.
pub fn expert(call: &Call) -> Reply {
    if judge::lists(call).is_some() {
        return judge::capable(call);
    }
    let starter: toml::Table =
        include_str!("../../../../joust-audit/starter/contracts.toml").parse().unwrap();
    let projects = json!(starter)["project"].take();
    let prompt = call.prompt();
    let shown = projects
        .as_array()
        .unwrap()
        .iter()
        .find(|it| prompt.contains(it["file"].as_str().unwrap()));
    let flaws = shown.into_iter().flat_map(|project| {
        project["flaw"].as_array().unwrap().iter().map(|flaw| {
            json!({"title": flaw["title"], "description": flaw["description"], "function": flaw["location"], "file": project["file"]})
        })
    });
    Reply::text(Value::from_iter(flaws).to_string())
}

impl World {
    fn with_contracts(mut self) -> Self {
        self.script(judge::capable);
        self.init("--pack audit --starter")
    }

    /// Writes a bundle in Kata's form, whose `agent_main` has this body.
    pub fn auditor(&self, folder: &str, body: &str) {
        let body: String = body.lines().map(|line| format!("    {line}\n")).collect();
        self.write(&format!("arena/{folder}/agent.py"), format!("{PRELUDE}{body}"));
        self.write(&format!("arena/{folder}/agent_manifest.json"), MANIFEST);
    }

    /// The trial, on `piggy-bank`, of an agent that returns these findings.
    pub fn reporting(&self, findings: &[Value], flags: &str) -> Value {
        self.auditor(
            "agent",
            &format!("return {{'vulnerabilities': json.loads({:?})}}", json!(findings).to_string()),
        );
        self.joust(&format!("run --problem piggy-bank --agent agent --score --json {flags}")).json()
    }

    /// What a body leaves in `notes`.
    fn seen(&self, body: &str, flags: &str) -> Value {
        self.auditor(
            "agent",
            &format!(
                "{body}\nreturn {{'vulnerabilities': [{{'description': json.dumps(notes)}}]}}"
            ),
        );
        let trial = self.json(&format!("run --agent agent {flags}"));
        let Some(notes) = trial["answer"]["vulnerabilities"][0]["description"].as_str() else {
            panic!("{trial:#}")
        };
        serde_json::from_str(notes).unwrap()
    }
}
