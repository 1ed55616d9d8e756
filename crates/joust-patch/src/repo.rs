//! Clones, and the checkouts that trials see.

use std::path::{Path, PathBuf};

use fs_err as fs;
use joust_core::{File, RelPath, Result};
use joust_pack::git::{clone_with, own_git};
use joust_pack::{Cache, process};
use joust_sandbox::{hand_over, tree};

use crate::problem::Source;

/// A repository that holds the base commit and no other, so that no object in it has the fix.
pub fn checkout(cache: &Cache, source: &Source) -> Result<PathBuf> {
    cache.folder("checkouts", source, |folder| {
        init(folder)?;
        match source {
            Source::Git { url, commit } => {
                let clone = clone_with(cache, url, commit)?.display().to_string();
                let quietly = ["--quiet", "--no-tags", "--no-write-fetch-head", "--no-auto-gc"];
                git(folder, &[&["fetch", "--depth=1"], &quietly[..], &[&clone, commit]].concat())?;
                git(folder, &["checkout", "--quiet", "-B", "main", commit])?;
            }
            Source::Files(files) => {
                let plain =
                    |(path, text): (&RelPath, &String)| (path.clone(), File::plain(&**text));
                tree::write_all(folder, &files.iter().map(plain).collect())?;
                commit_all(folder)?;
            }
        }
        hand_over(folder)
    })
}

pub fn init(folder: &Path) -> Result<()> {
    git(folder, &["init", "--quiet", "--template=", "--initial-branch=main"])?;
    // An overlay changes inode numbers and times of change, which git would take for edits.
    let config = fs::read_to_string(folder.join(".git/config"))?
        + "[core]\ncheckStat = minimal\ntrustctime = false\nlogAllRefUpdates = false\n\
           [user]\nname = agent\nemail = agent@localhost\n";
    fs::write(folder.join(".git/config"), config)?;
    // Diffs are against the stored bytes, so nothing may convert them on the way out.
    fs::create_dir_all(folder.join(".git/info"))?;
    let as_stored = "* -text -filter -ident -working-tree-encoding\n";
    Ok(fs::write(folder.join(".git/info/attributes"), as_stored)?)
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
