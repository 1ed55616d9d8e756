//! Clones, and the checkouts that trials see.

use std::{
    path::{Path, PathBuf},
    process::Command,
};

use fs_err as fs;
use joust_core::{File, RelPath, Result};
use joust_pack::Cache;
use joust_sandbox::{hand_over, tree};

use crate::{problem::Source, process};

pub const CLONE_FIX: &str = "check the address and your access to it; git's `url.<mirror>.insteadOf` can point it at a mirror";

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

/// The cache's bare clone, made sure to hold the commit.
pub fn clone_with(cache: &Cache, url: &str, commit: &str) -> Result<PathBuf> {
    let clone = clone(cache, url, &|_| ())?;
    let _lock = Cache::lock(&clone)?;
    let git = |arguments: &[&str], doing: &str| {
        process::run(users_git(&clone).arg("--git-dir=.").args(arguments), doing, CLONE_FIX)
    };
    if git(&["cat-file", "-e", &format!("{commit}^{{commit}}")], "find the commit").is_err() {
        // Newer than the clone, or on no branch, as a pull request's base can be.
        let wanted = format!("{commit}:refs/joust/{commit}");
        git(
            &["fetch", "--quiet", "--no-tags", "--", url, &wanted],
            &format!("fetch commit {commit} from {url}"),
        )?;
    }
    Ok(clone)
}

/// The cache's bare clone. `log_in` may give git a way in to a private repository.
pub fn clone(cache: &Cache, url: &str, log_in: &dyn Fn(&mut Command)) -> Result<PathBuf> {
    cache.folder("clones", &url, |folder| {
        let mut git = users_git(folder);
        log_in(&mut git);
        git.args(["clone", "--bare", "--quiet", "--", url, "."]);
        process::run(&mut git, &format!("clone {url}"), CLONE_FIX).map(drop)
    })
}

/// With the user's configuration, so that mirrors and credentials work.
pub fn users_git(folder: &Path) -> Command {
    let mut git = Command::new("git");
    git.current_dir(folder).env("GIT_TERMINAL_PROMPT", "0");
    // Set when joust runs from a git hook.
    for name in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY"] {
        git.env_remove(name);
    }
    git
}

/// With none of it, so that a checkout is the same on every machine.
pub fn own_git(folder: &Path) -> Command {
    let mut git = Command::new("git");
    git.current_dir(folder)
        .env_clear()
        .envs(std::env::vars_os().filter(|(name, _)| name == "PATH"));
    git.env("GIT_CONFIG_NOSYSTEM", "1")
        .envs(["GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"].map(|name| (name, "2026-01-01T00:00:00Z")));
    git
}
