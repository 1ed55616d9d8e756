//! Which of a package's targets a file is compiled into.

use serde::Deserialize;

use super::inline;
use crate::tree::{Tree, folder, folders, name};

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

pub fn holding(tree: Tree, path: &str) -> Vec<Target> {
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
