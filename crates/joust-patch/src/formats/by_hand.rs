//! Reads a problem that someone wrote: an issue, the files before its fix, and the files after.

use std::collections::BTreeMap;
use std::path::Path;

use fs_err as fs;
use ignore::WalkBuilder;
use joust_core::settings::CommandLine;
use joust_core::{Error, File, Files, ProblemId, Result, settings};
use joust_pack::{PoolItem, Problem};
use joust_sandbox::tree;
use serde::Deserialize;

use super::read_text;
use crate::curate::Git;
use crate::language::guess_test_cmd;
use crate::problem::{Origin, PatchProblem, Source, fields};
use crate::{Answer, PatchPack, diff, repo};

const ISSUE: &str = "issue.md";
const CONFIG: &str = "problem.toml";
const DIFF: &str = "reference.diff";
pub const MARKS: [&str; 2] = [ISSUE, CONFIG];
const LITTER: [&str; 4] = [".git", "__pycache__", ".pytest_cache", ".DS_Store"];

const EXAMPLE: [(&str, &str); 5] = [
    (
        ISSUE,
        "# The mean of no numbers is an error\n\n\
         `mean([])` raises ZeroDivisionError. It should give None.\n",
    ),
    (
        CONFIG,
        "# Every key is optional.\n\
         test_cmd = \"python -m unittest test_stats.py\"  # without it, joust guesses\n\
         # repo = \"../project\"  # a git repository or its URL, in place of before/\n\
         # base = \"v1.2\"        # its commit before the fix\n\
         # fix = \"my-branch\"    # its commit with the fix and the tests, in place of after/\n",
    ),
    ("before/stats.py", "def mean(numbers):\n    return sum(numbers) / len(numbers)\n"),
    (
        "after/stats.py",
        "def mean(numbers):\n    return sum(numbers) / len(numbers) if numbers else None\n",
    ),
    (
        "after/test_stats.py",
        "import unittest\n\nfrom stats import mean\n\n\n\
         class Mean(unittest.TestCase):\n    \
         def test_of_nothing(self):\n        self.assertIsNone(mean([]))\n\n    \
         def test_of_two(self):\n        self.assertEqual(mean([1, 3]), 2)\n",
    ),
];

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Config {
    repo: Option<String>,
    base: Option<String>,
    fix: Option<String>,
    name: Option<String>,
    test_cmd: Option<CommandLine>,
}

/// A whole, working problem, to edit.
pub fn write_example(folder: &Path) -> Result<()> {
    let name = std::path::absolute(folder)?;
    name.file_name().unwrap_or_default().to_string_lossy().parse::<ProblemId>()?;
    if folder.exists() && !fs::read_dir(folder).is_ok_and(|mut files| files.next().is_none()) {
        let message = format!("{} is there already", folder.display());
        return Err(Error::input(message, "name a new folder"));
    }
    let files = EXAMPLE.map(|(path, text)| (joust_core::RelPath::known(path), File::plain(text)));
    Ok(tree::write_all(folder, &files.into())?)
}

pub fn read(pack: &PatchPack, found: &PoolItem) -> Result<Problem> {
    let folder = &found.path;
    let id = found.name.parse()?;
    let mut config = Config::default();
    if folder.join(CONFIG).exists() {
        let typed = settings::parse(&read_text(folder, CONFIG)?);
        config =
            typed.and_then(|table| settings::typed(table, "")).map_err(|it| it.about(CONFIG))?;
    }
    let issue = read_text(folder, ISSUE)?;
    let (issue_title, issue_body) = fields::title_and_body(&issue).map_err(|it| it.about(ISSUE))?;
    let [has_before, has_after, has_diff] =
        ["before", "after", DIFF].map(|it| folder.join(it).exists());
    if has_before == config.repo.is_some() {
        let fix = format!("give one of `before/`, and `repo` in {CONFIG}");
        return Err(Error::input("it must say, once, what the files are before the fix", fix));
    }
    if [has_after, has_diff, config.fix.is_some()].into_iter().filter(|is| *is).count() != 1 {
        let fix = format!("give one of `after/`, `{DIFF}`, and `fix` in {CONFIG}");
        return Err(Error::input("it must say, once, what the fix and its tests are", fix));
    }
    let (source, name, committed) = source(pack, folder, &config)?;
    let checkout = repo::checkout(&pack.shop.cache, &source)?;
    let reference = match committed {
        Some(reference) => reference,
        None if has_diff => Answer::read(&folder.join(DIFF))?.diff,
        None => laid_over(&checkout, &files(&folder.join("after"))?)?,
    };
    if reference.is_empty() {
        return Err(Error::input("the fix changes nothing", "make the fix, and add its tests"));
    }
    let changes =
        diff::with_binaries(&reference, &checkout).map_err(|error| error.about("the fix"))?;
    let test_cmd = config.test_cmd.map(|command| command.0);
    let test_cmd = test_cmd.or_else(|| guess_test_cmd(&checkout, &changes)).ok_or_else(|| {
        let fix = format!("add a test that fails without the fix, or set `test_cmd` in {CONFIG}");
        Error::input("the fix comes with no test that joust knows how to run", fix)
    })?;
    let problem = PatchProblem {
        id,
        repo_name: config.name.or(name).unwrap_or_else(|| found.name.clone()),
        source,
        issue_title,
        issue_body,
        test_cmd,
        reference,
        origin: Origin::default(),
    };
    Ok(problem.into())
}

