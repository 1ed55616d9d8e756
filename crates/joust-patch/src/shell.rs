//! Makes the plain commands in an agent's shell run the repository's tests.
//!
//! `python` has two meanings there. In the checkout it is the repository's, and anywhere else, or
//! on one of the bundle's own files, it is the agent's.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use fs_err as fs;
use joust_core::{File, Files};
use joust_sandbox::Paths;

use crate::kit::HowToTest;
use crate::language::script::quote;

const FOLDER: &str = "bin";

/// Adds to an agent's variables, and gives the programs to add to its inputs.
pub fn furnish(env: &mut BTreeMap<String, String>, tests: &HowToTest, paths: &Paths) -> Files {
    let own = env.get("PATH").cloned().unwrap_or_default();
    let Some(programs) = tests.test_python.as_ref().and_then(|python| python.parent()) else {
        for (name, value) in &tests.test_env {
            env.entry(name.clone()).or_insert_with(|| value.clone());
        }
        if let Some(theirs) = tests.test_env.get("PATH") {
            let (python, rest) = own.split_once(':').unwrap_or((&own, ""));
            env.insert("PATH".to_owned(), format!("{python}:{theirs}:{rest}"));
        }
        return Files::new();
    };
    env.insert("PATH".to_owned(), format!("{}:{own}", paths.inputs.join(FOLDER).display()));
    let entries = fs::read_dir(programs).into_iter().flatten().flatten();
    let names =
        BTreeSet::from_iter(entries.filter_map(|entry| entry.file_name().into_string().ok()));
    let program = |name: &String| {
        let bytes = chooser(name, programs, &own, tests, paths).into_bytes();
        Some((format!("{FOLDER}/{name}").parse().ok()?, File::Regular { bytes, executable: true }))
    };
    names
        .iter()
        .filter(|name| !name.to_lowercase().starts_with("activate"))
        .filter_map(program)
        .collect()
}

fn chooser(
    name: &str,
    programs: &Path,
    own_path: &str,
    tests: &HowToTest,
    paths: &Paths,
) -> String {
    let [workspace, inputs, theirs, programs] =
        [&paths.workspace, &paths.inputs, &programs.join(name), programs]
            .map(|path| quote(&path.to_string_lossy()));
    let variables = tests.test_env.iter().map(|(name, value)| quote(&format!("{name}={value}")));
    format!(
        r#"#!/bin/sh
case "$(pwd -P)/" in {workspace}/*) whose=repository ;; *) whose=agent ;; esac
case "$1" in {inputs}/*) whose=agent ;; esac
if [ $whose = agent ] && own=$(PATH={own_path}; command -v {name}); then exec "$own" "$@"; fi
exec env PATH={programs}:"$PATH" {variables} {theirs} "$@"
"#,
        own_path = quote(own_path),
        name = quote(name),
        variables = Vec::from_iter(variables).join(" "),
    )
}
