//! Files that are not Python: other programs, prompts and data. They are read as words.

use std::collections::HashMap;
use std::sync::LazyLock;

use joust_core::RelPath;
use regex::{Regex, RegexBuilder};

use crate::contents::extension;
use crate::hash;

const HASH_COMMENTS: &str = "bash jl pl r rb sh zsh";
const SLASH_COMMENTS: &str = "c cc cjs cpp cs go h java js jsx kt mjs php rs scala swift ts tsx";

fn lexer(comment: &str) -> Regex {
    let tokens = r#""(?:[^"\\]|\\.)*"|'(?:[^'\\\n]|\\.)*'|`[^`]*`|[0-9A-Za-z_]+|\S"#;
    RegexBuilder::new(&format!("(?<comment>{comment})|{tokens}"))
        .dot_matches_new_line(true)
        .build()
        .expect("a built-in pattern is valid")
}

static WITH_HASHES: LazyLock<Regex> = LazyLock::new(|| lexer(r"(?m:^|[ \t])#[^\n]*"));
static WITH_SLASHES: LazyLock<Regex> = LazyLock::new(|| lexer(r"//[^\n]*|/\*.*?(?:\*/|\z)"));

fn lexer_for(path: &RelPath) -> Option<&'static LazyLock<Regex>> {
    let extension = extension(path);
    let lexers = [(HASH_COMMENTS, &WITH_HASHES), (SLASH_COMMENTS, &WITH_SLASHES)];
    lexers
        .into_iter()
        .find(|(known, _)| known.split(' ').any(|known| known == extension))
        .map(|(_, lexer)| lexer)
}

pub fn is_code(path: &RelPath) -> bool {
    lexer_for(path).is_some()
}

/// Written for people.
pub fn is_documentation(path: &RelPath) -> bool {
    let name = path.file_name().to_lowercase();
    ["readme", "license", "licence", "notice", "changelog"]
        .iter()
        .any(|start| name.starts_with(start))
}

/// Somebody else's code, or a list of it, which unrelated bundles may share.
pub fn is_library(path: &RelPath) -> bool {
    const FOLDERS: [&str; 4] = ["node_modules", "vendor", "vendored", "third_party"];
    const LISTS: &str = "requirements.txt constraints.txt pyproject.toml pylock.toml package.json \
        package-lock.json npm-shrinkwrap.json pnpm-lock.yaml";
    let name = path.file_name().to_lowercase();
    path.folders().any(|folder| FOLDERS.contains(&folder.file_name()))
        || name.ends_with(".lock")
        || LISTS.split(' ').any(|list| list == name)
}

/// Source code with its comments and layout gone.
pub struct LexedSource<'a> {
    /// With each name that recurs numbered as it first appears, so that renaming changes nothing.
    pub essence: u64,
    /// With its names and strings blank.
    pub outline: Vec<u64>,
    pub texts: Vec<&'a str>,
}

pub fn lex<'a>(path: &RelPath, source: &'a str) -> Option<LexedSource<'a>> {
    let found =
        lexer_for(path)?.captures_iter(source).filter(|token| token.name("comment").is_none());
    let tokens = Vec::from_iter(found.map(|token| token.get_match().as_str()));
    let is_text = |token: &str| token.len() > 1 && token.starts_with(['"', '\'', '`']);
    let is_name = |index: usize| {
        tokens[index].starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
            && (index == 0 || tokens[index - 1] != ".")
    };
    let mut names: HashMap<&str, (usize, usize)> = HashMap::new();
    for index in (0..tokens.len()).filter(|&index| is_name(index)) {
        names.entry(tokens[index]).or_insert((index, 0)).1 += 1;
    }
    let recurring =
        |index: usize| names.get(tokens[index]).filter(|(_, count)| is_name(index) && *count > 1);
    let indexes = || 0..tokens.len();
    Some(LexedSource {
        essence: hash::all(indexes().map(|index| {
            recurring(index).map_or(hash::of(tokens[index]), |(first, _)| *first as u64)
        })),
        outline: indexes()
            .map(
                |index| {
                    if is_name(index) || is_text(tokens[index]) {
                        0
                    } else {
                        hash::of(tokens[index])
                    }
                },
            )
            .collect(),
        texts: tokens.iter().copied().filter(|token| is_text(token)).collect(),
    })
}
