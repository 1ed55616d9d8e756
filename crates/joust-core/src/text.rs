//! Other people's text: reading it, and making it fit to show.

use crate::{Error, Result};
use std::borrow::Cow;

/// A file's text, without the byte-order mark that Windows editors add.
pub fn utf8(bytes: &[u8]) -> Result<&str> {
    let text = str::from_utf8(bytes)
        .map_err(|error| Error::input(format!("not UTF-8 text ({error})"), "save it as UTF-8"))?;
    Ok(text.trim_start_matches('\u{feff}'))
}

/// One line of at most `longest` characters, with nothing a terminal would act on.
pub fn one_line(text: &str, longest: usize) -> String {
    let mut chars = text.trim().chars().map(|c| if c.is_control() { ' ' } else { c });
    let mut line: String = chars.by_ref().take(longest).collect();
    if chars.next().is_some() {
        line.pop();
        line.push('…');
    }
    line
}

/// Keeps lines and tabs, and replaces what a terminal would act on.
pub fn printable(text: &str) -> String {
    let inert = |c: char| if c.is_control() && !"\n\t".contains(c) { '\u{fffd}' } else { c };
    text.replace("\r\n", "\n").chars().map(inert).collect()
}

/// The last line that says anything, which in a traceback is the error.
pub fn last_line(text: &str) -> String {
    one_line(text.lines().rfind(|line| !line.trim().is_empty()).unwrap_or_default(), 300)
}

/// With one decimal place only where it matters.
pub fn percent(share: f64) -> String {
    format!("{}%", (share * 1000.0).round() / 10.0)
}

/// `1 problem`, `2 problems`.
pub fn count(n: usize, noun: &str) -> String {
    format!("{n} {noun}{}", if n == 1 { "" } else { "s" })
}

/// JSON in which each half of a surrogate pair that stands alone is U+FFFD. Python and JavaScript
/// write such halves for text that was cut in the middle of a character, and serde refuses them.
pub fn whole_characters(json: &[u8]) -> Cow<'_, [u8]> {
    let unit = |at: usize| {
        let digits = json.get(at..at + 6)?.strip_prefix(b"\\u")?;
        u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
    };
    let mut mended = Cow::Borrowed(json);
    let mut next = 0;
    for at in memchr::memchr_iter(b'\\', json) {
        if at < next {
            continue;
        }
        next = at + 2;
        match unit(at) {
            Some(0xD800..0xDC00) if matches!(unit(at + 6), Some(0xDC00..0xE000)) => next = at + 12,
            Some(0xD800..0xE000) => mended.to_mut()[at + 2..at + 6].copy_from_slice(b"fffd"),
            _ => {}
        }
    }
    mended
}
