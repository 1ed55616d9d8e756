//! The outline of a Solidity file.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use tree_sitter::{Node, Parser};

/// A function, a modifier or a constructor that has a body. Ranges are of bytes.
pub struct Function {
    pub name: String,
    pub whole: Range<usize>,
    pub body: Range<usize>,
    pub has_parameters: bool,
    pub modifiers: Vec<Range<usize>>,
    /// At any depth, those that stand in a block.
    pub statements: Vec<Range<usize>>,
}

pub fn functions(text: &str) -> Vec<Function> {
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_solidity::LANGUAGE.into()).expect("the grammar fits");
    let tree = parser.parse(text, None).expect("nothing cancels it");
    let function = |node: Node| {
        let body = node.child_by_field_name("body")?;
        let of_kind = |kind| children(node).into_iter().filter(move |child| child.kind() == kind);
        let blocks = find(body, &["function_body", "block_statement"]).into_iter();
        let statements = blocks.flat_map(children).filter(|child| child.kind() == "statement");
        Some(Function {
            name: node
                .child_by_field_name("name")
                .map_or("constructor", |name| &text[name.byte_range()])
                .to_owned(),
            whole: node.byte_range(),
            body: body.byte_range(),
            has_parameters: of_kind("parameter").next().is_some(),
            modifiers: of_kind("modifier_invocation").map(|child| child.byte_range()).collect(),
            statements: statements.map(|statement| statement.byte_range()).collect(),
        })
    };
    let kinds = ["function_definition", "modifier_definition", "constructor_definition"];
    let mut functions =
        Vec::from_iter(find(tree.root_node(), &kinds).into_iter().filter_map(function));
    functions.sort_by_key(|function| function.whole.start);
    functions
}

fn children(node: Node) -> Vec<Node> {
    node.named_children(&mut node.walk()).collect()
}

fn find<'t>(top: Node<'t>, kinds: &[&str]) -> Vec<Node<'t>> {
    let mut found = Vec::new();
    let mut left = vec![top];
    while let Some(node) = left.pop() {
        found.extend(kinds.contains(&node.kind()).then_some(node));
        left.extend(children(node));
    }
    found
}

/// Without its comments and strings. This uses no parser, which a hostile text could confuse.
pub fn bare_code(text: &str) -> String {
    static INERT: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?s)"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|//[^\n]*|/\*.*?\*/"#)
            .expect("it is valid")
    });
    INERT.replace_all(text, " ").into_owned()
}

pub fn names(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_ascii_alphanumeric() && !"_$".contains(c))
        .filter(|name| !name.is_empty())
}

/// Makes edits, none of which may overlap another.
pub fn edited(text: &str, edits: impl IntoIterator<Item = (Range<usize>, String)>) -> String {
    let mut edits = Vec::from_iter(edits);
    edits.sort_by_key(|(range, _)| std::cmp::Reverse(range.start));
    let mut text = text.to_owned();
    edits.into_iter().for_each(|(range, new)| text.replace_range(range, &new));
    text
}
