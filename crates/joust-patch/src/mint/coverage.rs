//! Which tests run which statements, found by one run with a probe before each.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use joust_core::{Changes, File, Result};

use super::code::{Code, Edit};
use super::upstream::{Selection, Upstream};
use crate::language::Language;
use crate::parallel;

/// Probes slow the tests down.
const PATIENCE: u32 = 3;
const JAVASCRIPT: &str = r#"
function joustCovered(probe) {
  var seen = globalThis.joustSeen || (globalThis.joustSeen = new Set());
  if (seen.has(probe)) return;
  seen.add(probe);
  var files = process.getBuiltinModule ? process.getBuiltinModule("fs") : require("fs");
  files.appendFileSync(process.env.JOUST_REPORTS + "/covered", probe + " \n");
}
"#;
/// Each test has a thread, which is named after it.
const RUST: &str = r#"{
    extern crate std as joust;
    joust::thread_local!(static SEEN: joust::cell::Cell<bool> = joust::cell::Cell::new(false));
    if !SEEN.try_with(|seen| seen.replace(true)).unwrap_or(true) {
        let line = joust::format!("PROBE {}\n", joust::thread::current().name().unwrap_or(""));
        let path = joust::env::var("JOUST_REPORTS").unwrap_or_default() + "/covered";
        let file = joust::fs::OpenOptions::new().create(true).append(true).open(path);
        let _ = file.and_then(|mut file| joust::io::Write::write_all(&mut file, line.as_bytes()));
    }
}; "#;

/// A statement, by its file and its first byte.
pub type Place = (usize, usize);

/// For each statement that ran, the runner's names for the tests that ran it. JavaScript's runners
/// do not tell which test is running, so there they are the test files. An empty name is none.
pub fn measure(
    upstream: &Upstream,
    files: &[Code],
    statements: &BTreeMap<Place, Range<usize>>,
    jobs: usize,
) -> Result<BTreeMap<Place, BTreeSet<String>>> {
    let mut edits = BTreeMap::<usize, Vec<Edit>>::new();
    for (number, (&(file, _), statement)) in statements.iter().enumerate() {
        edits.entry(file).or_default().push(probe(&files[file], statement, number));
    }
    let probed = |(&file, edits): (&usize, &Vec<Edit>)| {
        let code = &files[file];
        let mut text = code.with(edits);
        if code.language == Language::TypeScript {
            let start = text.find('\n').filter(|_| text.starts_with("#!")).map_or(0, |end| end + 1);
            text.insert_str(start, "// @ts-nocheck\n");
            text += JAVASCRIPT;
        }
        Ok((code.path.parse()?, Some(File::plain(text))))
    };
    let probed: Changes = edits.iter().map(probed).collect::<Result<_>>()?;
    let alone = |file: &String| Selection { files: vec![file.clone()], tests: Vec::new() };
    let selections = match upstream.language {
        Language::TypeScript => upstream.test_files.iter().map(alone).collect(),
        _ => vec![Selection::default()],
    };
    let seconds = upstream.limits.grade_seconds * PATIENCE;
    let runs = parallel::map(jobs, &selections, |selection| {
        upstream.test(selection, probed.clone(), seconds)
    });
    let places = Vec::from_iter(statements.keys());
    let mut covering = BTreeMap::<_, BTreeSet<_>>::new();
    for (selection, tested) in selections.iter().zip(runs) {
        for (test, probes) in &tested?.run().covered {
            for place in probes.iter().filter_map(|&probe| places.get(probe)) {
                covering
                    .entry(**place)
                    .or_default()
                    .insert(selection.files.first().unwrap_or(test).clone());
            }
        }
    }
    Ok(covering)
}

fn probe(code: &Code, statement: &Range<usize>, number: usize) -> Edit {
    let text = match code.language {
        Language::Python => {
            let indent = code.node_at(statement).and_then(|node| code.indent(node));
            let gap =
                indent.map_or("; ".to_owned(), |indent| format!("{}{indent}", code.line_end()));
            format!(
                "__import__('sys').__dict__.setdefault('joust_covered', {{}})[{number}] = 1{gap}"
            )
        }
        Language::Rust => RUST.replace("PROBE", &number.to_string()),
        _ => format!("joustCovered({number}); "),
    };
    // An attribute would apply to the probe, and not to its statement.
    let node = code.node_at(statement).filter(|_| code.language == Language::Rust);
    let heading = node.and_then(|node| Some(code.indent(node)?.len() + code.heading(node).len()));
    let at = statement.start - heading.unwrap_or(0);
    Edit::new(at..at, text)
}
