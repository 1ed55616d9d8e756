//! An agent's edits to its checkout, as an answer.

use std::collections::BTreeSet;
use std::path::Path;

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use joust_core::{Changes, File, RelPath, Result, text};
use joust_sandbox::{Outcome, tree};

use crate::{Answer, diff};

/// What builds, tests and editors leave. Only new files are held against these.
const LEFTOVERS: &str = "/build/ /dist/ /target/ /htmlcov/ /coverage/ node_modules/ *.egg-info/ .tox/ .nox/ \
    .coverage .coverage.* *.log nohup.out *.pyc *.o *.orig *.rej *.swp";
const MOST_NAMED: usize = 20;

/// `None` if the changes to files that were there are over the size limit.
pub fn answer(checkout: &Path, outcome: &Outcome) -> Result<Option<Answer>> {
    let rules = Rules::of(checkout, &outcome.changes);
    let mut left_out = BTreeSet::from_iter(outcome.left_out.iter().map(ToString::to_string));
    let mut notes = String::new();
    let mut sections = Vec::new();
    for (path, new) in &outcome.changes {
        let old = base_file(checkout, path)?;
        if old.is_none() && rules.repositorys.matched_path_or_any_parents(path, false).is_ignore() {
            continue;
        }
        if let Some(leftover) = rules.leftover(checkout, path).filter(|_| old.is_none()) {
            left_out.insert(leftover);
            continue;
        }
        // Millions of new lines take long to compare, and could not fit anyway.
        let [before, after] = [&old, new].map(|file| file.as_ref().map_or(&[][..], File::bytes));
        if after.len().saturating_sub(before.len()) as u64 > diff::MOST_BYTES && !after.contains(&0)
        {
            return Ok(None);
        }
        match diff::section(path, old.as_ref(), new.as_ref()) {
            Some(section) => sections.push((path, old.is_none(), section)),
            None => notes += &format!("Left out, as it is not text: {path}\n"),
        }
    }
    // The largest new files give way.
    sections.sort_by_key(|(_, is_new, section)| (*is_new, section.len()));
    let mut bytes: usize = sections.iter().map(|(.., section)| section.len()).sum();
    while bytes as u64 > diff::MOST_BYTES {
        let Some((path, true, section)) = sections.pop() else { return Ok(None) };
        bytes -= section.len();
        left_out.insert(path.to_string());
    }
    sections.sort();
    for name in left_out.iter().take(MOST_NAMED) {
        notes += &format!("Left out, as it is a build product or too large: {name}\n");
    }
    if left_out.len() > MOST_NAMED {
        notes += &format!("Left out too: {}\n", text::count(left_out.len() - MOST_NAMED, "other"));
    }
    let diff = String::from_iter(sections.into_iter().map(|(.., section)| section));
    Ok(Some(Answer { reasoning: notes, ..Answer::from_diff(diff) }))
}

struct Rules {
    repositorys: Gitignore,
    usual: Gitignore,
    /// Python's, whatever they are called.
    environments: BTreeSet<RelPath>,
}

impl Rules {
    fn of(checkout: &Path, changes: &Changes) -> Self {
        let file = checkout.join(".gitignore");
        let repositorys =
            if file.is_symlink() { Gitignore::empty() } else { Gitignore::new(file).0 };
        let mut usual = GitignoreBuilder::new("");
        for pattern in LEFTOVERS.split(' ') {
            usual.add_line(None, pattern).expect("a built-in pattern is valid");
        }
        let folders = changes.keys().filter_map(|path| path.as_str().strip_suffix("/pyvenv.cfg"));
        let environments = folders.filter_map(|folder| folder.parse().ok()).collect();
        Self { repositorys, usual: usual.build().expect("each pattern is valid"), environments }
    }

    /// The file, or the folder above it, that is a leftover. A folder of the repository's never is.
    fn leftover(&self, checkout: &Path, path: &RelPath) -> Option<String> {
        let is_made = |folder: &RelPath| {
            (self.environments.contains(folder) || self.usual.matched(folder, true).is_ignore())
                && !checkout.join(folder).exists()
        };
        let folder = path.folders().filter(is_made).min().map(|folder| format!("{folder}/"));
        folder.or_else(|| self.usual.matched(path, false).is_ignore().then(|| path.to_string()))
    }
}

/// Under a link there is nothing, whatever it points to.
pub fn base_file(checkout: &Path, path: &RelPath) -> Result<Option<File>> {
    let is_behind_link = path.folders().any(|folder| checkout.join(folder).is_symlink());
    Ok(if is_behind_link { None } else { tree::read(&checkout.join(path))? })
}
