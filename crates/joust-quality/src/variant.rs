//! Where gitminer's scorer and the validator's disagree.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Variant {
    /// The one that made gitminer's baselines.
    #[default]
    Baseline,
    /// The one that Gittensor pays by.
    Validator,
}

impl Variant {
    /// The processor time that one file may take, unless the rules say otherwise.
    pub fn seconds(self) -> u32 {
        match self {
            Self::Baseline => 5,
            Self::Validator => 2,
        }
    }

    pub(crate) fn is_comment(self, kind: &str) -> bool {
        let own: &[&str] = match self {
            Self::Baseline => &["multiline_comment", "comment_block", "inline_comment", "shebang"],
            Self::Validator => &["documentation_comment"],
        };
        ["comment", "line_comment", "block_comment", "doc_comment"].contains(&kind)
            || own.contains(&kind)
    }

    /// `path` is in lower case.
    pub(crate) fn extension(self, path: &str) -> &str {
        let name = path.rsplit('/').next().unwrap_or(path);
        match (self, name.rsplit_once('.')) {
            (Self::Baseline, None | Some(("", _) | (_, ""))) => name,
            (_, Some((_, extension))) => extension,
            (Self::Validator, None) if ["dockerfile", "makefile"].contains(&name) => name,
            (Self::Validator, None) => "",
        }
    }

    /// `path` is in lower case.
    pub(crate) fn is_test(self, path: &str) -> bool {
        let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
        let mut folders = folder.split('/');
        let ends_in = |name: &str, endings: &[&str]| endings.iter().any(|end| name.ends_with(end));
        if name.starts_with("test_") {
            return true;
        }
        match self {
            // It misses a folder of tests at the top.
            Self::Baseline => {
                folders.skip(1).any(|folder| ["test", "tests", "spec", "specs"].contains(&folder))
                    || name.contains("_test.")
                    || name.contains("spec.")
                    || ends_in(name, &[".test.ts", ".test.js"])
            }
            Self::Validator => {
                let is_test_folder = |folder: &str| {
                    let android = folder.strip_prefix("androidtest");
                    ["test", "tests", "__test__", "__tests__", "spec", "integrationtest"]
                        .contains(&folder)
                        || ends_in(folder, &[".test", ".tests"])
                        || android.is_some_and(|rest| rest.bytes().all(|c| c.is_ascii_lowercase()))
                };
                let stem = name.rsplit_once('.').map_or("", |(stem, _)| stem);
                folders.any(is_test_folder)
                    || name.starts_with("spec_")
                    || name == "conftest.py"
                    || ["test", "tests"].contains(&stem)
                    || ends_in(stem, &["_test", "_tests", "_spec", ".test", ".tests", ".spec"])
            }
        }
    }

    /// gitminer reads files in Python's text mode, which makes every line end a line feed.
    pub(crate) fn text(self, bytes: &[u8]) -> Cow<'_, str> {
        let text = String::from_utf8_lossy(bytes);
        if self == Self::Baseline && text.contains('\r') {
            return text.replace("\r\n", "\n").replace('\r', "\n").into();
        }
        text
    }
}

/// Whether Rust source holds tests. Zig and D have such tests too, but no grammar here.
pub fn has_inline_tests(extension: &str, text: &str) -> bool {
    static ATTRIBUTE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?m-u)^[ \t]*#(!\[cfg\(test\)\]|\[(cfg\(|\w+::)?test\b)")
            .expect("the pattern is valid")
    });
    extension == "rs" && ATTRIBUTE.is_match(text)
}

#[cfg(test)]
mod tests {
    use super::Variant::*;
    use super::*;

    #[test]
    fn each_variant_has_its_own_idea_of_a_test_file() {
        for (path, expected) in [
            ("tests/helper.py", [false, true]),
            ("pkg/tests/helper.py", [true, true]),
            ("pkg/specs/a.rb", [true, false]),
            ("src/openapi_spec.py", [true, true]),
            ("src/argspec.py", [true, false]),
            ("a.test.tsx", [false, true]),
            ("conftest.py", [false, true]),
            ("app/src/androidtestdebug/a.kt", [false, true]),
            ("src/werkzeug/test.py", [false, true]),
            ("cmd_test.go", [true, true]),
            ("src/click/testing.py", [false, false]),
        ] {
            assert_eq!(
                [Baseline, Validator].map(|variant| variant.is_test(path)),
                expected,
                "{path}"
            );
        }
    }

    #[test]
    fn each_variant_has_its_own_idea_of_an_extension() {
        for (path, expected) in [
            ("a.b/c.d.ts", ["ts", "ts"]),
            ("a/makefile", ["makefile", "makefile"]),
            ("a.b/config", ["config", ""]),
            (".config", [".config", "config"]),
        ] {
            assert_eq!([Baseline, Validator].map(|variant| variant.extension(path)), expected);
        }
    }

    #[test]
    fn a_test_attribute_must_open_its_line() {
        for text in ["#[test]", "x\n  #[tokio::test]", "#![cfg(test)]", "#[cfg(test)]\nmod t;"] {
            assert!(has_inline_tests("rs", text), "{text}");
        }
        for text in ["// #[test]", "#[test_case(1)]", "#[cfg(all(test, unix))]"] {
            assert!(!has_inline_tests("rs", text), "{text}");
        }
    }
}
