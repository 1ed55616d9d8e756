//! Makes an assertion assert the opposite, for tests with no literal to change.

use std::ops::Range;

use super::source::{Source, Span};
use super::words::{COMPARISONS, CONNECTIVES, plain_name};
use crate::language::Language;

/// New text for some bytes of a file.
#[derive(Clone)]
pub struct Replacement {
    pub bytes: Range<usize>,
    pub text: String,
}

const OPERATORS: &str = "==/!= ===/!== </>= >/<=";
const NAMES: &str = "assertTrue/assertFalse assertEqual/assertNotEqual assertIn/assertNotIn \
    assertEquals/assertNotEquals assertIs/assertIsNot assertIsNone/assertIsNotNone \
    assertIsInstance/assertNotIsInstance assertRegex/assertNotRegex assertNull/assertNotNull \
    assertGreater/assertLessEqual assertLess/assertGreaterEqual assertSame/assertNotSame \
    assertAlmostEqual/assertNotAlmostEqual assert_called_once/assert_not_called \
    assert_called/assert_not_called assert_eq/assert_ne isTrue/isFalse isNull/isNotNull \
    isEqualTo/isNotEqualTo isEmpty/isNotEmpty isSameAs/isNotSameAs True/False Nil/NotNil \
    Error/NoError Equal/NotEqual Contains/NotContains Empty/NotEmpty Panics/NotPanics \
    toBeDefined/toBeUndefined toBeTruthy/toBeFalsy to/not_to to/to_not equal/notEqual \
    strictEqual/notStrictEqual deepEqual/notDeepEqual deepStrictEqual/notDeepStrictEqual \
    true/false truthy/falsy ok/notOk is/not throws/notThrows throws/doesNotThrow";

fn opposite(pairs: &'static str, word: &str) -> Option<&'static str> {
    pairs.split_whitespace().filter_map(|pair| pair.split_once('/')).find_map(|(one, other)| {
        [(one, other), (other, one)].into_iter().find(|(from, _)| *from == word).map(|(_, to)| to)
    })
}

fn replace(source: &Source, span: Span, text: impl Into<String>) -> Replacement {
    Replacement { bytes: source.bytes(&span), text: text.into() }
}

/// As a person would write it: `a != b`, and not `not (a == b)`.
pub fn negated(source: &Source, condition: &Span) -> Replacement {
    let Span { start, end } = *condition;
    let not = if source.language == Language::Python { "not " } else { "!" };
    let places = |words: &[&str]| {
        Vec::from_iter(source.top_level(condition).filter(|&at| words.contains(&source.word(at))))
    };
    let whole = source.spelled(condition);
    let comparisons = places(&COMPARISONS);
    let is_compound = !places(&CONNECTIVES).is_empty() || comparisons.len() > 1;
    let Some(&at) = comparisons.first().filter(|_| !is_compound) else {
        let text = match whole.strip_prefix(not) {
            _ if is_compound || !places(&["instanceof", "if"]).is_empty() => {
                format!("{not}({whole})")
            }
            Some(positive) => positive.to_owned(),
            None => format!("{not}{whole}"),
        };
        return replace(source, start..end, text);
    };
    match source.word(at) {
        "in" if source.before(at) == "not" => replace(source, at - 1..at + 1, "in"),
        "is" if source.word(at + 1) == "not" => replace(source, at..at + 2, "is"),
        "in" => replace(source, at..at + 1, "not in"),
        "is" => replace(source, at..at + 1, "is not"),
        operator => replace(source, at..at + 1, opposite(OPERATORS, operator).unwrap_or(operator)),
    }
}

/// Of the call whose name is `at`. The first may not compile, where it must be imported by name.
pub fn of_call(source: &Source, at: usize, chain: &Span, first: Option<&Span>) -> Vec<Replacement> {
    let name = source.word(at);
    let renamed = |name: String| replace(source, at..at + 1, name);
    let mut inversions = Vec::from_iter(opposite(NAMES, name).map(|it| renamed(it.to_owned())));
    match source.language {
        Language::Ruby => {
            let swapped = [("assert", "refute"), ("refute", "assert")]
                .into_iter()
                .find_map(|(from, to)| Some(format!("{to}{}", name.strip_prefix(from)?)));
            inversions.extend(swapped.filter(|name| name != "refute_raises").map(renamed));
        }
        Language::TypeScript if name.starts_with("to") && !chain.is_empty() => {
            inversions.push(match source.word(at - 2) {
                "not" => replace(source, at - 2..at + 1, name),
                _ => renamed(format!("not.{name}")),
            });
        }
        _ => {
            let takes_condition =
                ["assert", "asserttrue", "assertfalse", "ok"].contains(&&*plain_name(name));
            inversions.extend(first.filter(|_| takes_condition).map(|it| negated(source, it)));
        }
    }
    inversions
}
