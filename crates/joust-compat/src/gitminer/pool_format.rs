//! Reads gitminer's pool: a folder for each problem, with `meta.json` and `reference.diff`.
//!
//! Of its `context/` only the paths are kept, since it holds the finished text of the files that
//! the reference creates.

use std::path::Path;

use fs_err as fs;
use joust_core::settings::CommandLine;
use joust_core::{Error, RelPath, Result, text};
use joust_pack::{Data, PoolItem, Problem};
use joust_patch::formats::PoolFormat;
use joust_patch::problem::fields::{commit, time, url};
use joust_patch::problem::{Origin, PatchProblem, RecordedScores, Source};
use joust_patch::{Answer, diff};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::json;
use walkdir::WalkDir;

use super::baselines::baselines;

const META: &str = "meta.json";
const REFERENCE: &str = "reference.diff";
/// What a minted problem changes in its base commit. gitminer has no such file.
const PLANTED: &str = "planted.diff";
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

pub const POOL_FORMATS: [&dyn PoolFormat; 1] = [&GitminerPool];

struct GitminerPool;

impl PoolFormat for GitminerPool {
    fn name(&self) -> &str {
        "a gitminer pool"
    }

    fn marks(&self) -> &[&str] {
        &[META, REFERENCE]
    }

    fn is_pool(&self, folder: &Path) -> bool {
        folder.ends_with("benchmark/problems")
    }

    fn find(&self, pool: &Path) -> Result<Vec<PoolItem>> {
        find(pool)
    }

    fn read(&self, found: &PoolItem) -> Result<Problem> {
        read(found)
    }
}

/// Takes a gitminer checkout, its `benchmark` or `problems` folder, or a single problem's folder.
fn find(pool: &Path) -> Result<Vec<PoolItem>> {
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
    baselines(&paths[0])?;
    Ok(paths.into_iter().map(PoolItem::folder).collect())
}

fn read(found: &PoolItem) -> Result<Problem> {
    let id = found.name.parse().map_err(|error: Error| error.about(found.path.display()))?;
    let meta_path = found.path.join(META);
    let reference_path = found.path.join(REFERENCE);
    let in_meta = |error: Error| error.about(meta_path.display());
    let (meta, recorded) = read_meta(&meta_path).map_err(in_meta)?;
    let baseline = baselines(&found.path)?.get(&found.name).copied();
    let recorded = RecordedScores { baseline, ..recorded };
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
            recorded: (recorded != RecordedScores::default()).then_some(recorded),
            ..Origin::default()
        },
    }
    .into())
}

fn read_meta(path: &Path) -> Result<(Meta, RecordedScores)> {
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
    let planted = folder.join(PLANTED);
    Ok(match planted.exists() {
        true => Source::Minted { url, commit, changes: Answer::read(&planted)?.diff },
        false => Source::Git { url, commit },
    })
}

/// Writes a built problem in gitminer's layout, which `pool import` reads.
pub fn write_problem(problem: &Data, pool: &Path) -> Result<()> {
    let problem: PatchProblem = problem.parse()?;
    let Some((url, commit)) = problem.source.upstream() else {
        unreachable!("a built problem comes from a git repository")
    };
    let mut meta = json!({
        "id": problem.id,
        "repo_name": problem.repo_name,
        "repo_url": url,
        "base_commit": commit,
        "pr_number": problem.origin.pr_number,
        "issue_number": problem.origin.issue_number,
        "issue_title": problem.issue_title,
        "issue_body": problem.issue_body,
        "merged_at": problem.origin.merged_at,
        "test_cmd": problem.test_cmd,
    });
    for (name, figure) in json!(problem.origin.recorded).as_object().into_iter().flatten() {
        meta[name] = figure.clone();
    }
    let folder = pool.join(problem.id.as_str());
    fs::create_dir_all(&folder)?;
    if let Source::Minted { changes, .. } = &problem.source {
        fs::write(folder.join(PLANTED), diff::to_bytes(changes))?;
    }
    fs::write(folder.join("reference.diff"), diff::to_bytes(&problem.reference))?;
    Ok(fs::write(folder.join("meta.json"), format!("{meta:#}\n"))?)
}
