//! An agent's files, named by their hash.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{Digest, Error, File, Files, RelPath, Result, SubmissionId, settings, text};

#[derive(Clone, Debug, PartialEq)]
pub struct Bundle {
    pub files: Files,
}

/// Unless a bundle has a packed form, its hash is the digest of this, as compact JSON with the paths
/// in byte order.
#[derive(Serialize, Deserialize)]
pub struct Manifest(pub BTreeMap<RelPath, ManifestFile>);

#[derive(Serialize, Deserialize)]
pub struct ManifestFile {
    pub sha256: Digest,
    pub executable: bool,
}

/// How a pack starts a bundle that has no `agent.toml`.
pub struct EntryPoint {
    pub file: &'static str,
    pub called: CallableKind,
}

pub enum CallableKind {
    Function(&'static str),
    /// The pack may call any of the methods, and needs the first.
    Subclass {
        base: &'static str,
        methods: &'static [&'static str],
    },
    /// The entry point's file is an `agent.yaml`, which names a class.
    Class,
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
    pub const AGENT_YAML: &str = "agent.yaml";
    /// Pins the packages that it brings.
    pub const LOCK: &str = "joust.lock";
    pub const SEALED_KEY: &str = "sealed_inference_key";
    pub const META: &str = "meta.json";
    pub const SUBMISSION: &str = "submission.json";
    pub const AGENT_MANIFEST: &str = "agent_manifest.json";

    pub fn manifest(&self) -> Manifest {
        let list = |file: &File| ManifestFile {
            sha256: Digest::of(file.bytes()),
            executable: matches!(file, File::Regular { executable: true, .. }),
        };
        Manifest(self.files.iter().map(|(path, file)| (path.clone(), list(file))).collect())
    }

    pub fn hash(&self) -> Digest {
        self.packed().map_or_else(|| Digest::of_json(&self.manifest()), Digest::of)
    }

    /// A bundle that has a packed form may also be on record under the digest of its manifest.
    pub fn is_named(&self, hash: &Digest) -> bool {
        self.hash() == *hash || Digest::of_json(&self.manifest()) == *hash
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

    /// Whether its sealed key, if it has one, is the hex of an ECIES message.
    pub fn is_well_sealed(&self) -> Option<bool> {
        /// The public key, the nonce and the tag, which come before what the message hides.
        const HEAD_BYTES: usize = 65 + 16 + 16;
        let digits = text::utf8(self.file(Self::SEALED_KEY)?.bytes()).unwrap_or_default();
        Some(
            hex::decode(digits.trim()).is_ok_and(|bytes| bytes.len() > HEAD_BYTES && bytes[0] == 4),
        )
    }

    /// As a lane with a room keeps it, runs it and crowns it: just the files that its hash covers.
    #[must_use]
    pub fn without_sealed_key(&self) -> Self {
        let mut bundle = self.clone();
        bundle.files.remove(&RelPath::known(Self::SEALED_KEY));
        bundle.packed().and_then(|packed| Self::unpack(&packed)).unwrap_or(bundle)
    }

    /// The program that `agent.toml` names, if the bundle has that file.
    pub fn command(&self) -> Result<Option<Vec<String>>> {
        Ok(self.agent_toml()?.map(|agent| agent.command.0))
    }

    /// The module and the class that its `agent.yaml` names.
    pub fn entry_class(&self) -> Result<(String, String)> {
        #[derive(Deserialize)]
        struct Written {
            entrypoint: String,
        }
        let wrong = |why: String| {
            Error::input(why, "give it a line such as `entrypoint: agent:ImageAgent`")
        };
        let file = self.file(Self::AGENT_YAML).filter(|file| file.bytes().len() <= 16 << 10);
        let yaml = text::utf8(
            file.ok_or_else(|| wrong("there is no `agent.yaml` of at most 16 KB".to_owned()))?
                .bytes(),
        )?;
        let Written { entrypoint } = serde_norway::from_str(yaml)
            .map_err(|error| wrong(text::one_line(&error.to_string(), 300)))?;
        let is_name = |name: &&str| {
            name.split('.').all(|part| {
                !part.is_empty() && part.chars().all(|it| it.is_alphanumeric() || it == '_')
            })
        };
        let parts = entrypoint
            .split_once(':')
            .map(|(module, class)| [module.trim(), class.trim()])
            .filter(|parts| parts.iter().all(is_name));
        let [module, class] =
            parts.ok_or_else(|| wrong("its `entrypoint` is not `module:attribute`".to_owned()))?;
        Ok((module.to_owned(), class.to_owned()))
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

    /// The id that its `submission.json` gives it.
    pub fn submission(&self) -> Option<SubmissionId> {
        #[derive(Deserialize)]
        struct Written {
            submission_id: SubmissionId,
        }
        let json = text::utf8(self.file(Self::SUBMISSION)?.bytes()).ok()?;
        serde_json::from_str(json).ok().map(|written: Written| written.submission_id)
    }

    /// The form in which an auditor with an `agent_manifest.json` is hashed and stored, after Kata:
    /// each path and its content, with a zero byte after both. `submission.json` is left out.
    pub fn packed(&self) -> Option<Vec<u8>> {
        self.file(Self::AGENT_MANIFEST)?;
        self.file("agent.py")?.bytes().windows(10).find(|word| word == b"agent_main")?;
        let mut packed = Vec::new();
        for (path, file) in self.files.iter().filter(|(path, _)| path.as_str() != Self::SUBMISSION)
        {
            let (path, File::Regular { bytes, .. }) = (path.as_str(), file) else { return None };
            let fits = ["agent.py", Self::AGENT_MANIFEST, Self::SEALED_KEY].contains(&path)
                || (path.starts_with("helpers/") && path.ends_with(".py"));
            // With a zero byte inside a file, two bundles could share these bytes.
            if !fits || bytes.contains(&0) {
                return None;
            }
            packed.extend([path.as_bytes(), bytes, b""].join(&0));
        }
        Some(packed)
    }

    pub fn unpack(packed: &[u8]) -> Option<Self> {
        let parts = Vec::from_iter(packed.strip_suffix(&[0])?.split(|&byte| byte == 0));
        let file = |pair: &[&[u8]]| {
            Some((str::from_utf8(pair[0]).ok()?.parse().ok()?, File::plain(*pair.get(1)?)))
        };
        Some(Self { files: parts.chunks(2).map(file).collect::<Option<_>>()? })
    }

    /// For an agent that joust carries in itself.
    pub fn of_texts(files: &[(&str, &str)]) -> Self {
        let file = |(path, text): &(&str, &str)| (RelPath::known(path), File::plain(*text));
        Self { files: files.iter().map(file).collect() }
    }

    fn agent_toml(&self) -> Result<Option<AgentToml>> {
        let read = |file: &File| settings::typed(settings::parse(text::utf8(file.bytes())?)?, "");
        self.file(Self::AGENT_TOML).map(read).transpose().map_err(|e| e.about(Self::AGENT_TOML))
    }
}
