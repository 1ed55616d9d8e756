//! Changes that alter no behaviour, so that a fault is one difference from the public source among many.

use tree_sitter::Node;

use super::code::{
    Code, Edit, ancestors, is_block, is_function, is_one_line, is_plain, operation, parts, within,
};
use crate::language::Language;

const MIRRORED: [(&str, &str); 8] = [
    ("<", ">"),
    (">", "<"),
    ("<=", ">="),
    (">=", "<="),
    ("==", "=="),
    ("!=", "!="),
    ("===", "==="),
    ("!==", "!=="),
];
/// Each group's names mean the same.
const SYNONYMS: &str = "rv/result/res/ret/out/output value/val item/entry/element/elem i/idx/index/pos \
    msg/message text/content buf/buffer err/error/exc len/length/size count/total parts/pieces \
    opt/option opts/options param/parameter arg/argument args/arguments cmd/command ctx/context \
    rest/remainder/tail cur/current prev/previous obj/target key/name line/row tmp/temp";
/// Comments that a tool reads.
const DIRECTIVES: [&str; 9] =
    ["type:", "noqa", "pragma", "fmt:", "lint", "@", "istanbul", "SAFETY", "coding"];

/// All of its edits are made, or none.
pub type Change = Vec<Edit>;

pub fn all(code: &Code) -> Vec<Change> {
    let nodes = code.nodes().into_iter();
    let change = |node: Node| {
        let change = match node.kind() {
            "comment" | "line_comment" => uncommented(code, node),
            "augmented_assignment"
            | "augmented_assignment_expression"
            | "compound_assignment_expr" => spelled_out(code, node),
            "assignment" | "variable_declarator" | "let_declaration" => renamed(code, node),
            "conditional_expression" | "ternary_expression" => turned_round(code, node),
            "argument_list" => reordered(code, node),
            _ => mirrored(code, node),
        };
        change.filter(|_| ancestors(node).any(|it| is_function(&it)) && !code.is_for_tests(node))
    };
    nodes.filter_map(change).collect()
}

/// Faults take their comments with them.
fn uncommented(code: &Code, comment: Node) -> Option<Change> {
    let next = comment.next_named_sibling().filter(|next| !next.kind().contains("comment"))?;
    let heading = code.heading(next);
    let end = next.start_byte() - code.indent(next)?.len();
    let is_prose = !heading.contains(['[', '*'])
        && !heading.contains("///")
        && !DIRECTIVES.iter().any(|it| heading.contains(it));
    let is_its_heading = (end - heading.len()..end).contains(&comment.start_byte());
    (is_prose && is_its_heading).then(|| vec![Edit::new(end - heading.len()..end, "")])
}

/// `n += 1` as `n = n + 1`.
fn spelled_out(code: &Code, update: Node) -> Option<Change> {
    let target = code.field(update, "left");
    let amount = code.field(update, "right");
    let sign = code
        .field(update, "operator")
        .strip_suffix('=')
        .filter(|sign| ["+", "-"].contains(sign))?;
    let is_simple = is_plain(update.child_by_field_name("left")?) && amount.parse::<u32>().is_ok();
    is_simple.then(|| {
        vec![Edit::new(update.byte_range(), format!("{target} = {target} {sign} {amount}"))]
    })
}

/// `a < b` as `b > a`.
fn mirrored(code: &Code, comparison: Node) -> Option<Change> {
    let [left, operator, right] = operation(comparison).filter(|_| is_one_line(comparison))?;
    let (_, other) = MIRRORED.iter().find(|(one, _)| *one == code.of(operator))?;
    let is_variable = |side: Node| {
        is_plain(side)
            && code.of(side).starts_with(char::is_lowercase)
            && !["null", "undefined", "true", "false"].contains(&code.of(side))
    };
    // In Rust, `a == b` may compile where `b == a` does not.
    let is_safe = code.language != Language::Rust || !other.starts_with(['=', '!']);
    (is_variable(left) && is_variable(right) && is_safe).then(|| {
        vec![Edit::new(
            comparison.byte_range(),
            format!("{} {other} {}", code.of(right), code.of(left)),
        )]
    })
}

/// `a if c else b` as `b if not c else a`.
fn turned_round(code: &Code, choice: Node) -> Option<Change> {
    let [first, second, last] = parts(choice)[..] else { return None };
    let is_nested = within(choice)
        .iter()
        .skip(1)
        .any(|part| part.kind() == choice.kind() || part.kind() == "lambda");
    let text = match code.language {
        Language::Python if is_plain(second) => {
            format!("{} if not {} else {}", code.of(last), code.of(second), code.of(first))
        }
        Language::TypeScript if is_plain(first) => {
            format!("!{} ? {} : {}", code.of(first), code.of(last), code.of(second))
        }
        _ => return None,
    };
    (is_one_line(choice) && !is_nested).then(|| vec![Edit::new(choice.byte_range(), text)])
}

/// Two named arguments change places. A function that collects them could see their order, so they
/// must be passed on under their own names, as to a function that declares them.
fn reordered(code: &Code, arguments: Node) -> Option<Change> {
    let is_passed_on = |it: &Node| {
        it.kind() == "keyword_argument" && code.field(*it, "name") == code.field(*it, "value")
    };
    let is_ordered = code.field(arguments.parent()?, "function").to_lowercase().ends_with("dict");
    let all = parts(arguments);
    let pair = all.windows(2).find(|pair| pair.iter().all(is_passed_on) && !is_ordered)?;
    Some(vec![
        Edit::new(pair[0].byte_range(), code.of(pair[1])),
        Edit::new(pair[1].byte_range(), code.of(pair[0])),
    ])
}

/// A local variable gets another name, if every mention of its name plainly means that variable.
fn renamed(code: &Code, declaration: Node) -> Option<Change> {
    let variable = declaration.named_child(0).filter(|first| first.kind() == "identifier")?;
    let name = code.of(variable);
    let group = SYNONYMS.split_whitespace().find(|group| group.split('/').any(|it| it == name))?;
    let function = ancestors(declaration).filter(is_function).last()?;
    let words = Vec::from_iter(
        code.of(function).split(|c: char| !c.is_alphanumeric() && !"_$".contains(c)),
    );
    let other = group.split('/').find(|it| !words.contains(it) && *it != "arguments")?;
    if ["locals", "vars", "eval", "exec", "global", "nonlocal", "class"]
        .iter()
        .any(|it| words.contains(it))
    {
        return None;
    }
    let scope = match code.language {
        Language::Python => ancestors(declaration).find(is_function)?,
        _ => ancestors(declaration).find(is_block)?,
    };
    let is_mention = |node: &Node| node.kind() == "identifier" && code.of(*node) == name;
    let mentions = Vec::from_iter(within(function).into_iter().filter(is_mention));
    let is_variable = |mention: &Node| {
        let outer = mention.parent().unwrap_or(*mention);
        let is_label = ["attribute", "name"]
            .iter()
            .any(|field| outer.child_by_field_name(field) == Some(*mention));
        let is_in_scope =
            (declaration.end_byte()..scope.end_byte()).contains(&mention.start_byte());
        let is_bare =
            !["shorthand_field_initializer", "token_tree", "dotted_name", "scoped_identifier"]
                .contains(&outer.kind());
        *mention == variable || (is_in_scope && is_bare && !is_label)
    };
    let is_whole = mentions.len() == words.iter().filter(|word| **word == name).count();
    (is_whole && mentions.iter().all(is_variable))
        .then(|| mentions.iter().map(|mention| Edit::new(mention.byte_range(), other)).collect())
}
