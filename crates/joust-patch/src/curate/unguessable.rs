//! The names and the exact words that hidden tests ask of a fix, and that nobody could guess.

use std::collections::{BTreeSet, HashSet};
use std::sync::LazyLock;

use joust_core::Result;
use regex::Regex;

use super::outline::{Role, TouchedFile};

/// Finds which of some words or phrases the repository has already.
pub type InBase<'a> = &'a dyn Fn(&[&str]) -> Result<HashSet<String>>;

const MOST_SOUGHT: usize = 400;
const MOST_STATED: usize = 40;
const SHORTEST_NAME: usize = 3;
const SHORTEST_PHRASE: usize = 8;

/// A comment or a docstring, or else strings that stand next to each other.
static STRINGS: LazyLock<Regex> = LazyLock::new(|| {
    let string = r#"(?:"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|`[^`\n]*`)"#;
    let comment = r#"(?m:(?:^|\s)(?:#|//|/\*|\*)[/!*]?\s.*$)|(?s:""".*?""")"#;
    Regex::new(&format!(r"{comment}|({string}(?:\s*\+?\s*[rfb]?{string})*)"))
        .expect("the pattern is valid")
});
static JOINT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"["'`]\s*\+?\s*\n\s*\+?\s*[rfb]?["'`]"#).expect("the pattern is valid")
});
/// Where a message has a value put in.
static GAP: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\$?\{[^{}]*\}|%(?:\(\w+\))?[srdv]|\\n").expect("the pattern is valid")
});

static ESCAPE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\\*(\\\w)|\\+").expect("the pattern is valid"));

/// Tests often give a message as a pattern. `\.` is a full stop, but `\n` is no letter.
fn unescaped(string: &str) -> String {
    ESCAPE.replace_all(string, "$1").into_owned()
}

/// Some lines of a program, taken apart.
#[derive(Default)]
struct Code {
    words: BTreeSet<String>,
    strings: Vec<String>,
}

impl Code {
    fn add(&mut self, text: &str) {
        for found in STRINGS.captures_iter(text).filter_map(|found| found.get(1)) {
            let joined = JOINT.replace_all(found.as_str(), "");
            self.strings.push(joined[1..joined.len() - 1].to_owned());
        }
        // An option or a key is a name too, though it is written as a string.
        let keys = self.strings.iter().filter(|string| !string.contains(' ')).map(String::as_str);
        let bare = STRINGS.replace_all(text, " ");
        let words = keys
            .chain([&*bare])
            .flat_map(|it| it.split(|c: char| !c.is_alphanumeric() && c != '_'));
        let is_name =
            |word: &&str| word.len() >= SHORTEST_NAME && !word.starts_with(char::is_numeric);
        self.words.extend(words.filter(is_name).map(str::to_owned));
    }

    /// The fix and its tests.
    fn of(files: &[TouchedFile]) -> [Self; 2] {
        let [mut fix, mut tests] = [Self::default(), Self::default()];
        for file in files {
            let text = Vec::from_iter(file.new_lines()).join("\n");
            match file.role {
                Role::Test => tests.add(&text),
                Role::Source => {
                    // Rust keeps its tests at the end of the same file.
                    let start = text.find("#[test]").filter(|_| file.path.ends_with(".rs"));
                    let (own, inline) = text.split_at(start.unwrap_or(text.len()));
                    fix.add(own);
                    fix.add(crate::tree::name(file.path));
                    tests.add(inline);
                }
                Role::Changelog | Role::Documentation => {}
            }
        }
        [fix, tests]
    }
}

/// `body`, with whatever the tests need and neither it nor the repository has.
pub fn stated(mut body: String, files: &[TouchedFile], in_base: InBase) -> Result<String> {
    let [fix, tests] = Code::of(files);
    let unknown = |all: BTreeSet<&str>| -> Result<Vec<String>> {
        let sought =
            Vec::from_iter(all.into_iter().filter(|it| !body.contains(it)).take(MOST_SOUGHT));
        let old = in_base(&sought)?;
        Ok(sought.into_iter().filter(|it| !old.contains(*it)).map(str::to_owned).collect())
    };
    let mut names = unknown(fix.words.intersection(&tests.words).map(String::as_str).collect())?;
    names.truncate(MOST_STATED);

    let expected = Vec::from_iter(tests.strings.iter().take(MOST_SOUGHT).map(|it| unescaped(it)));
    let pieces = fix.strings.iter().take(MOST_SOUGHT).flat_map(|string| GAP.split(string));
    let pieces = Vec::from_iter(pieces.map(|piece| unescaped(piece.trim())));
    let is_phrase = |text: &&str| text.len() >= SHORTEST_PHRASE && text.contains(' ');
    let shared = |expected: &'_ String| {
        let parts =
            expected.split(".*").map(|it| it.trim_matches(['^', '$', ' '])).filter(is_phrase);
        let parts = parts.filter(|part| pieces.iter().any(|piece| piece.contains(part)));
        let whole =
            pieces.iter().map(String::as_str).filter(is_phrase).filter(|it| expected.contains(it));
        Vec::from_iter(parts.chain(whole).map(str::to_owned))
    };
    let shared = Vec::from_iter(expected.iter().map(|expected| (expected, shared(expected))));
    let new = unknown(shared.iter().flat_map(|(_, parts)| parts).map(String::as_str).collect())?;
    let texts = shared.iter().filter(|(_, parts)| parts.iter().any(|part| new.contains(part)));
    let texts = BTreeSet::from_iter(texts.map(|(expected, _)| *expected));

    if !names.is_empty() {
        body += &format!("\n\nThe tests use these new names: `{}`.", names.join("`, `"));
    }
    if !texts.is_empty() {
        body += "\n\nThe tests expect these words exactly:\n";
        body.extend(texts.iter().take(MOST_STATED).map(|text| format!("\n    {text}")));
    }
    Ok(body)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::curate::outline;

    #[test]
    fn a_new_message_and_a_new_argument_are_stated_and_what_is_known_is_not() {
        let diff = r#"diff --git a/shop/cart.py b/shop/cart.py
@@
+def pay(total, in_cents=False):
+    # The customer is always right.
+    raise ValueError(
+        f"A bill of {total} is too small "
+        "to be paid by card."
+    ) or KeyError("no such cart")
diff --git a/tests/test_cart.py b/tests/test_cart.py
@@
+    # The customer pays.
+    with raises(ValueError, match=r"A bill of 3\\t is too small to be paid by card\."):
+        pay(3, in_cents=True) or "no such cart"
"#;
        let in_base =
            |_: &[&str]| Ok(HashSet::from(["ValueError", "no such cart"].map(str::to_owned)));
        let said = stated("`pay` refuses small bills.".to_owned(), &outline::files(diff), &in_base);
        assert_eq!(
            said.unwrap(),
            "`pay` refuses small bills.\n\nThe tests use these new names: `in_cents`.\n\n\
             The tests expect these words exactly:\n\n    A bill of 3\\t is too small to be paid by card."
        );
    }
}
