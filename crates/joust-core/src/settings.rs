//! Reads settings that people write, with errors that name the key and the fix.

use std::{fmt::Display, ops::RangeInclusive};

use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{Error, Result};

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
#[serde(try_from = "Written")]
pub struct CommandLine(pub Vec<String>);

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a command, such as [\"python3\", \"main.py\"]")]
enum Written {
    Words(Vec<String>),
    Line(String),
}

impl TryFrom<Written> for CommandLine {
    type Error = &'static str;

    fn try_from(written: Written) -> Result<Self, Self::Error> {
        let words = match written {
            Written::Words(words) => words,
            Written::Line(line) => {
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
