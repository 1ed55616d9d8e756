//! A project's own tests: which could show a flaw, and how they are hidden.

use std::collections::BTreeSet;

use crate::proven::solidity::{self, Function};

fn is_test(function: &Function) -> bool {
    ["test", "invariant", "statefulFuzz", "prove"]
        .iter()
        .any(|start| function.name.starts_with(start))
}

/// Those that do the same each time, and that today's forge still runs.
pub fn plain(text: &str) -> Vec<String> {
    let is_plain = |function: &Function| {
        function.name.starts_with("test")
            && !function.name.starts_with("testFail")
            && !function.has_parameters
    };
    solidity::functions(text).into_iter().filter(is_plain).map(|function| function.name).collect()
}

/// The file with its fixtures, and with no test but these and any that what is left calls.
pub fn keeping(text: &str, kept: &[String]) -> String {
    let functions = solidity::functions(text);
    let (mut dropped, mut left): (Vec<_>, Vec<_>) = functions.iter().partition(|function| {
        is_test(function) && (function.has_parameters || !kept.contains(&function.name))
    });
    while let Some(function) = left.pop() {
        let used = BTreeSet::from_iter(solidity::names(&text[function.body.clone()]));
        left.extend(dropped.extract_if(.., |other| used.contains(other.name.as_str())));
    }
    // A comment on a function that is gone would not compile.
    let with_comments = |function: &Function| {
        let mut before = text[..function.whole.start].trim_end();
        loop {
            let line = before.rfind('\n').map_or(0, |end| end + 1);
            let start = match before[line..].trim_start() {
                last if last.starts_with("//") => line,
                last if last.ends_with("*/") => before.rfind("/*").unwrap_or(line),
                _ => return (before.len()..function.whole.end, String::new()),
            };
            before = before[..start].trim_end();
        }
    };
    solidity::edited(text, dropped.into_iter().map(with_comments))
}
