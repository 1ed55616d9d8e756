//! Parses a file's new text from its old tree, so that only what changed is parsed twice.

use imara_diff::{Algorithm, Diff, InternedInput};
use tree_sitter::{InputEdit, Parser, Point, Tree};

pub fn parse(parser: &mut Parser, text: &str, edited: Option<&Tree>) -> Tree {
    parser.parse(text, edited).expect("the parser has a grammar")
}

/// The tree that `parse` would give for `new`.
pub fn reparse(parser: &mut Parser, mut tree: Tree, old: &str, new: &str) -> Tree {
    // How a parser recovers from an error depends on what it reuses.
    let is_sound = |tree: &Tree| !tree.root_node().has_error();
    let reparsed = (!old.is_empty() && is_sound(&tree)).then(|| {
        edits(old, new).iter().for_each(|edit| tree.edit(edit));
        parse(parser, new, Some(&tree))
    });
    reparsed.filter(is_sound).unwrap_or_else(|| parse(parser, new, None))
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
        let (mut nodes, mut waiting) = (Vec::new(), vec![tree.root_node()]);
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
        let (mut rng, mut parser, mut sound) = (fastrand::Rng::with_seed(1), Parser::new(), 0);
        for (name, old) in sources {
            parser.set_language(&crate::syntax::grammar(name).unwrap()).unwrap();
            let tree = parse(&mut parser, old, None);
            for _ in 0..40 {
                let mut lines = Vec::from_iter(old.lines());
                for _ in 0..rng.usize(1..4) {
                    let at = rng.usize(..lines.len());
                    let copies = vec![lines[at]; 2 * rng.usize(..2)];
                    lines.splice(at..=at, copies);
                }
                let new = lines.join("\n") + if rng.bool() { "\n" } else { "" };
                let fresh = parse(&mut parser, &new, None);
                assert!(
                    nodes(&reparse(&mut parser, tree.clone(), old, &new)) == nodes(&fresh),
                    "{new}"
                );
                sound += usize::from(!fresh.root_node().has_error());
            }
        }
        assert!(sound > 40, "only {sound} edits left a file that parses");
    }
}
