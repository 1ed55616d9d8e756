//! Reads a file of results or figures.

use std::io::{self, Read};
use std::path::Path;

use joust_core::{Error, ErrorKind, Result, capped, text};
use serde::de::DeserializeOwned;

const MOST_BYTES: u64 = 256 << 20;

/// Hands a file's text, or for `-` standard input's, to `parse`.
pub fn read<T>(path: &Path, parse: impl FnOnce(&str) -> Result<T>) -> Result<T> {
    let source: Box<dyn Read> = match path == Path::new("-") {
        true => Box::new(io::stdin()),
        false => Box::new(
            fs_err::File::open(path)
                .map_err(|error| Error::missing(error.to_string(), "check the path"))?,
        ),
    };
    let bytes = capped::read(source, 0, MOST_BYTES, "split it").map_err(|error| match error.kind {
        ErrorKind::Input => error,
        _ => Error::input(error.message, "give a file"),
    });
    let parsed = bytes.and_then(|bytes| parse(text::utf8(&bytes)?));
    parsed.map_err(|error| error.about(path.display()))
}

/// Gives each line that is not blank, or each item of an array, to `take`. `form` shows what a line should look like.
pub fn json_lines<T: DeserializeOwned>(
    text: &str,
    form: &str,
    mut take: impl FnMut(T) -> Result<()>,
) -> Result<()> {
    let fix = || format!("write one JSON object on each line, as {form}");
    if text.trim_start().starts_with('[') {
        let items: Vec<T> = serde_json::from_str(text)
            .map_err(|error| Error::input(text::one_line(&error.to_string(), 300), fix()))?;
        items.first().ok_or_else(|| Error::input("it is empty", fix()))?;
        return items.into_iter().zip(1..).try_for_each(|(item, number)| {
            take(item).map_err(|error| error.about(format_args!("item {number}")))
        });
    }
    let mut lines = (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty()).peekable();
    lines.peek().ok_or_else(|| Error::input("it is empty", fix()))?;
    for (number, line) in lines {
        let mut values = serde_json::Deserializer::from_str(line).into_iter();
        let unread = |error: serde_json::Error| {
            Error::input(
                text::one_line(&error.to_string().replace(" at line 1 ", " at "), 300),
                fix(),
            )
        };
        // A file with old Mac line ends is one line of several objects.
        let taken = values.try_for_each(|value| value.map_err(unread).and_then(&mut take));
        taken.map_err(|error| error.about(format_args!("line {number}")))?;
    }
    Ok(())
}
