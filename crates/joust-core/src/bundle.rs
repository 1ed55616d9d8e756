//! An agent's files, named by their hash.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{Digest, Error, File, Files, RelPath, Result, settings, text};

#[derive(Clone, Debug, PartialEq)]
pub struct Bundle {
    pub files: Files,
}

/// A bundle's hash is the digest of this, as compact JSON with the paths in byte order.
#[derive(Serialize, Deserialize)]
pub struct Manifest(pub BTreeMap<RelPath, Listed>);

#[derive(Serialize, Deserialize)]
pub struct Listed {
    pub sha256: Digest,
    pub executable: bool,
}

/// How a pack starts a bundle that has no `agent.toml`.
pub struct EntryPoint {
    pub file: &'static str,
    pub called: Called,
}

pub enum Called {
    Function(&'static str),
    /// The pack may call any of the methods, and needs the first.
    Subclass {
        base: &'static str,
        methods: &'static [&'static str],
    },
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct AgentToml {
    command: settings::CommandLine,
    model: Option<String>,
}

/// What gitminer's `meta.json` says of a bundle.
#[derive(Default, Deserialize)]
pub struct Meta {
    pub handle: Option<String>,
    pub model: Option<String>,
    pub sha256: Option<String>,
}

impl Bundle {
    pub const AGENT_TOML: &str = "agent.toml";
    pub const META: &str = "meta.json";

    pub fn manifest(&self) -> Manifest {
        let list = |file: &File| Listed {
            sha256: Digest::of(file.bytes()),
            executable: matches!(file, File::Regular { executable: true, .. }),
        };
        Manifest(self.files.iter().map(|(path, file)| (path.clone(), list(file))).collect())
    }

    pub fn hash(&self) -> Digest {
        Digest::of_json(&self.manifest())
    }

    /// What a contestant commits to. For an `agent.py` with at most a `meta.json` beside it, that is
    /// the file's own SHA-256, as in gitminer.
    pub fn commitment(&self) -> Digest {
        let others = self.files.len() - usize::from(self.file(Self::META).is_some());
        let lone = self.file("agent.py").filter(|_| others == 1);
        lone.map_or_else(|| self.hash(), |file| Digest::of(file.bytes()))
    }

    pub fn file(&self, path: &str) -> Option<&File> {
        self.files.get(&path.parse().ok()?)
    }

    /// The program that `agent.toml` names, if the bundle has that file.
    pub fn command(&self) -> Result<Option<Vec<String>>> {
        Ok(self.agent_toml()?.map(|agent| agent.command.0))
    }

    /// The model that it asks for. Only a lane with `allowed_models` listens.
    pub fn model(&self) -> Result<Option<String>> {
        let asked = self.agent_toml()?.and_then(|agent| agent.model).or(self.meta()?.model);
        Ok(asked.map(|name| name.trim().to_owned()).filter(|name| !name.is_empty()))
    }

    pub fn meta(&self) -> Result<Meta> {
        let Some(file) = self.file(Self::META) else { return Ok(Meta::default()) };
        let fix = "make it a JSON object, in which `handle`, `model` and `sha256` are text";
        text::utf8(file.bytes())
            .and_then(|json| {
                serde_json::from_str(json).map_err(|error| Error::input(error.to_string(), fix))
            })
            .map_err(|error| error.about(Self::META))
    }

    fn agent_toml(&self) -> Result<Option<AgentToml>> {
        let read = |file: &File| settings::typed(settings::parse(text::utf8(file.bytes())?)?, "");
        self.file(Self::AGENT_TOML).map(read).transpose().map_err(|e| e.about(Self::AGENT_TOML))
    }
}
