//! An agent's files, named by their hash.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{Digest, Error, File, Files, RelPath, Result, settings};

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

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct AgentToml {
    command: settings::CommandLine,
}

impl Bundle {
    pub const AGENT_TOML: &str = "agent.toml";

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

    /// What a contestant commits to. For a lone `agent.py` it is the file's own SHA-256, as in gitminer.
    pub fn commitment(&self) -> Digest {
        let lone = self.file("agent.py").filter(|_| self.files.len() == 1);
        lone.map_or_else(|| self.hash(), |file| Digest::of(file.bytes()))
    }

    pub fn file(&self, path: &str) -> Option<&File> {
        self.files.get(&path.parse().ok()?)
    }

    /// The program that `agent.toml` names, if the bundle has that file.
    pub fn command(&self) -> Result<Option<Vec<String>>> {
        let Some(file) = self.file(Self::AGENT_TOML) else { return Ok(None) };
        let read =
            || settings::typed::<AgentToml>(settings::parse(crate::text::utf8(file.bytes())?)?, "");
        read()
            .map(|agent| Some(agent.command.0))
            .map_err(|error: Error| error.about(Self::AGENT_TOML))
    }
}
