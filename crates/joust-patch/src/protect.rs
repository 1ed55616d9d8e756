//! The files that decide what the tests do. An answer's changes to them are never used.

use std::collections::BTreeSet;

use globset::{Glob, GlobSet, GlobSetBuilder};
use joust_core::{Changes, Error, File, RelPath, Result};

use crate::language::{Language, python, rust};
use crate::overrides::Overrides;
use crate::tree::Tree;

/// Whether a file is a test or a test's data, as far as its path shows.
pub fn is_test(path: &str) -> bool {
    match Language::of_file(path) {
        Some(language) => language.is_test(path),
        None => Language::ALL.iter().any(|language| language.is_test(path)),
    }
}

pub struct ProtectedPaths {
    language: Language,
    also: GlobSet,
    except: GlobSet,
    /// The files that the test command names.
    targets: Vec<String>,
    /// How the paths begin of Python source that looks like tests, or like their runner.
    source: Vec<String>,
}

impl ProtectedPaths {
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
            language: Language::default(),
            also: set(&overrides.protect).map_err(bad)?,
            except: set(&overrides.unprotect).map_err(bad)?,
            targets: Vec::new(),
            source: Vec::new(),
        })
    }

    #[must_use]
    pub fn of(self, language: Language, targets: Vec<String>) -> Self {
        Self { language, targets, ..self }
    }

    /// Spares a runner's module that is the project itself, and a package's `test` module that holds
    /// no test, if the reference changes them.
    #[must_use]
    pub fn sparing_source(mut self, fixed: Tree) -> Self {
        let changed =
            fixed.changes.keys().map(RelPath::as_str).filter(|_| self.language == Language::Python);
        let own = changed.clone().filter_map(python::runner_module);
        let own = own.filter(|start| {
            start.ends_with('/') && fixed.base().has(&format!("{start}__init__.py"))
        });
        let holds_no_test = |folder: &&str| {
            let paths = fixed.paths().unwrap_or_default();
            let mut inside = paths.iter().filter(|path| path.starts_with(folder));
            paths.contains(&format!("{folder}__init__.py"))
                && !inside.any(|path| python::is_named_for_tests(path))
        };
        let modules = BTreeSet::from_iter(changed.filter_map(python::test_module));
        self.source =
            own.chain(modules.into_iter().filter(holds_no_test)).map(str::to_owned).collect();
        self
    }

    pub fn covers(&self, path: &RelPath) -> bool {
        let name = path.as_str();
        let language = self.language;
        let is_target = self.targets.iter().any(|target| target == name);
        let is_usual = match self.source.iter().find_map(|start| name.strip_prefix(start)) {
            Some(rest) => python::is_test(&format!("a/{rest}")) || python::is_runner_file(rest),
            None => language.is_test(name) || language.steers_runner(name),
        };
        (is_usual || is_target || self.also.is_match(name)) && !self.except.is_match(name)
    }

    /// Whether the file may hold both tests and the code that they test.
    fn is_shared(&self, path: &RelPath) -> bool {
        self.language == Language::Rust
            && path.as_str().ends_with(".rs")
            && !self.except.is_match(path)
    }

    /// The changes in `fixed` that are neither to protected files nor to the tests inside others.
    pub fn fix_in(&self, fixed: Tree) -> Result<Changes> {
        let mut fix = self.combine(fixed.changes.clone(), fixed.base())?.0;
        fix.retain(|path, file| *file != fixed.base().file(path.as_str()));
        Ok(fix)
    }

    /// The answer's changes to everything else, then the reference's to the protected files and to
    /// the tests inside others. Also gives the paths of the answer's changes that were left out,
    /// wholly or in part. An `Input` error blames the answer.
    pub fn combine(&self, answer: Changes, fixed: Tree) -> Result<(Changes, Vec<RelPath>)> {
        let covers = |path: &RelPath| {
            self.covers(path)
                || (self.is_shared(path) && rust::belongs_to_tests(fixed, path.as_str()))
        };
        let mut combined = fixed.changes.clone();
        combined.retain(|path, _| covers(path));
        let (mut ignored, kept): (Changes, Changes) =
            answer.into_iter().partition(|(path, _)| covers(path));
        // A file or link in the place of a test's folder would keep the test from being written.
        let staying = combined.keys().chain(ignored.keys()).filter(|path| fixed.has(path.as_str()));
        let folders: BTreeSet<_> = staying.flat_map(RelPath::folders).collect();
        let (blocking, kept): (Changes, Changes) =
            kept.into_iter().partition(|(path, file)| file.is_some() && folders.contains(path));
        ignored.extend(blocking);

        let shared = kept.keys().chain(fixed.changes.keys());
        let shared: BTreeSet<_> = shared
            .filter(|path| self.is_shared(path) && !combined.contains_key(*path))
            .cloned()
            .collect();
        combined.extend(kept);
        for path in shared {
            let Some(code) = Tree::new(fixed.checkout, &combined).text(path.as_str()) else {
                continue;
            };
            let with_tests_of = |tree: Tree| {
                rust::with_tests_of(&code, &tree.text(path.as_str()).unwrap_or_default())
                    .ok_or_else(|| {
                        Error::input(
                            format!("`{path}` cannot be parsed in time"),
                            "write valid Rust",
                        )
                    })
            };
            let merged = with_tests_of(fixed)?;
            if merged != code {
                if combined.contains_key(&path) && with_tests_of(fixed.base())? != code {
                    ignored.insert(path.clone(), None);
                }
                combined.insert(path, Some(File::plain(merged)));
            }
        }
        Ok((combined, ignored.into_keys().collect()))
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
        let protected = ProtectedPaths::new(&overrides).unwrap().of(
            Language::Python,
            python::targets(&["checks/a.py::test".into(), "suite.b.Case".into()]),
        );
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

    #[test]
    fn each_language_protects_its_tests_manifests_and_build_scripts_but_not_its_source() {
        let rows = [
            (
                Language::Rust,
                "tests/a.rs a/src/tests.rs a/build.rs a/Cargo.toml Cargo.lock .cargo/config rust-toolchain.toml .joust-build/target/x",
                "src/build.rs src/test_mode.rs src/latest.rs",
            ),
            (
                Language::TypeScript,
                "src/a.test.ts src/__mocks__/fs.js src/__snapshots__/a.snap a/package.json vitest.config.mts jest.config.js tsconfig.json a/node_modules/x/index.js",
                "src/testing.ts src/contest.js",
            ),
            (
                Language::Go,
                "a/b_test.go a/testdata/x go.mod go.work vendor/a/b.go",
                "test/util.go a/test_b.go",
            ),
            (
                Language::Jvm,
                "a/src/test/java/B.java src/jvmTest/kotlin/B.kt pom.xml .mvn/jvm.config a/build.gradle.kts buildSrc/src/main/A.kt target/test-classes/B.class src/main/java/org/junit/Assert.java",
                "src/main/java/a/test/B.java src/main/java/a/build/B.java src/main/java/gradle/B.java",
            ),
            (
                Language::Ruby,
                "spec/support/a.rb test/a_test.rb Gemfile.lock a.gemspec .rspec Rakefile lib/minitest/a_plugin.rb lib/rspec/matchers.rb",
                "lib/rubocop/cop/rspec/a.rb lib/a/test/b.rb app/models/lab_test.rb",
            ),
        ];
        for (language, protected, source) in rows {
            let rules =
                ProtectedPaths::new(&Overrides::default()).unwrap().of(language, Vec::new());
            for (paths, is_protected) in [(protected, true), (source, false)] {
                for path in paths.split(' ') {
                    assert_eq!(rules.covers(&RelPath::known(path)), is_protected, "{path}");
                }
            }
        }
    }
}
