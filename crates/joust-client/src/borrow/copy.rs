//! Gets an arena's published files.

use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use fs_err as fs;
use joust_core::{Error, Result, text};
use joust_engine::Config;
use joust_pack::git::users_git;
use serde::de::DeserializeOwned;
use tempfile::TempDir;

const FOLDERS: [&str; 3] = ["kings", "lanes", "runs"];

/// An arena that is only read. Nothing in it is run, and it is given no ledger.
pub struct PublishedArena {
    pub(super) root: PathBuf,
    /// Where it came from, without any password.
    pub origin: String,
    _clone: Option<TempDir>,
}

impl PublishedArena {
    /// `from` is an arena's folder, or anything that git can clone.
    pub fn get(from: &str) -> Result<Self> {
        let origin = match from.split_once("://") {
            Some((scheme, rest)) => format!("{scheme}://{}", rest.rsplit('@').next().unwrap_or("")),
            None => from.to_owned(),
        };
        let origin = text::one_line(&origin, 200);
        let (root, clone) = if Path::new(from).join(Config::FILE).exists() {
            (PathBuf::from(from), None)
        } else {
            let clone = clone(from).map_err(|error| error.about(&origin))?;
            (clone.path().to_owned(), Some(clone))
        };
        let published = Self { root: fs::canonicalize(root)?, origin, _clone: clone };
        published.check_shape().map_err(|error| error.about(&published.origin))?;
        Ok(published)
    }

    /// A link could lead joust to the user's own files, and a pipe could hold it for ever.
    fn check_shape(&self) -> Result<()> {
        if !self.root.join(Config::FILE).exists() {
            return Err(Error::input(
                format!("there is no {} at its top", Config::FILE),
                "give the address or the folder of an arena",
            ));
        }
        let walk = |name| walkdir::WalkDir::new(self.root.join(name)).follow_root_links(false);
        let mut entries = FOLDERS.into_iter().chain([Config::FILE]).flat_map(walk).flatten();
        match entries.find(|entry| !entry.file_type().is_file() && !entry.file_type().is_dir()) {
            None => Ok(()),
            Some(odd) => Err(Error::input(
                self.shown(&format!("{} is not an ordinary file", odd.path().display())),
                "joust publishes no links, so get the arena from its operator",
            )),
        }
    }

    pub(super) fn json<T: DeserializeOwned>(&self, file: &Path, most_bytes: u64) -> Result<T> {
        let read = || {
            let bytes = joust_pack::read::at_most(file, most_bytes, "");
            let bytes =
                bytes.map_err(|error| io::Error::other(error.about(file.display()).message))?;
            serde_json::from_slice(&bytes)
                .map_err(|error| io::Error::other(format!("{}: {error}", file.display())))
        };
        read().map_err(|error| {
            Error::input(self.shown(&error.to_string()), "get the arena again from its operator")
        })
    }

    /// Names files from the arena's top, since a clone's folder is gone when the user reads this.
    pub(super) fn shown(&self, message: &str) -> String {
        text::one_line(&message.replace(&format!("{}/", self.root.display()), ""), 600)
    }
}

/// The latest commit's published folders alone: an arena can hold a large pool beside them.
fn clone(from: &str) -> Result<TempDir> {
    let folder = tempfile::Builder::new().prefix("joust-arena-").tempdir()?;
    let run = |git: &mut Command| {
        git.stdin(Stdio::null());
        let output = git
            .output()
            .map_err(|error| Error::machine(format!("cannot run `git`: {error}"), "install git"))?;
        let said = String::from_utf8_lossy(&output.stderr);
        let why = said.lines().find(|line| line.starts_with("fatal:")).unwrap_or(&said);
        output.status.success().then_some(()).ok_or_else(|| {
            Error::input(
                format!(
                    "it is not an arena's folder, and git cannot clone it: {}",
                    text::last_line(why)
                ),
                "check the address and your access to it",
            )
        })
    };
    let flags =
        ["--quiet", "--depth=1", "--filter=blob:none", "--no-checkout", "--template=", "--"];
    run(users_git(Path::new(".")).arg("clone").args(flags).arg(from).arg(folder.path()))?;
    // The king is known by its bytes, and the arena's attributes must start none of the user's filters.
    fs::create_dir_all(folder.path().join(".git/info"))?;
    fs::write(
        folder.path().join(".git/info/attributes"),
        "* -text -filter -ident -working-tree-encoding\n",
    )?;
    let git = || {
        let mut git = users_git(folder.path());
        git.args(["-c", "core.hooksPath=/dev/null"]);
        git
    };
    run(git().args(["sparse-checkout", "set", "--cone"]).args(FOLDERS))?;
    run(git().args(["reset", "--quiet", "--hard"]))?;
    Ok(folder)
}
