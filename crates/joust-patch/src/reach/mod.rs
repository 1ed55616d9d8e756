//! Whether a problem's fix is installed where its agent, or its answer, could copy it from.

mod fix;

use crate::problem::Source;
use fs_err as fs;
use joust_pack::{git, process};
use std::collections::{BTreeSet, HashMap};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use joust_core::{Digest, Result};
use walkdir::WalkDir;

use self::fix::FixedFile;
use crate::language::Language;
use crate::suite::{Suite, VisibleFolders};
use crate::testbed::Testbed;
use crate::tree::Tree;

/// Changes whenever the same files could be judged another way.
const VERSION: u32 = 4;
/// Wheels and jars can be read without being installed.
const ARCHIVES: [&str; 4] = ["whl", "egg", "zip", "jar"];
const MOST_FILE_BYTES: u64 = 16 << 20;
/// Folders whose children are packages.
const PACKAGE_FOLDERS: [&str; 5] = ["site-packages", "node_modules", "vendor", "gems", "modules"];

/// The files of the host's own folders, which many problems share, listed once.
#[derive(Default)]
pub struct Listings(Mutex<HashMap<(PathBuf, Language), Arc<Listing>>>);

struct Listing {
    files: Vec<PathBuf>,
    /// Changes when a package is installed or upgraded.
    digest: Digest,
}

impl Listing {
    fn of(folder: &Path, language: Language, hidden: &[PathBuf]) -> Self {
        let walk = WalkDir::new(folder).sort_by_file_name().into_iter();
        let entries = walk.filter_entry(|entry| !hidden.iter().any(|it| it == entry.path()));
        // What joust cannot read, no sandbox can.
        let files = entries.flatten().filter(|entry| {
            let name = entry.file_name().to_string_lossy();
            entry.file_type().is_file() && (is_archive(&name) || could_hold(language, &name))
        });
        let sized =
            |entry: walkdir::DirEntry| Some((entry.metadata().ok()?.len(), entry.into_path()));
        let (sizes, files): (Vec<_>, Vec<_>) = files.filter_map(sized).unzip();
        Self { digest: Digest::of_json(&sizes), files }
    }
}

fn is_archive(name: &str) -> bool {
    name.rsplit_once('.').is_some_and(|(_, ending)| ARCHIVES.contains(&ending))
}

fn could_hold(language: Language, name: &str) -> bool {
    Language::of_file(name) == Some(language)
        || (language == Language::Jvm && name.ends_with(".class"))
}

fn fixed_files(bed: &Testbed) -> Result<Vec<FixedFile>> {
    let changes = bed.fix()?;
    let fixed = Tree::new(&bed.checkout, &changes);
    let paths =
        changes.keys().filter(|path| Language::of_file(path.as_str()) == Some(bed.language));
    Ok(paths.filter_map(|path| FixedFile::read(fixed, path.as_str())).collect())
}

/// `folders` are in the cache, and so are named by what they hold.
pub fn place_in_packages(bed: &Testbed, folders: &[PathBuf]) -> Result<Option<String>> {
    let search = || {
        let fix = fixed_files(bed)?;
        let mut files =
            folders.iter().flat_map(|folder| Listing::of(folder, bed.language, &[]).files);
        Ok(files.find_map(|file| later_holder(bed, &file, &fix)).map(|file| describe(&file)))
    };
    bed.pack.shop.cache.value("reach", &(VERSION, bed.cache_key(), folders), |_| true, search)
}

