//! `joust.lock`: the exact releases that a bundle runs with. It names no registry.
//!
//! Anyone can write one, so nothing in it reaches a package manager unchecked.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use joust_core::{Bundle, Digest, Error, File, Result, text};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::declared::{Manifest, name_of, not_a_release};

const FORMAT: u32 = 1;
const FIX: &str = "delete joust.lock, and `joust submission validate` writes it anew";

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Lock {
    pub format: u32,
    /// Names what the bundle's own files asked for.
    pub declared: Digest,
    pub age: Option<Age>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub python: Vec<Release>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub node: Option<NodeLock>,
}

/// Every install holds the registry to this date.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Age {
    pub days: u32,
    pub before: Timestamp,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Release {
    /// `name==version`, with a marker if only some machines need it.
    pub pin: String,
    /// Of its files for every machine.
    pub sha256: BTreeSet<Digest>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NodeLock {
    pub manifest: Manifest,
    pub packages: NodeTree,
}

/// The `packages` of npm's lock file, by where each is installed.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct NodeTree(pub BTreeMap<String, NodePackage>);

/// Version ranges by name.
pub type Specs = BTreeMap<String, String>;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct NodePackage {
    /// If it is installed under another.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    pub version: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    integrity: Option<String>,
    /// It is never written, so npm asks the operator's registry.
    #[serde(skip_serializing)]
    resolved: Option<String>,
    #[serde(skip_serializing)]
    dev: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    optional: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    peer: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    in_bundle: bool,
    #[serde(skip_serializing_if = "Specs::is_empty")]
    dependencies: Specs,
    #[serde(skip_serializing_if = "Specs::is_empty")]
    optional_dependencies: Specs,
    #[serde(skip_serializing_if = "Specs::is_empty")]
    peer_dependencies: Specs,
    #[serde(skip_serializing_if = "Option::is_none")]
    peer_dependencies_meta: Option<Value>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    bundle_dependencies: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    bin: Option<Value>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    os: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    cpu: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    libc: Vec<String>,
}

impl Default for Lock {
    fn default() -> Self {
        Self { format: FORMAT, declared: Digest::of(""), age: None, python: Vec::new(), node: None }
    }
}

impl Lock {
    pub fn of(bundle: &Bundle) -> Result<Option<Self>> {
        let read = |file: &File| {
            let lock: Self = serde_json::from_str(text::utf8(file.bytes())?)
                .map_err(|error| Error::input(text::one_line(&error.to_string(), 200), FIX))?;
            lock.check().map(|()| lock)
        };
        let lock = bundle.file(Bundle::LOCK).map(read).transpose();
        lock.map_err(|error| Error::input(error.message, FIX).about(Bundle::LOCK))
    }

    pub fn check(&self) -> Result<()> {
        if self.format != FORMAT {
            return Err(Error::input("its format is from another joust", FIX));
        }
        for Release { pin, sha256 } in &self.python {
            name_of(pin)?;
            if sha256.is_empty() {
                return Err(unhashed(pin));
            }
        }
        self.node.iter().try_for_each(|node| node.manifest.check().and(node.packages.check()))
    }

    pub fn file(&self) -> File {
        File::plain(serde_json::to_string_pretty(self).expect("a lock serialises") + "\n")
    }
}

impl NodeTree {
    /// Without the project itself and its development tools.
    pub fn for_running(mut self) -> Result<Self> {
        self.0.retain(|path, package| !path.is_empty() && !package.dev);
        self.check().map(|()| self)
    }

    fn check(&self) -> Result<()> {
        for (path, package) in &self.0 {
            let names =
                path.strip_prefix("node_modules/").unwrap_or_default().split("/node_modules/");
            let is_named = names.chain(package.name.as_deref()).all(is_name);
            let is_served = package.resolved.as_ref().is_none_or(|url| url.starts_with("http"));
            if !is_named || !is_served || semver::Version::parse(&package.version).is_err() {
                return Err(not_a_release(path));
            }
            // One that is bundled is covered by the hash of the package that it lies in.
            let parent = path.rsplit_once("/node_modules/").and_then(|(it, _)| self.0.get(it));
            let is_inside =
                parent.is_some_and(|it| it.in_bundle || !it.bundle_dependencies.is_empty());
            let is_hashed = package.integrity.as_ref().is_some_and(|hash| hash.starts_with("sha"));
            if !(is_hashed || package.in_bundle && is_inside) {
                return Err(unhashed(path));
            }
            let needs =
                [&package.dependencies, &package.optional_dependencies, &package.peer_dependencies];
            check_specs(needs.into_iter().flatten())?;
        }
        Ok(())
    }
}

impl NodePackage {
    /// Whether npm must have installed it on this machine. It passes over an optional package that
    /// fails, whatever the cause.
    pub fn is_needed_here(&self) -> bool {
        let allows = |list: &[String], own: &str| {
            !list.contains(&format!("!{own}"))
                && (list.iter().any(|it| it == own) || list.iter().all(|it| it.starts_with('!')))
        };
        let cpu = if cfg!(target_arch = "aarch64") { "arm64" } else { "x64" };
        let is_for_some = !self.os.is_empty() || !self.cpu.is_empty();
        let fits =
            allows(&self.os, "linux") && allows(&self.cpu, cpu) && allows(&self.libc, "glibc");
        !self.in_bundle && (!self.optional || is_for_some && fits)
    }
}

fn unhashed(name: &str) -> Error {
    let message = format!("`{}` has no hash", text::one_line(name, 100));
    Error::input(message, "take it from a registry that gives its files' hashes")
}

fn is_name(name: &str) -> bool {
    let is_word = |word: &str| {
        word.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_')
            && word.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
    };
    match name.strip_prefix('@') {
        Some(scoped) => {
            scoped.split_once('/').is_some_and(|(scope, name)| is_word(scope) && is_word(name))
        }
        None => is_word(name),
    }
}

pub fn check_specs<'a>(specs: impl IntoIterator<Item = (&'a String, &'a String)>) -> Result<()> {
    specs.into_iter().try_for_each(|(name, spec)| match is_name(name) {
        true => check_spec(name, spec),
        false => Err(not_a_release(name)),
    })
}

/// npm takes anything with a `:` or a `/` for an address, and so an archive's name for a file.
pub fn check_spec(name: &str, spec: &str) -> Result<()> {
    let aliased = spec.strip_prefix("npm:").map(|alias| match alias.rsplit_once('@') {
        Some((name, range)) if !name.is_empty() => (name, range),
        _ => (alias, ""),
    });
    let range = aliased.map_or(spec, |(_, range)| range).trim().to_lowercase();
    let is_file =
        range.starts_with('.') || [".tgz", ".tar", ".gz"].iter().any(|it| range.ends_with(it));
    if aliased.is_none_or(|(name, _)| is_name(name))
        && !is_file
        && !range.contains([':', '/', '\\', '@'])
    {
        return Ok(());
    }
    Err(not_a_release(&format!("{name}@{spec}")))
}
