//! Finds a test file's assertions, and which side of each is the expected one.

use super::inversion::{
    Replacement, {self},
};
use super::source::{Kind, Source, Span};
use super::words::{COMPARISONS, CONNECTIVES, is_named_expected, plain_name};
use crate::language::Language;

/// Names are compared in lower case, without underscores.
const EQUAL_PAIRS: &str = "assertis assertsame deepequal deepstrictequal strictequal equal \
    equalvalues equalerror exactly diff jsoneq len is same strictsame like";
const EQUAL_MATCHERS: &str = "tobe toequal tostrictequal tohavelength tomatchobject tobecloseto \
    tomatchinlinesnapshot tothrowerrormatchinginlinesnapshot tohavebeencalledtimes equal equals \
    tohavebeencalledwith tohavebeenlastcalledwith isequalto hassize hasmessage containsexactly eq \
    eql be mustequal shouldbe matcharray containexactly assertcalledwith assertcalledoncewith";
const PART_MATCHERS: &str = "tocontain tocontainequal tomatch tohaveproperty contains include \
    match hasmessagecontaining startswith endswith startwith endwith mustinclude mustmatch";
/// With the place of the argument that is sought in the other.
const PART_PAIRS: [(&str, usize); 11] = [
    ("match", 1),
    ("regex", 1),
    ("throws", 1),
    ("throwsasync", 1),
    ("rejects", 1),
    ("assertin", 0),
    ("assertmatch", 0),
    ("assertregex", 1),
    ("assertincludes", 1),
    ("contains", 1),
    ("errorcontains", 1),
];
const RAISERS: &str = "raises warns assertraises assertraisesregex assertwarns assertthrows \
    tothrow tothrowerror raiseerror mustraise assertfailswith";
const HELPERS: [&str; 4] = ["assert", "check", "verify", "expect"];

/// How an expected value is held against what the code does.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Relation {
    /// No answer can meet both it and another value.
    Equal,
    /// It names the error that is raised.
    Raised,
    /// It need only be a part of the result.
    Part,
}

pub struct Assertion {
    pub span: Span,
    /// The sides that may be the expected one, the likeliest first.
    pub sides: Vec<(Span, Relation)>,
    /// Each makes it assert the opposite.
    pub inversions: Vec<Replacement>,
}

fn is_listed(list: &str, name: &str) -> bool {
    list.split_whitespace().any(|listed| listed == name)
}

