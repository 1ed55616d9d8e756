//! What may be asked of a registry: a name and versions, and never an address, a path or an option.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use joust_core::{Error, Result, text};
use regex::Regex;

use crate::python::normal;

/// A name, with any extras, versions and marker. It can hold no address, path or option.
static REQUIREMENT: LazyLock<Regex> = LazyLock::new(|| {
    let versions = r"\(?(?:[<>=!~]=?=?[ \t]*[0-9][0-9A-Za-z.*+!_-]*[ \t,]*)*\)?";
    let pattern = format!(
        r"^([A-Za-z0-9][A-Za-z0-9._-]*)[ \t]*(?:\[[A-Za-z0-9._, -]*\])?[ \t]*{versions}[ \t]*(?:;(.+))?$"
    );
    Regex::new(&pattern).expect("the pattern is valid")
});

/// Version ranges by name.
pub type Specs = BTreeMap<String, String>;

/// Of the package that a requirement asks a registry for.
pub fn name_of(requirement: &str) -> Result<String> {
    let is_marker = |marker: regex::Match| {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || " _.'\"<>=!~()*-".contains(c);
        marker.as_str().chars().all(is_plain) && !marker.as_str().contains(" -")
    };
    let is_file = |name: &str| {
        [".whl", ".zip", ".gz", ".tgz", ".tar", ".bz2", ".xz"].iter().any(|it| name.ends_with(it))
    };
    let found = REQUIREMENT.captures(requirement);
    let found = found.filter(|found| found.get(2).is_none_or(is_marker) && !is_file(&found[1]));
    found.map(|found| normal(&found[1])).ok_or_else(|| not_a_release(requirement))
}

pub fn not_a_release(wanted: &str) -> Error {
    // An address may hold a password.
    let wanted = wanted.split("://").next().unwrap_or(wanted);
    Error::input(
        format!("`{}` is not a release on the operator's registry", text::one_line(wanted, 100)),
        "give a name and a version, with no address, path or option",
    )
}

pub fn unhashed(name: &str) -> Error {
    let message = format!("`{}` has no hash", text::one_line(name, 100));
    Error::input(message, "take it from a registry that gives its files' hashes")
}

pub fn is_name(name: &str) -> bool {
    let is_word = |word: &str| {
        word.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_')
            && word.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
    };
    match name.strip_prefix('@') {
        Some(scoped) => {
            scoped.split_once('/').is_some_and(|(scope, name)| is_word(scope) && is_word(name))
        }
        None => is_word(name),
    }
}

pub fn check_specs<'a>(specs: impl IntoIterator<Item = (&'a String, &'a String)>) -> Result<()> {
    specs.into_iter().try_for_each(|(name, spec)| match is_name(name) {
        true => check_spec(name, spec),
        false => Err(not_a_release(name)),
    })
}

/// npm takes anything with a `:` or a `/` for an address, and so an archive's name for a file.
pub fn check_spec(name: &str, spec: &str) -> Result<()> {
    let aliased = spec.strip_prefix("npm:").map(|alias| match alias.rsplit_once('@') {
        Some((name, range)) if !name.is_empty() => (name, range),
        _ => (alias, ""),
    });
    let range = aliased.map_or(spec, |(_, range)| range).trim().to_lowercase();
    let is_file =
        range.starts_with('.') || [".tgz", ".tar", ".gz"].iter().any(|it| range.ends_with(it));
    if aliased.is_none_or(|(name, _)| is_name(name))
        && !is_file
        && !range.contains([':', '/', '\\', '@'])
    {
        return Ok(());
    }
    Err(not_a_release(&format!("{name}@{spec}")))
}
