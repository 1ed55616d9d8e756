//! Flaws of the classes that audits find, as edits to one contract.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::proven::solidity::{self, Function};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
pub enum Class {
    AccessControl,
    Reentrancy,
    Rounding,
    MissingCheck,
    StaleState,
    ReplayedSignature,
}

impl Class {
    /// What a finding would call it, and how it would explain it.
    pub fn words(self) -> [&'static str; 2] {
        match self {
            Self::AccessControl => [
                "Missing access control",
                "It does not check who its caller is, so anyone can do what only some should.",
            ],
            Self::Reentrancy => [
                "Reentrancy",
                "A contract that it calls can call back before its state is settled.",
            ],
            Self::Rounding => {
                ["Wrong rounding", "It loses precision, or rounds in the wrong party's favour."]
            }
            Self::MissingCheck => {
                ["A missing check", "It goes on with input or state that it should refuse."]
            }
            Self::StaleState => [
                "Stale state",
                "It leaves out an update, so later calls work from a value that is out of date.",
            ],
            Self::ReplayedSignature => [
                "A signature can be replayed",
                "Nothing stops a signature from being used again, or too late.",
            ],
        }
    }
}

#[derive(Clone)]
pub struct Planting {
    pub class: Class,
    pub function: String,
    /// The whole of that function.
    pub within: Range<usize>,
    pub range: Range<usize>,
    pub new: String,
}

macro_rules! pattern {
    ($name:ident, $pattern:literal) => {
        static $name: LazyLock<Regex> =
            LazyLock::new(|| Regex::new($pattern).expect("it is valid"));
    };
}
pattern!(GUARD, r"(?s)\A(require\s*\(|if\s*\([^;{]*\)\s*\{?\s*revert\b[^;]*;\s*\}?\z)");
pattern!(WRITE, r"(?s)\A(delete\s|[\w.]+(\[.*\])?[\w.]*\s*(\+\+|--|[-+]?=[^=]))");
pattern!(CALLER, r"msg\.sender|_msgSender|hasRole");
pattern!(GATE, r"(?i)\A(only|requires?|auth|restricted)");
pattern!(LOCK, r"(?i)\A(nonReentrant|noReentr|lock)");
pattern!(CALL_OUT, r"\.(call|transfer|send|safeTransfer\w*|transferFrom)\s*[({]");
pattern!(SIGNED, r"(?i)recover|isValidSig");
pattern!(SINGLE_USE, r"(?i)nonce|used|deadline|expir");
pattern!(COUNTED, r"(?i)nonces?\[[^\]]*\](\+\+)");
pattern!(ROUNDED, r"(?:[dD]iv|Wad)(Up|Down)\b|Rounding\.(Ceil|Floor|Up|Down)\b");
pattern!(SCALED, r"\(([\w.]+) \* ([\w.]+)\) / ([\w.]+)([;),])");

pub fn all(text: &str) -> Vec<Planting> {
    solidity::functions(text)
        .iter()
        .filter(|function| function.name != "constructor")
        .flat_map(|function| in_function(text, function))
        .collect()
}

