//! Which tests passed, by the log of a SWE-bench `eval_script`, under the names that it lists.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use joust_core::{Error, Result, text};
use regex::Regex;
use serde::{Deserialize, Serialize};

const START: &str = ">>>>> Start Test Output";
const END: &str = ">>>>> End Test Output";

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Parser {
    Pytest,
    /// A path in a test's parameters is cut to its last part.
    PytestPaths,
    /// A mouse button in a test's parameters is a number.
    Matplotlib,
    Django,
    Sympy,
}

impl Parser {
    pub fn named(name: &str) -> Result<Self> {
        Ok(match name.trim_start_matches("parse_log_") {
            "pytest" | "pytest_v2" | "astroid" | "astropy" | "flask" | "marshmallow" | "pvlib"
            | "pyvista" | "scikit" | "seaborn" | "sphinx" | "sqlfluff" | "xarray" => Self::Pytest,
            "pytest_options" | "pydicom" | "pylint" | "requests" => Self::PytestPaths,
            "matplotlib" => Self::Matplotlib,
            "django" => Self::Django,
            "sympy" => Self::Sympy,
            _ => {
                return Err(Error::input(
                    format!("log_parser `{}` is not supported", text::one_line(name, 80)),
                    "turn off the lane's `patch.eval_script`, so that joust runs the tests itself",
                ));
            }
        })
    }

    /// A test that is ever said to fail has failed.
    pub fn passed(self, log: &str) -> BTreeSet<String> {
        static COLOUR: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"\x1b\[[0-9;]*m").expect("the pattern is valid"));
        let log = log.split_once(START).map_or(log, |(_, after)| after);
        let log = COLOUR.replace_all(log.rsplit_once(END).map_or(log, |(before, _)| before), "");
        let mut results = BTreeMap::new();
        let mut begun = None;
        for line in log.lines().map(str::trim) {
            let result = match self {
                Self::Django => django(line, &mut begun),
                Self::Sympy => sympy(line),
                _ => pytest(line),
            };
            if let Some((test, passed)) = result {
                *results.entry(self.listed(test)).or_insert(true) &= passed;
            }
        }
        results.into_iter().filter(|(_, passed)| *passed).map(|(test, _)| test).collect()
    }

    fn listed(self, test: &str) -> String {
        match (self, test.split_once("[/")) {
            (Self::Matplotlib, _) => {
                test.replace("MouseButton.LEFT", "1").replace("MouseButton.RIGHT", "3")
            }
            (Self::PytestPaths, Some((name, path)))
                if !path.starts_with('/') && !path.contains('*') =>
            {
                format!("{name}[/{}", path.rsplit('/').next().unwrap_or_default())
            }
            _ => test.to_owned(),
        }
    }
}

/// `PASSED a.py::test` in the summary, or `a.py::test PASSED [ 50%]` as it runs.
fn pytest(line: &str) -> Option<(&str, bool)> {
    let statuses = [("PASSED", true), ("XFAIL", true), ("FAILED", false), ("ERROR", false)];
    statuses.into_iter().find_map(|(status, passed)| {
        let test = match line.strip_prefix(status).and_then(|rest| rest.strip_prefix(' ')) {
            Some(rest) if status == "PASSED" => rest,
            // A message follows, after any parameters.
            Some(rest) => match rest
                .find("] - ")
                .filter(|_| rest.split(' ').next().is_some_and(|it| it.contains('[')))
            {
                Some(end) => &rest[..=end],
                None if rest.ends_with(']') && !rest.contains(" - ") => rest,
                None => rest.split(" - ").next()?,
            },
            None => line.rsplit_once(&format!(" {status}"))?.0,
        };
        Some((test.trim(), passed)).filter(|(test, _)| test.contains("::"))
    })
}

/// `test (module.Case) ... ok`, where what the test prints can push `ok` to a later line.
fn django<'a>(line: &'a str, begun: &mut Option<&'a str>) -> Option<(&'a str, bool)> {
    let status = match line.split_once(" ...") {
        Some((test, _)) => {
            *begun = Some(test);
            line.rsplit(" ...").next()?.trim()
        }
        None => line,
    };
    let passed = match status {
        "ok" | "OK" => true,
        "FAIL" | "ERROR" => false,
        _ if status.starts_with("skipped") => false,
        _ => return None,
    };
    Some((begun.take()?, passed))
}

/// `test_name ok`, and on a file's last test a mark such as `[OK]` besides.
fn sympy(line: &str) -> Option<(&str, bool)> {
    let mut words = line.split_whitespace().filter(|word| !word.starts_with('['));
    let test = words.next().filter(|test| test.starts_with("test_"))?;
    let status = words.next_back()?;
    ["ok", "F", "E"].contains(&status).then_some((test, status == "ok"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn passed(parser: &str, log: &str) -> Vec<String> {
        let log = format!("PASSED early.py::test\n+ : '{START}'\n{log}\n+ : '{END}'\n");
        Parser::named(parser).unwrap().passed(&log).into_iter().collect()
    }

    #[test]
    fn each_runners_log_is_read_and_a_failure_outweighs_a_printed_pass() {
        let log = "\x1b[32mPASSED\x1b[0m a.py::p[1 - 1]\nPASSED a.py::p[1 - 2]\nPASSED a.py::q\n\
            FAILED a.py::p[1 - 2] - assert [1] - 2\nERROR a.py::q - boom\nXFAIL a.py::x - known\n\
            a.py::v PASSED [ 50%]\nSKIPPED [1] a.py:3: no\nPASSED a.py::f[/tmp/x/y]";
        assert_eq!(
            passed("parse_log_requests", log),
            ["a.py::f[/y]", "a.py::p[1 - 1]", "a.py::v", "a.py::x"]
        );
        let log = "test_a (m.C) ... ok\ntest_b (m.C) ... noise\nmore\nok\ntest_c (m.C) ... FAIL\nok\n\
            test_d (m.C)\nIts docstring. ... ok\ntest_e (m.C) ... skipped 'no'\nOK";
        assert_eq!(
            passed("parse_log_django", log),
            ["Its docstring.", "test_a (m.C)", "test_b (m.C)"]
        );
        let log = "test_a ok\ntest_b F\ntest_c f\ntest_d ok   [FAIL]";
        assert_eq!(passed("parse_log_sympy", log), ["test_a", "test_d"]);
    }

    #[test]
    fn a_damaged_log_passes_no_test_that_it_does_not_call_passed() {
        let log = "PASSED a.py::p[/x/1]\nFAILED a.py::p[é - 2] - no\n\x1b[32ma.py::v PASSED [ 5%]\ntest_a (m.C) ... ok\ntest_b ... noise\nFAIL\ntest_c ok [OK]\n";
        joust_testkit::fuzz(&[log.as_bytes()], 600, |damaged| {
            let log = String::from_utf8_lossy(damaged);
            for parser in [
                Parser::Pytest,
                Parser::PytestPaths,
                Parser::Matplotlib,
                Parser::Django,
                Parser::Sympy,
            ] {
                let passes = ["PASSED", "XFAIL", "ok", "OK"].map(|word| log.matches(word).count());
                assert!(parser.passed(&log).len() <= passes.iter().sum());
            }
        });
    }
}
