//! The one place where `git` is started, and the clones that the cache keeps.

use std::path::{Path, PathBuf};
use std::process::Command;

use joust_core::Result;

use crate::{Cache, process};

pub const CLONE_FIX: &str = "check the address and your access to it; git's `url.<mirror>.insteadOf` can point it at a mirror";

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
    cache.folder(crate::cache::CLONES, &url, |folder| {
        let mut git = users_git(folder);
        log_in(&mut git);
        git.args(["clone", "--bare", "--quiet", "--", url, "."]);
        process::run(&mut git, &format!("clone {url}"), CLONE_FIX).map(drop)
    })
}

/// With the user's configuration, so that mirrors and credentials work.
pub fn users_git(folder: &Path) -> Command {
    let mut git = asking_git(folder);
    git.env("GIT_TERMINAL_PROMPT", "0");
    git
}

/// As `users_git`, for a user who is at the terminal, and so can be asked for a password.
pub fn asking_git(folder: &Path) -> Command {
    let mut git = Command::new("git");
    git.current_dir(folder);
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
