//! Clones, and the checkouts that trials see.

pub mod submodules;

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use fs_err as fs;
use jiff::Timestamp;
use joust_core::{Changes, File, Files, RelPath, Result};
use joust_pack::git::{clone_with, own_git};
use joust_pack::{Cache, process};
use joust_sandbox::{hand_over, tree};
use walkdir::WalkDir;

use crate::diff;
use crate::problem::Source;

/// Changes whenever the same commit would give other files.
const VERSION: u32 = 2;
const ATTRIBUTES: &str = ".git/info/attributes";
/// Diffs are against the stored bytes, so nothing may convert them on the way out.
const AS_STORED: &str = "* -text -filter -ident -working-tree-encoding\n";
/// Of submodules within submodules.
const DEEPEST: u32 = 3;

/// A repository that holds the base commit and no other, so that no object in it has the fix.
pub fn checkout(cache: &Cache, source: &Source) -> Result<PathBuf> {
    checkout_within(cache, source, 0)
}

/// `depth` counts the repositories that it is a submodule of.
fn checkout_within(cache: &Cache, source: &Source, depth: u32) -> Result<PathBuf> {
    cache.folder("checkouts", &(VERSION, source), |folder| {
        init(folder)?;
        match source {
            Source::Git { url, commit } => {
                let clone = clone_with(cache, url, commit)?.display().to_string();
                let quietly = ["--quiet", "--no-tags", "--no-write-fetch-head", "--no-auto-gc"];
                git(folder, &[&["fetch", "--depth=1"], &quietly[..], &[&clone, commit]].concat())?;
                // Line ends are as git would make them. A diff applies to either kind.
                fs::write(folder.join(ATTRIBUTES), AS_STORED.replace(" -text", ""))?;
                git(folder, &["checkout", "--quiet", "-B", "main", commit])?;
                if depth < DEEPEST {
                    submodules::add(folder, url, &|own| checkout_within(cache, own, depth + 1))?;
                }
            }
            Source::Files(files) => {
                let plain =
                    |(path, text): (&RelPath, &String)| (path.clone(), File::plain(&**text));
                tree::write_all(folder, &files.iter().map(plain).collect())?;
                commit_all(folder)?;
            }
            Source::Minted { url, commit, changes } => {
                let upstream =
                    checkout(cache, &Source::Git { url: url.clone(), commit: commit.clone() })?;
                copy_without_history(&upstream, &diff::changes(changes, &upstream)?, folder)?;
            }
        }
        hand_over(folder)
    })
}

/// The time of every file of a minted problem: the start of 2026.
pub fn minted_at() -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_secs(1_767_225_600)
}

/// Every file is written in the same order and given the same time, whether or not it has changed.
fn copy_without_history(upstream: &Path, changes: &Changes, folder: &Path) -> Result<()> {
    let walk = WalkDir::new(upstream).sort_by_file_name().into_iter();
    for entry in walk.filter_entry(|entry| entry.file_name() != ".git") {
        let entry = entry.map_err(std::io::Error::from)?;
        let path =
            entry.path().strip_prefix(upstream).ok().and_then(|path| path.to_str()?.parse().ok());
        let Some(path) = path.filter(|_| !entry.file_type().is_dir()) else { continue };
        let file = changes.get(&path).cloned().map_or_else(|| tree::read(entry.path()), Ok)?;
        let target = folder.join(&path);
        tree::write_all(folder, &Files::from_iter(file.map(|file| (path, file))))?;
        if target.is_file() && !target.is_symlink() {
            std::fs::File::open(target)?.set_modified(minted_at())?;
        }
    }
    // The repository's own files may be among those that it ignores.
    git(folder, &["add", "--all", "--force"])?;
    commit_all(folder)
}

/// When a commit was made, and the last release before it.
pub fn date_and_tag(cache: &Cache, url: &str, commit: &str) -> Result<(Timestamp, Option<String>)> {
    let clone = clone_with(cache, url, commit)?;
    let ask = |line: &str| git(&clone, &Vec::from_iter(line.split(' ').chain([commit])));
    let date = ask("--git-dir=. show --no-patch --format=%cI")?.trim().parse();
    let tag = ask("--git-dir=. describe --tags --abbrev=0 --match=*[0-9].[0-9]*").ok();
    Ok((date.map_err(std::io::Error::other)?, tag.map(|tag| tag.trim().to_owned())))
}

pub fn init(folder: &Path) -> Result<()> {
    git(folder, &["init", "--quiet", "--template=", "--initial-branch=main"])?;
    // An overlay changes inode numbers and times of change, which git would take for edits.
    let config = fs::read_to_string(folder.join(".git/config"))?
        + "[core]\ncheckStat = minimal\ntrustctime = false\nlogAllRefUpdates = false\n\
           [user]\nname = agent\nemail = agent@localhost\n";
    fs::write(folder.join(".git/config"), config)?;
    fs::create_dir_all(folder.join(".git/info"))?;
    Ok(fs::write(folder.join(ATTRIBUTES), AS_STORED)?)
}

pub fn commit_all(folder: &Path) -> Result<()> {
    git(folder, &["add", "--all"])?;
    git(folder, &["commit", "--quiet", "--allow-empty", "--message=Base"]).map(drop)
}

/// Runs git in a folder of the cache.
pub fn git(folder: &Path, arguments: &[&str]) -> Result<String> {
    let fix = "delete JOUST_CACHE and try again";
    process::run(own_git(folder).args(arguments), "make a checkout", fix)
}

pub fn head(checkout: &Path) -> Result<String> {
    Ok(fs::read_to_string(checkout.join(".git/refs/heads/main"))?.trim().to_owned())
}
