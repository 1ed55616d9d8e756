//! A lane with a king, and what it publishes.

use std::path::PathBuf;

use joust_testkit::Reply;
use serde_json::{Value, json};

use super::{Bug, FIXER, World};

impl World {
    /// An agent that tells the provider its name and problem, so a test can count the trials that ran.
    pub fn named(&self, name: &str, program: &str) {
        self.agent(name, &format!("ask('{name} ' + PROBLEM['id'])\n{program}"));
    }

    /// An idle king by `old`, and a bundle `fixer` that fixes everything.
    #[must_use]
    pub fn with_king(self, problems: usize) -> Self {
        self.import(Bug::many(problems));
        self.named("idle", "");
        self.named("fixer", FIXER);
        self.json("king bootstrap idle --author old");
        self
    }

    /// Enters a new bundle with the author's name.
    #[track_caller]
    pub fn enter(&self, author: &str, program: &str) -> Value {
        self.named(author, program);
        self.json(&format!("enter {author} --author {author}"))
    }

    /// Every call costs a cent.
    pub fn charge(&mut self) {
        self.script(|_| {
            Reply::text("ok")
                .usage(json!({"prompt_tokens": 5, "completion_tokens": 1, "cost": 0.01}))
        });
    }

    pub fn trials_of(&self, agent: &str) -> usize {
        self.prompts().iter().filter(|prompt| prompt.starts_with(&format!("{agent} "))).count()
    }

    #[track_caller]
    pub fn read_json(&self, path: &str) -> Value {
        serde_json::from_str(&self.read(path)).unwrap()
    }

    #[track_caller]
    pub fn report(&self, round: u32) -> Value {
        self.read_json(&format!("arena/runs/{round}/report.json"))
    }

    /// The arena's files outside `.joust`, by their paths within it.
    pub fn published(&self) -> Vec<(PathBuf, String)> {
        let arena = self.root.join("arena");
        let files = walkdir::WalkDir::new(&arena)
            .into_iter()
            .filter_entry(|entry| entry.file_name() != ".joust");
        let paths = files.map(|entry| entry.unwrap().into_path()).filter(|path| path.is_file());
        paths
            .map(|path| {
                let bytes = std::fs::read(&path).unwrap();
                (
                    path.strip_prefix(&arena).unwrap().into(),
                    String::from_utf8_lossy(&bytes).into_owned(),
                )
            })
            .collect()
    }

    /// The next round, which must also pass `verify`, as must any that confirm a crown.
    #[track_caller]
    pub fn round(&self) -> Value {
        let round = self.json("round");
        for ran in round["confirmations"].as_array().into_iter().flatten().chain([&round]) {
            self.joust(&format!("verify {}", ran["round"])).exits(0);
        }
        round
    }
}

/// One field of each object in a list.
pub fn each(list: &Value, field: &str) -> Value {
    list.as_array().unwrap().iter().map(|item| item[field].clone()).collect()
}
