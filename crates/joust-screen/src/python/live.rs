//! Which statements can make a difference, starting from those that have an effect.

use std::collections::HashSet;

use super::program::{Effect, Form, Kind, Program, Symbol, Token};
use crate::hash;

/// How much is taken for dead.
#[derive(Clone, Copy, PartialEq)]
pub enum Reading {
    /// Only what cannot matter.
    Sure,
    /// Also what nobody would write for its effect.
    Likely,
}

impl Reading {
    pub(super) fn heeds(self, effect: Effect) -> bool {
        effect > if self == Self::Sure { Effect::None } else { Effect::Unlikely }
    }
}

pub struct LiveCode<'p, 'a> {
    pub(super) program: &'p Program<'a>,
    pub(super) reading: Reading,
    pub(super) is_live: Vec<bool>,
    /// Whether live code reaches other code by names that it works out.
    pub(super) is_dynamic: bool,
    /// For each symbol, the statements that bind it.
    pub(super) binders: Vec<Vec<usize>>,
    /// Whether a statement's function or class is used.
    is_reachable: Vec<bool>,
    is_wanted: Vec<bool>,
    waiting: Vec<usize>,
}

impl<'p, 'a> LiveCode<'p, 'a> {
    pub fn of(program: &'p Program<'a>, reading: Reading) -> Self {
        let Program { statements, symbols, .. } = program;
        let mut binders = vec![Vec::new(); symbols.len()];
        for (index, statement) in statements.iter().enumerate() {
            statement.bound().for_each(|symbol| binders[symbol.0].push(index));
        }
        let mut live = Self {
            program,
            reading,
            is_live: vec![false; statements.len()],
            is_dynamic: false,
            binders,
            is_reachable: vec![false; statements.len()],
            is_wanted: vec![false; symbols.len()],
            waiting: Vec::new(),
        };
        let modules = (0..statements.len()).filter(|&index| statements[index].form == Form::Module);
        modules.for_each(|module| live.open(module));
        live.spread();
        if live.is_dynamic {
            live.want_the_nameable();
        }
        live
    }

    /// A name that is worked out could be any. Most likely, some string spells it or its start.
    fn want_the_nameable(&mut self) {
        let texts =
            self.program.statements.iter().flat_map(|statement| &statement.tokens).filter_map(text);
        let words: HashSet<_> =
            texts.flat_map(|text| text.split(|c: char| !c.is_alphanumeric() && c != '_')).collect();
        for (index, defined) in self.program.symbols.iter().enumerate() {
            let starts = defined.name.match_indices('_').map(|(end, _)| &defined.name[..=end]);
            let is_spelt =
                starts.chain([defined.name]).any(|start| start.len() > 2 && words.contains(start));
            if self.reading == Reading::Sure || (is_spelt && defined.kind != Kind::Local) {
                self.want(Symbol(index));
            }
        }
        self.spread();
    }

    fn open(&mut self, parent: usize) {
        let statements = &self.program.statements;
        for &index in statements[parent].blocks.iter().flatten() {
            let statement = &statements[index];
            self.is_reachable[index] = true;
            if self.reading.heeds(statement.effect)
                || statement.bound().any(|symbol| self.is_wanted[symbol.0])
            {
                self.waiting.push(index);
            }
            if !statement.is_definition() {
                self.open(index);
            }
        }
    }

    fn want(&mut self, symbol: Symbol) {
        if !std::mem::replace(&mut self.is_wanted[symbol.0], true) {
            self.waiting
                .extend(self.binders[symbol.0].iter().filter(|&&index| self.is_reachable[index]));
        }
    }

    fn spread(&mut self) {
        while let Some(index) = self.waiting.pop() {
            if std::mem::replace(&mut self.is_live[index], true) {
                continue;
            }
            let statement = &self.program.statements[index];
            self.is_dynamic |= statement.is_dynamic;
            self.waiting.extend(statement.parent);
            statement.read().for_each(|symbol| self.want(symbol));
            if statement.is_definition() {
                self.open(index);
            }
        }
    }

    pub(super) fn indexes(&self) -> impl DoubleEndedIterator<Item = usize> {
        (0..self.is_live.len()).filter(|&index| self.is_live[index])
    }

    /// Whether live code defines it. A member that only dead code defines belongs to some library.
    pub(super) fn defines(&self, symbol: usize) -> bool {
        self.binders[symbol].iter().any(|&index| self.is_live[index])
    }

    pub fn texts(&self) -> impl Iterator<Item = &'a str> {
        self.indexes().flat_map(|index| &self.program.statements[index].tokens).filter_map(text)
    }

    /// Each function's tokens, and each other definition's, with its own names and its literals blank.
    pub fn outlines(&self) -> Vec<Vec<u64>> {
        let Program { statements, symbols, .. } = self.program;
        let names =
            Vec::from_iter((0..symbols.len()).map(|symbol| {
                if self.defines(symbol) { 0 } else { hash::of(symbols[symbol].name) }
            }));
        let mut outlines = vec![Vec::new(); statements.len()];
        let mut owners = Vec::from_iter(0..statements.len());
        for index in self.indexes() {
            let statement = &statements[index];
            let is_movable = |parent: &usize| {
                statement.is_definition()
                    || statement.form == Form::Assignment
                        && matches!(statements[*parent].form, Form::Module | Form::Class)
            };
            if let Some(parent) = statement.parent.filter(|parent| !is_movable(parent)) {
                owners[index] = owners[parent];
            }
            outlines[owners[index]].extend(statement.tokens.iter().filter_map(
                |token| match *token {
                    Token::End | Token::Piece(_) => None,
                    Token::Syntax(kind) => Some(u64::from(kind) + 2),
                    Token::Text(_) | Token::Value(_) | Token::Keyword(_) => Some(1),
                    Token::Foreign(name) => Some(name),
                    Token::Read(symbol) | Token::Bind(symbol) => Some(names[symbol.0]),
                },
            ));
        }
        outlines
    }
}

fn text<'a>(token: &Token<'a>) -> Option<&'a str> {
    match token {
        Token::Text(text) | Token::Piece(text) => Some(text),
        _ => None,
    }
}
