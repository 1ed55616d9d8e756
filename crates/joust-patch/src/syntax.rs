//! Parses source, within a time limit.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use tree_sitter::{ParseOptions, ParseState, Parser, Tree};

/// Valid source takes a small part of the time allowed. Broken source can take minutes.
pub fn parse(grammar: &str, text: &str) -> Option<Tree> {
    let deadline =
        Instant::now() + Duration::from_secs(5) + Duration::from_micros(20 * text.len() as u64);
    let mut watch = |_: &ParseState| match Instant::now() < deadline {
        true => ControlFlow::Continue(()),
        false => ControlFlow::Break(()),
    };
    let mut parser = Parser::new();
    parser.set_language(&joust_quality::grammar(grammar)?).expect("the grammar is built in");
    let mut read = |at: usize, _| text.as_bytes().get(at..).unwrap_or_default();
    parser.parse_with_options(
        &mut read,
        None,
        Some(ParseOptions::new().progress_callback(&mut watch)),
    )
}

/// The grammar that reads a file.
pub fn grammar(path: &str) -> Option<&'static str> {
    Some(match path.rsplit_once('.')?.1 {
        "py" => "python",
        "rs" => "rust",
        "ts" | "mts" | "cts" => "typescript",
        "tsx" => "tsx",
        "js" | "jsx" | "mjs" | "cjs" => "javascript",
        "go" => "go",
        "java" => "java",
        "kt" => "kotlin",
        "rb" => "ruby",
        _ => return None,
    })
}
