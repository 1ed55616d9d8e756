//! One hash for a program's live code, which no renaming or harmless reordering changes.
//!
//! A symbol stands for the places where it occurs, and a place for the code around it. Each round
//! hashes the one from the other, as graph canonisation does, until only true twins look alike.

use std::collections::HashMap;

use super::program::{Effect, Form, Kind, Statement, Symbol, Token};
use super::{LiveCode, Reading};
use crate::hash::{self, pair};

const ROUNDS: usize = 4;

pub fn essence(live: &LiveCode) -> u64 {
    let statements = &live.program.statements;
    let symbols = &live.program.symbols;
    let pins_all = live.is_dynamic && live.reading == Reading::Sure;
    // A symbol that keeps its name looks just like a foreign one.
    let pins = Vec::from_iter(symbols.iter().enumerate().map(|(index, defined)| {
        let is_pinned =
            pins_all || live.reading.heeds(defined.named_outside) || !live.defines(index);
        is_pinned.then(|| hash::of(defined.name))
    }));
    let unpinned = |token: &Token| match *token {
        Token::Read(symbol) | Token::Bind(symbol) if pins[symbol.0].is_none() => Some(symbol),
        _ => None,
    };
    let mut frames = vec![0; statements.len()];
    let mut seats = vec![0; statements.len()];
    for index in live.indexes() {
        frames[index] = frame(&statements[index], &pins, live.reading);
        for (block, number) in statements[index].blocks.iter().zip(0..) {
            rank(live, index, block, |child, rank| seats[child] = pair(number, rank));
        }
    }

    let mut colours = vec![0; symbols.len()];
    let mut whole = 0;
    for _ in 0..ROUNDS {
        // Sums, since what shares a seat may come in any order.
        let mut shapes = vec![0u64; statements.len()];
        let mut roots = 0u64;
        for index in live.indexes().rev() {
            let occurring = statements[index].tokens.iter().filter_map(unpinned);
            let own = occurring.fold(frames[index], |own, symbol| pair(own, colours[symbol.0]));
            shapes[index] = pair(seats[index], pair(own, shapes[index]));
            let shape = shapes[index];
            let sum = statements[index].parent.map_or(&mut roots, |parent| &mut shapes[parent]);
            *sum = sum.wrapping_add(shape);
        }
        whole = roots;
        colours.fill(0u64);
        for index in live.indexes() {
            let around = statements[index].parent.map_or(0, |parent| shapes[parent]);
            shapes[index] = pair(around, shapes[index]);
            for (symbol, position) in statements[index].tokens.iter().filter_map(unpinned).zip(0..)
            {
                colours[symbol.0] = colours[symbol.0].wrapping_add(pair(shapes[index], position));
            }
        }
    }
    whole
}

/// A statement's own tokens, with blanks for the symbols that may be renamed.
fn frame(statement: &Statement, pins: &[Option<u64>], reading: Reading) -> u64 {
    let are_pieces = |a: &Token, b: &Token| matches!((a, b), (Token::Piece(_), Token::Piece(_)));
    hash::all(statement.tokens.chunk_by(are_pieces).map(|run| match run[0] {
        Token::End => 0,
        Token::Syntax(kind) => pair(1, kind.into()),
        Token::Value(value) => pair(2, value),
        Token::Text(text) => pair(3, hash::of(text)),
        Token::Piece(_) => {
            let pieces =
                run.iter().map(|token| if let Token::Piece(text) = token { *text } else { "" });
            pair(4, hash::of(String::from_iter(pieces)))
        }
        Token::Keyword(_) if reading == Reading::Likely => 5,
        Token::Keyword(name) => hash::of(name),
        Token::Foreign(name) => name,
        Token::Read(symbol) | Token::Bind(symbol) => pins[symbol.0].unwrap_or(6),
    }))
}

/// Ranks a block's live statements. One ranks just after the last that must come before it, so any
/// order that works gives the same ranks.
fn rank(live: &LiveCode, parent: usize, block: &[usize], mut assign: impl FnMut(usize, u64)) {
    let statements = &live.program.statements;
    let symbols = &live.program.symbols;
    let is_outermost = matches!(statements[parent].form, Form::Module | Form::Class);
    let is_bound_once = |symbol: Symbol| {
        let mut binders = live.binders[symbol.0].iter().filter(|&&binder| live.is_live[binder]);
        symbols[symbol.0].kind != Kind::Global || binders.nth(1).is_none()
    };
    let mut barrier = 0;
    let mut highest = 0;
    let mut bound = HashMap::new();
    let mut used = HashMap::new();
    for &index in block.iter().filter(|&&index| live.is_live[index]) {
        let statement = &statements[index];
        let is_quiet = statement.effect < Effect::Certain;
        let is_simple = statement.is_definition() || statement.form == Form::Assignment;
        let may_move = is_quiet || live.reading == Reading::Likely;
        if is_outermost && is_simple && may_move && statement.bound().all(is_bound_once) {
            assign(index, 0);
            continue;
        }
        let rank = if is_simple && is_quiet {
            let reads = statement.read().filter_map(|symbol| bound.get(&symbol));
            let binds = statement.bound().filter_map(|symbol| used.get(&symbol));
            reads.chain(binds).copied().fold(barrier, u64::max) + 1
        } else {
            barrier = highest + 1;
            barrier
        };
        bound.extend(statement.bound().map(|symbol| (symbol, rank)));
        for symbol in statement.read().chain(statement.bound()) {
            let latest = used.entry(symbol).or_insert(rank);
            *latest = rank.max(*latest);
        }
        highest = highest.max(rank);
        assign(index, rank);
    }
}
