//! Text as words and operators, so that layout, quoting and escaping make no difference.

use std::borrow::Cow;
use std::ops::Range;

const OPERATORS: &str = "+-*/%<>=!&|^~?";

/// Each token in lower case, with its place in `text`.
pub fn tokens(text: &str) -> impl Iterator<Item = (Cow<'_, str>, Range<usize>)> {
    let mut at = 0;
    let mut begins_line = true;
    std::iter::from_fn(move || {
        loop {
            let start = at;
            let rest = &text[at..];
            let first = rest.chars().next()?;
            if first == '\\' {
                let (length, ends_line) = escape(rest);
                at += length;
                begins_line |= ends_line;
            } else if is_in_word(first) {
                at += rest.find(|c| !is_in_word(c)).unwrap_or(rest.len());
                begins_line = false;
                return Some((lower_case(&text[start..at]), start..at));
            } else if OPERATORS.contains(first) {
                let repeats = rest.len() - rest.trim_start_matches(first).len();
                let is_rule = repeats > 3;
                at += if is_rule { repeats } else { 1 };
                // A reply may be a diff, whose signs are no part of its lines.
                let is_sign = begins_line && "+-".contains(first);
                if !is_rule && !is_sign {
                    begins_line = false;
                    return Some((Cow::Borrowed(&text[start..at]), start..at));
                }
            } else {
                at += first.len_utf8();
                begins_line |= first == '\n';
            }
        }
    })
}

/// Other letters are passed over like punctuation, since JSON may spell them as escapes.
fn is_in_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

fn lower_case(word: &str) -> Cow<'_, str> {
    match word.bytes().any(|byte| byte.is_ascii_uppercase()) {
        true => word.to_ascii_lowercase().into(),
        false => word.into(),
    }
}

/// The length of the escape that begins `text`, however often it was escaped again, and whether
/// it stands for the end of a line.
fn escape(text: &str) -> (usize, bool) {
    let rest = text.trim_start_matches('\\');
    let slashes = text.len() - rest.len();
    match rest.as_bytes() {
        [b'n', ..] => (slashes + 1, true),
        [b'r' | b't' | b'b', ..] => (slashes + 1, false),
        [b'u', a, b, c, d, ..] if [a, b, c, d].into_iter().all(u8::is_ascii_hexdigit) => {
            (slashes + 5, false)
        }
        _ => (slashes, false),
    }
}
