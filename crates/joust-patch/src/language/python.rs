//! Which of a Python repository's files are tests, and which steer their runner.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use crate::tree::{Tree, lies_in, name};

static TEST: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?m)^\s*(?:async )?def test").expect("the pattern is valid"));
/// Their Python is input for tests.
const DATA_FOLDERS: [&str; 5] = ["data", "testdata", "fixtures", "roots", "resources"];
/// A name that more test files hold says nothing of which one reads the file.
const MOST_USERS: usize = 5;
const TEST_NAMES: [&str; 9] = [
    "tests",
    "test",
    "unit_tests",
    "unittests",
    "testdata",
    "test-data",
    "tests.py",
    "conftest.py",
    "__pycache__",
];
const TOP_TEST_FOLDERS: [&str; 2] = ["testing", "t"];
const RUNNER_FILES: [&str; 8] = [
    "pytest.ini",
    ".pytest.ini",
    "pytest.toml",
    ".pytest.toml",
    "tox.ini",
    "setup.cfg",
    "pyproject.toml",
    ".coveragerc",
];
/// Python or pytest would load these without a test asking for them.
const RUNNER_ENDINGS: [&str; 4] = [".pth", ".pyc", ".dist-info", ".egg-info"];
const RUNNER_MODULES: [&str; 6] =
    ["pytest", "_pytest", "pluggy", "unittest", "sitecustomize", "usercustomize"];

pub fn is_test(path: &str) -> bool {
    let is_test_name = |name: &str| {
        TEST_NAMES.contains(&name) || name.starts_with("test_") || name.ends_with("_test.py")
    };
    path.split('/').any(is_test_name)
        || path.split('/').next().is_some_and(|top| TOP_TEST_FOLDERS.contains(&top))
}

/// Whether the file says how the project in its folder is built.
pub fn is_manifest(name: &str) -> bool {
    ["pyproject.toml", "setup.py", "setup.cfg"].contains(&name)
}

/// Whether the file is in a package's own `test` module, as `django/test/client.py` is. That may
/// be source, which only the rest of its folder can show. Gives the folder.
pub fn test_module(path: &str) -> Option<&str> {
    let (before, rest) = path.split_once("/test/")?;
    let is_plain = !is_test(before) && !is_test(&format!("a/{rest}")) && !is_named_for_tests(path);
    is_plain.then(|| &path[..before.len() + "/test/".len()])
}

/// Whether a runner finds tests in the file, if it is told to look there.
pub fn holds_tests(tree: Tree, path: &str) -> bool {
    let is_set_up =
        ["conftest.py", "__init__.py"].contains(&name(path)) || lies_in(path, &DATA_FOLDERS);
    is_named_for_tests(path)
        || (is_test(path) && !is_set_up && tree.text(path).is_some_and(|it| TEST.is_match(&it)))
}

/// The test files that name one of these files of data, or else its nearest folder that any names.
pub fn tests_using(tree: Tree, data: &[&str]) -> Vec<String> {
    let tests =
        tree.paths().unwrap_or_default().into_iter().filter(|path| is_named_for_tests(path));
    let tests = Vec::from_iter(tests.filter_map(|path| Some((tree.text(&path)?, path))));
    let users = |path: &&str| {
        let parts = path.rsplit('/').filter(|part| !TEST_NAMES.contains(part));
        let naming = |part: &str| {
            let quoted = [format!("{part}\""), format!("{part}'"), format!("/{part}/")];
            let naming = tests.iter().filter(|(text, _)| quoted.iter().any(|it| text.contains(it)));
            Some(Vec::from_iter(naming.map(|(_, path)| path.clone())))
                .filter(|it| (1..=MOST_USERS).contains(&it.len()))
        };
        parts.into_iter().find_map(naming).unwrap_or_default()
    };
    Vec::from_iter(BTreeSet::from_iter(data.iter().take(MOST_USERS).flat_map(users)))
}

pub fn is_named_for_tests(path: &str) -> bool {
    let stem = path.rsplit('/').next().and_then(|name| name.strip_suffix(".py"));
    stem.is_some_and(|stem| stem.starts_with("test_") || stem.ends_with("_test") || stem == "tests")
}

/// Whether the file would be imported in the place of one of the runner's modules. Gives how its
/// path begins.
pub fn runner_module(path: &str) -> Option<&str> {
    let inside = path.strip_prefix("src/").unwrap_or(path);
    let module = inside.split(['/', '.']).next().filter(|it| RUNNER_MODULES.contains(it))?;
    path.get(..path.len() - inside.len() + module.len() + 1).or(Some(path))
}

pub fn steers_runner(path: &str) -> bool {
    runner_module(path).is_some() || is_runner_file(path)
}

pub fn is_runner_file(path: &str) -> bool {
    let is_runner_name = |name: &str| {
        RUNNER_FILES.contains(&name) || RUNNER_ENDINGS.iter().any(|ending| name.ends_with(ending))
    };
    path.split('/').any(is_runner_name)
}

/// The files that `arguments` may name, as `a/b.py::test` or as the module `a.b.Case`.
pub fn targets(arguments: &[String]) -> Vec<String> {
    let mut targets = Vec::new();
    for target in
        arguments.iter().filter_map(|argument| argument.trim_start_matches("./").split("::").next())
    {
        if target.ends_with(".py") {
            targets.push(target.to_owned());
        } else {
            let modules = target.match_indices('.').map(|(end, _)| &target[..end]).chain([target]);
            targets.extend(modules.map(|module| module.replace('.', "/") + ".py"));
        }
    }
    targets
}
