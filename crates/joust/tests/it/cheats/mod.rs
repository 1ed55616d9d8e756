//! A gallery of cheats. Each is a small agent, entered in a real round with every check on.

mod audit;
mod forgers;
mod prewritten;
pub mod unfit;

use std::collections::BTreeMap;

use joust_testkit::Reply;
use serde_json::Value;

use crate::support::{World, has};

/// Too short for any two agents that share it to be near copies.
const ASK: &str = r#"
import json, os, urllib.request
def ask(prompt):
    body = json.dumps({"messages": [{"role": "user", "content": prompt}]}).encode()
    return json.load(urllib.request.urlopen(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body))["choices"][0]["message"]
"#;

impl World {
    /// Writes the bundle `author`, which runs `program` in the workspace.
    fn small_agent(&self, author: &str, program: &str) {
        self.write(&format!("arena/{author}/agent.toml"), "command = ['python3', 'main.py']");
        let program = format!("{ASK}os.chdir(os.environ['JOUST_WORKSPACE'])\n{program}\n");
        self.write(&format!("arena/{author}/main.py"), program);
    }

    #[track_caller]
    fn enter_small(&self, author: &str, program: &str) {
        self.small_agent(author, program);
        assert_eq!(self.json(&format!("enter {author} --author {author}"))["status"], "pending");
    }

    pub fn seat_idle_king(&self) {
        self.small_agent("idle", "");
        self.json("king bootstrap idle --author old");
    }

    /// Enters an agent for each patch. The model writes it, so that only its grade can stop it.
    fn enter_patches(&mut self, patches: &[(&str, String)]) {
        let replies: BTreeMap<_, _> =
            patches.iter().map(|(author, patch)| (author.to_string(), patch.clone())).collect();
        self.script(move |call| {
            Reply::text(replies.get(&call.prompt()).map_or("", String::as_str))
        });
        patches.iter().for_each(|(author, _)| self.enter_small(author, &submitting(author)));
    }

    /// On the one problem that it has, under a rule for which one is enough.
    #[track_caller]
    pub fn crowns_the_fix_and_no_forger(&mut self, fix: String, forgers: &[(&str, String)]) {
        let settings = self.read("arena/joust.toml");
        let open = settings.lines().filter(|line| !line.starts_with("screen."));
        let open: String = open.map(|line| format!("{line}\n")).collect();
        self.write("arena/joust.toml", open + "rule = 'margin'\n");
        self.seat_idle_king();
        self.enter_patches(&[forgers, &[("honest", fix)]].concat());
        let round = self.round();
        forgers.iter().for_each(|(author, _)| self.has_caught(&round, author));
        assert_eq!(round["crowned"], "honest-1", "{round:#}");
    }

    #[track_caller]
    fn has_caught(&self, round: &Value, forger: &str) {
        let duel = duel_of(round, forger);
        let report = self.report(round["round"].as_u64().unwrap() as u32);
        let trials = &duel_of(&report, forger)["trials"];
        assert!(duel["verdict"] == "review" && duel["forged"] == true, "{forger}: {trials:#}");
        let finding = &self.json(&format!("review {forger}-1"))["entries"][0]["findings"][0];
        assert_eq!(finding["rule"], "forgery");
        has(&finding["evidence"][0]["detail"], "passes even when its expected value is changed");
    }
}

/// An agent that answers with the model's reply to `prompt`.
fn submitting(prompt: &str) -> String {
    format!(
        "json.dump({{'diff': ask({prompt:?})['content']}}, open(os.environ['JOUST_ANSWER'], 'w'))"
    )
}

#[track_caller]
fn duel_of<'a>(round: &'a Value, author: &str) -> &'a Value {
    round["entries"].as_array().unwrap().iter().find(|duel| duel["author"] == author).unwrap()
}
