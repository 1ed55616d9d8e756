//! What another benchmark says of how its problem is judged.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use joust_core::{RelPath, text};
use serde::{Deserialize, Serialize};

use super::script::Script;
use crate::results::Criteria;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct GivenTests {
    pub fail_to_pass: Vec<String>,
    pub pass_to_pass: Vec<String>,
    /// The reference's files that are tests, whatever their names.
    pub test_files: Vec<RelPath>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub script: Option<Script>,
}

impl GivenTests {
    pub fn is_empty(&self) -> bool {
        self.fail_to_pass.is_empty() && self.test_files.is_empty() && self.script.is_none()
    }

    /// Patterns for `Overrides::protect`.
    pub fn protect(&self) -> impl Iterator<Item = String> {
        self.test_files.iter().map(|path| globset::escape(path.as_str()))
    }

    /// For each name in FAIL_TO_PASS, those of `tests` that it stands for.
    pub fn to_fix_among<'a>(&self, tests: impl Iterator<Item = &'a String>) -> Vec<Vec<&'a str>> {
        let names = Names::of(tests);
        self.fail_to_pass.iter().map(|test| names.find(test)).collect()
    }

    /// Of the tests that joust saw pass with the reference, those that the benchmark lists.
    pub fn narrow(&self, seen: Criteria) -> Result<Criteria, String> {
        if self.fail_to_pass.is_empty() {
            return Ok(seen);
        }
        let names = Names::of(seen.fail_to_pass.iter().chain(&seen.pass_to_pass));
        let mut listed = BTreeSet::new();
        for test in &self.fail_to_pass {
            let found = names.find(test);
            if found.is_empty() {
                return Err(format!(
                    "`{}` is in FAIL_TO_PASS, but does not pass with the reference",
                    text::one_line(test, 200)
                ));
            }
            listed.extend(found);
        }
        let keep = |tests: &[String], listed: &BTreeSet<&str>| {
            Vec::from_iter(tests.iter().filter(|test| listed.contains(test.as_str())).cloned())
        };
        if keep(&seen.fail_to_pass, &listed).is_empty() {
            return Err("needs no fix: all of FAIL_TO_PASS passes with no patch".to_owned());
        }
        listed.extend(self.pass_to_pass.iter().flat_map(|test| names.find(test)));
        Ok(Criteria {
            fail_to_pass: keep(&seen.fail_to_pass, &listed),
            pass_to_pass: keep(&seen.pass_to_pass, &listed),
        })
    }

    /// Says how many listed tests are not asked for, to end a summary.
    pub fn left_out(&self, criteria: &Criteria) -> String {
        if self.pass_to_pass.is_empty() {
            return String::new();
        }
        let names = Names::of(criteria.fail_to_pass.iter().chain(&criteria.pass_to_pass));
        match self.pass_to_pass.iter().filter(|test| names.find(test).is_empty()).count() {
            0 => String::new(),
            count => format!("; {count} of PASS_TO_PASS left out, as they do not pass here"),
        }
    }
}

/// A runner's names for its tests, to be found by a benchmark's.
struct Names<'a> {
    whole: BTreeMap<String, &'a str>,
    /// By the name alone, without its file, module or class.
    short: HashMap<&'a str, Vec<&'a str>>,
}

impl<'a> Names<'a> {
    fn of(tests: impl Iterator<Item = &'a String>) -> Self {
        let mut names = Self { whole: BTreeMap::new(), short: HashMap::new() };
        for test in tests {
            // Django's tests are listed by their docstrings, where they have one.
            let described = test.split_once(" -- ").filter(|(id, _)| !id.contains([' ', ':']));
            if let Some((id, description)) = described {
                names.whole.insert(id.to_owned(), test);
                names.short.entry(description).or_default().push(test);
                continue;
            }
            names.whole.insert(dotted(test), test);
            let name = test.split('[').next().unwrap_or_default();
            let cuts = ["::", " > ", ".", " "].into_iter().flat_map(|cut| name.match_indices(cut));
            for start in BTreeSet::from_iter(cuts.map(|(at, cut)| at + cut.len())) {
                names.short.entry(&test[start..]).or_default().push(test);
            }
        }
        names
    }

    fn find(&self, listed: &str) -> Vec<&'a str> {
        let name = dotted(listed);
        if let Some(test) = self.whole.get(&name) {
            return vec![test];
        }
        // SWE-bench cut some names short, at a space inside their parameters.
        if name.matches('[').count() > name.matches(']').count() {
            let after = self.whole.range(name.clone()..);
            let longer = after.take_while(|(whole, _)| whole.starts_with(&name));
            return longer.map(|(_, test)| *test).collect();
        }
        // Java's `Class#method` or `Class > method`, and the Go test that holds `Test/sub`.
        let method = name.trim_end_matches("()").replace('#', ".").replace(" > ", ".");
        let holder = name.split('/').next().filter(|it| it.starts_with("Test")).unwrap_or(&name);
        let known = |name: &str| {
            self.whole.get(name).map(|it| vec![*it]).or_else(|| self.short.get(name).cloned())
        };
        [&name, &method, holder].into_iter().find_map(known).unwrap_or_default()
    }
}

/// unittest prints `a.B.test_c` as `test_c (a.B)` or, since Python 3.11, `test_c (a.B.test_c)`.
pub fn dotted(test: &str) -> String {
    let printed = test.strip_suffix(')').and_then(|test| test.split_once(" ("));
    let is_path = |text: &str| text.chars().all(|c| c.is_alphanumeric() || "_.".contains(c));
    match printed.filter(|(name, class)| is_path(name) && is_path(class) && class.contains('.')) {
        Some((name, class)) if class.rsplit('.').next() == Some(name) => class.to_owned(),
        Some((name, class)) => format!("{class}.{name}"),
        None => test.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn listed_names_find_their_tests_in_each_spelling() {
        let tests = [
            "t/a.py::K::test_p[1 + 1]",
            "t/a.py::K::test_p[1 + 2]",
            "t/a.py::test_q",
            "m.C.test_r",
            "./calc::TestAdd",
            "org.shop.CartTest.sums",
            "m.C.test_s -- Sums are right.",
        ]
        .map(str::to_owned);
        let names = Names::of(tests.iter());
        assert_eq!(names.find("t/a.py::K::test_p[1"), tests[..2]);
        assert_eq!(names.find("t/a.py::K::test_p[1 + 2]"), tests[1..2]);
        assert_eq!(names.find("test_q"), tests[2..3]);
        for (listed, place) in [
            ("test_r (m.C)", 3),
            ("test_r (m.C.test_r)", 3),
            ("TestAdd/two", 4),
            ("org.shop.CartTest#sums", 5),
            ("CartTest > sums()", 5),
            ("Sums are right.", 6),
            ("test_s (m.C)", 6),
        ] {
            assert_eq!(names.find(listed), tests[place..=place], "{listed}");
        }
        for absent in ["t/a.py::test", "t/b.py::test_q", "q", "t/a.py::K::test_p[2"] {
            assert!(names.find(absent).is_empty(), "{absent}");
        }
    }
}
