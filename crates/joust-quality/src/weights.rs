//! What each kind of node and of file weighs: joust's table, or upstream's files.

use std::collections::BTreeMap;
use std::path::Path;

use fs_err as fs;
use joust_core::settings::in_range;
use joust_core::{Error, Result, text};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::table;

const MOST_BYTES: u64 = 1 << 20;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Weights {
    pub(crate) nodes: Nodes,
    /// By extension.
    pub(crate) files: BTreeMap<String, FileKind>,
}

/// As in `token_weights.json`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Nodes {
    pub structural_bonus: BTreeMap<String, f64>,
    pub leaf_tokens: BTreeMap<String, f64>,
}

/// As in `programming_languages.json`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FileKind {
    pub weight: f64,
    pub language: Option<String>,
}

impl Default for Weights {
    fn default() -> Self {
        let rows = |table: &'static [(f64, &'static str)]| {
            table
                .iter()
                .flat_map(|&(weight, names)| names.split(' ').map(move |name| (name, weight)))
        };
        let nodes = |table| rows(table).map(|(kind, weight)| (kind.to_owned(), weight)).collect();
        let code = rows(table::CODE).map(|(name, weight)| {
            let (extension, grammar) = name.split_once(':').unwrap_or((name, name));
            (extension.to_owned(), FileKind { weight, language: Some(grammar.to_owned()) })
        });
        let plain = rows(table::PLAIN)
            .map(|(extension, weight)| (extension.to_owned(), FileKind { weight, language: None }));
        Self {
            nodes: Nodes {
                structural_bonus: nodes(table::STRUCTURE),
                leaf_tokens: nodes(table::LEAVES),
            },
            files: code.chain(plain).collect(),
        }
    }
}

impl Weights {
    /// Replaces the nodes' weights with those of a `token_weights.json`.
    pub fn read_nodes(&mut self, file: &Path) -> Result<()> {
        let fix = "give Gittensor's token_weights.json, with `structural_bonus` and `leaf_tokens`";
        let mut nodes: Nodes = read(file, fix)?;
        for table in [&mut nodes.structural_bonus, &mut nodes.leaf_tokens] {
            table.iter().try_for_each(|(kind, weight)| check(file, kind, *weight))?;
            table.retain(|_, weight| *weight > 0.0);
        }
        self.nodes = nodes;
        Ok(())
    }

    /// Replaces the files' weights with those of a `programming_languages.json`.
    pub fn read_files(&mut self, file: &Path) -> Result<()> {
        let fix = "give Gittensor's programming_languages.json, with a `weight` for each extension";
        let files: BTreeMap<String, FileKind> = read(file, fix)?;
        files.iter().try_for_each(|(extension, kind)| check(file, extension, kind.weight))?;
        let bare = |extension: &str| extension.trim().trim_start_matches('.').to_lowercase();
        self.files = files.into_iter().map(|(extension, kind)| (bare(&extension), kind)).collect();
        Ok(())
    }
}

fn check(file: &Path, name: &str, weight: f64) -> Result<()> {
    in_range(&text::one_line(name, 80), weight, 0.0..=1000.0)
        .map_err(|error| error.about(file.display()))
}

fn read<T: DeserializeOwned>(file: &Path, fix: &str) -> Result<T> {
    let parse = || {
        if !file.is_file() {
            return Err(Error::input("no such file", fix));
        }
        if fs::metadata(file)?.len() > MOST_BYTES {
            return Err(Error::input("over the size limit of 1 MB", fix));
        }
        let json: serde_json::Value = serde_json::from_str(text::utf8(&fs::read(file)?)?)
            .map_err(|error| Error::input(error.to_string(), fix))?;
        serde_path_to_error::deserialize(json).map_err(|error| Error::input(error.to_string(), fix))
    };
    parse().map_err(|error| error.about(file.display()))
}
