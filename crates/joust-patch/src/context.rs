//! Chooses the files to show an agent, from the issue's text and the base commit alone.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use fs_err as fs;
use joust_core::{RelPath, Result};
use serde::{Deserialize, Serialize};

use crate::language::Language;
use crate::protect::is_test;
use crate::tree::regular_files;

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Choice {
    /// Those that best match the issue's words.
    #[default]
    Ranked,
    /// Those that the pool lists.
    Pool,
}

/// Changes whenever the same problem could get other files.
pub const VERSION: u32 = 2;
const MOST_FILES: usize = 8;
/// gitminer's pool lists up to 20 files, and some are very long.
const MOST_LISTED_FILES: usize = 40;
const MOST_LISTED_BYTES: u64 = 8 << 20;
const MOST_FILE_BYTES: u64 = 256 << 10;
const MOST_BYTES: usize = 400 << 10;
/// gitminer's agents put the whole list in their prompts, and expect no more than this.
const MOST_PATHS: usize = 500;
/// A file must be at least this relevant, beside the best one.
const LEAST_SHARE: f64 = 0.35;
/// Words that come before the name of what they define.
const DEFINERS: [&str; 12] = [
    "def",
    "class",
    "fn",
    "struct",
    "enum",
    "trait",
    "func",
    "function",
    "fun",
    "interface",
    "module",
    "type",
];

#[derive(Serialize, Deserialize)]
pub struct Context {
    pub context_files: Vec<ContextFile>,
    pub file_tree: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct ContextFile {
    path: String,
    content: String,
    language: String,
}

/// Which of the issue's words a file uses, and which it defines.
#[derive(Default)]
struct Mentions<'a> {
    uses: BTreeSet<&'a str>,
    defines: BTreeSet<&'a str>,
    length: usize,
}

impl ContextFile {
    fn new(path: &str, content: String) -> Self {
        let language = Path::new(path).extension().unwrap_or_default().to_string_lossy();
        Self { path: path.to_owned(), content, language: language.into_owned() }
    }
}

impl Context {
    fn new(mut context_files: Vec<ContextFile>, mut file_tree: Vec<String>) -> Self {
        context_files.sort_by(|a, b| a.path.cmp(&b.path));
        let is_shown = |path: &String| context_files.iter().any(|file| file.path == *path);
        file_tree.sort_by_cached_key(|path| {
            (!is_shown(path), !is_code(path), path.matches('/').count())
        });
        file_tree.truncate(MOST_PATHS);
        file_tree.sort();
        Self { context_files, file_tree }
    }
}

/// The `listed` files that are text at the base commit.
pub fn read(checkout: &Path, listed: &[RelPath]) -> Result<Context> {
    let paths = regular_files(checkout)?;
    let listed: BTreeSet<_> = listed.iter().map(RelPath::as_str).collect();
    let mut files = Vec::new();
    let mut bytes = 0;
    for path in paths.iter().filter(|path| listed.contains(path.as_str())).take(MOST_LISTED_FILES) {
        let size = fs::metadata(checkout.join(path))?.len();
        if bytes + size <= MOST_LISTED_BYTES
            && let Ok(content) = String::from_utf8(fs::read(checkout.join(path))?)
        {
            bytes += size;
            files.push(ContextFile::new(path, content));
        }
    }
    Ok(Context::new(files, paths))
}

/// The files that best match the issue's words.
pub fn choose(checkout: &Path, title: &str, body: &str) -> Result<Context> {
    let issue = format!("{title}\n{body}");
    let issue_words: BTreeSet<&str> = words(&issue).filter(|word| word.len() > 2).collect();
    let mut files = Vec::new();
    for path in regular_files(checkout)? {
        let file = checkout.join(&path);
        let is_wanted = (is_code(&path) || issue.contains(&path))
            && fs::metadata(&file)?.len() <= MOST_FILE_BYTES;
        let text = if is_wanted { fs::read_to_string(file).ok() } else { None };
        files.push((path, text.map(|text| mentions(&text, &issue_words))));
    }

    let mut ranked = rank(&files, title, &issue);
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    let least = ranked.first().map_or(0.0, |best| best.0 * LEAST_SHARE);
    let mut chosen = Vec::new();
    let mut bytes = 0;
    for (_, path) in ranked.into_iter().filter(|(score, _)| *score > least).take(MOST_FILES) {
        let content = fs::read_to_string(checkout.join(path))?;
        if bytes + content.len() <= MOST_BYTES {
            bytes += content.len();
            chosen.push(ContextFile::new(path, content));
        }
    }
    Ok(Context::new(chosen, files.into_iter().map(|(path, _)| path).collect()))
}

/// Rare words count most, and a word counts more where it is defined or names the file.
fn rank<'a>(
    files: &'a [(String, Option<Mentions>)],
    title: &str,
    issue: &str,
) -> Vec<(f64, &'a str)> {
    let read: Vec<_> = files
        .iter()
        .filter_map(|(path, mentions)| Some((path.as_str(), mentions.as_ref()?)))
        .collect();
    let mut users: HashMap<&str, f64> = HashMap::new();
    read.iter()
        .flat_map(|(_, mentions)| &mentions.uses)
        .for_each(|word| *users.entry(word).or_default() += 1.0);
    let mean_length =
        read.iter().map(|(_, mentions)| mentions.length).sum::<usize>() as f64 / read.len() as f64;
    let title: BTreeSet<String> = words(title).map(str::to_lowercase).collect();
    let weight = |word: &&str| {
        let rarity = (1.0 + read.len() as f64 / users[word]).ln();
        if title.contains(&word.to_lowercase()) { 2.0 * rarity } else { rarity }
    };
    let score = |path: &str, mentions: &Mentions| {
        let name = path.rsplit('/').next().unwrap_or(path);
        let stem = name.split('.').next().unwrap_or(name);
        // A long file uses many words by chance.
        let used = mentions.uses.iter().map(weight).sum::<f64>()
            / (0.75 + 0.25 * mentions.length as f64 / mean_length.max(1.0));
        let defined = 3.0 * mentions.defines.iter().map(weight).sum::<f64>();
        let named = [
            (issue.contains(path), 20.0),
            (issue.contains(name), 10.0),
            (words(stem).any(|word| title.contains(word)), 10.0),
        ];
        let named: f64 =
            named.iter().filter(|(is_named, _)| *is_named).map(|(_, points)| points).sum();
        let is_aside =
            is_test(path) || ["docs/", "examples/"].iter().any(|folder| path.starts_with(folder));
        (used + defined + named) * if is_aside { 0.35 } else { 1.0 }
    };
    read.iter().map(|(path, mentions)| (score(path, mentions), *path)).collect()
}

fn mentions<'a>(text: &str, issue_words: &BTreeSet<&'a str>) -> Mentions<'a> {
    let mut mentions = Mentions { length: text.len(), ..Mentions::default() };
    let mut previous = "";
    for word in words(text) {
        if let Some(word) = issue_words.get(word) {
            mentions.uses.insert(word);
            if DEFINERS.contains(&previous) {
                mentions.defines.insert(word);
            }
        }
        previous = word;
    }
    mentions
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

fn is_code(path: &str) -> bool {
    Language::of_file(path).is_some()
}
