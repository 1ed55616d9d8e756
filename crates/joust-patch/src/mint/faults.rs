//! The faults that could be planted in a file: the mistakes that people make.

use std::ops::Range;

use tree_sitter::Node;

use super::code::{
    self, Code, Edit, ancestors, expression, is_block, is_function, is_one_line, operation, parts,
    statements,
};
use crate::language::Language;

const BOUNDARIES: [(&str, &str); 6] =
    [("<", "<="), ("<=", "<"), (">", ">="), (">=", ">"), ("..", "..="), ("..=", "..")];
/// The lines in the body of a function that is worth writing again.
const REWRITTEN_LINES: Range<usize> = 3..26;
const SHORTEST_DOCUMENTATION: usize = 60;
/// Those that a model is asked to plant a fault in.
const SHOWN_LINES: Range<usize> = 4..80;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    DroppedBranch,
    LostUpdate,
    DroppedStep,
    DroppedCondition,
    Boundary,
    Unwritten,
    Swapped,
    /// It has no edits until a model has written them.
    ByModel,
}

impl Kind {
    pub fn words(self) -> &'static str {
        match self {
            Self::DroppedBranch => "a dropped branch or guard",
            Self::LostUpdate => "a lost update",
            Self::DroppedStep => "a dropped argument or step",
            Self::DroppedCondition => "a dropped condition",
            Self::Boundary => "a wrong boundary",
            Self::Unwritten => "a function to write again",
            Self::Swapped => "swapped arguments",
            Self::ByModel => "a model's fault",
        }
    }
}

#[derive(Clone)]
pub struct Fault {
    pub kind: Kind,
    /// Among the repository's source files.
    pub file: usize,
    pub edit: Edit,
    /// The statement that it is in, or that it removes.
    pub place: Range<usize>,
    /// A statement that every test runs which could notice it.
    pub witness: Range<usize>,
    /// Empty if the function has no name.
    pub function: String,
}

/// One statement of a function.
struct Site<'a> {
    code: &'a Code,
    statement: Node<'a>,
    found: Vec<(Kind, Edit, Node<'a>)>,
}

pub fn all(code: &Code, file: usize) -> Vec<Fault> {
    let mut faults = Vec::new();
    for block in code.nodes().into_iter().filter(is_block) {
        let Some(function) = ancestors(block).find(is_function) else { continue };
        let head = &code.text[function.start_byte()..block.start_byte()];
        // Nothing can record that a constant's code has run.
        let is_constant = code.language == Language::Rust && head.contains("const ");
        if is_constant || code.is_for_tests(function) {
            continue;
        }
        let statements = statements(block);
        for (number, &statement) in statements.iter().enumerate() {
            let mut site = Site { code, statement, found: Vec::new() };
            if number == 0 && block.parent() == Some(function) {
                site.whole_function(function, block);
            }
            site.branches(statements.len() > 1);
            if statements.len() > 1 {
                site.update();
            }
            site.expressions();
            faults.extend(site.found.into_iter().map(|(kind, edit, witness)| Fault {
                kind,
                file,
                edit,
                place: statement.byte_range(),
                witness: witness.byte_range(),
                function: code.field(function, "name").to_owned(),
            }));
        }
    }
    faults
}

impl<'a> Site<'a> {
    fn add(&mut self, kind: Kind, edit: impl Into<Option<Edit>>) {
        self.found.extend(edit.into().map(|edit| (kind, edit, self.statement)));
    }

    /// Only the tests that take a branch can miss it.
    fn add_branch(&mut self, edit: Option<Edit>, branch: Option<Node<'a>>) {
        let inside = branch.filter(is_block).and_then(|block| statements(block).first().copied());
        self.found
            .extend(edit.map(|edit| (Kind::DroppedBranch, edit, inside.unwrap_or(self.statement))));
    }

    fn whole_function(&mut self, function: Node, block: Node) {
        let code = self.code;
        let Some(last) = statements(block).pop() else { return };
        let lines = last.end_position().row - self.statement.start_position().row + 1;
        if SHOWN_LINES.contains(&lines) {
            self.add(Kind::ByModel, Edit::new(function.byte_range(), ""));
        }
        let exported = function.parent().filter(|outer| outer.kind() == "export_statement");
        let documentation = match code.language {
            Language::Python => parts(block)
                .first()
                .filter(|first| **first != self.statement)
                .map_or("", |first| code.of(*first)),
            _ => code.heading(exported.unwrap_or(function)),
        };
        let is_documented = documentation.len() >= SHORTEST_DOCUMENTATION
            && (code.language == Language::Python
                || documentation.contains("///")
                || documentation.contains("/**"));
        let is_constructor = ["__init__", "constructor"].contains(&code.field(function, "name"));
        if is_documented && !is_constructor && REWRITTEN_LINES.contains(&lines) {
            let stub = match code.language {
                Language::Python => "raise NotImplementedError",
                Language::Rust => "todo!()",
                _ => "throw new Error('not implemented');",
            };
            // A comment on its first step would tell how to begin.
            let heading = code.heading(self.statement).len();
            let indent = code.indent(self.statement).unwrap_or_default();
            let start = self.statement.start_byte() - indent.len() - heading;
            self.add(Kind::Unwritten, Edit::new(start..last.end_byte(), format!("{indent}{stub}")));
        }
    }

