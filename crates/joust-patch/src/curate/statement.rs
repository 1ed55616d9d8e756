//! An issue's text for a change that has none. Its author wrote after the fix, and may tell it.

use std::collections::{BTreeSet, HashSet};
use std::sync::LazyLock;

use joust_core::{Result, text};
use regex::Regex;

use super::outline::{Role, TouchedFile};
use super::rules;

const MOST_CHARACTERS: usize = 8000;
const MOST_NAMES: usize = 40;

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
        | ^ \#+ \s .* $ | ^ (?: .* \n )? [-=~^]{3,} \s* $
        | ^ (?: Unreleased | (?: Released | Version ) \ [0-9]\S* ) \s* $"
);
// A number or a link leads to the pull request, and so to the fix.
pattern!(
    REFERENCE = r"(?ix)
        ,? \s* (?: \b (?: fix(?:e[sd])? | clos(?:e[sd]?|ing) | resolve[sd]? | refs? | see | by | in | and ) :? \s* )?
        (?: \[? (?:[\w.-]+/[\w.-]+)? \#[0-9]+ \b (?:\]\(\S*\))?
          | [{:] (?:issue|pr|user|ghsa) [}:] `[^`]*`
          | <? https?://\S*/(?:pulls?|issues|commit|discussions|merge_requests)/\w[^\s)]* )"
);
pattern!(ROLE = r"[{:][a-z]+[}:]`");
pattern!(SENTENCE = r"(?s)\S.*?(?:[.!?]\s|\z)");
pattern!(NAME = r"\b(?:\w*_\w+|\w*[a-z][A-Z]\w*)\b");
pattern!(WORD = r"\w+");
pattern!(DEFINITION = r"\b(?:def|class|fn|func|function|struct|enum|interface)\s+([A-Za-z_]\w*)");

/// A title and a body, or `None` if too little is left. `in_base` finds words in the repository.
pub fn write(
    messages: &[String],
    files: &[TouchedFile],
    in_base: &dyn Fn(&[&str]) -> Result<HashSet<String>>,
) -> Result<Option<(String, String)>> {
    let added = |role| {
        let files = files.iter().filter(|file| file.role == role);
        Vec::from_iter(files.flat_map(TouchedFile::new_lines)).join("\n")
    };
    let fix = added(Role::Source);
    let tests = added(Role::Test);
    let entry = added(Role::Changelog);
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

    // A changelog tells users what is different; a message tells maintainers how it was done.
    for (written, is_for_users) in [(entry, true), (messages.join("\n\n"), false)] {
        let paragraphs = paragraphs(&written);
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
        let mut body =
            Vec::from_iter(kept.iter().map(|sentences| sentences.join(" "))).join("\n\n");
        if body.chars().count() < rules::SHORTEST_TEXT {
            continue;
        }
        // Nobody could guess what a hidden test will call.
        let defined = DEFINITION.captures_iter(&fix).filter_map(|found| found.get(1));
        let needed = defined.map(|name| name.as_str()).filter(|name| in_tests.contains(name));
        let needed = is_new(needed.filter(|name| !body.contains(name)).collect())?;
        if !needed.is_empty() {
            body += &format!("\n\nThe tests use these new names: `{}`.", needed.join("`, `"));
        }
        let title = text::one_line(kept[0][0].trim_end_matches('.'), 120);
        return Ok(Some((
            title,
            format!("Change the project so that this describes it:\n\n{body}"),
        )));
    }
    Ok(None)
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
    use crate::curate::outline;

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
}
