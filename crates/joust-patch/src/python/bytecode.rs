//! Compiled modules, kept so that grading compiles only what an answer changed.
//!
//! The hidden tests' own are kept apart, and written afresh into each run. In a layer, their text
//! and their times would tell the real tests from a decoy.

use std::path::PathBuf;

use joust_core::{Changes, Files, RelPath, Result};
use joust_sandbox::{hand_over, tree};

use crate::testbed::Testbed;
use crate::tree::regular_files;

const LAYER: &str = "layer";
const TESTS: &str = "tests";

pub struct Bytecode(PathBuf);

impl Bytecode {
    /// `run` runs `tests`, and gives what that wrote.
    pub fn cached(
        bed: &Testbed,
        tests: &Changes,
        run: impl FnOnce() -> Result<Changes>,
    ) -> Result<Self> {
        let key = (bed.cache_key(), tests);
        let folder = bed.pack.shop.cache.folder("bytecode", &key, |folder| {
            let compiled = run()?.into_iter().filter_map(|(path, file)| Some((path, file?)));
            let (own, mut others): (Files, Files) = compiled
                .filter(|(path, _)| source_of(path).is_some())
                .partition(|(path, _)| source_of(path).is_some_and(|it| tests.contains_key(&it)));
            // A decoy was tried on the reference's fix, which an answer must not be able to import.
            if *tests != bed.hidden_tests()? {
                others.clear();
            }
            tree::write_all(&folder.join(TESTS), &own)?;
            tree::write_all(&folder.join(LAYER), &others)?;
            hand_over(folder)
        })?;
        Ok(Self(folder))
    }

    pub fn layer(&self) -> PathBuf {
        self.0.join(LAYER)
    }

    pub fn tests(&self) -> Result<Changes> {
        let folder = self.0.join(TESTS);
        let read = |path: String| Ok((path.parse()?, tree::read(&folder.join(&path))?));
        regular_files(&folder)?.into_iter().map(read).collect()
    }
}

/// `a/b.py`, for `a/__pycache__/b.cpython-311.pyc`.
fn source_of(compiled: &RelPath) -> Option<RelPath> {
    let (folder, name) = compiled.as_str().rsplit_once("__pycache__/")?;
    format!("{folder}{}.py", name.split('.').next()?).parse().ok()
}
