//! Tests that share a file with the code they test.

use std::collections::HashMap;
use std::ops::Range;

use tree_sitter::Node;

use crate::syntax;

/// Modules nested deeper than this are not looked into.
const DEEPEST: usize = 32;

/// An item that exists only in a test build, with its attributes.
struct Item {
    range: Range<usize>,
    /// The modules and `impl` blocks around it, each by the text before its brace.
    scope: Vec<String>,
    /// The name of a module whose body is another file.
    module: Option<String>,
    defines_macros: bool,
}

#[derive(Default)]
struct InlineTests {
    items: Vec<Item>,
    /// Where each scope's first item begins, and where the scope ends.
    scopes: HashMap<Vec<String>, Range<usize>>,
    /// Whether there is a test function, or a test module with a body.
    has_tests: bool,
    is_all_tests: bool,
}

fn find(text: &str) -> Option<InlineTests> {
    let mut found = InlineTests::default();
    found.visit(text, syntax::parse("rust", text)?.root_node(), Vec::new(), false);
    Some(found)
}

impl InlineTests {
    fn visit(&mut self, text: &str, body: Node, scope: Vec<String>, is_in_tests: bool) {
        let end = if scope.is_empty() { text.len() } else { body.end_byte().saturating_sub(1) };
        let mut first = None;
        let mut start = None;
        let mut attributes = Vec::new();
        for node in body.named_children(&mut body.walk()) {
            let source = &text[node.byte_range()];
            match node.kind() {
                "inner_attribute_item" => {
                    self.is_all_tests |= scope.is_empty() && needs_test(&squeeze(source));
                    continue;
                }
                "line_comment" | "block_comment" | "shebang" => {
                    // Left behind, a doc comment would describe the next item, or nothing.
                    if node.child_by_field_name("outer").is_some() {
                        start.get_or_insert(node.start_byte());
                    }
                    continue;
                }
                "attribute_item" => {
                    start.get_or_insert(node.start_byte());
                    attributes.push(squeeze(source));
                    continue;
                }
                _ => {}
            }
            let range = start.take().unwrap_or(node.start_byte())..node.end_byte();
            first.get_or_insert(range.start);
            let attributes = std::mem::take(&mut attributes);
            let is_test =
                node.kind() == "function_item" && attributes.iter().any(|text| marks_test(text));
            let is_for_tests = is_test || attributes.iter().any(|text| needs_test(text));
            let is_module = node.kind() == "mod_item";
            let inner = node.child_by_field_name("body");
            self.has_tests |= is_test;
            if is_for_tests && !is_in_tests {
                let name =
                    node.child_by_field_name("name").filter(|_| is_module && inner.is_none());
                self.items.push(Item {
                    range,
                    scope: scope.clone(),
                    module: name.map(|name| text[name.byte_range()].to_owned()),
                    defines_macros: node.kind() == "macro_definition"
                        || attributes.iter().any(|text| text.starts_with("macro_use")),
                });
            }
            let is_scope = ["mod_item", "impl_item", "trait_item"].contains(&node.kind());
            if let Some(inner) = inner.filter(|_| is_scope && scope.len() < DEEPEST) {
                self.has_tests |= is_module && is_for_tests;
                let keyword = node
                    .children(&mut node.walk())
                    .find(|part| part.kind() != "visibility_modifier");
                let head = &text[keyword.unwrap_or(node).start_byte()..inner.start_byte()];
                let head = Vec::from_iter(head.split_whitespace()).join(" ");
                let scope = [scope.clone(), vec![head]].concat();
                self.visit(text, inner, scope, is_in_tests || is_for_tests);
            }
        }
        if !is_in_tests && text.is_char_boundary(end) {
            self.scopes.entry(scope).or_insert(first.unwrap_or(end)..end);
        }
    }
}

/// What is inside an attribute's brackets, without white space.
fn squeeze(attribute: &str) -> String {
    let text: String = attribute.split_whitespace().collect();
    text.trim_start_matches(['#', '!', '[']).trim_end_matches(']').to_owned()
}

fn marks_test(attribute: &str) -> bool {
    let path = attribute.split(['(', '=']).next().unwrap_or_default();
    let name = path.rsplit("::").next().unwrap_or_default();
    ["test", "rstest", "test_case", "quickcheck", "proptest"].contains(&name)
}

/// Whether a `cfg` can hold only in a test build: `test`, alone or directly under `all`.
fn needs_test(attribute: &str) -> bool {
    let Some(terms) = attribute.strip_prefix("cfg(all(") else { return attribute == "cfg(test)" };
    let mut depth = 0;
    terms.split_inclusive([',', '(', ')']).any(|term| {
        let is_test = depth == 0 && ["test,", "test)"].contains(&term);
        depth += i32::from(term.ends_with('(')) - i32::from(term.ends_with(')'));
        is_test
    })
}

pub fn has_tests(text: &str) -> bool {
    find(text).is_some_and(|found| found.has_tests)
}

pub fn is_all_tests(text: &str) -> bool {
    text.contains("#![cfg") && find(text).is_some_and(|found| found.is_all_tests)
}

pub fn declares_test_module(text: &str, name: &str) -> bool {
    find(text).unwrap_or_default().items.iter().any(|item| item.module.as_deref() == Some(name))
}

