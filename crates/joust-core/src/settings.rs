//! Reads settings that people write, with errors that name the key and the fix.

use std::fmt::Display;
use std::ops::RangeInclusive;

use jiff::civil::Date;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{Error, Result, text};

pub fn parse(text: &str) -> Result<toml::Table> {
    text.parse().map_err(|error: toml::de::Error| {
        let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
        Error::input(
            format!("line {}: {}", before.matches('\n').count() + 1, error.message()),
            "correct the TOML there: each line is `key = value`, with text in \"straight quotes\"",
        )
    })
}

/// Types a table. `at` is its dotted place in the file, or empty for the top.
pub fn typed<T: DeserializeOwned>(table: toml::Table, at: &str) -> Result<T> {
    serde_path_to_error::deserialize(table).map_err(|error| {
        let path = error.path().to_string();
        let key = format!("{at}.{path}").trim_matches('.').to_owned();
        explain(&key, error.inner().message())
    })
}

/// serde reports the known names only inside its message, each between backticks.
fn explain(key: &str, message: &str) -> Error {
    let mut quoted = message.split('`').skip(1).step_by(2);
    let given = quoted.next().unwrap_or_default();
    if message.starts_with("unknown field") {
        Error::input(format!("unknown key `{key}`"), suggest(given, quoted))
    } else if message.starts_with("unknown variant") {
        Error::input(format!("`{key}` cannot be `{given}`"), suggest(given, quoted))
    } else if message.starts_with("missing field") {
        let key = format!("{key}.{given}");
        Error::input(format!("`{}` is missing", key.trim_start_matches('.')), "add it")
    } else {
        Error::input(format!("`{key}`: {message}"), "correct that value")
    }
}

/// Proposes the known name that is nearest to a mistyped one.
pub fn suggest<'a>(given: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let given = given.to_lowercase();
    let likeness = |name: &&str| strsim::jaro_winkler(&given, &name.to_lowercase());
    match known.into_iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b))) {
        Some(nearest) => format!("did you mean `{nearest}`?"),
        None => "remove it".to_owned(),
    }
}

pub fn in_range<T: PartialOrd + Display>(
    key: &str,
    value: T,
    range: RangeInclusive<T>,
) -> Result<()> {
    if range.contains(&value) {
        return Ok(());
    }
    Err(Error::input(
        format!("`{key}` cannot be {value}"),
        format!("set it between {} and {}", range.start(), range.end()),
    ))
}

/// A program and its arguments: a list, or one string that is split as a shell would split it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "CommandForm")]
pub struct CommandLine(pub Vec<String>);

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a command, such as [\"python3\", \"main.py\"]")]
enum CommandForm {
    Words(Vec<String>),
    Line(String),
}

impl TryFrom<CommandForm> for CommandLine {
    type Error = &'static str;

    fn try_from(written: CommandForm) -> Result<Self, Self::Error> {
        let words = match written {
            CommandForm::Words(words) => words,
            CommandForm::Line(line) => {
                // A command that is pasted from a web page can hold no-break spaces.
                shlex::split(&line.replace('\u{a0}', " "))
                    .ok_or("the command has a quote that is not closed")?
            }
        };
        if words.first().is_none_or(String::is_empty)
            || words.iter().any(|word| word.contains('\0'))
        {
            return Err("the command must name a program, in plain text");
        }
        Ok(Self(words))
    }
}

/// Year first, since 01/02/2026 is two different days.
pub fn date(written: &str) -> Result<Date> {
    let day = written.trim().split(['T', ' ']).next().unwrap_or_default();
    let read = |format| Date::strptime(format, day.replace(['/', '.'], "-")).ok();
    read("%Y-%m-%d").or_else(|| read("%Y%m%d")).filter(|date| date.year() >= 1000).ok_or_else(
        || {
            Error::input(
                format!("`{}` is not a date with the year first", text::one_line(written, 50)),
                "write it as 2026-06-03",
            )
        },
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_date_is_read_in_any_spelling_that_has_one_meaning() {
        for written in ["2026-06-03", " 2026/6/3", "2026.06.03", "20260603", "2026-06-03T09:00:00Z"]
        {
            assert_eq!(date(written).unwrap(), Date::constant(2026, 6, 3), "{written}");
        }
        for written in ["03/06/2026", "26-06-03", "2026-02-30", "June", ""] {
            assert!(date(written).is_err(), "{written}");
        }
    }
}
