//! Reads gitminer's pool: a folder for each problem, with `meta.json` and `reference.diff`.
//!
//! Of its `context/` only the paths are kept, since it holds the finished text of the files that
//! the reference creates.

use std::path::Path;

use fs_err as fs;
use joust_core::{Error, RelPath, Result, settings::CommandLine, text};
use joust_pack::{Found, Problem};
use serde::{Deserialize, de::DeserializeOwned};
use walkdir::WalkDir;

use crate::{
    Answer, diff,
    problem::{Origin, PatchProblem, Source},
    score::{self, Recorded},
};

const META: &str = "meta.json";
const REFERENCE: &str = "reference.diff";
const MOST_META_BYTES: u64 = 1 << 20;
const META_FIX: &str =
    "it must be a JSON object with repo_name, base_commit, issue_title, issue_body and test_cmd";

#[derive(Deserialize)]
struct Meta {
    repo_name: String,
    repo_url: Option<String>,
    base_commit: String,
    issue_title: String,
    issue_body: Option<String>,
    test_cmd: CommandLine,
    #[serde(default, deserialize_with = "whole")]
    pr_number: Option<u64>,
    #[serde(default, deserialize_with = "whole")]
    issue_number: Option<u64>,
    merged_at: Option<String>,
    file_tree: Option<Vec<String>>,
}

/// pandas writes `12.0` in a column that has a gap.
fn whole<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Option<u64>, D::Error> {
    let whole = |number: f64| match number.fract() == 0.0 && (0.0..1e15).contains(&number) {
        true => Ok(number as u64),
        false => Err(serde::de::Error::custom(format!("{number} is not a whole number"))),
    };
    Option::<f64>::deserialize(deserializer)?.map(whole).transpose()
}

/// Takes a gitminer checkout, its `benchmark` or `problems` folder, or a single problem's folder.
pub fn find(pool: &Path) -> Result<Vec<Found>> {
    let fix = format!(
        "give a folder with a folder for each problem, each holding `{META}` and `{REFERENCE}`"
    );
    if !pool.is_dir() {
        return Err(Error::input(format!("{}: no such folder", pool.display()), fix));
    }
    let is_problem = |folder: &Path| folder.join(META).exists() || folder.join(REFERENCE).exists();
    let pool = fs::canonicalize(pool)?;
    let folder = ["benchmark/problems", "problems"]
        .map(|inner| pool.join(inner))
        .into_iter()
        .find(|inner| inner.is_dir());
    let mut paths = match folder {
        None if is_problem(&pool) => vec![pool.clone()],
        _ => fs::read_dir(folder.as_ref().unwrap_or(&pool))?
            .map(|entry| Ok(entry?.path()))
            .collect::<Result<_>>()?,
    };
    paths.retain(|path| is_problem(path));
    if paths.is_empty() {
        return Err(Error::input(format!("{}: no problems in it", pool.display()), fix));
    }
    paths.sort();
    // One error for a broken file, rather than one for each problem.
    score::baselines(&paths[0])?;
    Ok(paths.into_iter().map(Found::folder).collect())
}

pub fn read(found: &Found) -> Result<Problem> {
    let id = found.name.parse().map_err(|error: Error| error.about(found.path.display()))?;
    let (meta_path, reference_path) = (found.path.join(META), found.path.join(REFERENCE));
    let in_meta = |error: Error| error.about(meta_path.display());
    let (meta, recorded) = read_meta(&meta_path).map_err(in_meta)?;
    let baseline = score::baselines(&found.path)?.get(&found.name).copied();
    let recorded = Recorded { baseline, ..recorded };
    let source = source(&meta, &found.path).map_err(in_meta)?;
    let merged_at = meta
        .merged_at
        .as_deref()
        .filter(|text| !text.trim().is_empty())
        .map(time)
        .transpose()
        .map_err(in_meta)?;
    let reference = Answer::read(&reference_path)?.diff;
    diff::check(&reference).map_err(|error| error.about(reference_path.display()))?;
    Ok(PatchProblem {
        id,
        repo_name: meta.repo_name.trim().to_owned(),
        source,
        issue_title: meta.issue_title,
        issue_body: meta.issue_body.unwrap_or_default(),
        test_cmd: meta.test_cmd.0,
        reference,
        origin: Origin {
            pr_number: meta.pr_number,
            issue_number: meta.issue_number,
            merged_at,
            context_files: context_files(&found.path.join("context"))?,
            file_tree: meta.file_tree.unwrap_or_default(),
            recorded: (recorded != Recorded::default()).then_some(recorded),
            ..Origin::default()
        },
    }
    .into())
}

