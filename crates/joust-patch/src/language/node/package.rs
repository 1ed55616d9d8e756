//! A package.json, and the commands that its scripts come down to.

use std::collections::BTreeMap;

use joust_core::{Error, Result};
use serde::Deserialize;

use crate::tree::Tree;

/// Of scripts that run other scripts.
const DEEPEST: usize = 5;
const MOST_COMMANDS: usize = 200;
/// The programs by which a script runs others.
const CALLERS: [&str; 8] =
    ["npm", "pnpm", "yarn", "bun", "npm-run-all", "run-s", "run-p", "concurrently"];

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Package {
    pub name: String,
    pub package_manager: Option<String>,
    pub scripts: BTreeMap<String, String>,
    dependencies: BTreeMap<String, String>,
    dev_dependencies: BTreeMap<String, String>,
}

/// One command of a script, as a shell would read it.
#[derive(Clone)]
pub struct ScriptCommand {
    pub line: String,
    /// Whether the script that holds it, or one that led to it, is for building.
    pub is_in_build: bool,
}

impl Package {
    pub fn read(tree: Tree, folder: &str) -> Result<Self> {
        let path = format!("{folder}package.json");
        let Some(json) = tree.text(&path) else { return Ok(Self::default()) };
        serde_json::from_str(json.trim_start_matches('\u{feff}')).map_err(|error| {
            Error::input(format!("the repository's {path}: {error}"), "leave the problem out")
        })
    }

    pub fn depends_on(&self, name: &str) -> bool {
        self.dev_dependencies.contains_key(name) || self.dependencies.contains_key(name)
    }

    /// What running a script runs, in order, through any other scripts.
    pub fn commands(&self, script: &str) -> Vec<ScriptCommand> {
        let mut commands = Vec::new();
        self.follow(&mut vec![script.to_owned()], &mut commands, &mut { MOST_COMMANDS });
        commands
    }

    fn follow(&self, path: &mut Vec<String>, commands: &mut Vec<ScriptCommand>, room: &mut usize) {
        let script = path.last().cloned().unwrap_or_default();
        let texts = [format!("pre{script}"), script].map(|name| self.scripts.get(&name));
        for line in texts.into_iter().flatten().flat_map(|text| text.split("&&")) {
            let Some(left) = room.checked_sub(1) else { return };
            *room = left;
            let called = self.scripts_called(line);
            if called.is_empty() {
                let is_in_build =
                    path.iter().any(|it| it.starts_with("build") || it.starts_with("compile"));
                commands.push(ScriptCommand { line: line.trim().to_owned(), is_in_build });
            }
            for script in called {
                if path.len() < DEEPEST && !path.contains(&script) {
                    path.push(script);
                    self.follow(path, commands, room);
                    path.pop();
                }
            }
        }
    }

    fn scripts_called(&self, line: &str) -> Vec<String> {
        let words = shlex::split(line).unwrap_or_default();
        let mut words = words.iter().map(String::as_str).filter(|word| !word.starts_with('-'));
        let most = match words.find(|word| CALLERS.contains(word)) {
            Some("npm" | "pnpm" | "yarn" | "bun") => 1,
            Some(_) => usize::MAX,
            None => 0,
        };
        let names = words.filter(|word| !["run", "run-script"].contains(word)).take(most);
        let matching = |name: &str| {
            let name = name.trim_start_matches("npm:");
            let start = name.strip_suffix('*').map(|start| start.trim_end_matches('*'));
            Vec::from_iter(
                self.scripts
                    .keys()
                    .filter(|it| start.map_or(*it == name, |start| it.starts_with(start)))
                    .cloned(),
            )
        };
        names.flat_map(matching).collect()
    }
}
