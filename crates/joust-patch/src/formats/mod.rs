//! The formats that a pool can come in.

mod by_hand;
mod harbor;
mod script;
mod swe_bench;

use std::path::{Path, PathBuf};

use fs_err as fs;
use joust_core::{Error, Result, text};
use joust_pack::{PoolItem, Problem};
use walkdir::WalkDir;

pub use self::by_hand::write_example;
pub use self::script::ScriptTask;
use crate::problem::PatchProblem;
use crate::{PatchPack, repo};

/// A dataset may keep its tasks in a folder of its own, such as `tasks/`.
const DEEPEST: usize = 2;
const MOST_TEXT_BYTES: u64 = 1 << 20;

/// A layout of problems, each in a folder of its own, that the pack does not know by itself.
pub trait PoolFormat: Sync {
    /// What to call a pool of it, after "give".
    fn name(&self) -> &str;

    /// Files of which a problem's folder has at least one.
    fn marks(&self) -> &[&str];

    /// Whether its problems are kept in this folder, even if there is none.
    fn is_pool(&self, folder: &Path) -> bool;

    fn find(&self, pool: &Path) -> Result<Vec<PoolItem>>;

    fn read(&self, found: &PoolItem) -> Result<Problem>;
}

fn is_problem_of(format: &dyn PoolFormat, folder: &Path) -> bool {
    has(folder, format.marks()) && !has(folder, &by_hand::MARKS)
}

pub fn find(pool: &Path, others: &[&dyn PoolFormat]) -> Result<Vec<PoolItem>> {
    if pool.is_file() {
        let name = pool.file_name().unwrap_or_default().to_string_lossy();
        let mut marks = harbor::MARKS
            .iter()
            .chain(&by_hand::MARKS)
            .chain(others.iter().flat_map(|format| format.marks().first()));
        return match marks.any(|mark| *mark == name) {
            true => find(fs::canonicalize(pool)?.parent().unwrap_or(pool), others),
            false => swe_bench::find(pool).map_err(|error| error.about(pool.display())),
        };
    }
    let named = String::from_iter(others.iter().map(|format| format!("{}, ", format.name())));
    let fix = format!(
        "give {named}a file of SWE-bench instances, or a folder of Harbor tasks or of problems such \
         as `joust pool new` makes"
    );
    if !pool.is_dir() {
        return Err(Error::input(format!("{}: no such folder or file", pool.display()), fix));
    }
    let mut found = Vec::new();
    let walk = WalkDir::new(fs::canonicalize(pool)?).max_depth(DEEPEST).sort_by_file_name();
    let mut folders = walk.into_iter().filter_entry(|entry| {
        let is_hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
        entry.path().is_dir() && (entry.depth() == 0 || !is_hidden)
    });
    let mut is_there = vec![false; others.len()];
    while let Some(entry) = folders.next() {
        let entry = entry.map_err(std::io::Error::from)?;
        let folder = entry.path();
        let is_other = others.iter().any(|&format| is_problem_of(format, folder));
        let is_own = !is_other && (has(folder, &harbor::MARKS) || has(folder, &by_hand::MARKS));
        for (is_there, &format) in is_there.iter_mut().zip(others) {
            *is_there |= is_problem_of(format, folder) || format.is_pool(folder);
        }
        found.extend(is_own.then(|| PoolItem::folder(folder.to_owned())));
        if (is_own || is_other) && entry.file_type().is_dir() {
            folders.skip_current_dir();
        }
    }
    for (format, _) in others.iter().zip(is_there).filter(|(_, is_there)| *is_there) {
        found.extend(format.find(pool)?);
    }
    if found.is_empty() {
        return Err(Error::input(format!("{}: no problems in it", pool.display()), fix));
    }
    distinct(found)
}

/// Two problems of one id would silently become one.
fn distinct(mut found: Vec<PoolItem>) -> Result<Vec<PoolItem>> {
    found.sort_by(|a, b| a.name.cmp(&b.name));
    match found.windows(2).find(|pair| pair[0].name == pair[1].name) {
        Some(pair) => Err(Error::input(
            format!("two problems have the id `{}`", text::one_line(&pair[0].name, 200)),
            "remove or rename one",
        )),
        None => Ok(found),
    }
}

pub fn read_in(pack: &PatchPack, found: &PoolItem) -> Result<Problem> {
    let other = pack.formats.iter().find(|&&format| is_problem_of(format, &found.path));
    let read = match &found.text {
        Some(instance) => swe_bench::read(found, instance).map_err(|it| it.about(&found.name)),
        None if let Some(format) = other => return format.read(found),
        None if has(&found.path, &harbor::MARKS) => harbor::read(found),
        None => by_hand::read(pack, found),
    };
    read.map_err(|error| error.about(found.path.display()))
}

/// The problem, prepared, if another benchmark's script grades it.
pub fn scripted(pack: &PatchPack, problem: PatchProblem) -> Result<Option<ScriptTask<'_>>> {
    ScriptTask::is_for(pack, &problem).then(|| ScriptTask::prepare(pack, problem)).transpose()
}

/// The files before the fix, which may have to come out of an image.
pub fn checkout(pack: &PatchPack, problem: PatchProblem) -> Result<PathBuf> {
    match ScriptTask::is_for(pack, &problem) {
        true => Ok(ScriptTask::prepare(pack, problem)?.checkout),
        false => repo::checkout(&pack.shop.cache, &problem.source),
    }
}

/// The accepted change, which may have to come from running a script.
pub fn reference(pack: &PatchPack, problem: PatchProblem) -> Result<String> {
    match ScriptTask::is_for(pack, &problem) {
        true => Ok(ScriptTask::prepare(pack, problem)?.reference),
        false => Ok(problem.reference),
    }
}

fn has(folder: &Path, marks: &[&str]) -> bool {
    marks.iter().any(|mark| folder.join(mark).is_file())
}

/// A small file of a problem's folder, with Unix line ends.
fn read_text(folder: &Path, name: &str) -> Result<String> {
    let read = || match fs::metadata(folder.join(name)) {
        Err(_) => Err(Error::input("no such file", "add it")),
        Ok(meta) if meta.len() > MOST_TEXT_BYTES => {
            Err(Error::input("over the size limit of 1 MB", "shorten it"))
        }
        Ok(_) => {
            Ok(text::utf8(&fs::read(folder.join(name))?)?.replace("\r\n", "\n").replace('\r', "\n"))
        }
    };
    read().map_err(|error| error.about(name))
}
