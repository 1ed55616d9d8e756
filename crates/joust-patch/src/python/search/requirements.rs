//! pip's requirement lines and files.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use joust_core::File;
pub use joust_pack::python::normal;
use regex::Regex;

use crate::tree::{self, Tree, folder};

/// A name, and then extras, versions, an address or a marker.
static REQUIREMENT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^[A-Za-z0-9](?:[\w.-]*\w)?\s*(?:\[[\w\s,.-]*\])?\s*(?:$|@\s*\w+[+:]|;|\(?\s*(?:[<>]|[=!~]=)[^{}$]*$)")
        .expect("the pattern is valid")
});

/// What projects are developed with, and not tested with. Tests that do import one get it.
const TOOLS: &str = "autoflake autopep8 bandit black blacken-docs build bump2version bumpversion \
    check-manifest codecov codespell commitizen coveralls darglint diff-cover doc8 docformatter \
    flake8 flit furo hatch ipdb ipython isort jupyter jupyterlab mkdocs mkdocstrings mypy myst-parser \
    notebook nox pdoc pep8 pip pip-tools poetry pre-commit prek pycodestyle pydocstyle pyflakes pylint \
    pyre-check pyright pytest-randomly pytest-sugar pytype pyupgrade restructuredtext-lint ruff safety \
    sphinx sphinxcontrib towncrier tox twine ty types uv vulture wheel yamllint yapf zensical zizmor";

pub fn name(requirement: &str) -> String {
    let is_end = |c: char| !c.is_ascii_alphanumeric() && !"-_.".contains(c);
    normal(requirement.trim().split(is_end).next().unwrap_or_default())
}

/// The names in `package[these, ones]`.
pub fn extras(requirement: &str) -> impl Iterator<Item = String> {
    let inside =
        requirement.split(';').next().and_then(|text| text.split_once('[')?.1.split_once(']'));
    inside.into_iter().flat_map(|(names, _)| names.split(',')).map(normal)
}

pub fn is_valid(line: &str) -> bool {
    REQUIREMENT.is_match(line) && !line.contains('\n')
}

/// Such a tool, or one of its plug-ins.
pub fn is_tool(requirement: &str) -> bool {
    let name = name(requirement);
    let is_of =
        |tool: &str| name.strip_prefix(tool).is_some_and(|it| it.is_empty() || it.starts_with('-'));
    TOOLS.split(' ').any(is_of) || name.ends_with("-stubs")
}

/// What some requirement files ask for, with the files they include.
#[derive(Clone, Default, serde::Serialize)]
pub struct RequirementSet {
    pub wanted: Vec<String>,
    pub constraints: Vec<String>,
    /// From lines that install the project itself, such as `-e .[test]`.
    pub extras: Vec<String>,
    #[serde(skip)]
    seen: BTreeSet<(String, bool)>,
}

impl RequirementSet {
    /// A file that the repository does not have asks for nothing.
    pub fn read(&mut self, tree: Tree, path: &str, as_constraints: bool) {
        if !self.seen.insert((path.to_owned(), as_constraints)) {
            return;
        }
        match tree.file(path) {
            Some(File::Symlink { target }) => {
                self.read(tree, &beside(path, &target), as_constraints)
            }
            Some(file) => {
                let text = String::from_utf8_lossy(file.bytes());
                let text =
                    text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace("\\\n", " ");
                text.lines().for_each(|line| self.read_line(tree, path, line, as_constraints));
            }
            None => {}
        }
    }

    /// `path` is the file that holds the line.
    pub fn read_line(&mut self, tree: Tree, path: &str, line: &str, as_constraint: bool) {
        let line = format!(" {}", line.replace('\t', " "));
        let line = [" #", " --hash"]
            .iter()
            .fold(line.as_str(), |line, mark| line.split(mark).next().unwrap_or_default())
            .trim();
        let after = |flags: [&str; 2]| {
            let rest = flags.iter().find_map(|flag| line.strip_prefix(flag));
            rest.map(|rest| rest.trim_start_matches([' ', '=']))
        };
        if let Some(other) = after(["--requirement", "-r"]) {
            self.read(tree, &beside(path, other), as_constraint);
        } else if let Some(other) = after(["--constraint", "-c"]) {
            self.read(tree, &beside(path, other), true);
        } else {
            self.add(after(["--editable", "-e"]).unwrap_or(line), as_constraint);
        }
    }

    /// Index options are passed over: they are the operator's to set.
    fn add(&mut self, line: &str, as_constraint: bool) {
        let line = match line.split_once("#egg=") {
            Some((address, name)) if line.starts_with("git+") => format!("{name} @ {address}"),
            // The index most likely has it under its repository's name.
            _ if line.starts_with("git+") => {
                tree::name(line).split(['@', '.']).next().unwrap_or(line).to_owned()
            }
            _ => line.to_owned(),
        };
        if line.starts_with('.') || line.starts_with("file:") {
            self.extras.extend(extras(&line));
        } else if is_valid(&line) {
            if as_constraint { &mut self.constraints } else { &mut self.wanted }.push(line);
        }
    }
}

/// The path that `relative` names from the folder of `path`.
fn beside(path: &str, relative: &str) -> String {
    let mut parts = Vec::new();
    for part in folder(path).split('/').chain(relative.split('/')) {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    parts.join("/")
}
