//! A test file as tokens in brackets, which is how all of the languages write an assertion.

use std::ops::Range;

use tree_sitter::{Node, Tree};

use crate::language::Language;

/// Some of a source's tokens, by their places.
pub type Span = Range<usize>;

const STRINGS: [&str; 7] = [
    "string",
    "string_literal",
    "raw_string_literal",
    "interpreted_string_literal",
    "template_string",
    "simple_symbol",
    "regex",
];

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Word,
    Number,
    String,
    Other,
}

pub struct Token<'a> {
    pub text: &'a str,
    pub kind: Kind,
    pub node: Node<'a>,
    /// A bracket's other half. Any other token is its own.
    pub partner: usize,
    /// The bracket that it is in.
    pub within: Option<usize>,
}

pub struct Source<'a> {
    pub language: Language,
    pub text: &'a str,
    pub tokens: Vec<Token<'a>>,
}

impl<'a> Source<'a> {
    pub fn new(language: Language, text: &'a str, tree: &'a Tree) -> Self {
        let mut source = Self { language, text, tokens: Vec::new() };
        let mut open = Vec::new();
        let mut cursor = tree.walk();
        loop {
            let node = cursor.node();
            let is_string = node.is_named() && STRINGS.contains(&node.kind());
            if !node.kind().contains("comment") {
                if !is_string && cursor.goto_first_child() {
                    continue;
                }
                source.push(node, is_string, &mut open);
            }
            while !cursor.goto_next_sibling() {
                if !cursor.goto_parent() {
                    return source;
                }
            }
        }
    }

    fn push(&mut self, node: Node<'a>, is_string: bool, open: &mut Vec<usize>) {
        let text = self.text.get(node.byte_range()).unwrap_or_default();
        let kind = match text.trim().chars().next() {
            None => return,
            _ if is_string => Kind::String,
            Some(first) if first.is_ascii_digit() => Kind::Number,
            Some(first) if first.is_alphabetic() || first == '_' => Kind::Word,
            Some(_) => Kind::Other,
        };
        let at = self.tokens.len();
        let partner = if [")", "]", "}"].contains(&text) { open.pop().unwrap_or(at) } else { at };
        self.tokens.push(Token { text, kind, node, partner, within: open.last().copied() });
        self.tokens[partner].partner = at;
        open.extend(["(", "[", "{"].contains(&text).then_some(at));
    }

    /// Empty past the end.
    pub fn word(&self, at: usize) -> &'a str {
        self.tokens.get(at).map_or("", |token| token.text)
    }

    pub fn before(&self, at: usize) -> &'a str {
        self.word(at.wrapping_sub(1))
    }

    pub fn bytes(&self, span: &Span) -> Range<usize> {
        self.tokens[span.start].node.start_byte()..self.tokens[span.end - 1].node.end_byte()
    }

    pub fn spelled(&self, span: &Span) -> &'a str {
        &self.text[self.bytes(span)]
    }

    pub fn span_of(&self, node: Node) -> Span {
        let count_before = |byte| self.tokens.partition_point(|it| it.node.start_byte() < byte);
        count_before(node.start_byte())..count_before(node.end_byte())
    }

    /// What follows a token in its own statement or expression.
    pub fn rest(&self, at: usize) -> Span {
        let node = self.tokens[at].node;
        let end = self.span_of(node.parent().unwrap_or(node)).end.max(at + 1);
        at + 1..end - usize::from(end > at + 1 && self.before(end) == ";")
    }

    /// What is in the bracket that opens `at`, if one does.
    pub fn inside(&self, at: usize) -> Option<Span> {
        let end = self.tokens.get(at)?.partner;
        (end > at).then(|| at + 1..end)
    }

    /// The places in `span` that are in none of its brackets, and of the brackets that open there.
    pub fn top_level(&self, span: &Span) -> impl Iterator<Item = usize> + use<'_, 'a> {
        let end = span.end;
        let next =
            move |&at: &usize| Some(self.tokens[at].partner.max(at) + 1).filter(|&it| it < end);
        std::iter::successors(Some(span.start).filter(|&start| start < end), next)
    }

    /// Its parts that are not empty.
    pub fn split(&self, span: &Span, marks: &[&str]) -> Vec<Span> {
        let ends = self.top_level(span).filter(|&at| marks.contains(&self.word(at)));
        let mut start = span.start;
        let parts = ends.chain([span.end]).map(|end| std::mem::replace(&mut start, end + 1)..end);
        parts.filter(|part| !part.is_empty()).collect()
    }

    /// The items in the bracket that opens `at`.
    pub fn items(&self, at: usize) -> Vec<Span> {
        self.inside(at).map(|inside| self.split(&inside, &[","])).unwrap_or_default()
    }

    /// Innermost first.
    pub fn ancestors(&self, at: usize) -> impl Iterator<Item = Node<'a>> + use<'a> {
        std::iter::successors(self.tokens[at].node.parent(), Node::parent)
    }

    /// The outermost function around a token, with its decorators: a test, or one of their helpers.
    /// A test that is a block, or a function passed to `it`, is the innermost such call.
    pub fn test_around(&self, at: usize) -> Span {
        let is_titled = |node: &Node| {
            let first = self.word(self.span_of(*node).start);
            node.kind().starts_with("call") && ["it", "test", "specify"].contains(&first)
        };
        let is_function = |node: &Node| {
            let kind = node.kind();
            kind == "method" || ["function_", "method_decl"].iter().any(|it| kind.starts_with(it))
        };
        let titled = || self.ancestors(at).filter(is_titled).last();
        let is_dynamic = matches!(self.language, Language::TypeScript | Language::Ruby);
        let found =
            is_dynamic.then(titled).flatten().or(self.ancestors(at).filter(is_function).last());
        let Some(function) = found else { return at..at + 1 };
        let decorated = function.parent().filter(|outer| outer.kind() == "decorated_definition");
        self.span_of(decorated.unwrap_or(function))
    }
}
