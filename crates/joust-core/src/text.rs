//! Other people's text: reading it, and making it fit to show.

use crate::{Error, Result};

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