    /// Whether a loop around it might never end without it.
    fn could_end_a_loop(&self, words: &[&str]) -> bool {
        ancestors(self.statement).any(|outer| match outer.kind() {
            "loop_expression" => true,
            "while_statement" | "while_expression" | "do_statement" => {
                let condition = self.code.field(outer, "condition");
                condition.to_lowercase().contains("true")
                    || words.iter().any(|word| condition.contains(word))
            }
            _ => false,
        })
    }

    fn branches(&mut self, has_siblings: bool) {
        let code = self.code;
        let choice = expression(self.statement);
        if ["match_expression", "switch_statement"].contains(&choice.kind()) {
            let arms = choice.child_by_field_name("body").map(parts).unwrap_or_default();
            let is_default =
                |arm: &Node| arm.kind() == "switch_default" || code.of(*arm).starts_with('_');
            for &arm in arms.iter().filter(|arm| !is_default(arm) && arms.iter().any(is_default)) {
                self.add_branch(code.without(arm), arm.child_by_field_name("value"));
            }
        }
        if !["if_statement", "if_expression"].contains(&choice.kind()) {
            return;
        }
        let taken = choice.child_by_field_name("consequence");
        let others =
            Vec::from_iter(choice.children_by_field_name("alternative", &mut choice.walk()));
        let is_way_out = code.of(choice).contains("break") && self.could_end_a_loop(&[]);
        if others.is_empty() && has_siblings && !is_way_out {
            self.add_branch(code.without(self.statement), taken);
        }
        if let Some(taken) = taken.filter(|_| others.is_empty()) {
            self.add(Kind::DroppedBranch, self.unguarded(taken));
        }
        for other in others {
            if code.language == Language::Python {
                let block =
                    other.child_by_field_name("consequence").or(other.child_by_field_name("body"));
                self.add_branch(code.without(other), block);
            } else if let Some((taken, inner)) = taken.zip(parts(other).pop()) {
                let rest = inner
                    .child_by_field_name("alternative")
                    .and_then(|_| inner.child_by_field_name("consequence"));
                let edit = Edit::new(taken.end_byte()..rest.unwrap_or(other).end_byte(), "");
                self.add_branch(
                    Some(edit),
                    inner.child_by_field_name("consequence").or(Some(inner)),
                );
            }
        }
    }

    /// The guarded statement, with no guard.
    fn unguarded(&self, taken: Node) -> Option<Edit> {
        let [only] = parts(taken)[..] else { return None };
        let leaves = ["return", "raise", "throw", "break", "continue", "panic"];
        let stays = !leaves.iter().any(|word| self.code.of(only).starts_with(word));
        (is_block(&taken) && stays && is_one_line(only))
            .then(|| Edit::new(self.statement.byte_range(), self.code.of(only)))
    }

    fn update(&mut self) {
        let code = self.code;
        let update = expression(self.statement);
        let target = code.field(update, "left");
        let is_update = match update.kind() {
            // In Python, a name's first assignment declares it.
            "assignment" => {
                let is_field = target.contains(['.', '[']);
                let function = ancestors(update).find(is_function).unwrap_or(update);
                let before = &code.text[function.start_byte()..update.start_byte()];
                let mut words = before.split(|c: char| !c.is_alphanumeric() && c != '_');
                update.child_by_field_name("right").is_some()
                    && (is_field || words.any(|word| word == target))
            }
            "augmented_assignment"
            | "assignment_expression"
            | "augmented_assignment_expression"
            | "compound_assignment_expr"
            | "update_expression" => true,
            "call" | "call_expression" | "try_expression" => !code.of(update).starts_with("super"),
            _ => false,
        };
        let is_value = code.language == Language::Rust && !code.of(self.statement).ends_with(';');
        let changed =
            code.of(update).split([' ', '.', '(', '+', '-']).find(|word| !word.is_empty());
        if is_update && !is_value && !self.could_end_a_loop(changed.as_slice()) {
            self.add(Kind::LostUpdate, code.without(self.statement));
        }
    }

    /// Those of the statement itself, and not of the blocks in it.
    fn expressions(&mut self) {
        let mut unseen = vec![self.statement];
        while let Some(node) = unseen.pop() {
            let is_own = |part: &Node| {
                !is_block(part)
                    && !is_function(part)
                    && !["type", "string", "raise_statement", "throw_statement"]
                        .contains(&part.kind())
            };
            if !is_own(&node) {
                continue;
            }
            unseen.extend(parts(node));
            match node.kind() {
                "call" | "call_expression" | "new_expression" => self.call(node),
                "conditional_expression" | "ternary_expression" => self.choice(node),
                _ => self.operation(node),
            }
        }
    }

