//! Puts installed packages together as one virtual environment.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::thread;

use fs_err as fs;
use jiff::Timestamp;
use joust_core::{Digest, File, Files, RelPath, Result};
use joust_pack::python::{Environment, Interpreter, Support};
use joust_sandbox::tree;
use walkdir::WalkDir;

use super::wheel::SHEBANG;
use joust_pack::python::uv::Uv;

/// Most of an install is waiting for the index.
const AT_ONCE: usize = 6;

/// joust's own Python, which builds projects and starts their tests.
static SUPPORT: Support = Support::new(&[
    ("joust_build.py", include_str!("../../../python/joust_build.py")),
    ("joust_django.py", include_str!("../../../python/joust_django.py")),
    ("joust_offline.py", include_str!("../../../python/joust_offline.py")),
    ("joust_pytest.py", include_str!("../../../python/joust_pytest.py")),
    ("joust_tests.py", include_str!("../../../python/joust_tests.py")),
    ("joust_unittest.py", include_str!("../../../python/joust_unittest.py")),
]);

/// Installs each of the packages that is not in the cache. Gives their folders, in order.
pub fn fetch<'p>(
    uv: Uv,
    python: &Interpreter,
    pins: &'p BTreeSet<String>,
    date: Option<Timestamp>,
) -> Vec<(&'p String, Result<PathBuf>)> {
    let waiting = Mutex::new(pins.iter());
    let next = || waiting.lock().ok()?.next();
    let work =
        || Vec::from_iter(std::iter::from_fn(next).map(|pin| (pin, uv.package(python, pin, date))));
    let mut fetched: Vec<_> = thread::scope(|scope| {
        let workers = Vec::from_iter((0..AT_ONCE.min(pins.len())).map(|_| scope.spawn(work)));
        workers.into_iter().flat_map(|worker| worker.join().expect("no install panics")).collect()
    });
    fetched.sort_by_key(|(pin, _)| *pin);
    fetched
}

/// `own` is the project's metadata and scripts.
pub fn assemble(
    uv: Uv,
    python: &Interpreter,
    pins: &BTreeSet<String>,
    date: Option<Timestamp>,
    own: Option<&Files>,
) -> Result<Environment> {
    let contents = (!pins.is_empty() || own.is_some()).then(|| (pins, own.map(Digest::of_json)));
    Environment::filled(uv.cache, uv.system, python, &contents, &SUPPORT, |venv| {
        for (_, prefix) in fetch(uv, python, pins, date) {
            link(&prefix?, venv)?;
        }
        own.iter().try_for_each(|own| tree::write_all(venv, own))?;
        Ok(())
    })
}

/// Takes only files, since a package's build could have left links to anywhere.
fn link(prefix: &Path, venv: &Path) -> Result<()> {
    let mut walk = WalkDir::new(prefix).follow_root_links(false).min_depth(1).into_iter();
    while let Some(entry) = walk.next().transpose().map_err(std::io::Error::from)? {
        let inside = entry.path().strip_prefix(prefix).unwrap_or(entry.path());
        let target = venv.join(inside);
        let there = tree::stat(&target)?;
        if entry.file_type().is_dir() {
            match there {
                None => fs::create_dir(target)?,
                Some(there) if !there.is_dir() => walk.skip_current_dir(),
                Some(_) => {}
            }
        } else if entry.file_type().is_file() && there.is_none() {
            match script(inside, entry.path())? {
                Some(script) => tree::write_all(venv, &script)?,
                None => fs::hard_link(entry.path(), target)?,
            }
        }
    }
    Ok(())
}

/// A Python script, made to start on the environment's interpreter and not on the bare one.
fn script(inside: &Path, file: &Path) -> Result<Option<Files>> {
    let path = inside.to_str().and_then(|path| path.parse::<RelPath>().ok());
    let Some(path) = path.filter(|_| inside.starts_with("bin")) else { return Ok(None) };
    let text = String::from_utf8(fs::read(file)?).unwrap_or_default();
    let rest = text
        .split_once('\n')
        .filter(|(first, _)| first.starts_with("#!") && first.contains("python"));
    Ok(rest.map(|(_, rest)| {
        [(path, File::Regular { bytes: format!("{SHEBANG}\n{rest}").into(), executable: true })]
            .into()
    }))
}
