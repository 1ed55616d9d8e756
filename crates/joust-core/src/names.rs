//! Names that are safe in a path, a table and a URL.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{Error, Result, text};

fn check(name: &str, what: &str, longest: usize) -> Result<()> {
    let allowed = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
    if name.len() <= longest
        && name.chars().all(allowed)
        && !name.is_empty()
        && !name.starts_with(['.', '-'])
    {
        return Ok(());
    }
    Err(Error::input(
        format!("`{}` is not a valid {what}", text::one_line(name, 80)),
        format!(
            "use 1 to {longest} letters, digits, `_`, `-` or `.`, not starting with `-` or `.`"
        ),
    ))
}

macro_rules! name {
    ($(#[$doc:meta])* $type:ident, $what:literal, $longest:literal) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(try_from = "String")]
        pub struct $type(String);

        impl $type {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl FromStr for $type {
            type Err = Error;

            fn from_str(name: &str) -> Result<Self> {
                check(name, $what, $longest).map(|()| Self(name.to_owned()))
            }
        }

        impl TryFrom<String> for $type {
            type Error = String;

            fn try_from(name: String) -> Result<Self, String> {
                name.parse().map_err(|error: Error| error.with_fix())
            }
        }

        impl fmt::Display for $type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }
    };
}

name!(
    /// Opaque: `930` and `0930` are different problems.
    ProblemId, "problem id", 160
);
name!(LaneName, "lane name", 64);
name!(Author, "author name", 64);
name!(
    /// The author's name and a count of their entries: `ada-2`.
    EntryId, "entry id", 96
);

name!(
    /// What its author calls a bundle, usually `<login>-YYYYMMDD-NN`.
    SubmissionId, "submission id", 96
);

impl Author {
    /// Forges ignore the letter case of a login, so `Ada` and `ada` are one author.
    pub fn key(&self) -> String {
        self.0.to_ascii_lowercase()
    }

    pub fn is(&self, other: &Self) -> bool {
        self.0.eq_ignore_ascii_case(&other.0)
    }
}

/// A pack's version changes whenever the same answer could get another grade.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PackId {
    pub name: String,
    pub version: u32,
}