/// The files before the fix. From git, also the repository's name, and the diff of `fix`.
fn source(
    pack: &PatchPack,
    folder: &Path,
    config: &Config,
) -> Result<(Source, Option<String>, Option<String>)> {
    let Some(place) = &config.repo else {
        if config.base.is_some() || config.fix.is_some() {
            return Err(Error::input("`base` and `fix` need a `repo`", "name it, or remove them"));
        }
        let mut texts = BTreeMap::new();
        for (path, file) in files(&folder.join("before"))? {
            let text = String::from_utf8(file.bytes().to_vec()).map_err(|_| not_text(&path))?;
            texts.insert(path, text);
        }
        return Ok((Source::Files(texts), None, None));
    };
    let git = Git::open(&pack.shop.cache, &fields::url(place, folder)?)?;
    let fix = config.fix.as_deref().map(|fix| git.resolve(fix)).transpose()?;
    let commit = match (&config.base, &fix) {
        (Some(base), _) => git.resolve(base)?,
        (None, Some(fix)) => git.resolve(&format!("{fix}^"))?,
        (None, None) => {
            return Err(Error::input("`repo` needs a `base`", "name the commit before the fix"));
        }
    };
    let diff = fix.map(|fix| git.diff(&commit, &fix)?.ok_or_else(diff::too_large)).transpose()?;
    Ok((Source::Git { url: git.url.clone(), commit }, Some(git.name()), diff))
}

/// The diff that puts these files in place.
fn laid_over(checkout: &Path, files: &Files) -> Result<String> {
    let mut diff = String::new();
    for (path, new) in files {
        if path.folders().any(|folder| checkout.join(folder).is_symlink()) {
            return Err(Error::input(
                format!("`{path}` lies behind a link"),
                "name its real place",
            ));
        }
        let old = tree::read(&checkout.join(path))?;
        if old.as_ref().is_none_or(|old| old.bytes() != new.bytes()) {
            diff += &diff::section(path, old.as_ref(), Some(new)).ok_or_else(|| not_text(path))?;
        }
    }
    Ok(diff)
}

/// Without what the folder's own `.gitignore` leaves out.
fn files(folder: &Path) -> Result<Files> {
    let mut walk = WalkBuilder::new(folder);
    walk.standard_filters(false).git_ignore(true).require_git(false);
    walk.filter_entry(|entry| !LITTER.iter().any(|name| entry.file_name() == *name));
    let mut files = Files::new();
    let mut bytes = 0;
    for entry in walk.build() {
        let entry = entry.map_err(std::io::Error::other)?;
        bytes += tree::stat(entry.path())?.filter(|meta| meta.is_file()).map_or(0, |it| it.len());
        if bytes > diff::MOST_BYTES {
            let message = format!("{} is over the size limit of 4 MB", folder.display());
            return Err(Error::input(message, "keep the files in git, and name it as `repo`"));
        }
        let path = entry.path().strip_prefix(folder).unwrap_or(entry.path()).to_string_lossy();
        match tree::read(entry.path())? {
            Some(File::Symlink { .. }) => return Err(not_text(&path)),
            Some(file) => drop(files.insert(path.parse()?, file)),
            None => {}
        }
    }
    Ok(files)
}

fn not_text(path: &impl std::fmt::Display) -> Error {
    let fix = "save it as UTF-8, or keep the files in git and name it as `repo`";
    Error::input(format!("`{path}` is not a file of UTF-8 text"), fix)
}
