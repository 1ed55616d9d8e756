//! Which of a Python repository's files are tests, and which steer their runner.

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

/// Whether a runner would look in the file for tests.
pub fn holds_tests(path: &str) -> bool {
    let stem = path.rsplit('/').next().and_then(|name| name.strip_suffix(".py"));
    stem.is_some_and(|stem| stem.starts_with("test_") || stem.ends_with("_test") || stem == "tests")
}

pub fn steers_runner(path: &str) -> bool {
    let module =
        path.strip_prefix("src/").unwrap_or(path).split(['/', '.']).next().unwrap_or_default();
    let is_runner_name = |name: &str| {
        RUNNER_FILES.contains(&name) || RUNNER_ENDINGS.iter().any(|ending| name.ends_with(ending))
    };
    RUNNER_MODULES.contains(&module) || path.split('/').any(is_runner_name)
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