pub fn why_within_reach(bed: &Testbed, suite: &dyn Suite) -> Result<Option<String>> {
    let fix = fixed_files(bed)?;
    let agents = bed.pack.agent_environment_on(&bed.system)?;
    let VisibleFolders { folders, mut hidden } = suite.shown(bed)?;
    hidden.extend(agents.hidden());
    let folders = folders.into_iter().chain(agents.tools()).chain(["/usr".into()]);
    let cache = &bed.pack.shop.cache;
    // An image's own files are not the host's, and a few lines would be found in any system.
    let searches_host = bed.system.image().is_none() && fix.iter().any(FixedFile::is_distinctive);
    for folder in outermost(folders) {
        let list = || Listing::of(&folder, bed.language, &hidden);
        let mut hosts = None;
        if !folder.starts_with(cache.root()) {
            if !searches_host {
                continue;
            }
            let mut listings = bed.pack.listings.0.lock().unwrap_or_else(PoisonError::into_inner);
            let listing = listings.entry((folder.clone(), bed.language));
            hosts = Some(listing.or_insert_with(|| list().into()).clone());
        }
        let contents = hosts.as_ref().map_or(agents.digest, |listing| listing.digest);
        let key = (VERSION, bed.cache_key(), &folder, contents);
        let search = || {
            let listing = hosts.unwrap_or_else(|| list().into());
            Ok(listing.files.iter().find_map(|file| later_holder(bed, file, &fix)))
        };
        if let Some(file) = cache.value("reach", &key, |_| true, search)? {
            return Ok(Some(format!("its fix is within an agent's reach, in {}", describe(&file))));
        }
    }
    Ok(None)
}

fn outermost(folders: impl Iterator<Item = PathBuf>) -> Vec<PathBuf> {
    let mut folders = Vec::from_iter(BTreeSet::from_iter(folders));
    folders.dedup_by(|inner, outer| inner.starts_with(outer));
    folders
}

/// As `holder`. A release from before the fault lacks the faulty lines too, so a file from the
/// problem's own past counts only if the fix brings its lines back.
fn later_holder(bed: &Testbed, path: &Path, fix: &[FixedFile]) -> Option<String> {
    let is_only_older = || {
        is_from_the_past(bed, path).unwrap_or(false)
            && fs::read(path).is_ok_and(|bytes| !fix::is_mostly_in(fix, &bytes))
    };
    holder(path, bed.language, fix).filter(|_| !is_only_older())
}

fn is_from_the_past(bed: &Testbed, file: &Path) -> Result<bool> {
    let Source::Git { url, commit } = &bed.problem.source else { return Ok(false) };
    let clone = git::clone_with(&bed.pack.shop.cache, url, commit)?;
    let ask = |words: &[&str]| {
        process::run(git::own_git(&clone).arg("--git-dir=.").args(words), "search the history", "")
    };
    let blob = ask(&["hash-object", "--no-filters", "--", &file.to_string_lossy()])?;
    let object = format!("--find-object={}", blob.trim());
    Ok(!ask(&["log", "-1", "--format=%H", &object, commit])?.is_empty())
}

/// The file, or the one within it if it is an archive, that holds the fix.
fn holder(path: &Path, language: Language, fix: &[FixedFile]) -> Option<String> {
    let holds = |name: &str, file: &mut dyn Read| {
        let mut bytes = Vec::new();
        file.take(MOST_FILE_BYTES).read_to_end(&mut bytes).is_ok() && fix::is_in(fix, name, &bytes)
    };
    let name = path.to_string_lossy();
    let mut file = std::fs::File::open(path).ok()?;
    if !is_archive(&name) {
        return holds(&name, &mut file).then(|| name.into_owned());
    }
    let mut archive = zip::ZipArchive::new(std::io::BufReader::new(file)).ok()?;
    (0..archive.len()).find_map(|index| {
        let inner = archive.name_for_index(index)?.ok()?.into_owned();
        let is_wanted = could_hold(language, &inner) && fix::may_be_in(fix, &inner);
        (is_wanted && holds(&inner, &mut archive.by_index(index).ok()?))
            .then(|| format!("{name}/{inner}"))
    })
}

/// Such as "the package `httpx` (httpx/_client.py)".
fn describe(file: &str) -> String {
    let parts = Vec::from_iter(file.split('/'));
    let archive = parts.iter().position(|part| is_archive(part));
    let installed = parts.iter().rposition(|part| PACKAGE_FOLDERS.contains(part));
    let Some(within) = archive.or(installed.map(|at| at + 1)).map(|at| &parts[at..]) else {
        return format!("the system's {file}");
    };
    // npm's scopes and Go's modules take several folders.
    let length = match within.iter().position(|part| part.contains('@')) {
        Some(at) if within[at].starts_with('@') => within.len().min(at + 2),
        Some(at) => at + 1,
        None => 1,
    };
    let package = within[..length].join("/");
    format!("the package `{}` ({})", package.trim_end_matches(".py"), within.join("/"))
}
