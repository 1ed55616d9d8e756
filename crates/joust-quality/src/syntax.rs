//! Weighs the difference between two syntax trees, each taken as a bag of nodes.

use foldhash::{HashMap, HashMapExt};
use tree_sitter::{Language, Tree};

use crate::Rules;
use crate::reparse::Reparser;

/// By the name that Gittensor's table of languages uses.
pub fn grammar(name: &str) -> Option<Language> {
    let grammar = match name {
        "bash" => tree_sitter_bash::LANGUAGE,
        "css" => tree_sitter_css::LANGUAGE,
        "dart" => tree_sitter_dart::LANGUAGE,
        "dockerfile" => tree_sitter_containerfile::LANGUAGE,
        "fish" => return Some(tree_sitter_fish::language()),
        "go" => tree_sitter_go::LANGUAGE,
        "html" => tree_sitter_html::LANGUAGE,
        "java" => tree_sitter_java::LANGUAGE,
        "javascript" => tree_sitter_javascript::LANGUAGE,
        "kotlin" => tree_sitter_kotlin_sg::LANGUAGE,
        "make" => tree_sitter_make::LANGUAGE,
        "powershell" => tree_sitter_powershell::LANGUAGE,
        "proto" => tree_sitter_proto::LANGUAGE,
        "python" => tree_sitter_python::LANGUAGE,
        "ruby" => tree_sitter_ruby::LANGUAGE,
        "rust" => tree_sitter_rust::LANGUAGE,
        "scala" => tree_sitter_scala::LANGUAGE,
        "sql" => arborium_sql::language(),
        "tsx" => tree_sitter_typescript::LANGUAGE_TSX,
        "typescript" => tree_sitter_typescript::LANGUAGE_TYPESCRIPT,
        "vue" => tree_sitter_vue_next::LANGUAGE,
        _ => return None,
    };
    Some(grammar.into())
}

/// What one kind of node weighs.
#[derive(Clone, Copy, Default)]
struct Kind {
    structure: f64,
    leaf: f64,
    is_comment: bool,
}

/// A parser for one grammar, with the weights of its nodes.
pub struct Scales {
    parser: Reparser,
    /// For each of the grammar's ids, a place in `kinds`. Ids with the same name share one.
    places: Vec<usize>,
    kinds: Vec<Kind>,
}

/// How many more of each node the new tree has than the old.
struct Surplus<'a> {
    structure: Vec<i64>,
    leaves: HashMap<(usize, &'a [u8]), i64>,
}

impl Scales {
    pub fn new(grammar: &Language, rules: &Rules) -> Self {
        let mut named = HashMap::new();
        let mut kinds = vec![Kind::default()];
        let nodes = &rules.weights.nodes;
        let place = |id: usize| {
            let name = grammar.node_kind_for_id(id as u16).unwrap_or_default();
            *named.entry(name).or_insert_with(|| {
                kinds.push(Kind {
                    structure: nodes.structural_bonus.get(name).copied().unwrap_or(0.0),
                    leaf: nodes.leaf_tokens.get(name).copied().unwrap_or(0.0),
                    is_comment: rules.variant.is_comment(name),
                });
                kinds.len() - 1
            })
        };
        let places = (0..grammar.node_kind_count()).map(place).collect();
        Self { parser: Reparser::new(grammar), places, kinds }
    }

    pub fn weigh(&mut self, path: &str, old: &str, new: &str) -> f64 {
        let mut surplus = Surplus { structure: vec![0; self.kinds.len()], leaves: HashMap::new() };
        for (text, sign) in [(old, -1), (new, 1)] {
            if !text.is_empty() {
                let tree = self.parser.parse(path, text);
                self.count(&tree, text.as_bytes(), sign, &mut surplus);
            }
        }
        // Whole numbers first, so that the sum does not depend on a hash's order.
        let mut leaves = vec![0; self.kinds.len()];
        surplus.leaves.iter().for_each(|((place, _), count)| leaves[*place] += count.abs());
        let counts = self.kinds.iter().zip(surplus.structure).zip(leaves);
        counts
            .map(|((kind, nodes), leaves)| {
                kind.structure * nodes.abs() as f64 + kind.leaf * leaves as f64
            })
            .sum()
    }

    fn count<'a>(&self, tree: &Tree, text: &'a [u8], sign: i64, surplus: &mut Surplus<'a>) {
        let mut cursor = tree.walk();
        loop {
            let node = cursor.node();
            // An error's id is outside the grammar's own.
            let place = self.places.get(usize::from(node.kind_id())).copied().unwrap_or(0);
            let kind = self.kinds[place];
            if !kind.is_comment {
                surplus.structure[place] += sign;
                if cursor.goto_first_child() {
                    continue;
                }
                if kind.leaf > 0.0 {
                    *surplus.leaves.entry((place, &text[node.byte_range()])).or_default() += sign;
                }
            }
            while !cursor.goto_next_sibling() {
                if !cursor.goto_parent() {
                    return;
                }
            }
        }
    }
}
