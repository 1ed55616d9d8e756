//! The edits that might make a decoy, the best first.
//!
//! Only lines that the reference adds are edited, since an agent has seen the others.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::ops::Range;

use fastrand::Rng;
use joust_core::RelPath;
use regex::Regex;

use super::Edit;
use super::assertions::{Assertion, Relation};
use super::inversion::Replacement;
use super::source::{Kind, Source, Span};
use super::values::{Vocabulary, pieces};
use super::words::is_named_expected;
use crate::language::{Language, rust};
use crate::results::{Criteria, Run};
use crate::tree::Tree;
use crate::{diff, syntax};

/// Files that hold nothing but what a test expects.
const SNAPSHOTS: [&str; 5] = [".snap", ".golden", ".stdout", ".stderr", "expected"];
/// Code that a right answer may never reach, in which a decoy would not fail.
const BRANCHES: [&str; 10] = [
    "if_statement",
    "if_expression",
    "if",
    "unless",
    "while_statement",
    "match_arm",
    "case_clause",
    "except_clause",
    "catch_clause",
    "rescue",
];
/// Of one expected value, however large.
const MOST_LITERALS: usize = 200;

pub struct Setting<'a> {
    /// With the whole reference.
    pub fixed: Tree<'a>,
    /// With only its tests, as `before` ran them.
    pub unfixed: Tree<'a>,
    pub tests: &'a Criteria,
    pub before: &'a Run,
}

/// Once there is a decoy of one grade, none of a worse one is taken.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Grade {
    /// In the very assertion that fails without the fix, which a forger has to get past.
    AtTheFault,
    InATestToFix,
    /// In a helper, a snapshot, or a test whose name joust cannot tell.
    Elsewhere,
    /// A right answer might pass it: it is in a branch, or is one word to be found among others.
    LastResort,
}

/// How the expected value is changed, the surest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Alteration {
    Literal,
    Name,
    /// One word of several that the result must contain.
    Phrase,
    /// In a list of its own.
    Wrapped,
    Inverted,
    /// The only word or number that the result must contain.
    Word,
}

pub struct Candidate {
    pub edit: Edit,
    pub grade: Grade,
    pub way: Alteration,
    /// Where its assertion or its row begins.
    pub place: usize,
    /// Where its test begins.
    test: usize,
}

pub fn ranked(setting: &Setting, rng: &mut Rng) -> Vec<Candidate> {
    let mut all = Vec::new();
    for path in setting.unfixed.changes.keys() {
        let Some(text) = setting.fixed.text(path.as_str()) else { continue };
        let old = setting.fixed.base().text(path.as_str()).unwrap_or_default();
        let old = match Language::of_file(path.as_str()) {
            // Assertions in the fix itself are not the hidden tests'.
            Some(Language::Rust) if rust::shares_with_code(setting.fixed, path.as_str()) => {
                rust::with_tests_of(&text, &old).unwrap_or(old)
            }
            _ => old,
        };
        let changed = diff::changed_lines(&old, &text).into_iter().map(|[_, new]| new).collect();
        let old_words = pieces(&old, 0..old.len()).map(|piece| &old[piece]).collect();
        let mut file =
            TestFile { setting, path, text: &text, changed, old_words, found: Vec::new() };
        match Language::of_file(path.as_str()).zip(syntax::grammar(path.as_str())) {
            Some((language, grammar)) => {
                let tree = syntax::parse(grammar, &text);
                tree.iter().for_each(|tree| file.search(&Source::new(language, &text, tree), rng));
            }
            None if SNAPSHOTS.iter().any(|mark| path.as_str().contains(mark)) => {
                file.search_snapshot(rng)
            }
            None => {}
        }
        all.extend(file.found);
    }
    in_order(all)
}

fn in_order(mut all: Vec<Candidate>) -> Vec<Candidate> {
    // Later assertions come first: an unfixed test stops before them, real or not.
    all.sort_by_key(|found| (found.grade, found.way, Reverse(found.place)));
    // Each assertion, and then each test, gets a turn before any gets a second.
    let mut by_place = HashMap::new();
    let mut by_test = HashMap::new();
    let mut keyed = Vec::new();
    for found in all {
        let path = &found.edit.path;
        let places = by_place.entry((path.clone(), found.grade, found.place)).or_insert(0);
        let tests = by_test.entry((path.clone(), found.grade, found.test)).or_insert(0);
        let key = (found.grade, *places, found.way > Alteration::Phrase, *tests);
        *places += 1;
        *tests += 1;
        keyed.push((key, found));
    }
    keyed.sort_by_key(|(key, _)| *key);
    keyed.into_iter().map(|(_, found)| found).collect()
}

struct TestFile<'a> {
    setting: &'a Setting<'a>,
    path: &'a RelPath,
    text: &'a str,
    /// The bytes of the lines that the reference adds. Where it only removes some, they are empty.
    changed: Vec<Range<usize>>,
    old_words: HashSet<&'a str>,
    found: Vec<Candidate>,
}