    fn keep_only(&mut self, kind: Kind, whole: Node, part: Node) {
        let statement = expression(self.statement);
        // `name = name` would point at the fault.
        let assigns_to_itself = statement.kind().starts_with("assignment")
            && parts(statement).last() == Some(&whole)
            && self.code.field(statement, "left") == self.code.of(part);
        if is_one_line(whole) && !assigns_to_itself {
            self.add(kind, Edit::new(whole.byte_range(), self.code.of(part)));
        }
    }

    fn operation(&mut self, node: Node) {
        let Some([left, operator, right]) = operation(node) else { return };
        let written = self.code.of(operator);
        let is_loops = self.code.of(self.statement).starts_with("while");
        if let Some((_, other)) = BOUNDARIES.iter().find(|(one, _)| *one == written) {
            self.add(Kind::Boundary, Edit::new(operator.byte_range(), *other));
        } else if ["+", "-"].contains(&written) && self.code.of(right) == "1" {
            self.keep_only(Kind::Boundary, node, left);
        } else if ["+", "-"].contains(&written) && !self.could_end_a_loop(&[""]) {
            self.keep_only(Kind::DroppedStep, node, left);
        } else if ["and", "or", "&&", "||", "??"].contains(&written) && !is_loops {
            self.keep_only(Kind::DroppedCondition, node, left);
            self.keep_only(Kind::DroppedCondition, node, right);
            // Where each has a line to itself, one can go and leave the layout as it was.
            if !is_one_line(left) && self.code.indent(operator).is_some() {
                self.add(Kind::DroppedCondition, Edit::new(left.end_byte()..right.end_byte(), ""));
            }
        }
    }

    fn choice(&mut self, node: Node) {
        let [first, second, last] = parts(node)[..] else { return };
        let usual = if self.code.language == Language::Python { first } else { second };
        self.keep_only(Kind::DroppedBranch, node, usual);
        self.keep_only(Kind::DroppedBranch, node, last);
    }

    fn call(&mut self, call: Node) {
        let code = self.code;
        let arguments = call.child_by_field_name("arguments").map(parts).unwrap_or_default();
        let is_variable =
            |node: Node| code::is_plain(node) && code.of(node).starts_with(char::is_alphabetic);
        let callee = code.field(call, "function");
        for pair in arguments.windows(2) {
            let [one, other] = [pair[0], pair[1]].map(|argument| code.of(argument));
            if is_variable(pair[0])
                && is_variable(pair[1])
                && one != other
                && !callee.starts_with("is")
            {
                let between = &code.text[pair[0].end_byte()..pair[1].start_byte()];
                let swapped = format!("{other}{between}{one}");
                self.add(
                    Kind::Swapped,
                    Edit::new(pair[0].start_byte()..pair[1].end_byte(), swapped),
                );
            }
            let is_optional = match code.language {
                Language::Python => pair[1].kind() == "keyword_argument",
                Language::Rust => false,
                _ => arguments.last() == Some(&pair[1]) && is_variable(pair[1]),
            };
            if is_optional {
                let inline = is_one_line(call)
                    .then(|| Edit::new(pair[0].end_byte()..pair[1].end_byte(), ""));
                let own_line = code.without(pair[1]).filter(|_| arguments.len() > 3);
                self.add(Kind::DroppedStep, inline.or(own_line));
            }
        }
        // `name.strip()` without its `.strip()`, where that leaves something of the same type.
        let method = call.child_by_field_name("function").filter(|it| parts(*it).len() == 2);
        let is_statement = expression(self.statement) == call;
        if let Some([object, name]) = method.and_then(|it| <[Node; 2]>::try_from(parts(it)).ok())
            && !is_statement
            && is_adjustment(code.of(name))
        {
            self.keep_only(Kind::DroppedStep, call, object);
        }
    }
}

/// Whether a method gives back a changed copy of what it is called on.
fn is_adjustment(method: &str) -> bool {
    let starts = "strip lstrip rstrip trim lower upper toLower toUpper casefold replace copy slice \
        filter rev sort skip take abs min max saturating_ normalize concat removeprefix removesuffix \
        expand resolve";
    starts.split(' ').any(|start| method.starts_with(start))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_fault_assigns_a_name_to_itself() {
        let python = "def f(a, b):\n    a = a.upper()\n    b = b + 1\n    c = a.strip()\n";
        let script = "function f(a, b) {\n  a = a.trim();\n  b = b || 1;\n  c = a.trim();\n}\n";
        for (path, text) in [("f.py", python), ("f.js", script)] {
            let code = Code::parse(path, text.to_owned()).unwrap();
            let faulty = all(&code, 0).into_iter().map(|fault| code.with([&fault.edit]));
            let faulty = faulty.collect::<String>().replace(';', "");
            assert!(faulty.contains(" c = a\n"), "{faulty}");
            assert!(!faulty.contains(" a = a\n") && !faulty.contains(" b = b\n"), "{faulty}");
        }
    }
}
