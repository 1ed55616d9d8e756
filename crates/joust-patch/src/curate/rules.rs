//! What a change must be, to be worth running. Each rule gives its reason.

use std::sync::LazyLock;

use joust_core::text;
use joust_forge::Repo;
use regex::Regex;

use super::outline::{Role, TouchedFile};

pub const MOST_CONTEXT_FILES: usize = 15;
pub const SHORTEST_TEXT: usize = 50;
/// Tests in these folders need a running server.
const SERVER_TESTS: [&str; 3] = ["test_http_api/", "test_web_api/", "test_sdk_api/"];
/// A shorter line of code can turn up in a text by chance.
const SHORTEST_TELLING_LINE: usize = 20;

/// The first issue of its own repository that a pull request says it closes.
pub fn linked_issue(text: &str, repo: &Repo) -> Option<u64> {
    static PATTERNS: LazyLock<[Regex; 3]> = LazyLock::new(|| {
        [
            r"(?s)<!--.*?-->",
            r"(?ix) \b (?: fix(?:e[sd])? | close[sd]? | resolve[sd]? ) :? \s+
                (?: (?<repo>[\w.-]+/[\w.-]+)? \# | https?://\S*?/(?<linked>[\w.-]+/[\w.-]+)/issues/ )
                (?<number>[0-9]+) \b",
            r"\bPR\s+#(?<number>[0-9]+)\b",
        ]
        .map(|pattern| Regex::new(pattern).expect("the pattern is valid"))
    });
    let [comment, patterns @ ..] = &*PATTERNS;
    // A template's comments hold examples.
    let text = comment.replace_all(text, "");
    patterns.iter().flat_map(|pattern| pattern.captures_iter(&text)).find_map(|link| {
        let named = link.name("repo").or(link.name("linked"));
        let is_own = named.is_none_or(|name| name.as_str().eq_ignore_ascii_case(repo.as_str()));
        link["number"].parse().ok().filter(|_| is_own)
    })
}

pub fn check_diff(files: &[TouchedFile]) -> Result<(), String> {
    let needs_server =
        |file: &&TouchedFile| SERVER_TESTS.iter().any(|name| file.path.contains(name));
    if !files.iter().any(TouchedFile::has_tests) {
        Err("it changes no test".to_owned())
    } else if !files.iter().any(|file| file.role == Role::Source) {
        Err("it changes only tests, documentation or the changelog".to_owned())
    } else if let Some(file) = files.iter().find(needs_server) {
        Err(format!("its tests need a running server: {}", text::one_line(file.path, 200)))
    } else {
        Ok(())
    }
}

/// The fix's new lines that nobody would write by chance, without their white space.
pub fn telling_lines(files: &[TouchedFile]) -> Vec<String> {
    let sources = files.iter().filter(|file| file.role == Role::Source);
    let new = sources.flat_map(TouchedFile::new_lines).map(squeezed);
    new.filter(|line| line.len() >= SHORTEST_TELLING_LINE).collect()
}

/// Whether a text holds most of the fix, so that an agent need only copy it.
pub fn quotes_fix(text: &str, files: &[TouchedFile]) -> bool {
    let text = squeezed(text);
    let lines = telling_lines(files);
    2 * lines.iter().filter(|line| text.contains(line.as_str())).count() > lines.len()
}

pub fn squeezed(text: &str) -> String {
    text.split_whitespace().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_link_is_found_as_people_write_it() {
        let repo = "o/n".parse().unwrap();
        for text in [
            "Fixes #7",
            "CLOSED: #7, fixes #8",
            "see PR #3.\r\nresolves O/N#7",
            "<!-- fixes #1 -->\nfix https://github.com/o/n/issues/7",
            "fixes other/repo#1 and closes #7",
            "PR #7 broke this",
        ] {
            assert_eq!(linked_issue(text, &repo), Some(7), "{text}");
        }
        for text in ["see #7", "prefixes #7", "fixes https://h/a/b/issues/7", "fixes #7a"] {
            assert_eq!(linked_issue(text, &repo), None, "{text}");
        }
    }
}
