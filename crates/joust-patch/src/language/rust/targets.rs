//! Which of a package's targets a file is compiled into.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;

use super::inline;
use crate::diff;
use crate::tree::{Tree, folder, folders, name};

static FEATURE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(not\()?feature\s*=\s*"([^"]+)""#).expect("the pattern is valid")
});

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Target {
    /// The package's folder.
    pub package: String,
    /// The file that the compiler starts from.
    pub root: String,
    /// What chooses it on cargo's command line.
    pub flags: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Manifest {
    package: Package,
    lib: DeclaredTarget,
    test: Vec<DeclaredTarget>,
    features: toml::Table,
}

#[derive(Default, Deserialize)]
struct Package {
    /// A path, or a switch.
    build: Option<toml::Value>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct DeclaredTarget {
    name: String,
    path: Option<String>,
    required_features: Vec<String>,
}

/// The folder and manifest of the package that holds a file.
fn package_of<'a>(tree: Tree, path: &'a str) -> Option<(&'a str, Manifest)> {
    let package = tree.nearest(path, &["Cargo.toml"])?;
    Some((package, toml::from_str(&tree.text(&format!("{package}Cargo.toml"))?).ok()?))
}

fn plain(path: &str) -> &str {
    path.trim_start_matches("./")
}

pub fn is_root_by_name(path: &str) -> bool {
    name(folder(path).trim_end_matches('/')) == "tests" && !path.contains("src/")
}

/// The targets that hold these files, with the features that their new tests are compiled under.
pub fn of_files(fixed: Tree, files: &[String]) -> Vec<Target> {
    let mut targets: BTreeMap<Target, BTreeSet<String>> = BTreeMap::new();
    for file in files {
        let text = fixed.text(file).unwrap_or_default();
        let old = fixed.base().text(file).unwrap_or_default();
        let added =
            diff::changed_lines(&old, &text).into_iter().flat_map(|[_, new]| text[new].lines());
        let gates = added.chain(text.lines().filter(|line| line.starts_with("#![cfg(")));
        let gates =
            gates.filter(|line| line.trim_start().starts_with('#') && !line.contains("cfg_attr"));
        let named = gates
            .flat_map(|line| FEATURE.captures_iter(line))
            .filter(|found| found.get(1).is_none());
        let declared =
            package_of(fixed, file).map(|(_, manifest)| manifest.features).unwrap_or_default();
        let needs_nightly = |name: &str| name.contains("nightly") || name.contains("unstable");
        let features = named
            .map(|found| found[2].to_owned())
            .filter(|it| declared.contains_key(it) && !needs_nightly(it));
        let features = Vec::from_iter(features);
        for target in holding(fixed, file) {
            targets.entry(target).or_default().extend(features.iter().cloned());
        }
    }
    let with_features = |(mut target, features): (Target, BTreeSet<String>)| {
        target.flags.extend(features.iter().map(|feature| format!("--features={feature}")));
        target
    };
    targets.into_iter().map(with_features).collect()
}

fn holding(tree: Tree, path: &str) -> Vec<Target> {
    let Some((package, manifest)) = package_of(tree, path) else { return Vec::new() };
    let inside = &path[package.len()..];
    let target = |root: &str, flags: Vec<String>| Target {
        package: package.to_owned(),
        root: format!("{package}{root}"),
        flags,
    };
    let has = |root: &str| tree.has(&format!("{package}{root}"));
    let test = |root: &str, name: &str| {
        let declared = manifest.test.iter().filter(|test| test.name == name);
        let features = declared.flat_map(|test| &test.required_features);
        let features = features.map(|feature| format!("--features={feature}"));
        target(root, [format!("--test={name}")].into_iter().chain(features).collect())
    };

    let declared = manifest.test.iter().find_map(|declared| {
        let root = plain(declared.path.as_ref()?);
        let has_folder = ["main.rs", "mod.rs", "lib.rs"].contains(&name(root));
        (root == inside || (has_folder && inside.starts_with(folder(root))))
            .then(|| test(root, &declared.name))
    });
    if let Some(declared) = declared {
        return vec![declared];
    }
    if let Some(rest) = inside.strip_prefix("tests/") {
        let stem = rest.split('/').next().unwrap_or(rest).trim_end_matches(".rs");
        let roots = [format!("tests/{stem}.rs"), format!("tests/{stem}/main.rs")];
        return vec![match roots.iter().find(|root| has(root)) {
            Some(root) => test(root, stem),
            // A module that any of the package's tests may declare.
            None => target(inside, vec!["--tests".to_owned()]),
        }];
    }
    let library = manifest.lib.path.as_deref().map_or("src/lib.rs", plain);
    let is_program = inside == "src/main.rs" || inside.starts_with("src/bin/");
    let mut targets = Vec::new();
    if !is_program && has(library) {
        targets.push(target(library, vec!["--lib".to_owned()]));
    }
    if inside != library && (is_program || has("src/main.rs") || targets.is_empty()) {
        targets.push(target("src/main.rs", vec!["--bins".to_owned()]));
    }
    targets
}

/// Whether the whole file is the tests' own, or a build script, although its name does not show it.
pub fn belongs_to_tests(tree: Tree, path: &str) -> bool {
    let is_declared = package_of(tree, path).is_some_and(|(package, manifest)| {
        let build = manifest.package.build.as_ref().and_then(toml::Value::as_str);
        let tests = manifest.test.iter().filter_map(|test| test.path.as_deref());
        tests.chain(build).any(|root| plain(root) == &path[package.len()..])
    });
    let stem = path.trim_end_matches(".rs");
    let mut modules =
        folders(stem).skip(1).map(|folder| folder.trim_end_matches('/')).chain([stem]);
    is_declared
        || tree.text(path).is_some_and(|text| inline::is_all_tests(&text))
        || modules.any(|module| is_test_module(tree, module))
}

/// `module` is a module's path without `.rs`.
fn is_test_module(tree: Tree, module: &str) -> bool {
    let above = folder(module);
    let parents = ["lib.rs", "main.rs", "mod.rs"].map(|name| format!("{above}{name}"));
    let beside = format!("{}.rs", above.trim_end_matches('/'));
    let mut texts = parents.iter().chain([&beside]).filter_map(|parent| tree.text(parent));
    texts.any(|text| text.contains("cfg(") && inline::declares_test_module(&text, name(module)))
}
