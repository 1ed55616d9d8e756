//! Works out what a bundle starts with, and whether that is there.

use joust_core::{Bundle, CallableKind, Check, EntryPoint, File, Finding, RelPath};

use crate::contents::extension;
use crate::plain;
use crate::python::Start;

pub struct StartCheck<'a> {
    pub start: Start<'a>,
    /// The command, less the name of the script, which can be changed at will.
    pub arguments: Vec<String>,
    pub finding: Option<Finding>,
}

pub fn start<'a>(bundle: &Bundle, entry: &'a EntryPoint) -> StartCheck<'a> {
    let Ok(command) = bundle.command() else {
        return StartCheck { start: Start::Unknown, arguments: Vec::new(), finding: None };
    };
    let Some(mut arguments) = command else {
        if matches!(entry.called, CallableKind::Class) && bundle.file(entry.file).is_some() {
            let (start, finding) = class(bundle)
                .map_or_else(|finding| (Start::Unknown, Some(*finding)), |start| (start, None));
            return StartCheck { start, arguments: Vec::new(), finding };
        }
        let finding = bundle.file(entry.file).is_none().then(|| {
            let message =
                format!("there is no `{}` or `agent.toml` at the top of the bundle", entry.file);
            Check::EntryPoint.finds(
                message,
                format!(
                    "add `{}` with {}, or an `agent.toml` that names a command",
                    entry.file,
                    wanted(entry)
                ),
            )
        });
        return StartCheck { start: Start::Called(entry), arguments: Vec::new(), finding };
    };
    let Some((position, script)) = script(bundle, &arguments) else {
        return StartCheck { start: Start::Unknown, arguments, finding: None };
    };
    let finding = why_not_started(bundle, &script, position == 0).map(|(why, fix)| {
        Check::EntryPoint
            .finds(format!("the command runs `{script}`, which {why}"), fix)
            .in_file(&RelPath::known(Bundle::AGENT_TOML))
    });
    if extension(&script) != "py" {
        return StartCheck { start: Start::Unknown, arguments, finding };
    }
    arguments.drain(..=position);
    StartCheck { start: Start::Script(script), arguments, finding }
}

fn class(bundle: &Bundle) -> Result<Start<'static>, Box<Finding>> {
    let in_manifest = |finding: Finding| finding.in_file(&RelPath::known(Bundle::AGENT_YAML));
    let (module, class) =
        bundle.entry_class().map_err(|error| in_manifest(Check::Manifest.because(error)))?;
    let paths = [".py", "/__init__.py"].map(|end| module.replace('.', "/") + end);
    let path = paths
        .iter()
        .filter_map(|path| path.parse().ok())
        .find(|path| bundle.files.contains_key(path));
    let absent = || {
        in_manifest(Check::EntryPoint.finds(
            format!("it names `{}`, which is not in the bundle", paths[0]),
            "add it, or correct `entrypoint`",
        ))
    };
    Ok(Start::Class(path.ok_or_else(absent)?, class))
}

pub fn wanted(entry: &EntryPoint) -> String {
    match entry.called {
        CallableKind::Class => "a class, named as in `entrypoint: agent:ImageAgent`".to_owned(),
        CallableKind::Function(name) => format!("a function `{name}`"),
        CallableKind::Subclass { base, methods } => {
            format!("a subclass of `{base}` that has `{}`", methods[0])
        }
    }
}

/// The file that a command runs, with its place among the words.
fn script(bundle: &Bundle, command: &[String]) -> Option<(usize, RelPath)> {
    if command[0].contains('/')
        && let Ok(path) = command[0].parse()
    {
        return Some((0, path));
    }
    let (position, word) =
        command.iter().enumerate().skip(1).find(|(_, word)| !word.starts_with('-'))?;
    let path = match command[position - 1].as_str() {
        "-c" | "-e" => return None,
        "-m" => {
            let stem = word.replace('.', "/");
            [".py", "/__main__.py"]
                .map(|end| stem.clone() + end)
                .into_iter()
                .find(|path| bundle.file(path).is_some())?
        }
        _ => word.clone(),
    };
    path.parse()
        .ok()
        .filter(|path| extension(path) == "py" || plain::is_code(path))
        .map(|path| (position, path))
}

fn why_not_started(
    bundle: &Bundle,
    script: &RelPath,
    is_direct: bool,
) -> Option<(&'static str, &'static str)> {
    let interpreter = "name its interpreter, as in [\"python3\", \"main.py\"]";
    let first_line =
        |file: &File| file.bytes().split(|&byte| byte == b'\n').next().unwrap_or_default().to_vec();
    match bundle.files.get(script) {
        None => {
            Some(("is not in the bundle", "add it, or correct the command; letter case counts"))
        }
        Some(File::Regular { executable: false, .. }) if is_direct => {
            Some(("is not executable", interpreter))
        }
        Some(file) if is_direct && first_line(file).ends_with(b"\r") => {
            Some(("has Windows line ends", interpreter))
        }
        Some(_) => None,
    }
}
