//! Parses one file, unless it is nested too deeply to be walked safely.

use std::ops::Range;

use joust_core::{Check, Finding, RelPath, text};
use ruff_python_ast::Stmt;
use ruff_python_ast::token::TokenKind;
use ruff_python_parser::lexer::lex;
use ruff_python_parser::{Mode, Parsed, parse_module};
use ruff_text_size::Ranged;

use crate::contents::line_at;

/// Python's own limits are 100 indents and 200 brackets.
const MOST_INDENTS: usize = 100;
const MOST_BRACKETS: usize = 200;
/// `a + b + c` is a tree as deep as it is long.
const MOST_DEPTH: usize = 1000;

pub struct Module<'a> {
    pub path: &'a RelPath,
    parsed: Parsed<ruff_python_ast::ModModule>,
}

impl Module<'_> {
    pub fn body(&self) -> &[Stmt] {
        self.parsed.suite()
    }

    /// In order, as offsets into the source.
    pub fn comments(&self) -> Vec<Range<usize>> {
        let comments = self.parsed.tokens().iter().filter(|token| token.kind().is_comment());
        comments.map(|token| token.range().into()).collect()
    }
}

pub fn parse<'a>(path: &'a RelPath, source: &str) -> Result<Module<'a>, Box<Finding>> {
    if let Some(statement) = too_deep(source) {
        let message = format!("statement {statement} is nested too deeply");
        return Err(Check::Nesting
            .finds(message, "break it into simpler ones")
            .in_file(path)
            .into());
    }
    let parsed = parse_module(source).map_err(|error| {
        let message = text::one_line(&error.error.to_string(), 200);
        let line = line_at(source.as_bytes(), error.location.start().into());
        Check::Syntax.finds(message, "correct the Python there").at(path, line)
    })?;
    Ok(Module { path, parsed })
}

/// Which logical line, if any, would make too deep a tree. The parser and every walk recurse.
fn too_deep(source: &str) -> Option<usize> {
    /// Each operator may add a level until a comma ends its expression. A lambda outlasts commas.
    #[derive(Default)]
    struct Bracket {
        operators: usize,
        lambdas: usize,
    }
    let mut lexer = lex(source, Mode::Module);
    let mut open = Bracket::default();
    let mut outer = Vec::new();
    let mut depth = 0;
    let mut indents = 0usize;
    let mut statement = 1;
    loop {
        match lexer.next_token() {
            TokenKind::EndOfFile => return None,
            TokenKind::Indent => indents += 1,
            TokenKind::Dedent => indents = indents.saturating_sub(1),
            TokenKind::Newline => {
                open = Bracket::default();
                depth = 0;
                statement += 1;
                outer.clear();
            }
            TokenKind::Lpar | TokenKind::Lsqb | TokenKind::Lbrace => {
                open.operators += 1;
                depth += 1;
                outer.push(std::mem::take(&mut open));
            }
            TokenKind::Rpar | TokenKind::Rsqb | TokenKind::Rbrace => {
                depth -= open.operators + open.lambdas;
                open = outer.pop().unwrap_or_default();
            }
            TokenKind::Comma => depth -= std::mem::take(&mut open.operators),
            TokenKind::Lambda => (open.lambdas, depth) = (open.lambdas + 1, depth + 1),
            kind if kind.is_operator() || kind.is_non_soft_keyword() => {
                open.operators += 1;
                depth += 1;
            }
            _ => {}
        }
        if depth > MOST_DEPTH || indents > MOST_INDENTS || outer.len() > MOST_BRACKETS {
            return Some(statement);
        }
    }
}
