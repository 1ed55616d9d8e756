//! An issue's text for a change that has none. Its author wrote after the fix, and may tell it.

use std::collections::{BTreeSet, HashSet};
use std::sync::LazyLock;

use joust_core::{Result, text};
use regex::Regex;

use super::outline::{self, Role, TouchedFile};
use super::rules;
use super::unguessable::{self, InBase};

const MOST_CHARACTERS: usize = 8000;
const MOST_NAMES: usize = 40;
/// A line such as "Handle empty zstd responses" is enough, with the names that the tests use.
pub const SHORTEST: usize = 25;
/// A shorter text gets up to `MOST_OF_MANUAL` characters of what the change adds to the manual.
const AMPLE: usize = 120;
const MOST_OF_MANUAL: usize = 1000;

macro_rules! pattern {
    ($name:ident = $text:expr) => {
        static $name: LazyLock<Regex> =
            LazyLock::new(|| Regex::new($text).expect("the pattern is valid"));
    };
}

pattern!(CODE = r"(?ms)^[ \t]*```.*?(?:^[ \t]*```|\z)|^diff --git .*\z");
pattern!(
    BOOKKEEPING = r"(?mix)
        ^ (?: [a-z]+(?:-[a-z]+)*-(?:by|on|id) | refs? ) : .* $
        | ^ (?: Merge\ (?:pull\ request|branch|remote) | See\ merge\ request | \#\ Conflicts: | \#\t ) .* $
        | ^ \(cherry\ picked .* $ | ^ This\ reverts\ commit .* $
        | ^ \#+ \s .* $ | ^ (?: .* \n )? [-=~^*+]{3,} \s* $
        | ^ \W* v? [0-9]+ (?: \.\w+ )+ \W* (?: unreleased | [0-9][0-9/.-]+ )? \W* $
        | ^ \W* (?: Features? | Bug\ ?fixes | Fixe[sd] | Added | Changed | Other\ changes | Deprecations? | Improvements ) \W* $
        | ^ (?: Unreleased | (?: Released | Version ) \ [0-9]\S* (?: \ released .* )? ) \s* $"
);
// A number or a link leads to the pull request, and so to the fix.
pattern!(
    REFERENCE = r"(?ix)
        \s* -? \s* (?: \b by \s+ )? \[ @[^\]]* \] \( \S* \) | \b Thanks \b [^.]* (?: @\w | [{:]user ) [^.]* \.? |
        ,? \s* (?: \b (?: fix(?:e[sd])? | clos(?:e[sd]?|ing) | resolve[sd]? | refs? | see | by | in | and ) :? \s* )?
        (?: \[? (?:[\w.-]+/[\w.-]+)? \#[0-9]+ \b (?:\]\(\S*\))?
          | [{:] (?:issue|pr|user|ghsa) [}:] `[^`]*`
          | <? https?://\S*/(?:pulls?|issues|commit|discussions|merge_requests)/\w[^\s)]* )"
);
pattern!(ROLE = r"[{:][a-z]+[}:]`");
pattern!(SENTENCE = r"(?s)\S.*?(?:[.!?]\s|\z)");
pattern!(NAME = r"\b(?:\w*_\w+|\w*[a-z][A-Z]\w*)\b");
pattern!(WORD = r"\w+");

/// A title and a body from the change's own words, or `None` if too little of them is left.
pub fn write(
    messages: &[String],
    files: &[TouchedFile],
    in_base: InBase,
) -> Result<Option<(String, String)>> {
    // A changelog tells users what is different; a message tells maintainers how it was done.
    let mut kept = without_the_fix(&outline::added(files, Role::Changelog), true, files, in_base)?;
    if length(&kept) < SHORTEST {
        kept = without_the_fix(&messages.join("\n\n"), false, files, in_base)?;
    }
    if length(&kept) < AMPLE {
        for paragraph in
            without_the_fix(&outline::added(files, Role::Documentation), true, files, in_base)?
        {
            if length(&kept) < MOST_OF_MANUAL
                && length(std::slice::from_ref(&paragraph)) >= rules::SHORTEST_TEXT
            {
                kept.push(paragraph);
            }
        }
    }
    if length(&kept) < SHORTEST {
        return Ok(None);
    }
    let (title, body) = join(&kept);
    let body = unguessable::stated(body, files, in_base)?;
    Ok(Some((title, format!("Change the project so that this describes it:\n\n{body}"))))
}

/// As `write`, from an issue that a model wrote, whose first line is its title.
pub fn of_issue(
    issue: &str,
    files: &[TouchedFile],
    in_base: InBase,
) -> Result<Option<(String, String)>> {
    let issue = issue.trim().trim_start_matches(['#', ' ']).replacen('\n', "\n\n", 1);
    let kept = without_the_fix(&issue, false, files, in_base)?;
    if length(&kept) < rules::SHORTEST_TEXT {
        return Ok(None);
    }
    let (title, body) = join(&kept);
    Ok(Some((title, unguessable::stated(body, files, in_base)?)))
}

fn length(paragraphs: &[Vec<String>]) -> usize {
    paragraphs.iter().flatten().map(|sentence| sentence.chars().count() + 1).sum()
}

/// Its first sentence, and the whole.
fn join(paragraphs: &[Vec<String>]) -> (String, String) {
    let body = Vec::from_iter(paragraphs.iter().map(|sentences| sentences.join(" "))).join("\n\n");
    (text::one_line(paragraphs[0][0].trim_end_matches('.'), 120), body)
}

/// Each paragraph's sentences that do not give the fix away. One that `is_for_users` is kept with
/// a gap in the place of a secret.
fn without_the_fix(
    written: &str,
    is_for_users: bool,
    files: &[TouchedFile],
    in_base: InBase,
) -> Result<Vec<Vec<String>>> {
    let fix = outline::added(files, Role::Source);
    let tests = outline::added(files, Role::Test);
    let [in_fix, in_tests] = [&fix, &tests]
        .map(|text| HashSet::<_>::from_iter(WORD.find_iter(text).map(|w| w.as_str())));
    let is_new = |names: BTreeSet<&str>| -> Result<Vec<String>> {
        let names = Vec::from_iter(names.into_iter().take(MOST_NAMES));
        let old = in_base(&names)?;
        Ok(names.into_iter().filter(|name| !old.contains(*name)).map(str::to_owned).collect())
    };
    let sources = files.iter().filter(|file| file.role == Role::Source);
    let file_names = sources.filter_map(|file| file.path.rsplit('/').next());
    let file_names = file_names.filter(|name| name.contains('.')).map(str::to_owned);
    let lines = rules::telling_lines(files);

    let paragraphs = paragraphs(written);
    let names = paragraphs.iter().flat_map(|text| NAME.find_iter(text).map(|it| it.as_str()));
    let (private, inner): (BTreeSet<_>, _) = names
        .filter(|name| in_fix.contains(name) && !in_tests.contains(name))
        .partition(|name| name.starts_with('_') && !name.ends_with("__"));
    let mut secrets = is_new(inner)?;
    secrets.extend(private.into_iter().map(str::to_owned).chain(file_names.clone()));
    let safe = |sentence: &str| {
        let squeezed = rules::squeezed(sentence);
        let masked = secrets.iter().fold(sentence.to_owned(), |it, name| it.replace(name, "…"));
        let is_kept = WORD.find_iter(&masked).nth(1).is_some()
            && (is_for_users || masked == sentence)
            && !lines.iter().any(|line| squeezed.contains(line));
        is_kept.then_some(masked)
    };
    let mut kept = Vec::new();
    let mut said = HashSet::new();
    for paragraph in &paragraphs {
        let sentences = SENTENCE.find_iter(paragraph).filter_map(|it| safe(it.as_str().trim()));
        let sentences = Vec::from_iter(sentences.filter(|it| said.insert(it.to_lowercase())));
        kept.extend(Some(sentences).filter(|sentences| !sentences.is_empty()));
    }
    Ok(kept)
}

/// The prose alone, with each paragraph or item of a list on one line.
fn paragraphs(written: &str) -> Vec<String> {
    let written = &written[..written.floor_char_boundary(MOST_CHARACTERS)].replace("\r\n", "\n");
    let prose = BOOKKEEPING.replace_all(&CODE.replace_all(written, ""), "").into_owned();
    let mut paragraphs = vec![String::new()];
    for line in prose.lines().map(str::trim) {
        let item = line.strip_prefix(['-', '*']).and_then(|rest| rest.strip_prefix(' '));
        if line.is_empty() || item.is_some() {
            paragraphs.push(String::new());
        }
        paragraphs.last_mut().into_iter().for_each(|last| {
            *last += item.unwrap_or(line).trim_start();
            last.push(' ');
        });
    }
    let plain = |text: &String| {
        ROLE.replace_all(&REFERENCE.replace_all(text, "").replace(" ()", ""), "`").into_owned()
    };
    paragraphs.iter().map(plain).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const DIFF: &str = "\
diff --git a/shop/cart.py b/shop/cart.py
@@
+def split_bill(total, people):
+    return _share(round_up_cents(total), people) + tip_rate
diff --git a/tests/test_cart.py b/tests/test_cart.py
@@
+    assert split_bill(10, 3) == 4
";

    fn body(message: &str, diff: &str) -> Option<String> {
        let in_base = |_: &[&str]| Ok(HashSet::from(["tip_rate".to_owned()]));
        let written = write(&[message.to_owned()], &outline::files(diff), &in_base).unwrap();
        written.map(|(_, body)| body.split_once("\n\n").unwrap().1.to_owned())
    }

    #[test]
    fn what_tells_the_fix_is_left_out_and_what_the_tests_need_is_added() {
        let message = "\
Split bills fairly (#12)

A bill of 10 among 3 left
a cent unpaid. Add round_up_cents for that. It is in cart.py. Call `_share` after.
The tip_rate still applies. Write def split_bill(total, people): and so on.

```
anything in a fence
```
Fixes #7, see https://github.com/o/n/pull/12
Co-authored-by: A <a@localhost>";
        assert_eq!(
            body(message, DIFF).unwrap(),
            "Split bills fairly\n\nA bill of 10 among 3 left a cent unpaid. The tip_rate still \
             applies.\n\nThe tests use these new names: `split_bill`."
        );
        assert_eq!(
            body("Use round_up_cents when a bill is split among several people", DIFF),
            None
        );
    }

    #[test]
    fn a_changelog_entry_is_preferred_to_the_message() {
        let diff = format!(
            "{DIFF}diff --git a/CHANGES.rst b/CHANGES.rst\n@@\n\
             +-   :func:`split_bill` no longer leaves a cent unpaid when the\n\
             +    total does not divide, by `_share`. :issue:`7` :pr:`12`\n"
        );
        assert_eq!(
            body("Round the total up before dividing it among all of the people", &diff).unwrap(),
            "`split_bill` no longer leaves a cent unpaid when the total does not divide, by `…`."
        );
    }

    #[test]
    fn an_entry_is_found_in_a_fragment_and_under_any_heading() {
        for (file, heading) in [
            ("changelog.d/12.change.md", ""),
            ("CHANGELOG.rst", "+3.21.0 (unreleased)\n+*******************\n+\n+Bug fixes:\n+\n"),
            ("History.md", "+5.1.0 / 2025-03-31\n+\n"),
        ] {
            let diff = format!(
                "{DIFF}diff --git a/{file} b/{file}\n@@\n{heading}+- `split_bill` leaves no cent unpaid.\n"
            );
            assert_eq!(
                body("Add missing import", &diff).unwrap(),
                "`split_bill` leaves no cent unpaid."
            );
        }
    }
}
