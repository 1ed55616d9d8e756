//! Which files a diff touches, what each is for, and the lines that change.

use std::collections::HashSet;

use crate::language::python;
use crate::protect;

const CHANGELOGS: [&str; 12] = [
    "changelog",
    "changelogs",
    "changes",
    "change_log",
    "releasenotes",
    "whatsnew",
    "history",
    "news",
    "newsfragments",
    "release-notes",
    "release_notes",
    ".changeset",
];
const PROSE: [&str; 6] = ["md", "mdx", "rst", "txt", "adoc", ""];
/// towncrier names a news fragment by its kind.
const FRAGMENTS: [&str; 6] = ["bugfix", "feature", "deprecation", "removal", "misc", "doc"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Source,
    Test,
    Changelog,
    Documentation,
}

pub struct TouchedFile<'a> {
    pub path: &'a str,
    pub role: Role,
    pub added: Vec<&'a str>,
    pub removed: Vec<&'a str>,
}

impl<'a> TouchedFile<'a> {
    /// The added lines that were not merely moved or indented. Blank ones stay.
    pub fn new_lines(&self) -> impl Iterator<Item = &'a str> {
        let old = self.removed.iter().map(|line| line.trim()).filter(|line| !line.is_empty());
        let old: HashSet<_> = old.collect();
        self.added.iter().copied().filter(move |line| !old.contains(line.trim()))
    }

    /// Rust keeps tests in its source files.
    pub fn has_tests(&self) -> bool {
        let is_inline = |line: &&str| line.contains("test]") || line.contains("assert");
        protect::is_test(self.path)
            || (self.path.ends_with(".rs") && self.added.iter().any(is_inline))
    }
}

/// Reads a diff as git writes one.
pub fn files(diff: &str) -> Vec<TouchedFile<'_>> {
    let mut files: Vec<TouchedFile> = Vec::new();
    let mut in_hunks = false;
    for line in diff.lines() {
        if let Some(names) = line.strip_prefix("diff --git ") {
            let path = names.rsplit_once(" b/").map_or(names, |(_, new)| new);
            files.push(TouchedFile {
                path,
                role: role(path),
                added: Vec::new(),
                removed: Vec::new(),
            });
            in_hunks = false;
        }
        in_hunks |= line.starts_with("@@");
        match (files.last_mut().filter(|_| in_hunks), line.split_at_checked(1)) {
            (Some(file), Some(("+", text))) => file.added.push(text),
            (Some(file), Some(("-", text))) => file.removed.push(text),
            _ => {}
        }
    }
    files
}

/// The new lines of all the files that have this role.
pub fn added(files: &[TouchedFile], role: Role) -> String {
    let files = files.iter().filter(|file| file.role == role);
    Vec::from_iter(files.flat_map(TouchedFile::new_lines)).join("\n")
}

fn role(path: &str) -> Role {
    let lower = path.to_lowercase();
    let (folders, name) = lower.rsplit_once('/').unwrap_or(("", &lower));
    let (stem, extension) = name.rsplit_once('.').unwrap_or((name, ""));
    let is_listed = folders
        .split('/')
        .chain([stem])
        .any(|word| CHANGELOGS.contains(&word.trim_end_matches(".d")));
    let may_be_source = extension == "py" && python::test_module(path).is_some();
    if protect::is_test(path) && !may_be_source {
        Role::Test
    } else if FRAGMENTS.contains(&extension) || (is_listed && PROSE.contains(&extension)) {
        Role::Changelog
    } else if ["md", "mdx", "rst", "adoc"].contains(&extension) || lower.starts_with("docs/") {
        Role::Documentation
    } else {
        Role::Source
    }
}
