//! Where a Foundry project keeps things, and which compiler it wants.

use std::collections::btree_map::Entry;
use std::sync::LazyLock;

use joust_core::RelPath;
use regex::Regex;
use semver::{Version, VersionReq};
use serde::{Deserialize, Serialize};

use super::solidity;
use crate::source::Tree;

/// The last patch of each series of the compiler that is chosen by pragmas, newest first.
const SERIES: [(u64, u64); 3] = [(8, 30), (7, 6), (6, 12)];
const TEST_BASE: &str = "forge-std/src/Test.sol";

/// Folders are from the project's top, and end in `/`.
#[derive(Clone, Serialize, Deserialize)]
pub struct Layout {
    pub root: String,
    pub sources: String,
    pub tests: String,
    pub solc: String,
    /// The file of forge-std that every test imports, if the project has it.
    pub test_base: Option<RelPath>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Config {
    profile: Profiles,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Profiles {
    default: Profile,
}

#[derive(Default, Deserialize)]
struct Profile {
    src: Option<String>,
    test: Option<String>,
    solc: Option<String>,
    solc_version: Option<String>,
}

impl Layout {
    /// Contracts that are no Foundry project are made one.
    pub fn furnish(files: &mut Tree, root: &str) -> Result<Self, String> {
        let path =
            |name: &str| format!("{root}{name}").parse::<RelPath>().map_err(|error| error.message);
        if let Entry::Vacant(settings) = files.entry(path("foundry.toml")?) {
            settings.insert("[profile.default]\n".to_owned());
            files
                .entry(path(&format!("lib/{TEST_BASE}"))?)
                .or_insert_with(|| include_str!("../../solidity/Test.sol").to_owned());
        }
        let config: Config = toml::from_str(&files[&path("foundry.toml")?])
            .map_err(|error| format!("its foundry.toml cannot be read: {}", error.message()))?;
        let Profile { src, test, solc, solc_version } = config.profile.default;
        let has = |folder: &str| {
            files.keys().any(|path| path.as_str().starts_with(&format!("{root}{folder}/")))
        };
        let usual = if has("contracts") && !has("src") { "contracts" } else { "src" };
        let folder = |name: &str| {
            path(name.trim_start_matches("./").trim_end_matches('/')).map(|path| format!("{path}/"))
        };
        let mut layout = Self {
            root: root.to_owned(),
            sources: folder(src.as_deref().unwrap_or(usual))?,
            tests: folder(test.as_deref().unwrap_or("test"))?,
            solc: String::new(),
            test_base: files
                .keys()
                .filter(|path| {
                    path.as_str().starts_with(root) && path.as_str().ends_with(TEST_BASE)
                })
                .min_by_key(|path| path.as_str().len())
                .cloned(),
        };
        let named = solc.or(solc_version).and_then(|version| version.parse::<Version>().ok());
        layout.solc = named.unwrap_or_else(|| layout.by_pragmas(files)).to_string();
        Ok(layout)
    }

    fn by_pragmas(&self, files: &Tree) -> Version {
        let own = files.iter().filter(|(path, _)| self.is_contract(path) || self.is_test(path));
        let wanted = Vec::from_iter(own.filter_map(|(_, text)| pragma(text)));
        let versions = SERIES
            .into_iter()
            .flat_map(|(minor, last)| (0..=last).map(move |patch| Version::new(0, minor, patch)));
        let fitting =
            |version: &Version| wanted.iter().filter(|range| range.matches(version)).count();
        versions
            .max_by_key(|version| (fitting(version), version.clone()))
            .expect("there are versions")
    }

    /// Some projects keep their tests among their sources.
    pub fn is_test(&self, path: &RelPath) -> bool {
        let path = path.as_str();
        let is_inside = path
            .strip_prefix(&self.sources)
            .is_some_and(|rest| rest.ends_with(".t.sol") || rest.starts_with("test/"));
        path.ends_with(".sol") && (path.starts_with(&self.tests) || is_inside)
    }

    pub fn is_contract(&self, path: &RelPath) -> bool {
        path.as_str().starts_with(&self.sources)
            && path.as_str().ends_with(".sol")
            && !self.is_test(path)
    }

    /// A file among the tests.
    pub fn test(&self, name: &str) -> RelPath {
        RelPath::known(&format!("{}{name}", self.tests))
    }

    pub fn proof(&self) -> RelPath {
        self.test("JoustProof.t.sol")
    }

    /// As forge names it.
    pub fn within<'p>(&self, path: &'p str) -> &'p str {
        path.strip_prefix(&self.root).unwrap_or(path)
    }
}

/// Solidity writes ranges as npm does: with spaces, and a bare version for that one alone.
fn pragma(text: &str) -> Option<VersionReq> {
    static PRAGMA: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"pragma\s+solidity([^;|]*);").expect("it is valid"));
    static BOUND: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"([\^~<>=]*)\s*([0-9.]+)").expect("it is valid"));
    let code = solidity::bare_code(text);
    let range = PRAGMA.captures(&code)?;
    let bounds = BOUND
        .captures_iter(&range[1])
        .map(|bound| format!("{}{}", if bound[1].is_empty() { "=" } else { &bound[1] }, &bound[2]));
    Vec::from_iter(bounds).join(",").parse().ok()
}
