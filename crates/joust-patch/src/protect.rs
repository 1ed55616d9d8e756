//! The files that decide what the tests do. An answer's changes to them are never used.

use globset::{Glob, GlobSet, GlobSetBuilder};
use joust_core::{Changes, Error, RelPath, Result};

use crate::settings::Overrides;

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

fn steers_runner(path: &str) -> bool {
    let module =
        path.strip_prefix("src/").unwrap_or(path).split(['/', '.']).next().unwrap_or_default();
    let is_runner_name = |name: &str| {
        RUNNER_FILES.contains(&name) || RUNNER_ENDINGS.iter().any(|ending| name.ends_with(ending))
    };
    RUNNER_MODULES.contains(&module) || path.split('/').any(is_runner_name)
}

pub struct Protected {
    also: GlobSet,
    except: GlobSet,
    /// The files that the test command names.
    targets: Vec<String>,
}

impl Protected {
    pub fn new(overrides: &Overrides) -> Result<Self> {
        let set = |patterns: &[String]| {
            let mut set = GlobSetBuilder::new();
            for pattern in patterns {
                set.add(Glob::new(pattern)?);
            }
            set.build()
        };
        let bad = |error: globset::Error| {
            Error::input(error.to_string(), "write a pattern such as \"checks/**\"")
        };
        Ok(Self {
            also: set(&overrides.protect).map_err(bad)?,
            except: set(&overrides.unprotect).map_err(bad)?,
            targets: Vec::new(),
        })
    }

    /// `arguments` name tests by file (`a/b.py::test`) or by module (`a.b.Case`).
    pub fn with_targets(mut self, arguments: &[String]) -> Self {
        for target in arguments
            .iter()
            .filter_map(|argument| argument.trim_start_matches("./").split("::").next())
        {
            if target.ends_with(".py") {
                self.targets.push(target.to_owned());
            } else {
                let modules =
                    target.match_indices('.').map(|(end, _)| &target[..end]).chain([target]);
                self.targets.extend(modules.map(|module| module.replace('.', "/") + ".py"));
            }
        }
        self
    }

    pub fn covers(&self, path: &RelPath) -> bool {
        let name = path.as_str();
        let is_target = self.targets.iter().any(|target| target == name);
        (is_test(name) || steers_runner(name) || is_target || self.also.is_match(name))
            && !self.except.is_match(name)
    }

    /// The answer's changes to everything else, then the reference's to the protected files. Also
    /// gives the paths of the answer's changes that were left out.
    pub fn combine(&self, answer: Changes, reference: &Changes) -> (Changes, Vec<RelPath>) {
        let mut combined: Changes = reference
            .iter()
            .filter(|(path, _)| self.covers(path))
            .map(|(path, file)| (path.clone(), file.clone()))
            .collect();
        // A file or link in the place of a test's folder would keep the test from being written.
        let folders: Vec<_> = combined
            .iter()
            .filter(|(_, file)| file.is_some())
            .flat_map(|(path, _)| path.folders())
            .collect();
        let (ignored, kept): (Changes, Changes) = answer.into_iter().partition(|(path, file)| {
            self.covers(path) || (file.is_some() && folders.contains(path))
        });
        combined.extend(kept);
        (combined, ignored.into_keys().collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tests_and_runner_files_are_protected_and_source_with_a_like_name_is_not() {
        let overrides = Overrides {
            protect: vec!["golden/**".into()],
            unprotect: vec!["django/test/**".into()],
            ..Overrides::default()
        };
        let protected = Protected::new(&overrides)
            .unwrap()
            .with_targets(&["checks/a.py::test".into(), "suite.b.Case".into()]);
        for path in [
            "tests/data/x.json",
            "pkg/test/helper.py",
            "pkg/x_test.py",
            "conftest.py",
            "src/pkg/conftest.py",
            "pyproject.toml",
            "pytest.py",
            "src/pytest/__init__.py",
            "src/sitecustomize.py",
            "x-1.dist-info/entry_points.txt",
            "pkg/__pycache__/a",
            "golden/out.txt",
            "checks/a.py",
            "suite/b.py",
        ] {
            assert!(protected.covers(&RelPath::known(path)), "{path}");
        }
        for path in [
            "src/click/testing.py",
            "src/werkzeug/test.py",
            "numpy/testing/x.py",
            "pkg/pytest.py",
            "django/test/client.py",
        ] {
            assert!(!protected.covers(&RelPath::known(path)), "{path}");
        }
    }
}