fn read_meta(path: &Path) -> Result<(Meta, Recorded)> {
    if !path.exists() {
        return Err(Error::input("no such file", META_FIX));
    }
    let bytes = joust_pack::read::at_most(path, MOST_META_BYTES, "shorten the issue's text")?;
    let text = text::utf8(&bytes)?;
    // Twice over, since `flatten` would cost an error the name of its key.
    Ok((parse(text, META_FIX)?, parse(text, "correct that value, or remove it")?))
}

fn parse<T: DeserializeOwned>(text: &str, fix: &str) -> Result<T> {
    let mut json = serde_json::Deserializer::from_str(text);
    let parsed = serde_path_to_error::deserialize(&mut json)
        .map_err(|error| Error::input(error.to_string(), fix))?;
    json.end().map_err(|error| Error::input(error.to_string(), fix))?;
    Ok(parsed)
}

fn context_files(folder: &Path) -> Result<Vec<RelPath>> {
    let mut paths = Vec::new();
    if folder.is_dir() {
        for entry in WalkDir::new(folder) {
            let entry = entry.map_err(std::io::Error::from)?;
            if let (true, Ok(path)) =
                (entry.file_type().is_file(), entry.path().strip_prefix(folder))
            {
                let path = path.to_string_lossy().parse();
                paths.push(path.map_err(|error: Error| error.about(folder.display()))?);
            }
        }
    }
    paths.sort();
    Ok(paths)
}

fn source(meta: &Meta, folder: &Path) -> Result<Source> {
    let commit = commit(&meta.base_commit)?;
    let url = match meta.repo_url.as_deref().map(str::trim) {
        None | Some("") => url(&format!("https://github.com/{}", meta.repo_name.trim()), folder)?,
        Some(written) => url(written, folder)?,
    };
    Ok(Source::Git { url, commit })
}

pub fn commit(written: &str) -> Result<String> {
    let commit = written.trim().to_ascii_lowercase();
    if commit.len() != 40 || !commit.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        let message =
            format!("base_commit `{}` is not a full commit id", text::one_line(&commit, 50));
        return Err(Error::input(message, "give all 40 digits, as `git rev-parse` prints them"));
    }
    Ok(commit)
}

/// A relative path is taken from `folder`.
pub fn url(written: &str, folder: &Path) -> Result<String> {
    let url = match written.trim() {
        url if url.contains(':') => url.to_owned(),
        path => folder.join(path).display().to_string(),
    };
    // The ledger and error messages repeat the address.
    if url
        .strip_prefix("http")
        .and_then(|rest| rest.split('/').nth(2))
        .is_some_and(|host| host.contains('@'))
    {
        return Err(Error::input(
            "repo_url holds a user name or password",
            "remove it, and let a git credential helper supply it",
        ));
    }
    Ok(url)
}

/// A time with no zone, or a bare date, is taken as UTC.
pub fn time(text: &str) -> Result<jiff::Timestamp> {
    let text = text.trim();
    let in_utc = |_| jiff::tz::Offset::UTC.to_timestamp(text.parse()?);
    text.parse().or_else(in_utc).map_err(|_: jiff::Error| {
        Error::input(
            format!("merged_at `{}` is not an ISO date", text::one_line(text, 50)),
            "write it as 2026-06-03 or 2026-06-03T12:00:00Z",
        )
    })
}
