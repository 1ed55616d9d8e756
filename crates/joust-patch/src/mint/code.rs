//! A parsed source file, and edits that leave it looking as its authors would have left it.

use std::ops::Range;

use tree_sitter::Node;

use crate::language::Language;
use crate::syntax;
use crate::tree::Tree;

/// A larger file was generated.
const MOST_BYTES: usize = 500 << 10;
const FUNCTIONS: [&str; 8] = [
    "function_definition",
    "function_item",
    "function_declaration",
    "function_expression",
    "generator_function",
    "generator_function_declaration",
    "method_definition",
    "arrow_function",
];

pub struct Code {
    pub path: String,
    pub language: Language,
    pub text: String,
    tree: tree_sitter::Tree,
}

/// New text for some bytes of a file.
#[derive(Clone)]
pub struct Edit {
    pub bytes: Range<usize>,
    pub text: String,
}

impl Edit {
    pub fn new(bytes: Range<usize>, text: impl Into<String>) -> Self {
        Self { bytes, text: text.into() }
    }

    /// Edits that only touch count too, as both could claim one blank line.
    pub fn meets(&self, other: &Self) -> bool {
        self.bytes.start <= other.bytes.end && other.bytes.start <= self.bytes.end
    }
}

impl Code {
    /// `None` unless it parses without an error.
    pub fn read(tree: Tree, path: &str) -> Option<Self> {
        Self::parse(path, tree.text(path)?)
    }

    pub fn parse(path: &str, text: String) -> Option<Self> {
        let grammar = syntax::grammar(path).filter(|_| text.len() <= MOST_BYTES)?;
        let tree = syntax::parse(grammar, &text).filter(|tree| !tree.root_node().has_error())?;
        Some(Self { path: path.to_owned(), language: Language::of_file(path)?, text, tree })
    }

    pub fn nodes(&self) -> Vec<Node<'_>> {
        within(self.tree.root_node())
    }

    /// The innermost node that covers these bytes.
    pub fn node_at(&self, bytes: &Range<usize>) -> Option<Node<'_>> {
        self.tree.root_node().named_descendant_for_byte_range(bytes.start, bytes.end)
    }

    pub fn of(&self, node: Node) -> &str {
        &self.text[node.byte_range()]
    }

    pub fn field(&self, node: Node, name: &str) -> &str {
        node.child_by_field_name(name).map_or("", |child| self.of(child))
    }

    /// Where edits overlap, the later one removes only what the earlier has left.
    pub fn with<'e>(&self, edits: impl IntoIterator<Item = &'e Edit>) -> String {
        let mut edits = Vec::from_iter(edits);
        edits.sort_by_key(|edit| (edit.bytes.start, edit.bytes.end));
        let mut edited = String::new();
        let mut done = 0;
        for edit in edits {
            edited += &self.text[done..edit.bytes.start.max(done)];
            edited += &edit.text;
            done = edit.bytes.end.max(done);
        }
        edited + &self.text[done..]
    }

    pub fn line_end(&self) -> &'static str {
        if self.text.contains("\r\n") { "\r\n" } else { "\n" }
    }

    fn line_start(&self, at: usize) -> usize {
        self.text[..at].rfind('\n').map_or(0, |end| end + 1)
    }

    /// `None` if something else comes before it on its line.
    pub fn indent(&self, node: Node) -> Option<&str> {
        let before = &self.text[self.line_start(node.start_byte())..node.start_byte()];
        before.trim().is_empty().then_some(before)
    }

    /// Its text, with every line moved left by as much as its first.
    pub fn outdented(&self, node: Node) -> String {
        let indent = self.indent(node).unwrap_or_default();
        let lines = self.of(node).lines().map(|line| line.strip_prefix(indent).unwrap_or(line));
        Vec::from_iter(lines).join("\n")
    }

    /// The comments and attributes that stand right above it.
    pub fn heading(&self, node: Node) -> &str {
        let end = self.line_start(node.start_byte());
        let marks: &[&str] = match self.language {
            Language::Python => &["#"],
            _ => &["//", "/*", "* ", "*/", "#["],
        };
        let is_mark = |line: &&str| {
            line.trim() == "*" || marks.iter().any(|mark| line.trim_start().starts_with(mark))
        };
        let above = self.text[..end].split_inclusive('\n').rev().take_while(is_mark);
        &self.text[end - above.map(str::len).sum::<usize>()..end]
    }

    /// Removes its lines, with their heading and the gap that they would leave. `None` if it shares
    /// a line with other code.
    pub fn without(&self, node: Node) -> Option<Edit> {
        let indent = self.indent(node)?;
        let start = self.line_start(node.start_byte()) - self.heading(node).len();
        let last = node.start_byte() + self.of(node).trim_end().len();
        let rest = self.text[last..].split_inclusive('\n').next().unwrap_or_default();
        let trailing = rest.trim().trim_start_matches([',', ';']).trim_start();
        if !trailing.is_empty() && !trailing.starts_with(['#', '/']) {
            return None;
        }
        let end = last + rest.len();
        let is_blank = |line: &&str| line.trim().is_empty();
        let above = self.text[..start].split_inclusive('\n').rev().take_while(is_blank);
        let below = self.text[end..].split_inclusive('\n').take_while(is_blank);
        let above: usize = above.map(str::len).sum();
        let below: usize = below.map(str::len).sum();
        let next = &self.text[end + below..];
        let is_first = self.text[..start].trim_end().ends_with([':', '{']);
        let is_last = next.is_empty() || !next.starts_with(indent);
        let keeps_above = !is_last && (is_first || above >= below);
        Some(Edit::new(if keeps_above { start..end + below } else { start - above..end }, ""))
    }

    /// Whether it is compiled only for a Rust crate's own tests.
    pub fn is_for_tests(&self, node: Node) -> bool {
        let is_marked = |node: Node| {
            let mut attributes = self.heading(node).lines().filter(|line| line.contains("#["));
            node.kind().ends_with("_item") && attributes.any(|line| line.contains("test"))
        };
        self.language == Language::Rust && ancestors(node).chain([node]).any(is_marked)
    }
}