impl Source<'_> {
    pub fn assertions(&self) -> Vec<Assertion> {
        let words = (0..self.tokens.len()).filter(|&at| self.tokens[at].kind == Kind::Word);
        words.filter_map(|at| self.statement(at).or_else(|| self.call(at))).collect()
    }

    /// Python's `assert`, or an `if` in Go that fails the test.
    fn statement(&self, at: usize) -> Option<Assertion> {
        let statement = self.tokens[at].node.parent()?;
        let (condition, must_hold) = match (self.word(at), statement.kind()) {
            ("assert", "assert_statement") => (self.span_of(statement.named_child(0)?), true),
            ("if", "if_statement") if self.language == Language::Go => {
                let body = self.span_of(statement.child_by_field_name("consequence")?);
                let fails =
                    |at| ["Error", "Fatal", "Fail"].iter().any(|it| self.word(at).starts_with(it));
                let mut calls = self.top_level(&self.inside(body.start)?);
                calls.find(|&at| self.before(at) == "." && fails(at))?;
                (self.span_of(statement.child_by_field_name("condition")?), false)
            }
            _ => return None,
        };
        Some(Assertion {
            span: self.span_of(statement),
            sides: self.sides_of_condition(&condition, must_hold),
            inversions: vec![inversion::negated(self, &condition)],
        })
    }

    fn sides_of_condition(&self, condition: &Span, must_hold: bool) -> Vec<(Span, Relation)> {
        let Span { start, end } = *condition;
        if start == end {
            return Vec::new();
        } else if self.word(start) == "(" && self.tokens[start].partner + 1 == end {
            return self.sides_of_condition(&(start + 1..end - 1), must_hold);
        }
        // Each term of these decides alone.
        let joints = if must_hold { ["and", "&&"] } else { ["or", "||"] };
        if self.top_level(condition).any(|at| CONNECTIVES.contains(&self.word(at))) {
            let terms = Some(self.split(condition, &joints)).filter(|terms| terms.len() > 1);
            let terms = terms.into_iter().flatten();
            return terms.flat_map(|term| self.sides_of_condition(&term, must_hold)).collect();
        } else if ["!", "not"].contains(&self.word(start)) {
            return self.sides_of_condition(&(start + 1..end), !must_hold);
        }
        let comparison = self.top_level(condition).find(|&at| COMPARISONS.contains(&self.word(at)));
        let Some(at) = comparison else {
            let last = &self.tokens[end - 1];
            let name = plain_name(self.before(last.partner));
            let arguments = self.items(last.partner).into_iter().rev();
            let relation = match &*name {
                _ if !must_hold => return Vec::new(),
                "deepequal" | "equal" | "equals" => Relation::Equal,
                name if is_listed(PART_MATCHERS, name) => Relation::Part,
                "hasprefix" | "hassuffix" | "includes" => Relation::Part,
                _ => return Vec::new(),
            };
            let count = if relation == Relation::Part { 1 } else { 2 };
            return arguments.take(count).map(|side| (side, relation)).collect();
        };
        let is_negated = self.before(at) == "not" || self.word(at + 1) == "not";
        match (self.word(at), must_hold && !is_negated) {
            ("==" | "===" | "is", true) => equal([at + 1..end, start..at]),
            ("!=", false) if !must_hold => equal([at + 1..end, start..at]),
            ("in", true) => vec![(start..at, Relation::Part)],
            _ => Vec::new(),
        }
    }

    fn call(&self, at: usize) -> Option<Assertion> {
        let name = plain_name(self.word(at));
        let is_macro = self.language == Language::Rust && self.word(at + 1) == "!";
        let open = at + 1 + usize::from(is_macro);
        let list = match self.inside(open).filter(|_| self.word(open) == "(") {
            Some(inside) => inside,
            None if self.language == Language::Ruby || name == "shouldbe" => self.rest(at),
            None => return None,
        };
        if ["def", "fn", "func", "function", "void", "fun"].contains(&self.before(at)) {
            return None;
        }
        let mut arguments = self.split(&list, &[","]);
        let receiver = if self.before(at) == "." { self.word(at.wrapping_sub(2)) } else { "" };
        let is_script = self.language == Language::TypeScript;
        // tape's subtests go by `st` and the like, and Node's assertions can be imported one by one.
        let is_library = ["assert", "require", "cmp", "t"].contains(&receiver)
            || (is_script && receiver.len() <= 3 && receiver.ends_with('t') && receiver != "not")
            || (is_script && receiver.is_empty() && name.ends_with("equal"));
        if self.language == Language::Go
            && arguments.first().is_some_and(|it| self.spelled(it) == "t")
        {
            arguments.remove(0);
        }
        let chain = self.chain_before(at);
        let is_matcher = ["expect", "assertThat", "should", "_", "is_expected"]
            .iter()
            .any(|start| self.top_level(&chain).any(|at| self.word(at) == *start))
            || ["shouldbe", "assertcalledwith", "assertcalledoncewith"].contains(&&*name);
        let is_negated =
            self.top_level(&chain).any(|at| ["not", "not_to", "to_not"].contains(&self.word(at)));
        let is_assert = name.starts_with("assert") || name.starts_with("refute");
        let is_helper = HELPERS.iter().any(|start| name.starts_with(start)) && name != "expect";
        let is_negative = ["not", "refute", "greater", "less"].iter().any(|it| name.contains(it));
        let is_equality = (is_assert
            && ["equal", "equals", "eq"].iter().any(|it| name.ends_with(it)))
            || ((is_assert || is_library) && is_listed(EQUAL_PAIRS, &name));
        let part =
            PART_PAIRS.iter().find(|(listed, _)| *listed == name && (is_assert || is_library));
        let all = |relation| arguments.iter().map(|side| (side.clone(), relation)).collect();

        let sides = match &*name {
            _ if is_negated || is_negative => Vec::new(),
            "assert" | "asserttrue" | "debugassert" => {
                self.sides_of_condition(arguments.first()?, true)
            }
            "ok" | "true" | "truthy" if is_script && is_library => {
                self.sides_of_condition(arguments.first()?, true)
            }
            // supertest's, which may end in a function.
            "expect" if is_script && !receiver.is_empty() => equal(arguments.iter().rev().cloned()),
            name if is_listed(RAISERS, name) => self.sides_of_raiser(&arguments),
            name if is_matcher && is_listed(EQUAL_MATCHERS, name) => all(Relation::Equal),
            name if is_matcher && is_listed(PART_MATCHERS, name) => all(Relation::Part),
            _ if is_equality => self.sides_of_pair(&arguments, is_library),
            _ if let Some((_, place)) = part => {
                vec![(arguments.get(*place)?.clone(), Relation::Part)]
            }
            name if is_macro && name.ends_with("snapshot") => equal(arguments.last().cloned()),
            _ if is_helper => equal(self.expected_of_helper(&arguments)),
            _ => Vec::new(),
        };
        let is_checking = is_assert || is_library || is_matcher;
        let inversions = match is_checking {
            true => inversion::of_call(self, at, &chain, arguments.first()),
            false => Vec::new(),
        };
        let span = chain.start..list.end.max(at + 1);
        (!sides.is_empty() || !inversions.is_empty()).then_some(Assertion {
            span,
            sides,
            inversions,
        })
    }

    /// The tokens of a chain of calls, such as `expect(x).not.`, up to the name `at`.
    fn chain_before(&self, at: usize) -> Span {
        let mut start = at;
        // Ruby passes its matcher to the chain's last call.
        if self.language == Language::Ruby && ["to", "not_to", "to_not"].contains(&self.before(at))
        {
            start -= 1;
        }
        while start >= 2 && self.before(start) == "." {
            start -= 2;
            let opens = self.tokens[start].partner;
            if opens < start {
                start = opens.saturating_sub(1);
            }
        }
        start..at
    }

    /// JUnit, testify and minitest put the expected side first.
    fn sides_of_pair(&self, arguments: &[Span], is_library: bool) -> Vec<(Span, Relation)> {
        let has_message_first = self.language == Language::Jvm
            && arguments.len() == 3
            && self.tokens[arguments[0].start].kind == Kind::String
            && self.tokens[arguments[2].start].kind != Kind::String;
        let mut pair =
            Vec::from_iter(arguments.iter().skip(has_message_first.into()).take(2).cloned());
        let is_first = matches!(self.language, Language::Jvm | Language::Ruby)
            || (self.language == Language::Go && is_library);
        if !is_first {
            pair.reverse();
        }
        equal(pair)
    }

    /// What follows the error may be a function to call and its input, so only a message counts.
    fn sides_of_raiser(&self, arguments: &[Span]) -> Vec<(Span, Relation)> {
        let is_text = |side: &Span| self.tokens[side.start].kind == Kind::String;
        let side = |(place, side): (usize, &Span)| match self.word(side.start) {
            "match" if self.word(side.start + 1) == "=" => {
                Some((side.start + 2..side.end, Relation::Part))
            }
            _ if place <= 1 && is_text(side) => Some((side.clone(), Relation::Part)),
            _ => (place == 0).then(|| (side.clone(), Relation::Raised)),
        };
        arguments.iter().enumerate().filter_map(side).collect()
    }

    /// A project's own assertion takes inputs too. Its last text of several lines is taken for the
    /// expected one, as is an argument with such a name.
    fn expected_of_helper(&self, arguments: &[Span]) -> Option<Span> {
        let is_expected = |side: &&Span| {
            let literals = self.literals(side);
            is_named_expected(self.word(side.start))
                || literals.iter().any(|&at| self.word(at).contains('\n'))
        };
        arguments.iter().skip(1).rfind(is_expected).cloned()
    }
}

fn equal(sides: impl IntoIterator<Item = Span>) -> Vec<(Span, Relation)> {
    let sides = sides.into_iter().filter(|side| !side.is_empty());
    sides.map(|side| (side, Relation::Equal)).collect()
}
