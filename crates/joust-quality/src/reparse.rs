//! Parses a file from the tree of its last version, so that only what changed is parsed again.

use foldhash::HashMap;
use imara_diff::{Algorithm, Diff, InternedInput};
use tree_sitter::{InputEdit, Language, Parser, Point, Tree};

/// Of the text that is remembered. Its trees take some fifty times as much.
const MOST_BYTES: usize = 2 << 20;

pub struct Reparser {
    parser: Parser,
    /// By path.
    latest: HashMap<String, (String, Tree)>,
    bytes: usize,
}

impl Reparser {
    pub fn new(grammar: &Language) -> Self {
        let mut parser = Parser::new();
        parser.set_language(grammar).expect("the grammars are built with the library");
        Self { parser, latest: HashMap::default(), bytes: 0 }
    }

    /// The tree does not depend on what was parsed before.
    pub fn parse(&mut self, path: &str, text: &str) -> Tree {
        // How a parser recovers from an error depends on what it reuses.
        let is_sound = |tree: &Tree| !tree.root_node().has_error();
        let reused = self.latest.remove(path).and_then(|(old, mut tree)| {
            self.bytes -= old.len();
            edits(&old, text).iter().for_each(|edit| tree.edit(edit));
            self.parser.parse(text, Some(&tree)).filter(is_sound)
        });
        let tree =
            reused.or_else(|| self.parser.parse(text, None)).expect("the parser has a grammar");
        if is_sound(&tree) {
            if self.bytes > MOST_BYTES {
                (self.latest, self.bytes) = Default::default();
            }
            self.bytes += text.len();
            self.latest.insert(path.to_owned(), (text.to_owned(), tree.clone()));
        }
        tree
    }
}

/// From the top down, each in the text as the earlier ones have left it.
fn edits(old: &str, new: &str) -> Vec<InputEdit> {
    let diff = Diff::compute(Algorithm::Histogram, &InternedInput::new(old, new));
    let [old_starts, new_starts] = [old, new].map(line_starts);
    let edit = |hunk: imara_diff::Hunk| {
        let [from, to] = [hunk.before.start, hunk.before.end].map(|line| old_starts[line as usize]);
        let [start, end] = [hunk.after.start, hunk.after.end].map(|line| new_starts[line as usize]);
        let start_position = Point::new(hunk.after.start as usize, 0);
        InputEdit {
            start_byte: start,
            old_end_byte: start + (to - from),
            new_end_byte: end,
            start_position,
            old_end_position: past(start_position, &old[from..to]),
            new_end_position: past(start_position, &new[start..end]),
        }
    };
    diff.hunks().map(edit).collect()
}

/// And the end of the text.
fn line_starts(text: &str) -> Vec<usize> {
    let ends = text.match_indices('\n').map(|(at, _)| at + 1);
    [0].into_iter().chain(ends).chain([text.len()]).collect()
}

fn past(start: Point, lines: &str) -> Point {
    let last = lines.rsplit('\n').next().unwrap_or_default();
    Point::new(start.row + lines.matches('\n').count(), last.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Every node, with its place.
    fn nodes(tree: &Tree) -> Vec<(u16, tree_sitter::Range)> {
        let mut nodes = Vec::new();
        let mut waiting = vec![tree.root_node()];
        while let Some(node) = waiting.pop() {
            nodes.push((node.kind_id(), node.range()));
            waiting.extend(node.children(&mut node.walk()));
        }
        nodes
    }

    #[test]
    fn a_tree_is_the_same_whether_or_not_the_old_one_is_reused() {
        let sources = [
            ("rust", include_str!("meter.rs")),
            ("python", include_str!("../../../agents/mender/agent.py")),
            ("go", include_str!("../../joust-patch/runners/record.go")),
            ("ruby", include_str!("../../joust-patch/runners/tests.rb")),
        ];
        let mut rng = fastrand::Rng::with_seed(1);
        let mut sound = 0;
        for (name, old) in sources {
            let grammar = crate::syntax::grammar(name).unwrap();
            let mut parser = Reparser::new(&grammar);
            for _ in 0..40 {
                let mut lines = Vec::from_iter(old.lines());
                for _ in 0..rng.usize(1..4) {
                    let at = rng.usize(..lines.len());
                    let copies = vec![lines[at]; 2 * rng.usize(..2)];
                    lines.splice(at..=at, copies);
                }
                let new = lines.join("\n") + if rng.bool() { "\n" } else { "" };
                let fresh = Reparser::new(&grammar).parse(name, &new);
                parser.parse(name, old);
                assert!(nodes(&parser.parse(name, &new)) == nodes(&fresh), "{new}");
                sound += usize::from(!fresh.root_node().has_error());
            }
        }
        assert!(sound > 40, "only {sound} edits left a file that parses");
    }
}
