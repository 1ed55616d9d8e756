//! Which runner a test command starts, and with what.

use joust_core::{RelPath, Result};
use serde::Serialize;

use crate::language::unknown_runner;
use crate::tree::{self, Tree};

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Runner {
    Pytest,
    Unittest,
    Django,
}

#[derive(Clone)]
pub struct TestCommand {
    pub runner: Runner,
    /// For Django, they begin with the script.
    pub arguments: Vec<String>,
    /// Where it starts, as a prefix.
    pub folder: String,
}

impl TestCommand {
    /// Files that the command names are left out if the reference's tree lacks them.
    pub fn parse(command: &[String], fixed: Tree) -> Result<Self> {
        let words = Vec::from_iter(command.iter().map(|word| tree::name(word)));
        let (runner, skip) = match words[..] {
            [python, "-m", "pytest", ..] if python.starts_with("python") => (Runner::Pytest, 3),
            [python, "-m", "unittest", ..] if python.starts_with("python") => (Runner::Unittest, 3),
            [python, "-m", "django", "test", ..] | [python, "manage.py" | "runtests.py", ..]
                if python.starts_with("python") =>
            {
                (Runner::Django, 1)
            }
            ["manage.py" | "runtests.py", ..] => (Runner::Django, 0),
            ["pytest" | "py.test", ..] => (Runner::Pytest, 1),
            _ => return Err(unknown_runner(command)),
        };
        let mut parsed =
            Self { runner, arguments: command[skip..].to_vec(), folder: String::new() };
        if parsed.files().any(|file| fixed.has(file)) {
            parsed
                .arguments
                .retain(|argument| file_in(argument).is_none_or(|file| fixed.has(file)));
        }
        Ok(parsed)
    }

    pub fn files(&self) -> impl Iterator<Item = &str> {
        self.arguments.iter().filter_map(|argument| file_in(argument))
    }

    /// The same tests, started in the project's own folder if they are all inside it.
    #[must_use]
    pub fn within(mut self, folder: &str) -> Self {
        let is_inside =
            self.files().next().is_some() && self.files().all(|it| it.starts_with(folder));
        if is_inside && self.runner == Runner::Pytest {
            for argument in self.arguments.iter_mut().filter(|it| file_in(it).is_some()) {
                *argument = argument.trim_start_matches("./")[folder.len()..].to_owned();
            }
            self.folder = folder.to_owned();
        }
        self
    }

    /// The same tests under Django's runner, which takes modules.
    #[must_use]
    pub fn through(&self, script: &RelPath, fixed: Tree) -> Self {
        let home = tree::folder(script.as_str());
        let is_package = fixed.has(&format!("{home}__init__.py"));
        let module = |file: &str| {
            let inside = file.strip_prefix(home).filter(|_| !is_package).unwrap_or(file);
            inside.trim_end_matches(".py").replace('/', ".")
        };
        let modules = self.arguments.iter().filter_map(|argument| match file_in(argument) {
            Some(file) => Some(module(file)),
            None => (self.runner == Runner::Unittest && !argument.starts_with('-'))
                .then(|| argument.clone()),
        });
        let test = (script.file_name() == "manage.py").then(|| "test".to_owned());
        let arguments = [script.to_string()].into_iter().chain(test).chain(modules).collect();
        Self { runner: Runner::Django, arguments, folder: String::new() }
    }

    /// What an agent is given. It names no test.
    pub fn visible(&self) -> Vec<String> {
        let start = match self.runner {
            Runner::Pytest => vec!["-m", "pytest"],
            Runner::Unittest => vec!["-m", "unittest"],
            Runner::Django => {
                let words = self.arguments.iter().map(String::as_str);
                let end = words.clone().take(3).position(|word| word == "test").unwrap_or(0);
                let settings = words.clone().filter(|word| word.starts_with("--settings="));
                words.take(end + 1).chain(settings).collect()
            }
        };
        ["python"].into_iter().chain(start).map(str::to_owned).collect()
    }
}

/// The `a/b.py` of `a/b.py::test`.
fn file_in(argument: &str) -> Option<&str> {
    let file = argument.trim_start_matches("./").split("::").next()?;
    (file.ends_with(".py") && !file.starts_with('-')).then_some(file)
}
