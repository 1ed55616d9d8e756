//! Looks into a bundle's files, once, for both its findings and its fingerprint.

use std::thread;

use joust_core::{Bundle, CallableKind, Check, EntryPoint, Finding, RelPath};

use crate::fingerprint::Sources;
use crate::python::{self, Start};
use crate::start::{self, StartCheck};
use crate::{Fingerprint, contents, identity, plain};

/// A syntax tree takes some thirty times the room of its source.
const MOST_PYTHON_BYTES: usize = 2 << 20;
/// Room for the deepest tree that the parser is given. Only what is used is ever mapped.
const STACK_BYTES: usize = 256 << 20;

pub struct Inspection {
    pub findings: Vec<Finding>,
    pub fingerprint: Fingerprint,
}

/// If the check itself fails, the one finding says so, and no other is known.
pub fn inspect(bundle: &Bundle, entry: &EntryPoint) -> Result<Inspection, Box<Finding>> {
    let inspected = thread::scope(|scope| {
        let thread = thread::Builder::new().stack_size(STACK_BYTES);
        let running = thread
            .spawn_scoped(scope, || look_into(bundle, entry))
            .map_err(|error| error.to_string());
        running?.join().map_err(|_| "joust has a bug".to_owned())
    });
    inspected.map_err(|why| {
        Check::Unchecked
            .finds(
                format!("its files could not be checked: {why}"),
                "wait for the operator to read it",
            )
            .into()
    })
}

fn look_into(bundle: &Bundle, entry: &EntryPoint) -> Inspection {
    let mut findings = Vec::new();
    let mut modules = Vec::new();
    let mut others = Vec::new();
    let mut python_bytes = 0;
    let mut is_parsed = true;
    for (path, file) in &bundle.files {
        findings.extend(contents::secrets(path, file.bytes()));
        let is_python = path.as_str().ends_with(".py");
        let text =
            contents::text(path, file.bytes()).map_err(|finding| findings.push(*finding)).ok();
        python_bytes += if is_python { file.bytes().len() } else { 0 };
        let module = text.as_ref().filter(|_| is_python).and_then(|text| {
            let parsed = if python_bytes > MOST_PYTHON_BYTES {
                Err(too_much_python(path))
            } else {
                python::parse(path, text)
            };
            parsed.map_err(|finding| findings.push(*finding)).ok()
        });
        is_parsed &= module.is_some() || !is_python;
        let text = text.unwrap_or_else(|| String::from_utf8_lossy(file.bytes()).into_owned());
        let is_manifest = identity::is_manifest(path)
            || (matches!(entry.called, CallableKind::Class) && path.as_str() == entry.file);
        if !is_manifest && !plain::is_documentation(path) {
            let comments = || module.as_ref().map(python::Module::comments).unwrap_or_default();
            findings.extend(contents::answer_keys(path, &text, comments));
        }
        match module {
            Some(module) => modules.push(module),
            None if is_manifest => {}
            None => others.push((path, text)),
        }
    }

    let StartCheck { start, arguments, finding } = start::start(bundle, entry);
    let program = python::lower(&modules, &start);
    let is_unstartable = is_parsed
        && matches!(start, Start::Called(_) | Start::Class(..))
        && !program.has_entry_point;
    findings.extend(finding.or_else(|| {
        let found = Check::EntryPoint.finds(
            match &start {
                Start::Class(file, class) => {
                    format!("it names `{class}`, which `{file}` does not define")
                }
                _ => format!("it does not define {}", start::wanted(entry)),
            },
            "add that; `joust submission init` shows how",
        );
        is_unstartable.then(|| found.in_file(&RelPath::known(entry.file)))
    }));
    let is_all_python = is_parsed && !matches!(start, Start::Unknown);
    let fingerprint = Fingerprint::of(&Sources {
        program: &program,
        arguments: &arguments,
        others: &others,
        is_all_python,
    });
    Inspection { findings, fingerprint }
}

fn too_much_python(path: &RelPath) -> Box<Finding> {
    let message = format!("it takes the bundle's Python past {} MB", MOST_PYTHON_BYTES >> 20);
    Check::Size
        .finds(
            message,
            "keep data in files of its own, and ask the operator for the packages that you need",
        )
        .in_file(path)
        .into()
}
