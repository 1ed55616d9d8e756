//! Things that are prepared once and named by what they were made from.

use std::{
    collections::HashMap,
    io::Write,
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
    sync::{Mutex, MutexGuard, PoisonError},
};

use fs_err as fs;
use joust_core::{Digest, Error, Result};
use serde::{Serialize, de::DeserializeOwned};

use crate::Data;

/// Safe to share between threads and processes, and to delete when joust is not running.
pub struct Cache {
    root: PathBuf,
    /// So that a hundred problems do not each wait for the same failed download.
    failed: Mutex<HashMap<PathBuf, Error>>,
}

impl Cache {
    pub fn open(root: &Path) -> Result<Self> {
        // Private, since clones hold the history with the fixes in it.
        std::fs::DirBuilder::new().recursive(true).mode(0o700).create(root).map_err(|error| {
            Error::machine(
                format!("cannot create the cache {}: {error}", root.display()),
                "set JOUST_CACHE to a folder that you can write",
            )
        })?;
        Ok(Self { root: fs::canonicalize(root)?, failed: Mutex::default() })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    fn path(&self, kind: &str, key: &impl Serialize) -> PathBuf {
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
        let ready = folder.with_extension("ready");
        if ready.exists() && folder.exists() {
            return Ok(folder);
        }
        let _lock = Self::lock(&folder)?;
        if ready.exists() && folder.exists() {
            return Ok(folder);
        }
        if let Some(error) = self.failed().get(&folder) {
            return Err(error.clone());
        }
        if ready.exists() {
            fs::remove_file(&ready)?;
        }
        if folder.exists() {
            fs::remove_dir_all(&folder)?;
        }
        fs::create_dir(&folder)?;
        if let Err(error) = build(&folder) {
            self.failed().insert(folder.clone(), error.clone());
            fs::remove_dir_all(&folder)?;
            return Err(error);
        }
        fs::write(ready, "")?;
        Ok(folder)
    }

    /// A value that is worked out once, and again whenever it is no longer `fresh`.
    pub fn value<T: Serialize + DeserializeOwned>(
        &self,
        kind: &str,
        key: &impl Serialize,
        fresh: impl FnOnce(&T) -> bool,
        compute: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let file = self.path(kind, key).with_extension("json");
        if let Some(value) =
            fs::read(&file).ok().and_then(|bytes| Data(bytes).parse().ok()).filter(fresh)
        {
            return Ok(value);
        }
        let value = compute()?;
        fs::create_dir_all(self.root.join(kind))?;
        let mut draft = tempfile::NamedTempFile::new_in(self.root.join(kind))?;
        draft.write_all(&Data::of(&value).0)?;
        draft.persist(file).map_err(|error| error.error)?;
        Ok(value)
    }

    /// Keeps other threads and processes away from a cached folder until it is dropped.
    pub fn lock(folder: &Path) -> Result<fs::File> {
        fs::create_dir_all(folder.parent().unwrap_or(folder))?;
        let file = fs::File::create(folder.with_extension("lock"))?;
        file.file().lock()?;
        Ok(file)
    }

    fn failed(&self) -> MutexGuard<'_, HashMap<PathBuf, Error>> {
        self.failed.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
