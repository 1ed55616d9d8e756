//! Another value for a literal or a name: one that looks as real, and that its test does not have.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::LazyLock;

use fastrand::Rng;
use regex::Regex;

use super::inversion::Replacement;
use super::source::{Kind, Source, Span};
use crate::language::Language;

/// For a file whose own strings have too few words.
const WORDS: &str = "first last name value item empty other default next main text list key data";
/// Errors that cover others, so that raising one of those would not rule them out.
const GENERAL_ERRORS: [&str; 6] =
    ["Exception", "BaseException", "Error", "StandardError", "RuntimeException", "Throwable"];

/// An escape or a placeholder, which is passed over, or else a word or a number.
static PIECE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r"\\(?:x\w\w|u\w{4}|\d+|.)|\{[^{}\s]*\}|\[\.\.\]|%\w|\[\d+(?:;\d+)*m|([A-Za-z]+|\d{1,15})",
    )
    .expect("the pattern is valid")
});

/// The words and numbers in `bytes` of `text`.
pub fn pieces(text: &str, bytes: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let found = PIECE.captures_iter(&text[bytes.clone()]).filter_map(|found| found.get(1));
    found.map(move |piece| bytes.start + piece.start()..bytes.start + piece.end())
}

/// What a test's new values are taken from.
pub struct Vocabulary<'a> {
    words: Vec<&'a str>,
    /// The test's own words and numbers, in lower case.
    taken: BTreeSet<String>,
}

impl<'a> Vocabulary<'a> {
    /// `strings` are the file's, and `test` is the text around the value to change.
    pub fn new(
        text: &'a str,
        strings: impl Iterator<Item = Range<usize>>,
        test: Range<usize>,
    ) -> Self {
        let words = strings.flat_map(|bytes| pieces(text, bytes)).map(|piece| &text[piece]);
        let words = BTreeSet::from_iter(words.filter(|word| word.starts_with(char::is_alphabetic)));
        let taken = pieces(text, test).map(|piece| text[piece].to_lowercase()).collect();
        Self { words: words.into_iter().collect(), taken }
    }

    pub fn other_than(&self, piece: &str, rng: &mut Rng) -> Option<String> {
        let is_free = |new: &String| !self.taken.contains(&new.to_lowercase());
        if let Ok(number) = piece.parse::<u64>() {
            let sign = if rng.bool() { 1 } else { -1 };
            let near = (1..100).flat_map(|step| [sign * step, -sign * step]);
            let spelled = |new: u64| {
                if piece.starts_with('0') {
                    format!("{new:00$}", piece.len())
                } else {
                    new.to_string()
                }
            };
            return near
                .filter_map(|step| number.checked_add_signed(step))
                .map(spelled)
                .find(is_free);
        }
        let letters = Vec::from_iter(('a'..='z').map(String::from));
        let is_like = |word: &&str| word.len() > 1 && word.len().abs_diff(piece.len().max(3)) <= 2;
        let choices = [
            letters.iter().map(String::as_str).filter(|_| piece.len() == 1).collect(),
            Vec::from_iter(self.words.iter().copied().filter(is_like)),
            WORDS.split(' ').collect(),
        ];
        choices.into_iter().find_map(|mut words: Vec<&str>| {
            rng.shuffle(&mut words);
            words.into_iter().map(|word| cased_like(piece, word)).find(is_free)
        })
    }
}

fn cased_like(model: &str, word: &str) -> String {
    let word = word.to_lowercase();
    match model.bytes().filter(u8::is_ascii_uppercase).count() {
        0 => word,
        capitals if capitals == model.len() => word.to_uppercase(),
        _ => word[..1].to_uppercase() + &word[1..],
    }
}

impl<'a> Source<'a> {
    /// What is between a string's quotes.
    pub fn content(&self, at: usize) -> Range<usize> {
        let text = self.word(at);
        let start = self.tokens[at].node.start_byte();
        let Some(open) = text.find(['"', '\'', '`', '/', ':']) else { return start..start };
        let quote = &text[open..=open];
        let close = text.rfind(quote).filter(|&close| close > open).unwrap_or(text.len());
        start + open + 1..start + close
    }

    pub fn vocabulary(&self, test: &Span) -> Vocabulary<'a> {
        let strings = (0..self.tokens.len()).filter(|&at| self.tokens[at].kind == Kind::String);
        Vocabulary::new(self.text, strings.map(|at| self.content(at)), self.bytes(test))
    }

    /// Changes a part of the literal for which `is_new` holds.
    pub fn other_literal(
        &self,
        at: usize,
        is_new: impl Fn(&Range<usize>) -> bool,
        vocabulary: &Vocabulary,
        rng: &mut Rng,
    ) -> Option<Replacement> {
        let token = &self.tokens[at];
        let whole = token.node.byte_range();
        let flipped = [("true", "false"), ("false", "true"), ("True", "False"), ("False", "True")];
        let bytes = match token.kind {
            Kind::String if self.content(at).is_empty() => Some(self.content(at)),
            Kind::String => {
                rng.choice(Vec::from_iter(pieces(self.text, self.content(at)).filter(&is_new)))
            }
            Kind::Number if token.text.starts_with("0x") => pieces(self.text, whole).nth(2),
            Kind::Number => pieces(self.text, whole).next(),
            _ => {
                let (_, other) = flipped.iter().find(|(own, _)| *own == token.text)?;
                return is_new(&whole)
                    .then(|| Replacement { bytes: whole, text: (*other).to_owned() });
            }
        };
        let bytes = bytes.filter(is_new)?;
        Some(Replacement { text: vocabulary.other_than(&self.text[bytes.clone()], rng)?, bytes })
    }

    /// Another error of the language's own, or another member of the same type that the file names.
    pub fn other_name(&self, path: &Span, rng: &mut Rng) -> Option<Replacement> {
        // Java names a type by `Type.class`.
        let end = if self.before(path.end) == "class" { path.end - 2 } else { path.end };
        let name = self.word(end.checked_sub(1)?);
        if GENERAL_ERRORS.contains(&name) {
            return None;
        } else if end < path.start + 3
            || ["Error", "Exception", "Warning"].iter().any(|it| name.ends_with(it))
        {
            let errors: &[&str] = match self.language {
                _ if name.ends_with("Warning") => &["FutureWarning", "RuntimeWarning"],
                _ if !name.starts_with(char::is_uppercase) => &[],
                Language::Python => &["ValueError", "TypeError", "AttributeError"],
                Language::TypeScript => &["TypeError", "RangeError", "SyntaxError"],
                Language::Jvm => &["IllegalArgumentException", "IllegalStateException"],
                Language::Ruby => &["ArgumentError", "TypeError"],
                Language::Rust | Language::Go => &[],
            };
            let other =
                rng.choice(Vec::from_iter(errors.iter().filter(|other| **other != name)))?;
            return Some(Replacement {
                bytes: self.bytes(&(path.start..end)),
                text: (*other).to_owned(),
            });
        }
        let owner = Some(self.word(end - 3)).filter(|it| it.starts_with(char::is_uppercase))?;
        let members = (2..self.tokens.len())
            .filter(|&at| self.word(at - 2) == owner && self.before(at) == self.word(end - 2))
            .map(|at| self.word(at));
        let others = members.filter(|it| *it != name && it.starts_with(char::is_uppercase));
        let other = rng.choice(BTreeSet::from_iter(others))?;
        Some(Replacement { bytes: self.bytes(&(end - 1..end)), text: other.to_owned() })
    }
}
