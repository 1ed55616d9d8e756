//! A repository's history, read through git's plumbing, which the user's settings do not reshape.

use std::collections::HashSet;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::rc::Rc;

use joust_core::{Error, Result, text};
use joust_forge::{Address, Forge};
use joust_pack::{Cache, process};

use crate::diff;

pub struct Git {
    folder: PathBuf,
    /// What a problem calls the repository.
    pub url: String,
    forge: Option<Rc<Forge>>,
}

impl Git {
    /// A folder is read where it is. Anything else is cloned, or its clone is brought up to date.
    pub fn open(cache: &Cache, place: &str) -> Result<Self> {
        if place.contains(':') && !Path::new(place).is_dir() {
            return Self::cloned(cache, place, None)?.brought_up_to_date();
        }
        let not_one = |why: &str| {
            let fix = "give the folder of a git repository, or its URL";
            Error::input(format!("{}: {why}", text::one_line(place, 300)), fix)
        };
        let folder = std::fs::canonicalize(place).ok().filter(|folder| folder.is_dir());
        let folder = folder.ok_or_else(|| not_one("no such folder"))?;
        let git = Self { url: String::new(), folder, forge: None };
        let own = git.run(&["rev-parse", "--absolute-git-dir"], "read it");
        let own = PathBuf::from(own.map_err(|error| not_one(&error.message))?.trim_end());
        let top = git.run(&["rev-parse", "--show-toplevel"], "find its top");
        let folder = top.map_or(own, |top| top.trim_end().into());
        Ok(Self { url: folder.display().to_string(), folder, forge: None })
    }

    pub fn cloned(cache: &Cache, url: &str, forge: Option<Rc<Forge>>) -> Result<Self> {
        // The ledger and error messages repeat the address.
        let host = url.strip_prefix("http").and_then(|rest| rest.split('/').nth(2));
        if host.is_some_and(|host| host.contains('@')) {
            return Err(Error::input(
                "the repository's address holds a user name or password",
                "remove it, and let a git credential helper supply it",
            ));
        }
        let folder = joust_pack::git::clone(cache, url, &|git| {
            forge.iter().for_each(|f| f.lend_token(git))
        })?;
        Ok(Self { folder, url: url.to_owned(), forge })
    }

    pub fn brought_up_to_date(self) -> Result<Self> {
        self.fetch(&["+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"]).map(|()| self)
    }

    pub(crate) fn of_checkout(folder: PathBuf) -> Self {
        Self { url: folder.display().to_string(), folder, forge: None }
    }

    /// `owner/name` if its remote says so, or else its folder's name.
    pub fn name(&self) -> String {
        let remote = self.run(&["config", "remote.origin.url"], "find its remote");
        let remote = remote.ok().filter(|remote| remote.contains(':'));
        let folder = self.url.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
        match remote.and_then(|remote| remote.parse::<Address>().ok()) {
            Some(address) => address.repo.to_string(),
            None => folder.trim_end_matches(".git").to_owned(),
        }
    }

    /// Only for a clone in the cache.
    pub fn fetch(&self, refs: &[&str]) -> Result<()> {
        let _lock = Cache::lock(&self.folder)?;
        let fetch = ["fetch", "--quiet", "--no-tags", "--", &self.url];
        self.run(&[&fetch, refs].concat(), &format!("fetch from {}", self.url)).map(drop)
    }

    /// The full id of the commit that a branch, a tag or an id names.
    pub fn resolve(&self, name: &str) -> Result<String> {
        let commit = format!("{}^{{commit}}", name.trim());
        let found = self.run(&["rev-parse", "--verify", "--end-of-options", &commit], "find it");
        found.map(|id| id.trim().to_owned()).map_err(|_| {
            Error::input(
                format!("{} has no commit `{}`", self.url, text::one_line(name, 100)),
                "name a branch, a tag or a commit that it has",
            )
        })
    }

    /// Without its binary files if they do not fit, and `None` if it is still over the size limit.
    pub fn diff(&self, from: &str, to: &str) -> Result<Option<String>> {
        match self.diff_with("--binary", from, to)? {
            None => self.diff_with("--patch", from, to),
            whole => Ok(whole),
        }
    }

    fn diff_with(&self, option: &str, from: &str, to: &str) -> Result<Option<String>> {
        let mut git = self.command();
        git.args(["-c", "core.quotePath=false", "-c", "diff.suppressBlankEmpty=false"]);
        git.args(["diff-tree", option, "-M", "--full-index", from, to]);
        let mut child = git.stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let mut bytes = Vec::new();
        let output = child.stdout.take().expect("it is piped");
        let read = output.take(diff::MOST_BYTES + 1).read_to_end(&mut bytes);
        let status = child.wait()?;
        let is_whole = read? as u64 <= diff::MOST_BYTES;
        if is_whole && !status.success() {
            let message = format!("git cannot compare {from} with {to} in {}", self.url);
            return Err(Error::machine(message, "check the repository with `git fsck`"));
        }
        Ok(is_whole.then(|| diff::from_bytes(&bytes)))
    }

    /// Those of the words or phrases that occur in the commit's files.
    pub fn occurring(&self, commit: &str, words: &[&str]) -> Result<HashSet<String>> {
        let mut git = self.command();
        git.args([
            "grep",
            "-I",
            "-h",
            "--no-color",
            "--no-line-number",
            "--no-column",
            "--only-matching",
            "--word-regexp",
            "--fixed-strings",
        ]);
        git.args(words.iter().flat_map(|word| ["-e", word])).args([commit, "--"]);
        let found = if words.is_empty() { Vec::new() } else { git.output()?.stdout };
        Ok(String::from_utf8_lossy(&found).lines().map(str::to_owned).collect())
    }

    pub fn run(&self, arguments: &[&str], doing: &str) -> Result<String> {
        process::run(self.command().args(arguments), doing, joust_pack::git::CLONE_FIX)
    }

    fn command(&self) -> Command {
        let mut git = joust_pack::git::users_git(&self.folder);
        self.forge.iter().for_each(|forge| forge.lend_token(&mut git));
        // `safe.bareRepository` forbids finding a bare repository by the current folder.
        if !self.folder.join(".git").exists() && self.folder.join("objects").is_dir() {
            git.arg("--git-dir=.");
        }
        git.stdin(Stdio::null());
        git
    }
}