/// It and all the named nodes below it, in order.
pub fn within(node: Node) -> Vec<Node> {
    let mut found = Vec::new();
    let mut unseen = vec![node];
    while let Some(node) = unseen.pop() {
        found.push(node);
        let first = unseen.len();
        unseen.extend(node.named_children(&mut node.walk()));
        unseen[first..].reverse();
    }
    found
}

/// Its named children, less the comments.
pub fn parts(node: Node) -> Vec<Node> {
    let is_code = |child: &Node| !child.kind().contains("comment");
    node.named_children(&mut node.walk()).filter(is_code).collect()
}

/// Innermost first.
pub fn ancestors(node: Node) -> impl Iterator<Item = Node> {
    std::iter::successors(node.parent(), Node::parent)
}

pub fn is_function(node: &Node) -> bool {
    FUNCTIONS.contains(&node.kind())
}

pub fn is_block(node: &Node) -> bool {
    ["block", "statement_block"].contains(&node.kind())
}

pub fn is_one_line(node: Node) -> bool {
    node.start_position().row == node.end_position().row
}

/// The expression that a statement consists of, or else the statement.
pub fn expression(statement: Node) -> Node {
    let only = statement.named_child(0).filter(|_| statement.kind() == "expression_statement");
    only.unwrap_or(statement)
}

/// A block's statements, less a docstring, a directive or an attribute.
pub fn statements(block: Node) -> Vec<Node> {
    let is_statement = |node: &Node| {
        !["string", "attribute_item", "inner_attribute_item", "label"]
            .contains(&expression(*node).kind())
    };
    parts(block).into_iter().filter(is_statement).collect()
}

/// A name, a literal or a field of one, whose value can be had twice or in any order.
pub fn is_plain(node: Node) -> bool {
    match node.kind() {
        "attribute" | "member_expression" | "field_expression" => {
            node.named_child(0).is_some_and(is_plain)
        }
        "string" => parts(node).iter().all(|part| part.kind() != "interpolation"),
        kind => {
            ["identifier", "self", "this", "integer", "number", "none", "null", "true", "false"]
                .contains(&kind)
                || kind.ends_with("_literal")
        }
    }
}

/// The operator and the two sides of a comparison, a sum or a conjunction.
pub fn operation(node: Node) -> Option<[Node; 3]> {
    let kinds = [
        "binary_expression",
        "binary_operator",
        "boolean_operator",
        "comparison_operator",
        "range_expression",
    ];
    let is_binary = kinds.contains(&node.kind()) && node.child_count() == 3;
    Some([node.child(0).filter(|_| is_binary)?, node.child(1)?, node.child(2)?])
}
