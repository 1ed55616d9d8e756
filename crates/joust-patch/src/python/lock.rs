//! The versions in a uv, Poetry or PDM lock file, as pip constraints.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use toml::Value;

use super::requirements;

pub const FILES: [&str; 3] = ["uv.lock", "poetry.lock", "pdm.lock"];

#[derive(Deserialize)]
pub struct Lock {
    #[serde(default)]
    package: Vec<Package>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Package {
    name: String,
    version: Option<String>,
    #[serde(default)]
    source: Source,
    /// Says when this is the version to use, if the lock holds several.
    #[serde(default)]
    resolution_markers: Vec<String>,
    dependencies: Option<Value>,
    #[serde(default)]
    optional_dependencies: BTreeMap<String, Value>,
}

#[derive(Default, Deserialize)]
struct Source {
    git: Option<String>,
    editable: Option<String>,
}

impl Lock {
    /// Only for what `wanted` can pull in, so that a change to the documentation's tools, say, does
    /// not call for a new environment.
    pub fn pins(&self, wanted: &BTreeSet<String>) -> Vec<String> {
        let mut by_name: BTreeMap<String, Vec<&Package>> = BTreeMap::new();
        for package in self.package.iter().filter(|package| package.source.editable.is_none()) {
            by_name.entry(requirements::normal(&package.name)).or_default().push(package);
        }
        let mut queue: Vec<_> =
            wanted.iter().map(|requirement| requirements::name(requirement)).collect();
        let mut pins = Vec::new();
        while let Some(name) = queue.pop() {
            let versions = by_name.remove(&name).unwrap_or_default();
            let is_one_version =
                versions.iter().all(|package| package.version == versions[0].version);
            for package in versions {
                queue.extend(
                    package
                        .dependencies
                        .iter()
                        .chain(package.optional_dependencies.values())
                        .flat_map(names),
                );
                pins.extend(package.pin(is_one_version));
            }
        }
        pins
    }
}

impl Package {
    fn pin(&self, is_one_version: bool) -> Option<String> {
        let pin = match self.source.git.as_deref().and_then(|url| url.split_once('#')) {
            Some((url, commit)) => {
                format!("{} @ git+{}@{commit}", self.name, url.split('?').next()?)
            }
            None => format!("{}=={}", self.name, self.version.as_ref()?),
        };
        if is_one_version {
            return Some(pin);
        }
        let markers: Vec<_> =
            self.resolution_markers.iter().map(|marker| format!("({marker})")).collect();
        (!markers.is_empty()).then(|| format!("{pin} ; {}", markers.join(" or ")))
    }
}

/// uv lists tables, PDM lists requirement lines, and Poetry has a table with the names as keys.
fn names(dependencies: &Value) -> Vec<String> {
    match dependencies {
        Value::Table(table) => table.keys().map(|name| requirements::normal(name)).collect(),
        Value::Array(list) => list
            .iter()
            .filter_map(|item| item.get("name").unwrap_or(item).as_str())
            .map(requirements::name)
            .collect(),
        _ => Vec::new(),
    }
}
