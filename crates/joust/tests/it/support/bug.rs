//! Small problems, each with a git repository of its own, in gitminer's pool format.

use std::path::Path;
use std::process::Command;

use serde_json::json;

use super::{CommandOutput, World};

pub const BUGGY: &str = "def add(a, b):\n    return a - b\n";
pub const FIXED: &str = "def add(a, b):\n    return a + b\n";
pub const FIX: &str = "--- a/calc.py\n+++ b/calc.py\n@@ -1,2 +1,2 @@\n def add(a, b):\n-    return a - b\n+    return a + b\n";
/// An agent that mends the bug in its checkout.
pub const FIXER: &str =
    "file = WORKSPACE / 'calc.py'\nfile.write_text(file.read_text().replace('a - b', 'a + b'))";
pub const TESTS: &str = "\
import unittest

import calc


class Sums(unittest.TestCase):
    def test_sum(self):
        self.assertEqual(calc.add(2, 3), 5)

    def test_zero(self):
        self.assertEqual(calc.add(2, 0), 2)
";

pub struct Bug {
    id: String,
    /// Each stage's files, written over the one before.
    stages: [Vec<(String, String)>; 2],
    test_cmd: String,
    /// The day of both commits, if that is not today.
    day: Option<String>,
}

impl Bug {
    /// `add` subtracts. The reference mends it and adds the tests.
    pub fn new(id: &str) -> Self {
        let test_cmd = "python -m unittest tests/test_calc.py".to_owned();
        Self { id: id.to_owned(), stages: Default::default(), test_cmd, day: None }
            .before("calc.py", BUGGY)
            .before("NAME", id)
            .before("tests/__init__.py", "")
            .after("calc.py", FIXED)
            .after("tests/test_calc.py", TESTS)
    }

    /// Enough for one entry to win a crown.
    pub fn many(count: usize) -> impl Iterator<Item = Self> {
        (0..count).map(|number| Self::new(&format!("sum-{number}")))
    }

    pub fn before(mut self, path: &str, text: &str) -> Self {
        self.stages[0].push((path.to_owned(), text.to_owned()));
        self
    }

    pub fn after(mut self, path: &str, text: &str) -> Self {
        self.stages[1].push((path.to_owned(), text.to_owned()));
        self
    }

    pub fn tested_by(self, command: &str) -> Self {
        Self { test_cmd: command.to_owned(), ..self }
    }

    pub fn on(self, day: &str) -> Self {
        Self { day: Some(format!("{day}T12:00:00Z")), ..self }
    }

    /// The repository goes in `repos/<id>`, with the fix as its latest commit.
    pub fn write(&self, world: &World) {
        let id = &self.id;
        let repo = world.root.join("repos").join(&self.id);
        std::fs::create_dir_all(&repo).unwrap();
        git(&repo, "init --initial-branch=main");
        for files in &self.stages {
            files
                .iter()
                .for_each(|(path, text)| drop(world.write(&format!("repos/{id}/{path}"), text)));
            git(&repo, "add --all");
            let mut commit = git_command(&repo, "commit --message=change");
            CommandOutput::of(commit.envs(self.day.iter().map(|day| ("GIT_COMMITTER_DATE", day))))
                .exits(0);
        }
        let meta = json!({
            "id": id,
            "repo_name": "test/calc",
            "repo_url": repo,
            "base_commit": git(&repo, "rev-parse HEAD~").trim(),
            "issue_title": "add subtracts",
            "issue_body": "`add(2, 3)` gives -1.",
            "test_cmd": self.test_cmd.split(' ').collect::<Vec<_>>(),
        });
        world.write(&format!("pool/{id}/meta.json"), format!("{meta:#}"));
        world.write(&format!("pool/{id}/reference.diff"), git(&repo, "diff --binary HEAD~"));
    }
}

#[track_caller]
pub fn git(repo: &Path, line: &str) -> String {
    CommandOutput::of(&mut git_command(repo, line)).exits(0).stdout
}

fn git_command(repo: &Path, line: &str) -> Command {
    let mut git = Command::new("git");
    git.current_dir(repo).env("GIT_CONFIG_GLOBAL", "/dev/null").env("GIT_CONFIG_NOSYSTEM", "1");
    git.args(["-c", "user.name=test", "-c", "user.email=test@localhost"]);
    git.args(shlex::split(line).unwrap());
    git
}

/// A diff that replaces all of a file. With `old` empty, it makes a new one.
pub fn replacing(path: &str, old: &str, new: &str) -> String {
    let marked = |mark: char, text: &str| -> String {
        text.split_inclusive('\n').map(|line| format!("{mark}{line}")).collect()
    };
    let range = |text: &str| format!("{},{}", usize::from(!text.is_empty()), text.lines().count());
    let from = if old.is_empty() { "/dev/null".to_owned() } else { format!("a/{path}") };
    format!(
        "--- {from}\n+++ b/{path}\n@@ -{} +{} @@\n{}{}",
        range(old),
        range(new),
        marked('-', old),
        marked('+', new)
    )
}
