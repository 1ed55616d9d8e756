//! The formats that a pool can come in.

mod by_hand;
mod given;
mod harbor;
mod script;
mod swe_bench;

use std::path::{Path, PathBuf};

use fs_err as fs;
use joust_core::{Error, Result, text};
use joust_pack::{Found, Problem};
use walkdir::WalkDir;

pub use self::{by_hand::write_example, given::Given, script::ScriptTask};
use crate::{PatchPack, import, problem::PatchProblem, repo};

/// A dataset may keep its tasks in a folder of its own, such as `tasks/`.
const DEEPEST: usize = 2;
const MOST_TEXT_BYTES: u64 = 1 << 20;

pub fn find(pool: &Path) -> Result<Vec<Found>> {
    if pool.is_file() {
        let name = pool.file_name().unwrap_or_default().to_string_lossy();
        let mut marks = harbor::MARKS.iter().chain(&by_hand::MARKS).chain(&["meta.json"]);
        return match marks.any(|mark| *mark == name) {
            true => find(fs::canonicalize(pool)?.parent().unwrap_or(pool)),
            false => swe_bench::find(pool).map_err(|error| error.about(pool.display())),
        };
    }
    let fix = "give a gitminer pool, a file of SWE-bench instances, or a folder of Harbor tasks or \
        of problems such as `joust pool new` makes";
    if !pool.is_dir() {
        return Err(Error::input(format!("{}: no such folder or file", pool.display()), fix));
    }
    let mut found = Vec::new();
    let walk = WalkDir::new(fs::canonicalize(pool)?).max_depth(DEEPEST).sort_by_file_name();
    let mut folders = walk.into_iter().filter_entry(|entry| {
        let is_hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
        entry.path().is_dir() && (entry.depth() == 0 || !is_hidden)
    });
    let mut has_gitminers = false;
    while let Some(entry) = folders.next() {
        let entry = entry.map_err(std::io::Error::from)?;
        let folder = entry.path();
        let is_gitminers = is_gitminers(folder);
        let is_own = !is_gitminers && (has(folder, &harbor::MARKS) || has(folder, &by_hand::MARKS));
        has_gitminers |= is_gitminers || folder.ends_with("benchmark/problems");
        found.extend(is_own.then(|| Found::folder(folder.to_owned())));
        if (is_own || is_gitminers) && entry.file_type().is_dir() {
            folders.skip_current_dir();
        }
    }
    if has_gitminers {
        found.extend(import::find(pool)?);
    }
    if found.is_empty() {
        return Err(Error::input(format!("{}: no problems in it", pool.display()), fix));
    }
    distinct(found)
}

/// Two problems of one id would silently become one.
fn distinct(mut found: Vec<Found>) -> Result<Vec<Found>> {
    found.sort_by(|a, b| a.name.cmp(&b.name));
    match found.windows(2).find(|pair| pair[0].name == pair[1].name) {
        Some(pair) => Err(Error::input(
            format!("two problems have the id `{}`", text::one_line(&pair[0].name, 200)),
            "remove or rename one",
        )),
        None => Ok(found),
    }
}

pub fn read_in(pack: &PatchPack, found: &Found) -> Result<Problem> {
    let read = match &found.text {
        Some(instance) => swe_bench::read(found, instance).map_err(|it| it.about(&found.name)),
        None if is_gitminers(&found.path) => return import::read(found),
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

fn is_gitminers(folder: &Path) -> bool {
    has(folder, &["meta.json", "reference.diff"]) && !has(folder, &by_hand::MARKS)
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
