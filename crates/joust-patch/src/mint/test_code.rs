//! A repository's tests as source, found by the names that their runner gives them.

use std::collections::HashMap;
use std::ops::Range;

use tree_sitter::Node;

use super::code::{Code, Edit, ancestors, is_block, is_function, parts, statements};
use crate::language::Language;

pub struct Test {
    /// Among the repository's files.
    pub file: usize,
    /// A function's name, or a title.
    pub name: String,
    /// The classes, or the titles, around it. Outermost first.
    pub scope: Vec<String>,
    /// With its decorators.
    pub whole: Range<usize>,
    pub body: Range<usize>,
    /// What hides it.
    pub removal: Edit,
}

#[derive(Default)]
pub struct Tests {
    pub all: Vec<Test>,
    /// In JavaScript by file, and otherwise by name.
    index: HashMap<String, Vec<usize>>,
}

impl Tests {
    pub fn add(&mut self, code: &Code, file: usize) {
        for test in code.nodes().into_iter().filter_map(|node| Test::of(code, file, node)) {
            let key = if code.language == Language::TypeScript { &code.path } else { &test.name };
            self.index.entry(key.clone()).or_default().push(self.all.len());
            self.all.push(test);
        }
    }

    /// Where a name could mean several, it gives them all.
    pub fn find(&self, files: &[Code], language: Language, id: &str) -> Vec<usize> {
        let path = match language {
            Language::Python => id.split(['[', ' ']).next().unwrap_or(id),
            _ => id,
        };
        let key = match language {
            Language::TypeScript => id.split(" > ").next(),
            _ => path.rsplit([':', '.']).next(),
        };
        let mut found = key.and_then(|key| self.index.get(key)).cloned().unwrap_or_default();
        if language == Language::TypeScript {
            let is_titled = |title: &str| {
                [" > ", " › "].iter().any(|gap| id.ends_with(&format!("{gap}{title}")))
            };
            found.retain(|&test| is_titled(&self.all[test].name));
        }
        let words = Vec::from_iter(path.split([':', '.', '/']));
        let likeness = |&test: &usize| {
            let Test { file, scope, .. } = &self.all[test];
            let in_path = files[*file].path.split(['/', '.']).filter(|part| words.contains(part));
            (in_path.count(), scope.iter().filter(|name| path.contains(*name)).count())
        };
        let best = found.iter().map(likeness).max();
        found.retain(|test| Some(likeness(test)) == best);
        found
    }
}

impl Test {
    fn of(code: &Code, file: usize, node: Node) -> Option<Self> {
        let (name, function, whole) = match (code.language, node.kind()) {
            (Language::Python, "function_definition") => {
                let name =
                    Some(code.field(node, "name")).filter(|name| name.starts_with("test"))?;
                let decorated =
                    node.parent().filter(|outer| outer.kind() == "decorated_definition");
                let is_inner = ancestors(node).any(|outer| is_function(&outer));
                (name.to_owned(), Some(node).filter(|_| !is_inner)?, decorated.unwrap_or(node))
            }
            (Language::Rust, "function_item") if code.heading(node).contains("test]") => {
                (code.field(node, "name").to_owned(), node, node)
            }
            (Language::TypeScript, "call_expression") => {
                let callee = code.field(node, "function");
                let is_test =
                    callee.split('.').any(|word| ["it", "test", "tape", "specify"].contains(&word));
                let function =
                    parts(node.child_by_field_name("arguments")?).into_iter().find(is_function)?;
                let whole =
                    ancestors(node).take(2).find(|outer| outer.kind() == "expression_statement")?;
                (title(code, node).filter(|_| is_test)?, function, whole)
            }
            _ => return None,
        };
        let named = |outer: Node| match outer.kind() {
            "class_definition" => Some(code.field(outer, "name").to_owned()),
            _ => title(code, outer),
        };
        let mut scope = Vec::from_iter(ancestors(node).filter_map(named));
        scope.reverse();
        // A class cannot be left empty.
        let is_alone = |block: &Node| {
            code.language == Language::Python && is_block(block) && statements(*block).len() == 1
        };
        let class = whole.parent().filter(is_alone).and_then(|block| block.parent());
        let class = class.map(|class| {
            class.parent().filter(|it| it.kind() == "decorated_definition").unwrap_or(class)
        });
        Some(Self {
            file,
            name,
            scope,
            whole: whole.byte_range(),
            body: function.child_by_field_name("body")?.byte_range(),
            removal: code.without(class.unwrap_or(whole))?,
        })
    }
}

/// The plain string that a call begins with.
fn title(code: &Code, call: Node) -> Option<String> {
    let first = call.child_by_field_name("arguments")?.named_child(0)?;
    let text = Some(code.of(first))
        .filter(|text| first.kind().ends_with("string") && !text.contains("${"))?;
    Some(text.get(1..text.len() - 1)?.replace("\\'", "'").replace("\\\"", "\""))
}