/// `code` with the test items of `tests` in place of its own. Those that both have stay where they
/// are, so a file with the same tests comes back as it is. `None` if one cannot be parsed in time.
pub fn with_tests_of(code: &str, tests: &str) -> Option<String> {
    let own = find(code)?;
    let wanted = find(tests)?;
    let mut missing: HashMap<_, Vec<_>> = HashMap::new();
    for item in &wanted.items {
        missing.entry((&item.scope, &tests[item.range.clone()])).or_default().push(item);
    }
    let mut edits = Vec::new();
    for item in &own.items {
        if missing.get_mut(&(&item.scope, &code[item.range.clone()])).and_then(Vec::pop).is_none() {
            edits.push((item.range.clone(), String::new()));
        }
    }
    let mut missing: Vec<_> = missing.into_values().flatten().collect();
    missing.sort_by_key(|item| item.range.start);
    // Scopes that `code` lacks are made, once for each run of items that share them.
    for items in
        missing.chunk_by(|a, b| (&a.scope, a.defines_macros) == (&b.scope, b.defines_macros))
    {
        let Item { scope, defines_macros, .. } = items[0];
        let known = (0..=scope.len())
            .rev()
            .find_map(|depth| Some((depth, own.scopes.get(&scope[..depth])?)));
        let Some((depth, place)) = known else { continue };
        let texts: Vec<_> = items.iter().map(|item| &tests[item.range.clone()]).collect();
        let wrap = |text: String, head: &String| format!("#[cfg(test)]\n{head} {{\n{text}\n}}");
        let text = scope[depth..].iter().rev().fold(texts.join("\n\n"), wrap);
        // A macro can be used only below its definition.
        let at = if *defines_macros { place.start } else { place.end };
        edits.push((at..at, format!("\n{text}\n")));
    }
    edits.sort_by_key(|(range, _)| (range.start, range.end));
    let mut merged = String::new();
    let mut done = 0;
    for (range, text) in edits {
        merged += &code[done..range.start.max(done)];
        merged += &text;
        done = range.end.max(done);
    }
    Some(merged + &code[done..])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn merged(code: &str, tests: &str) -> String {
        Vec::from_iter(with_tests_of(code, tests).unwrap().split_whitespace()).join(" ")
    }

    #[test]
    fn the_references_tests_come_without_its_fix_and_the_answers_go() {
        let reference = "fn f() { fix() }\nfn helper() {}\n/// Doc.\n#[cfg(test)]\nmod tests { #[test] fn a() {} }\n#[tokio::test(flavor = \"x\")]\nasync fn b() {}";
        let answer = "#[test]\n#[ignore]\nfn own() {}\nfn f() { \"#[cfg(test)] }\" }\n/// Mine.\n#[cfg(all(unix, test))]\nmod tests {}\n// End.";
        assert_eq!(
            merged(answer, reference),
            "fn f() { \"#[cfg(test)] }\" } // End. /// Doc. #[cfg(test)] mod tests { #[test] fn a() {} } #[tokio::test(flavor = \"x\")] async fn b() {}"
        );
    }

    #[test]
    fn code_that_also_exists_outside_tests_stays_the_answers() {
        for cfg in [
            "not(test)",
            "any(test, unix)",
            "all(unix, not(test))",
            "feature = \"test\"",
            "all(any(a, test), b)",
        ] {
            let [answer, reference] =
                ["mine", "fix"].map(|name| format!("#[cfg({cfg})] fn {name}() {{}}"));
            assert_eq!(with_tests_of(&answer, &reference), Some(answer));
        }
    }

    #[test]
    fn a_nested_item_goes_into_its_own_module_or_impl_which_is_made_if_need_be() {
        let reference = "mod a { impl S { fn fix() {} #[cfg(test)] fn peek() {} } }\nmod b { fn fix() {} #[test] fn x() {} #[test] fn y() {} }";
        assert_eq!(
            merged("pub mod a { impl  S { fn mine() {} } }", reference),
            "pub mod a { impl S { fn mine() {} #[cfg(test)] fn peek() {} } } #[cfg(test)] mod b { #[test] fn x() {} #[test] fn y() {} }"
        );
    }

    #[test]
    fn macros_go_above_the_code_and_below_inner_attributes() {
        let reference = "#[cfg(test)] #[macro_use] mod util;\nmod a;";
        assert_eq!(
            merged("//! Doc.\n#![no_std]\n#[cfg(test)] use x;\nmod a;", reference),
            "//! Doc. #![no_std] #[cfg(test)] #[macro_use] mod util; mod a;"
        );
        assert!(declares_test_module(reference, "util") && !declares_test_module(reference, "a"));
    }

    #[test]
    fn a_file_with_the_same_tests_is_left_byte_for_byte() {
        let file = |body| {
            format!(
                "\u{feff}#[cfg(test)]\r\nuse é;\r\nfn f() {{ {body} }}\r\n#[test]\r\nfn a() {{}}"
            )
        };
        assert_eq!(with_tests_of(&file("1"), &file("2")), Some(file("1")));
    }

    #[test]
    fn broken_and_deeply_nested_source_is_merged_without_a_crash() {
        let tests = "mod a { #[test] fn t() {} }";
        for code in [
            "mod a {".repeat(20_000),
            "mod a { é".to_owned(),
            "}}#[test]".to_owned(),
            String::new(),
        ] {
            assert!(with_tests_of(&code, tests).unwrap().contains("fn t()"));
        }
    }
}
