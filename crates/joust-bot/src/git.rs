//! The arena's repository, through a bare copy. Nothing of a pull request is ever checked out, and
//! git costs none of the API's quota.

use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use fs_err as fs;
use joust_core::{Error, Result, capped, text};
use joust_engine::{Arena, Config};
use joust_forge::arena_repo::ArenaRepo;
use joust_pack::git::users_git;
use joust_pack::process;

use crate::Settings;

/// A few trees can name billions of files, so a listing is read only so far.
const MOST_OUTPUT: u64 = 32 << 20;
const FIX: &str = "check the network, and that the bot's token may push to the repository";

pub struct Remote {
    pub arena_repo: ArenaRepo,
    pub(crate) root: PathBuf,
    pub(crate) private: PathBuf,
    folder: PathBuf,
    /// Held for as long as this is the arena's one bot.
    _lock: fs::File,
}

/// A file in a commit.
pub struct Blob {
    pub mode: String,
    pub id: String,
    pub size: u64,
    pub path: Vec<u8>,
}

impl Remote {
    /// A dry run has a copy of its own, and so can look on while a bot runs.
    pub fn open(root: &Path, config: &Config, is_dry: bool) -> Result<Self> {
        let arena_repo = Settings::arena_repo(config)?;
        let private = Arena::private(root)?;
        let name = if is_dry { "dry-run" } else { "bot" };
        let lock = fs::File::create(private.join(format!("{name}.pid")))?;
        let taken = |_| {
            Error::machine("another bot is running in this arena", "stop it first; one is enough")
        };
        lock.file().try_lock().map_err(taken)?;
        let remote = Self {
            arena_repo,
            root: root.to_owned(),
            folder: private.join(format!("{name}.git")),
            private,
            _lock: lock,
        };
        fs::create_dir_all(&remote.folder)?;
        remote.run(&["init", "--quiet", "--bare"]).map(|_| remote)
    }

    pub(crate) fn git(&self, arguments: &[&str]) -> Command {
        let mut git = users_git(&self.root);
        for setting in [
            "core.hooksPath=/dev/null",
            "core.autocrlf=false",
            "http.lowSpeedLimit=1000",
            "http.lowSpeedTime=60",
            "gc.autoDetach=false",
        ] {
            git.args(["-c", setting]);
        }
        git.envs(["GIT_AUTHOR_NAME", "GIT_COMMITTER_NAME"].map(|name| (name, "joust")));
        git.envs(["GIT_AUTHOR_EMAIL", "GIT_COMMITTER_EMAIL"].map(|name| (name, "joust@localhost")));
        git.env("GIT_DIR", &self.folder).env("GIT_LITERAL_PATHSPECS", "1");
        git.args(arguments);
        git
    }

    pub(crate) fn run(&self, arguments: &[&str]) -> Result<String> {
        finish(&mut self.git(arguments), arguments[0])
    }

    /// `fetch`, `push` or `ls-remote`, with the token.
    pub(crate) fn talk(&self, verb: &[&str], refs: &[&str]) -> Result<String> {
        let mut git = self.git(&[]);
        self.arena_repo.lend_token(&mut git)?;
        finish(git.args(verb).arg(self.arena_repo.remote()).args(refs), verb[0])
    }

    /// Gives the commit that `name` is at on the forge.
    pub(crate) fn fetch(&self, name: &str) -> Result<String> {
        self.fetch_all(&[name.to_owned()])?;
        self.run(&["rev-parse", "--verify", name])
    }

    pub(crate) fn fetch_all(&self, names: &[String]) -> Result<()> {
        let refs = Vec::from_iter(names.iter().map(|name| format!("+{name}:{name}")));
        let refs = Vec::from_iter(refs.iter().map(String::as_str));
        self.talk(
            &["fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules"],
            &refs,
        )
        .map(drop)
    }

    /// Where a ref is on the forge, if it is there.
    pub(crate) fn look(&self, name: &str) -> Result<Option<String>> {
        Ok(self.talk(&["ls-remote"], &[name])?.split_whitespace().next().map(str::to_owned))
    }

    /// Moves a ref on the forge, only if it is still at `from`.
    pub(crate) fn swap(&self, name: &str, from: Option<&str>, to: &str) -> Result<()> {
        let lease = format!("--force-with-lease={name}:{}", from.unwrap_or_default());
        self.talk(&["push", "--quiet", &lease], &[&format!("{to}:{name}")]).map(drop)
    }

    pub(crate) fn has(&self, commit: &str) -> bool {
        self.run(&["cat-file", "-e", "--end-of-options", &format!("{commit}^{{commit}}")]).is_ok()
    }

    /// `None` if it fails, or says too much.
    pub(crate) fn output(
        &self,
        arguments: &[&str],
        input: &[u8],
        most: Option<u64>,
    ) -> Result<Option<Vec<u8>>> {
        let mut given = tempfile::tempfile_in(&self.private)?;
        given.write_all(input).and_then(|()| given.rewind())?;
        let mut git = self
            .git(arguments)
            .stdin(given)
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()?;
        let said = git.stdout.take().expect("it is piped");
        let output = capped::read(said, 0, most.unwrap_or(MOST_OUTPUT), "").ok();
        if output.is_none() {
            git.kill()?;
        }
        let is_done = git.wait()?.success();
        Ok(output.filter(|_| is_done))
    }

    /// As `output`, for what cannot fail but by the machine's fault.
    pub(crate) fn line(&self, arguments: &[&str], input: &[u8]) -> Result<String> {
        let failed = || {
            Error::machine(format!("`git {}` failed", arguments[0]), "check the free disk space")
        };
        Ok(String::from_utf8_lossy(&self.output(arguments, input, None)?.ok_or_else(failed)?)
            .trim()
            .to_owned())
    }

    /// Each path that differs in `range`, with whether it is still there.
    pub(crate) fn changes(&self, range: &[&str]) -> Result<Option<Vec<(String, bool)>>> {
        let arguments = [
            &[
                "diff",
                "--name-status",
                "--no-renames",
                "--no-ext-diff",
                "--ignore-submodules=none",
                "-z",
            ],
            range,
            &["--"],
        ]
        .concat();
        Ok(self.output(&arguments, b"", None)?.map(|listed| {
            let fields = Vec::from_iter(listed.split(|&byte| byte == 0));
            fields
                .chunks_exact(2)
                .map(|pair| (String::from_utf8_lossy(pair[1]).into_owned(), pair[0] != b"D"))
                .collect()
        }))
    }

    /// With paths from `folder`.
    pub(crate) fn blobs(&self, tree: &str, folder: &str) -> Result<Option<Vec<Blob>>> {
        let blob = |line: &[u8]| {
            let (about, path) = line.split_at(line.iter().position(|&byte| byte == b'\t')?);
            let [mode, _, id, size] =
                Vec::from_iter(str::from_utf8(about).ok()?.split_whitespace())[..]
            else {
                return None;
            };
            Some(Blob {
                mode: mode.to_owned(),
                id: id.to_owned(),
                size: size.parse().unwrap_or(0),
                path: path[1..].to_vec(),
            })
        };
        let listed =
            self.output(&["ls-tree", "-r", "-l", "-z", &format!("{tree}:{folder}")], b"", None)?;
        Ok(listed.map(|listed| listed.split(|&byte| byte == 0).filter_map(blob).collect()))
    }
}

pub(crate) fn finish(git: &mut Command, verb: &str) -> Result<String> {
    process::run(git, &format!("run `git {}`", text::one_line(verb, 20)), FIX)
        .map(|said| said.trim().to_owned())
}