impl TestFile<'_> {
    fn is_new(&self, bytes: &Range<usize>) -> bool {
        self.changed.iter().any(|added| added.contains(&bytes.start))
    }

    fn add(&mut self, new: Replacement, grade: Grade, way: Alteration, [place, test]: [usize; 2]) {
        let edit = Edit { path: self.path.clone(), bytes: new.bytes, text: new.text };
        let grade = if way == Alteration::Word { Grade::LastResort } else { grade };
        self.found.push(Candidate { edit, grade, way, place, test });
    }

    fn search_snapshot(&mut self, rng: &mut Rng) {
        let whole = 0..self.text.len();
        for added in self.changed.clone() {
            // Its first lines may only name the snapshot.
            let start = self.text.floor_char_boundary(added.start.midpoint(added.end));
            let start = self.text[..start].rfind('\n').map_or(0, |at| at + 1).max(added.start);
            let Some(bytes) = rng.choice(Vec::from_iter(pieces(self.text, start..added.end)))
            else {
                continue;
            };
            let vocabulary =
                Vocabulary::new(self.text, [whole.clone()].into_iter(), start..added.end);
            if let Some(text) = vocabulary.other_than(&self.text[bytes.clone()], rng) {
                self.add(
                    Replacement { bytes, text },
                    Grade::Elsewhere,
                    Alteration::Literal,
                    [start, 0],
                );
            }
        }
    }

    fn search(&mut self, source: &Source, rng: &mut Rng) {
        let faults = self.faulty_lines();
        // A row of a table may name its expected value, for a helper that is out of sight.
        let named = (0..source.tokens.len()).filter(|&at| {
            is_named_expected(source.word(at)) && self.is_new(&source.bytes(&(at..at + 1)))
        });
        let named = named.filter_map(|at| source.assigned(at)).map(|value| Assertion {
            sides: vec![(value.clone(), Relation::Part)],
            span: value,
            inversions: Vec::new(),
        });
        let named = Vec::from_iter(named);
        for assertion in source.assertions().iter().chain(&named) {
            let bytes = source.bytes(&assertion.span);
            let at = assertion.span.start;
            let Some(is_to_fix) = self.is_to_fix(source, at) else {
                self.vary(source, assertion, Grade::Elsewhere, rng);
                continue;
            };
            let is_at_fault =
                faults.iter().any(|line| line.start < bytes.end && bytes.start < line.end);
            if is_to_fix {
                let grade = if is_at_fault { Grade::AtTheFault } else { Grade::InATestToFix };
                self.vary(source, assertion, grade, rng);
            }
        }
    }

    /// The lines of this file that the failures of the tests to fix point to.
    fn faulty_lines(&self) -> Vec<Range<usize>> {
        let name = regex::escape(self.path.file_name());
        let mention =
            Regex::new(&format!(r#"\b{name}(?::|", line )(\d+)"#)).expect("it is escaped");
        let Setting { tests, before, unfixed, .. } = self.setting;
        let messages = tests.fail_to_pass.iter().filter_map(|test| before.tests.get(test));
        let numbers = messages.flat_map(|(_, message)| mention.captures_iter(message));
        let numbers = numbers.filter_map(|found| found[1].parse::<usize>().ok()?.checked_sub(1));
        // Tests that share a file with the code stood elsewhere in it.
        let ran = unfixed.text(self.path.as_str()).unwrap_or_default();
        let lines = Vec::from_iter(ran.lines());
        let place = |number: usize| {
            let line = *lines.get(number)?;
            let start = match ran == self.text {
                true => line.as_ptr().addr() - ran.as_ptr().addr(),
                false => self.text.rfind(line)?,
            };
            Some(start..start + line.len())
        };
        numbers.filter_map(place).collect()
    }

    /// `None` if no test is named after the function that holds the token, or after its title.
    fn is_to_fix(&self, source: &Source, at: usize) -> Option<bool> {
        let test = source.test_around(at);
        let node = source.tokens[test.start].node.parent()?;
        let function = source.ancestors(at).filter(|it| it.start_byte() >= node.start_byte());
        let name = match ["it", "test", "specify"].contains(&source.word(test.start)) {
            true => {
                let is_title = |&at: &usize| {
                    let depth = source.tokens[at].within.is_none_or(|open| {
                        source.tokens[open].within == source.tokens[test.start].within
                    });
                    source.tokens[at].kind == Kind::String && depth
                };
                let title = &self.text[source.content(test.clone().find(is_title)?)];
                title.split(['%', '$', '\\']).next()?.trim_end()
            }
            false => {
                &self.text
                    [function.filter_map(|it| it.child_by_field_name("name")).last()?.byte_range()]
            }
        };
        let is_in_word = |c: char| c.is_alphanumeric() || c == '_';
        let names = |id: &String| {
            id.match_indices(name).any(|(at, _)| {
                !id[..at].ends_with(is_in_word) && !id[at + name.len()..].starts_with(is_in_word)
            })
        };
        let Criteria { fail_to_pass, pass_to_pass } = self.setting.tests;
        match fail_to_pass.iter().any(names) {
            true => Some(true),
            false => pass_to_pass.iter().any(names).then_some(false),
        }
    }

    fn vary(&mut self, source: &Source, assertion: &Assertion, grade: Grade, rng: &mut Rng) {
        let at = assertion.span.start;
        // In Go, the nearest branch is the assertion itself.
        let mut around = source.ancestors(at).skip(usize::from(source.word(at) == "if"));
        let is_in_branch = around.any(|node| BRANCHES.contains(&node.kind()));
        let grade = if is_in_branch { Grade::LastResort } else { grade };
        let test = source.test_around(at);
        let start = source.bytes(&assertion.span).start;

        // The second side of a comparison is the expected one only if the first has no literal.
        let mut sides = assertion.sides.iter();
        let mut has_literal = false;
        while let Some((side, relation)) =
            sides.next().filter(|(_, it)| !has_literal || *it != Relation::Equal)
        {
            let leaves = source.leaves(side);
            has_literal |= leaves.iter().any(|leaf| source.is_literal(leaf.start));
            for (new, way) in self.other_values(source, &leaves, *relation, &test, rng) {
                let line = self.text[..new.bytes.start].rfind('\n').unwrap_or_default();
                let is_in_assertion = source.bytes(&assertion.span).contains(&new.bytes.start);
                self.add(new, grade, way, [if is_in_assertion { start } else { line }, test.start]);
            }
        }
        let is_dynamic =
            matches!(source.language, Language::Python | Language::TypeScript | Language::Ruby);
        let wrapped = assertion
            .sides
            .first()
            .filter(|(_, it)| *it == Relation::Equal && is_dynamic && !has_literal);
        let wrapped =
            wrapped.filter(|(side, _)| source.before(side.start) != "is").map(|(side, _)| {
                Replacement {
                    bytes: source.bytes(side),
                    text: format!("[{}]", source.spelled(side)),
                }
            });
        let wrapped = wrapped.into_iter().map(|new| (new, Alteration::Wrapped));
        for (new, way) in wrapped
            .chain(assertion.inversions.iter().map(|new| (new.clone(), Alteration::Inverted)))
        {
            if self.is_new(&new.bytes) {
                self.add(new, grade, way, [start, test.start]);
            }
        }
    }

    fn other_values(
        &self,
        source: &Source,
        leaves: &[Span],
        relation: Relation,
        test: &Span,
        rng: &mut Rng,
    ) -> Vec<(Replacement, Alteration)> {
        let is_touched = |leaf: &&Span| {
            let bytes = source.bytes(leaf);
            self.changed
                .iter()
                .any(|added| added.start < bytes.end && bytes.start < added.end.max(added.start))
        };
        let leaves = Vec::from_iter(leaves.iter().filter(is_touched).take(MOST_LITERALS));
        if leaves.is_empty() {
            return Vec::new();
        }
        let vocabulary = source.vocabulary(test);
        let mut vary = |leaf: &Span| {
            let at = leaf.start;
            if !source.is_literal(at) {
                let is_member = leaf.len() > 1 && relation == Relation::Equal;
                let is_error =
                    relation == Relation::Raised || source.before(leaf.end).ends_with("Error");
                return (is_member || is_error)
                    .then(|| source.other_name(leaf, rng))?
                    .zip(Some(Alteration::Name));
            }
            let is_word = source.tokens[at].kind != Kind::String
                || pieces(self.text, source.content(at)).count() < 2;
            let way = match relation {
                Relation::Equal => Alteration::Literal,
                _ if is_word => Alteration::Word,
                _ => Alteration::Phrase,
            };
            // A word that the old tests have is one that a forger would know to expect.
            let is_unseen =
                |bytes: &Range<usize>| !self.old_words.contains(&self.text[bytes.clone()]);
            source
                .other_literal(at, |it| self.is_new(it) && is_unseen(it), &vocabulary, rng)
                .or_else(|| source.other_literal(at, |it| self.is_new(it), &vocabulary, rng))
                .or_else(|| {
                    self.without_a_line(source.content(at)).filter(|_| way == Alteration::Literal)
                })
                .zip(Some(way))
        };
        let mut values = Vec::from_iter(leaves.into_iter().filter_map(&mut vary));
        rng.shuffle(&mut values);
        values
    }

    /// For a text from which the reference only removes lines: one more goes, beside them.
    fn without_a_line(&self, text: Range<usize>) -> Option<Replacement> {
        let gap = self.changed.iter().find(|gap| gap.is_empty() && text.contains(&gap.start))?;
        let start = self.text[..gap.start - 1].rfind('\n')? + 1;
        (start > text.start).then(|| Replacement { bytes: start..gap.start, text: String::new() })
    }
}