fn in_function(text: &str, function: &Function) -> Vec<Planting> {
    let mut found = Vec::new();
    let mut plant = |class, range, new: &str| {
        found.push(Planting {
            class,
            function: function.name.clone(),
            within: function.whole.clone(),
            range,
            new: new.to_owned(),
        })
    };
    for modifier in &function.modifiers {
        let with_space = text[..modifier.start].trim_end().len()..modifier.end;
        match &text[modifier.clone()] {
            name if GATE.is_match(name) => plant(Class::AccessControl, with_space, ""),
            name if LOCK.is_match(name) => plant(Class::Reentrancy, with_space, ""),
            _ => plant(Class::MissingCheck, with_space, ""),
        }
    }

    let body = &text[function.body.clone()];
    let in_text = |found: regex::Match| {
        function.body.start + found.start()..function.body.start + found.end()
    };
    let is_signed = SIGNED.is_match(body);
    // An empty block would point at the place.
    let has_company = |statement: &&Range<usize>| {
        !(text[..statement.start].trim_end().ends_with('{')
            && text[statement.end..].trim_start().starts_with('}'))
    };
    for statement in function.statements.iter().filter(has_company) {
        let code = &text[statement.clone()];
        let class = match (GUARD.is_match(code), WRITE.is_match(code)) {
            (false, false) => continue,
            _ if is_signed && SINGLE_USE.is_match(code) => Class::ReplayedSignature,
            (true, _) if CALLER.is_match(code) => Class::AccessControl,
            (true, _) => Class::MissingCheck,
            (false, true) => Class::StaleState,
        };
        plant(class, with_its_lines(text, statement), "");
        let is_next = |next: &&Range<usize>| {
            next.start > statement.end && text[statement.end..next.start].trim().is_empty()
        };
        if let Some(next) =
            function.statements.iter().find(is_next).filter(|next| {
                class == Class::StaleState && CALL_OUT.is_match(&text[(*next).clone()])
            })
        {
            plant(
                Class::Reentrancy,
                statement.start..next.end,
                &[&text[next.clone()], &text[statement.end..next.start], code].concat(),
            );
        }
    }

    COUNTED
        .captures_iter(body)
        .filter(|_| is_signed)
        .filter_map(|found| found.get(1))
        .for_each(|step| plant(Class::ReplayedSignature, in_text(step), ""));
    for way in ROUNDED.captures_iter(body).filter_map(|found| found.get(1).or(found.get(2))) {
        let other = match way.as_str() {
            "Up" => "Down",
            "Down" => "Up",
            "Ceil" => "Floor",
            _ => "Ceil",
        };
        plant(Class::Rounding, in_text(way), other);
    }
    for found in SCALED.captures_iter(body) {
        plant(
            Class::Rounding,
            in_text(found.get_match()),
            &format!("({} / {}) * {}{}", &found[1], &found[3], &found[2], &found[4]),
        );
    }
    found
}

/// With the comments that belong to it, and without leaving a gap that shows.
fn with_its_lines(text: &str, statement: &Range<usize>) -> Range<usize> {
    let line_start = |at: usize| text[..at].rfind('\n').map_or(0, |end| end + 1);
    let line_end = |at: usize| text[at..].find('\n').map_or(text.len(), |end| at + end + 1);
    let mut range = line_start(statement.start)..line_end(statement.end);
    let rest = text[statement.end..range.end].trim();
    if !text[range.start..statement.start].trim().is_empty()
        || !(rest.is_empty() || rest.starts_with("//"))
    {
        return statement.clone();
    }
    let above = |start: usize| line_start(start.saturating_sub(1))..start;
    while text[above(range.start)].trim_start().starts_with("//") {
        range.start = above(range.start).start;
    }
    let before = text[above(range.start)].trim();
    let after = text[range.end..line_end(range.end)].trim();
    if after.is_empty() && (before.is_empty() || before.ends_with('{')) {
        range.end = line_end(range.end);
    } else if before.is_empty() && after.starts_with('}') {
        range.start = above(range.start).start;
    }
    range
}

/// Edits that change nothing that a caller could notice but gas, so that the flaw is not the only
/// difference from the public source.
pub fn harmless(text: &str) -> Vec<(Range<usize>, String)> {
    pattern!(STEP, r"\A([\w.\[\]]+) ([-+])= ([\w.]+);\z");
    pattern!(
        COMPARISON,
        r"\A((?:require|if) ?\()([\w.\[\]]+) (<=?|>=?|[!=]=) ([\w.\[\]]+|address\(0\))([,)])"
    );
    let edit = |statement: Range<usize>| {
        let code = &text[statement.clone()];
        if let Some(found) = STEP.captures(code) {
            return Some((
                statement,
                format!("{0} = {0} {1} {2};", &found[1], &found[2], &found[3]),
            ));
        }
        let found = COMPARISON.captures(code)?;
        let mirrored = found[3].chars().map(|sign| match sign {
            '<' => '>',
            '>' => '<',
            other => other,
        });
        let new = format!(
            "{}{} {} {}{}",
            &found[1],
            &found[4],
            String::from_iter(mirrored),
            &found[2],
            &found[5]
        );
        Some((statement.start..statement.start + found[0].len(), new))
    };
    solidity::functions(text)
        .into_iter()
        .flat_map(|function| function.statements)
        .filter_map(edit)
        .collect()
}
