//! Things that are prepared once and named by what they were made from.

use std::collections::HashMap;
use std::io::Write;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use fs_err as fs;
use joust_core::{Digest, Error, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Data;
use crate::losses::Losses;

/// How stale a folder's time of last use may be.
const USE_NOTED: Duration = Duration::from_secs(600);

/// So long does a failure stand for another try at the same thing.
const FAILURE_KEPT: Duration = Duration::from_secs(10);
/// Its folders that can be made again. The cache may be shared, so nothing else is ever removed.
const KINDS: [&str; 21] = [
    "builds",
    "bytecode",
    "checkouts",
    "contexts",
    "dockerfiles",
    "downloads",
    "environments",
    "kits",
    "manifests",
    "packages",
    "packs",
    "projects",
    "pythons",
    "qualities",
    "reach",
    "recipes",
    "solutions",
    "support",
    "toolchains",
    "weights",
    "workspaces",
];
/// A repository can vanish, so its clone is never removed.
pub(crate) const CLONES: &str = "clones";
/// A worker's files, which are named by their hash alone.
const QUEUED: &str = "queued-blobs";

/// Safe to share between threads and processes, and to delete.
#[derive(Clone)]
pub struct Cache {
    root: PathBuf,
    /// So that a hundred problems do not each wait for the same failed download.
    failed: Arc<Mutex<HashMap<PathBuf, (Instant, Error)>>>,
    losses: Arc<Mutex<Losses>>,
}

impl Cache {
    pub fn open(root: &Path) -> Result<Self> {
        make_private(root).map_err(|error| {
            Error::machine(
                format!("cannot create the cache {}: {error}", root.display()),
                "set JOUST_CACHE to a folder that you can write",
            )
        })?;
        Ok(Self { root: fs::canonicalize(root)?, failed: Arc::default(), losses: Arc::default() })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn queued_blobs(&self) -> PathBuf {
        self.root.join(QUEUED)
    }

    fn path(&self, kind: &str, key: &impl Serialize) -> PathBuf {
        debug_assert!(KINDS.contains(&kind) || kind == CLONES, "`gc` does not know {kind}");
        self.root.join(kind).join(&Digest::of_json(key).to_string()[..32])
    }

    /// A folder that `build` fills, once. It is built in place, since some tools record their path.
    pub fn folder(
        &self,
        kind: &str,
        key: &impl Serialize,
        build: impl FnOnce(&Path) -> Result<()>,
    ) -> Result<PathBuf> {
        let folder = self.path(kind, key);
        self.fill(folder.clone(), build)?;
        // These are fetched into.
        if ![CLONES, "downloads"].contains(&kind) {
            self.losses().watch(&folder);
        }
        Ok(folder)
    }

    /// Does `work`, which is an error if the cache was deleted under it.
    pub fn undisturbed<T>(&self, work: impl FnOnce() -> T) -> Result<T> {
        let before = self.losses().count();
        let done = work();
        if self.losses().count() == before { Ok(done) } else { Err(deleted()) }
    }

    fn fill(&self, folder: PathBuf, build: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
        let ready = folder.with_extension("ready");
        if let Some(used) = modified(&ready).filter(|_| folder.exists()) {
            if used.elapsed().is_ok_and(|age| age > USE_NOTED) {
                // Failing to note it only lets the folder be collected sooner.
                let _ = std::fs::File::open(&ready)
                    .and_then(|file| file.set_modified(SystemTime::now()));
            }
            return Ok(());
        }
        make_private(&self.root)?;
        let lock = Self::lock(&folder)?;
        if ready.exists() && folder.exists() {
            return Ok(());
        }
        if let Some((at, error)) = self.failed().get(&folder)
            && at.elapsed() < FAILURE_KEPT
        {
            return Err(error.clone());
        }
        if ready.exists() {
            fs::remove_file(&ready)?;
        }
        if folder.exists() {
            fs::remove_dir_all(&folder)?;
        }
        fs::create_dir(&folder)?;
        let built = build(&folder);
        if lock.metadata()?.nlink() == 0 || !folder.exists() {
            return Err(deleted());
        }
        if let Err(error) = built {
            self.failed().insert(folder.clone(), (Instant::now(), error.clone()));
            fs::remove_dir_all(&folder)?;
            return Err(error);
        }
        Ok(fs::write(ready, "")?)
    }

    /// A value that is worked out once, and again whenever it is no longer `fresh`.
    pub fn value<T: Serialize + DeserializeOwned>(
        &self,
        kind: &str,
        key: &impl Serialize,
        fresh: impl FnOnce(&T) -> bool,
        compute: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        if let Some(value) = self.recalled(kind, key).filter(fresh) {
            return Ok(value);
        }
        let value = compute()?;
        self.note(kind, key, &value).map(|()| value)
    }

    pub fn recalled<T: DeserializeOwned>(&self, kind: &str, key: &impl Serialize) -> Option<T> {
        Data(fs::read(self.path(kind, key).with_extension("json")).ok()?).parse().ok()
    }

    /// Keeps a value for `recalled`, in the place of any other.
    pub fn note(&self, kind: &str, key: &impl Serialize, value: &impl Serialize) -> Result<()> {
        make_private(&self.root)?;
        fs::create_dir_all(self.root.join(kind))?;
        let mut draft = tempfile::NamedTempFile::new_in(self.root.join(kind))?;
        draft.write_all(&Data::of(value).0)?;
        draft.persist(self.path(kind, key).with_extension("json")).map_err(|error| error.error)?;
        Ok(())
    }

    /// Removes folders that were last used, and values that were made, no later than `before`. Gives
    /// their number and size.
    pub fn collect(&self, before: SystemTime, is_dry: bool) -> Result<(u64, u64)> {
        let mut count = 0;
        let mut bytes = 0;
        let kinds = KINDS.into_iter().chain([QUEUED]);
        let items = kinds.flat_map(|kind| {
            let items = fs::read_dir(self.root.join(kind)).into_iter().flatten().flatten();
            items.map(move |item| (kind, item.path()))
        });
        for (kind, item) in Vec::from_iter(items) {
            let ending = item.extension().and_then(|ending| ending.to_str());
            let digits = match (kind, ending) {
                (QUEUED, None) => 64,
                (_, Some("ready" | "json")) => 32,
                _ => continue,
            };
            let is_named = item.file_stem().is_some_and(|name| {
                name.len() == digits && name.as_encoded_bytes().iter().all(u8::is_ascii_hexdigit)
            });
            if !is_named || !item.is_file() || modified(&item).is_none_or(|used| used > before) {
                continue;
            }
            let folder = item.with_extension("");
            let is_folder = ending == Some("ready");
            let _lock = is_folder.then(|| Self::lock(&folder)).transpose()?;
            let files = walkdir::WalkDir::new(if is_folder { &folder } else { &item })
                .into_iter()
                .flatten();
            bytes += files.filter_map(|file| Some(file.metadata().ok()?.len())).sum::<u64>();
            count += 1;
            if !is_dry {
                fs::remove_file(&item)?;
                if is_folder && folder.exists() {
                    fs::remove_dir_all(&folder)?;
                }
            }
        }
        Ok((count, bytes))
    }

    /// Keeps other threads and processes away from a cached folder until it is dropped.
    pub fn lock(folder: &Path) -> Result<fs::File> {
        fs::create_dir_all(folder.parent().unwrap_or(folder))?;
        let file = fs::File::create(folder.with_extension("lock"))?;
        file.file().lock()?;
        Ok(file)
    }

    fn losses(&self) -> MutexGuard<'_, Losses> {
        self.losses.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn failed(&self) -> MutexGuard<'_, HashMap<PathBuf, (Instant, Error)>> {
        self.failed.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn deleted() -> Error {
    Error::machine("the cache was deleted while it was in use", "run the command again")
}

/// Clones hold the history, with the fixes in it.
fn make_private(root: &Path) -> std::io::Result<()> {
    std::fs::DirBuilder::new().recursive(true).mode(0o700).create(root)
}

fn modified(file: &Path) -> Option<SystemTime> {
    std::fs::metadata(file).and_then(|meta| meta.modified()).ok()
}
