//! `pool build`: from a history, from GitHub and Gittensor's list, and from a real Gitea.

mod gitea;
mod github;
mod history;

use std::path::PathBuf;

use serde_json::Value;

use crate::support::{World, git};

const ISSUE: &str = "It gives the wrong result for every number that I have tried it with.";
/// Makes the tests run with no package index.
const OVERRIDE: &str =
    "[lanes.main.patch.repos.'acme/calc']\ntest_cmd = 'python -m unittest discover -s tests -t .'";

/// A library in which each of several functions has a bug.
struct Project<'a> {
    world: &'a World,
    path: PathBuf,
}

impl<'a> Project<'a> {
    fn new(world: &'a World) -> Self {
        let project = Self { world, path: world.root.join("calc") };
        project.write("tests/__init__.py", "");
        for name in ["a", "b", "c", "d", "e", "f", "g", "h"] {
            project.write(&format!("{name}.py"), "def double(n):\n    return n\n");
        }
        project.git("init --initial-branch=main");
        project.git("remote add origin git@localhost:acme/calc.git");
        project.commit("Start");
        project
    }

    fn git(&self, line: &str) -> String {
        git(&self.path, line).trim().to_owned()
    }

    fn write(&self, path: &str, text: &str) -> &Self {
        self.world.write(&format!("calc/{path}"), text);
        self
    }

    fn fix(&self, name: &str) -> &Self {
        self.write(&format!("{name}.py"), "def double(n):\n    return sum([n, n], start=0 * n)\n")
    }

    fn test(&self, name: &str) -> &Self {
        let test = format!(
            "import unittest\nimport {name}\n\nclass Double(unittest.TestCase):\n    \
             def test_two(self):\n        self.assertEqual({name}.double(2), 4)\n"
        );
        self.write(&format!("tests/test_{name}.py"), &test)
    }

    fn commit(&self, message: &str) -> String {
        self.git("add --all");
        self.git(&format!("commit --message={}", shlex::try_quote(message).unwrap()));
        self.git("rev-parse HEAD")
    }
}

fn ids(list: &Value) -> Vec<&str> {
    let mut ids =
        Vec::from_iter(list.as_array().unwrap().iter().map(|it| it["id"].as_str().unwrap()));
    ids.sort_unstable();
    ids
}

#[track_caller]
fn reason<'a>(built: &'a Value, id: &str) -> &'a Value {
    let dropped = built["dropped"].as_array().unwrap().iter().find(|dropped| dropped["id"] == id);
    &dropped.unwrap_or_else(|| panic!("`{id}` is not dropped in {built:#}"))["reason"]
}

/// The problem as the ledger keeps it.
fn stored(world: &World, id: &str) -> Value {
    let sql = "SELECT bytes FROM problems JOIN blobs USING (digest) WHERE id = ?";
    let bytes: Vec<u8> = world.ledger().query_row(sql, [id], |row| row.get(0)).unwrap();
    serde_json::from_slice(&bytes).unwrap()
}
