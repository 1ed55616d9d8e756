//! Fields that several formats have.

use std::path::Path;

use joust_core::{Error, Result, text};

pub fn commit(written: &str) -> Result<String> {
    let commit = written.trim().to_ascii_lowercase();
    if commit.len() != 40 || !commit.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        let message =
            format!("base_commit `{}` is not a full commit id", text::one_line(&commit, 50));
        return Err(Error::input(message, "give all 40 digits, as `git rev-parse` prints them"));
    }
    Ok(commit)
}

/// A relative path is taken from `folder`.
pub fn url(written: &str, folder: &Path) -> Result<String> {
    let url = match written.trim() {
        url if url.contains(':') => url.to_owned(),
        path => folder.join(path).display().to_string(),
    };
    // The ledger and error messages repeat the address.
    if url
        .strip_prefix("http")
        .and_then(|rest| rest.split('/').nth(2))
        .is_some_and(|host| host.contains('@'))
    {
        return Err(Error::input(
            "repo_url holds a user name or password",
            "remove it, and let a git credential helper supply it",
        ));
    }
    Ok(url)
}

/// A time with no zone, or a bare date, is taken as UTC.
pub fn time(text: &str) -> Result<jiff::Timestamp> {
    // Parquet's reader puts a space before the offset.
    let text = &text.trim().replace(" +", "+");
    let in_utc = |_| jiff::tz::Offset::UTC.to_timestamp(text.parse()?);
    text.parse().or_else(in_utc).map_err(|_: jiff::Error| {
        Error::input(
            format!("merged_at `{}` is not an ISO date", text::one_line(text, 50)),
            "write it as 2026-06-03 or 2026-06-03T12:00:00Z",
        )
    })
}

/// The first line is the title.
pub fn title_and_body(issue: &str) -> Result<(String, String)> {
    let issue = issue.trim().replace("\r\n", "\n").replace('\r', "\n");
    let (title, body) = issue.split_once('\n').unwrap_or((&issue, ""));
    if title.is_empty() {
        return Err(Error::input("it is empty", "write a title, then what is wrong"));
    }
    // An underlined heading leaves its line behind.
    let body = body.trim_start_matches('=').trim_start_matches('\n');
    Ok((title.trim_start_matches('#').trim().to_owned(), body.to_owned()))
}
