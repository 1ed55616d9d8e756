//! A folder with a `joust.toml`, and its private state.

use std::{
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
    sync::OnceLock,
};

use fs_err as fs;
use joust_core::{Bundle, Error, Finding, LaneName, Result, settings};
use joust_ledger::Ledger;
use joust_sandbox::Sandbox;

use crate::{Config, KataLane, Lane, Role, ignore};

pub(crate) const PRIVATE: &str = ".joust";

pub struct Arena {
    pub root: PathBuf,
    pub cache: PathBuf,
    pub config: Config,
    pub ledger: Ledger,
    pub mirrors: Vec<Box<dyn Mirror>>,
    pub(crate) role: OnceLock<Role>,
}

/// Another system's files, kept in step with a lane.
pub trait Mirror: Send + Sync {
    /// Runs whenever the king is published.
    fn publish(&self, lane: &Lane) -> Result<()>;

    /// What those files hold against a bundle.
    fn objections(&self, lane: &Lane, bundle: &Bundle) -> Result<Vec<Finding>>;
}

impl Arena {
    /// The arena at `folder`, or without one, at or above the working folder.
    pub fn locate(folder: Option<&Path>) -> Result<PathBuf> {
        let start = std::path::absolute(folder.unwrap_or(Path::new(".")))?;
        let found = start
            .ancestors()
            .take(if folder.is_some() { 1 } else { usize::MAX })
            .find(|root| root.join(Config::FILE).is_file());
        let none = || {
            Error::input(
                format!("{}: no {} here", start.display(), Config::FILE),
                "make an arena with `joust init DIR`, and name it with `-C DIR`",
            )
        };
        Ok(fs::canonicalize(found.ok_or_else(none)?)?)
    }

    /// Writes a new arena's settings, and keeps its private state out of git.
    pub fn create(root: &Path, settings: &str) -> Result<()> {
        let file = root.join(Config::FILE);
        if file.exists() {
            return Err(Error::input(
                format!("{} already exists", file.display()),
                "edit it, or choose another folder",
            ));
        }
        fs::create_dir_all(root)?;
        ignore::add(root, &format!("/{PRIVATE}/"))?;
        Ok(fs::write(file, settings)?)
    }

    /// The folder of its private state, which is made if need be.
    pub fn private(root: &Path) -> Result<PathBuf> {
        let private = root.join(PRIVATE);
        if !private.is_dir() {
            // It holds references, hidden tests and the secret of an open round.
            std::fs::DirBuilder::new()
                .recursive(true)
                .mode(0o700)
                .create(&private)
                .map_err(|error| Error::from(error).about(private.display()))?;
            fs::write(private.join(".gitignore"), "*\n")?;
        }
        Ok(private)
    }

    pub fn ledger_file(root: &Path) -> Result<PathBuf> {
        Ok(Self::private(root)?.join("ledger.sqlite"))
    }

    pub fn open(root: PathBuf, cache: PathBuf, config: Config) -> Result<Self> {
        Ok(Self {
            ledger: Ledger::open(&Self::ledger_file(&root)?)?,
            root,
            cache,
            config,
            mirrors: Vec::new(),
            role: OnceLock::new(),
        })
    }

    /// One that never shows the arena.
    pub fn sandbox(&self) -> Result<Sandbox> {
        Sandbox::chosen(&self.config.sandbox, &self.cache, vec![self.root.clone()])
    }

    /// Held while published files are written, so that the last writer has seen the latest state.
    pub fn lock_publishing(&self) -> Result<fs::File> {
        let file = fs::File::create(self.root.join(PRIVATE).join("publishing"))?;
        file.file().lock()?;
        Ok(file)
    }

    fn lock_file(&self, lane: &LaneName) -> PathBuf {
        self.root.join(PRIVATE).join(format!("{lane}.lock"))
    }

    pub(crate) fn is_locked(&self, lane: &LaneName) -> bool {
        let file = std::fs::File::open(self.lock_file(lane));
        file.is_ok_and(|file| file.try_lock_shared().is_err())
    }

    /// Held while a lane's crown may change. The system releases it if the process dies.
    pub(crate) fn lock(&self, lane: &LaneName) -> Result<fs::File> {
        let file = fs::File::create(self.lock_file(lane))?;
        // `is_locked` takes it for an instant.
        let again = |_| {
            std::thread::sleep(std::time::Duration::from_millis(50));
            file.file().try_lock()
        };
        match file.file().try_lock().or_else(again) {
            Ok(()) => Ok(file),
            Err(std::fs::TryLockError::Error(error)) => Err(error.into()),
            Err(_) => Err(Error::machine(
                format!("another joust is running a round in lane `{lane}`"),
                "wait for it to finish",
            )),
        }
    }
}

impl Config {
    /// The lane that was asked for, by its own name or by Kata's, or else the only one.
    pub fn choose_lane(&self, wanted: Option<&str>) -> Result<LaneName> {
        let names = || self.lanes.keys().map(LaneName::as_str);
        let by_kata = |wanted: &str| {
            let is_meant = |kata: &KataLane| {
                [&kata.lane_id, &kata.subnet_pack].iter().any(|name| name.as_str() == wanted)
            };
            self.lanes.iter().find(|(_, lane)| lane.kata.as_ref().is_some_and(is_meant))
        };
        let wanted = wanted.map(|wanted| by_kata(wanted).map_or(wanted, |(name, _)| name.as_str()));
        match wanted.or_else(|| names().next().filter(|_| self.lanes.len() == 1)) {
            Some(name) if names().any(|known| known == name) => name.parse(),
            Some(name) => Err(Error::input(
                format!("there is no lane `{name}`"),
                settings::suggest(name, names()),
            )),
            None => Err(Error::input(
                "this arena has several lanes",
                format!("choose one with --lane: {}", names().collect::<Vec<_>>().join(", ")),
            )),
        }
    }
}
