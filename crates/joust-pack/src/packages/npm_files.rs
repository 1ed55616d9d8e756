//! The parts of npm's two files that say what to install.

use std::collections::BTreeMap;

use joust_core::Result;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::wanted::{Specs, check_spec, check_specs, is_name, not_a_release, unhashed};

/// The part of a `package.json` that says what to install.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Manifest {
    #[serde(skip_serializing_if = "Specs::is_empty")]
    pub dependencies: Specs,
    #[serde(skip_serializing_if = "Specs::is_empty")]
    pub optional_dependencies: Specs,
    #[serde(skip_serializing_if = "serde_json::Map::is_empty")]
    pub overrides: serde_json::Map<String, Value>,
}

impl Manifest {
    pub fn is_empty(&self) -> bool {
        self.dependencies.is_empty() && self.optional_dependencies.is_empty()
    }

    pub fn check(&self) -> Result<()> {
        check_specs(self.dependencies.iter().chain(&self.optional_dependencies))?;
        let mut overrides = Vec::from_iter(&self.overrides);
        while let Some((name, value)) = overrides.pop() {
            match value.as_object() {
                Some(inner) => overrides.extend(inner),
                None => check_spec(name, value.as_str().unwrap_or(":"))?,
            }
        }
        Ok(())
    }
}

#[derive(Deserialize)]
pub struct NpmLock {
    pub packages: NodeTree,
}

/// The `packages` of npm's lock file, by where each is installed.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct NodeTree(pub BTreeMap<String, NodePackage>);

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

impl NodeTree {
    /// Without the project itself and its development tools.
    pub fn for_running(mut self) -> Result<Self> {
        self.0.retain(|path, package| !path.is_empty() && !package.dev);
        self.check().map(|()| self)
    }

    pub fn check(&self) -> Result<()> {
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
