//! Counts the assertions that a change adds to tests, and takes from them.

use std::collections::HashMap;
use std::sync::LazyLock;

use joust_quality::{Change, has_inline_tests};
use regex::Regex;
use serde::{Deserialize, Serialize};

/// In lines.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Assertions {
    pub added: usize,
    pub removed: usize,
}

impl Assertions {
    /// A line that moves is neither added nor removed, and one that is repeated is added once.
    pub fn count(changes: &[Change]) -> Self {
        let mut surplus: HashMap<String, isize> = HashMap::new();
        for change in changes {
            let extension = change.path.rsplit('.').next().unwrap_or_default();
            for (bytes, sign) in [(change.old, -1), (change.new, 1)] {
                let text = String::from_utf8_lossy(bytes.unwrap_or_default());
                if is_test(change.path) || has_inline_tests(extension, &text) {
                    for line in text.lines().filter(|line| is_assertion(line.trim())) {
                        *surplus.entry(line.split_whitespace().collect()).or_default() += sign;
                    }
                }
            }
        }
        Self {
            added: surplus.values().filter(|&&more| more > 0).count(),
            removed: surplus.values().map(|more| more.min(&0).unsigned_abs()).sum(),
        }
    }
}

/// gitminer's rule for this count, which is looser than its rule for quality.
pub fn is_test(path: &str) -> bool {
    let path = path.to_lowercase();
    path.starts_with("test")
        || ["/test", "_test.", "spec.", ".test."].iter().any(|mark| path.contains(mark))
        || path.rsplit('/').next().is_some_and(|name| name.contains("test_"))
}

fn is_assertion(line: &str) -> bool {
    static PATTERNS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
        let checks = r"(?x-u) \b assert | \b (expect|it|test|describe) \( | \b (should|must|require) \.\w
            | \b t\.(Error|Fatal) | \b raises\( | ^@Test\b | ^func\ Test | ^\#\[(\w+::)?test\b";
        // A comment, or a check of nothing but constants.
        let idle = r#"(?xi) ^(\#[^\[] | // | /?\*)
            | ^(self\.)? (assert[a-z_]*!?|expect) [\ (]+
              ( ([0-9] | true | false | none | nil | null | not | is | \.to[a-z]* | "[^"]*" | '[^']*')
                [\ ()=!<>,;+*.-]* )+ (\#.* | //.*)? $"#;
        [checks, idle].map(|pattern| Regex::new(pattern).expect("the pattern is valid"))
    });
    PATTERNS[0].is_match(line) && !PATTERNS[1].is_match(line)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_language_s_assertions_count_and_empty_ones_do_not() {
        for line in [
            "assert add(2, 3) == 5",
            "assert x",
            "assert (",
            "assert_eq!(",
            "self.assertEqual(total, 5)",
            "assert_eq!(sum, 5);",
            "assertEquals(5, sum);",
            "expect(sum).toBe(5);",
            "it(\"adds\", () => {",
            "#[tokio::test]",
            "@Test",
            "t.Errorf(\"got %d\", sum)",
            "with pytest.raises(ValueError):",
        ] {
            assert!(is_assertion(line), "{line}");
        }
        for line in [
            "assert True",
            "assert True  # 7",
            "assert 12 == 12, 'same'",
            "self.assertTrue(True)",
            "assert!(true);",
            "expect(1).toBe(1);",
            "# assert add(2, 3) == 5",
            "total = add(2, 3)",
        ] {
            assert!(!is_assertion(line), "{line}");
        }
    }

    #[test]
    fn moving_or_repeating_a_line_earns_nothing() {
        let file = |path, old: &'static str, new: &'static str| Change {
            path,
            old: Some(old.as_bytes()),
            new: Some(new.as_bytes()),
            moved: false,
        };
        let counted = Assertions::count(&[
            file("tests/a.py", "assert one\nassert two\nassert two\n", ""),
            file("tests/b.py", "", "  assert one\nassert f(1)\nassert f( 1 )\n"),
            file("src/c.py", "", "assert three\n"),
            file("src/d.rs", "", "#[cfg(test)]\nassert!(four);\n"),
        ]);
        assert_eq!(counted, Assertions { added: 2, removed: 2 });
    }
}
