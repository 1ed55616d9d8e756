//! What every pack's agents have in common: how they are told of their task, and how they end.

use crate::packages::Runtime;
use std::path::{Path, PathBuf};

use joust_core::{Bundle, CallableKind, EntryPoint, Error, File, Limits, RelPath, Result, text};
use joust_sandbox::{End, Job, Outcome, Paths};
use serde::Serialize;

use crate::python::Environment;
use crate::{Attempt, Data, SolveOutput};

/// Hidden files are no part of a bundle, so this hides none of the agent's own.
const PROBLEM_FILE: &str = ".problem.json";

/// Points an agent at the gateway, under each name that agents look for.
pub fn model_variables(model: &str, port: u16) -> impl Iterator<Item = (String, String)> {
    let url = [
        ("OPENAI_BASE_URL", format!("http://127.0.0.1:{port}/v1")),
        ("ANTHROPIC_BASE_URL", format!("http://127.0.0.1:{port}")),
    ];
    let model = ["JOUST_MODEL", "BENCHMARK_MODEL"].map(|name| (name, model.to_owned()));
    let keys = ["OPENAI_API_KEY", "ANTHROPIC_API_KEY", "OPENROUTER_KEY", "OPENROUTER_API_KEY"]
        .map(|name| (name, "held-by-the-gateway".to_owned()));
    url.into_iter().chain(model).chain(keys).map(|(name, value)| (name.to_owned(), value))
}

/// Says where the problem, the workspace and the answer are.
pub fn path_variables(problem: &Path, paths: &Paths) -> [(String, String); 3] {
    [
        ("JOUST_PROBLEM", problem),
        ("JOUST_WORKSPACE", &paths.workspace),
        ("JOUST_ANSWER", &paths.result),
    ]
    .map(|(name, path)| (name.to_owned(), path.display().to_string()))
}

/// The fields of a posed problem that tell the agent what it may use.
#[derive(Serialize)]
pub struct Budget {
    seconds: u32,
    /// Unix time.
    deadline: i64,
    calls: u32,
    output_tokens: u64,
}

impl From<&Limits> for Budget {
    fn from(&Limits { seconds, calls, output_tokens, .. }: &Limits) -> Self {
        let deadline = jiff::Timestamp::now().as_second() + i64::from(seconds);
        Self { seconds, deadline, calls, output_tokens }
    }
}

/// An agent whose answer is the one file that it writes.
pub struct Launch<'a> {
    pub python: &'a Environment,
    /// The pack's module that starts a bundle with no `agent.toml`.
    pub starter: &'a str,
    pub problem: Data,
    pub workspace: Option<PathBuf>,
    pub answer_bytes: u64,
}

impl Launch<'_> {
    pub fn job(self, paths: &Paths, limits: &Limits, attempt: &Attempt) -> Result<Job> {
        let runtime = Runtime::of(self.python, attempt.bundle)?;
        let mut inputs = runtime.files(attempt.bundle);
        inputs.insert(RelPath::known(PROBLEM_FILE), File::plain(self.problem.0));
        let mut env = runtime.variables();
        env.extend(path_variables(&paths.inputs.join(PROBLEM_FILE), paths));
        env.extend(model_variables(attempt.model, paths.port));
        Ok(Job {
            command: attempt
                .bundle
                .command()?
                .unwrap_or_else(|| runtime.python.command(self.starter)),
            env,
            dir: paths.inputs.clone(),
            inputs,
            layers: Vec::from_iter(self.workspace),
            tools: runtime.tools(),
            hidden: self.python.hidden(),
            limits: *limits,
            result_bytes: self.answer_bytes,
            ..Job::default()
        })
    }
}

/// `read` makes an answer of the file, or completes a sentence that begins "the agent".
pub fn solved(
    outcome: Outcome,
    limits: &Limits,
    read: impl FnOnce(&[u8]) -> Result<Data, String>,
) -> SolveOutput {
    let answer = match (&outcome.end, &outcome.result) {
        (End::Exited(0), Some(file)) => read(&text::whole_characters(file)),
        (End::Exited(0), None) => Err("wrote no answer to JOUST_ANSWER".to_owned()),
        _ => Err(ending(&outcome, limits)),
    };
    SolveOutput {
        answer: answer.map_err(|why| format!("the agent {why}")),
        doubtful: matches!(outcome.end, End::Lost(_)),
        limit: outcome.end.limit(),
        is_salvaged: false,
        log: outcome.log,
    }
}

/// How a job ended and, if it chose to, its last words.
pub fn ending(outcome: &Outcome, limits: &Limits) -> String {
    let end = outcome.end.describe(limits);
    let said = text::last_line(&String::from_utf8_lossy(&outcome.log));
    if matches!(outcome.end, End::Exited(_)) && !said.is_empty() {
        format!("{end}: {said}")
    } else {
        end
    }
}

/// Whether the bundle has something to start.
pub fn check_starts(bundle: &Bundle, entry: &EntryPoint) -> Result<()> {
    if bundle.command()?.is_some() || bundle.file(entry.file).is_some() {
        return check_scripts(bundle);
    }
    let wanted = match entry.called {
        CallableKind::Function(name) => format!("a function `{name}`"),
        CallableKind::Subclass { base, .. } => format!("a {base}"),
        CallableKind::Class => "an `entrypoint`".to_owned(),
    };
    Err(Error::input(
        format!("there is no `{}` or `agent.toml` at the top of the bundle", entry.file),
        format!("add an `{}` with {wanted}, or an `agent.toml` that names a command", entry.file),
    ))
}

/// Neither the kernel nor a shell reads a script as Windows saves it.
pub fn check_scripts(bundle: &Bundle) -> Result<()> {
    let Some(command) = bundle.command()? else { return Ok(()) };
    let is_shell = |word: &str| {
        ["sh", "bash", "dash", "zsh"].contains(&word.rsplit('/').next().unwrap_or_default())
    };
    let words = Vec::from_iter(command.iter().flat_map(|word| word.split_whitespace()));
    for (path, file) in &bundle.files {
        let bytes = file.bytes();
        let unmarked = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
        let first = unmarked.split(|&byte| byte == b'\n').next().unwrap_or_default();
        let shebang = str::from_utf8(first).ok().filter(|line| line.starts_with("#!"));
        let place = words.iter().position(|word| word.trim_start_matches("./") == path.as_str());
        let is_for_shell = path.as_str().ends_with(".sh")
            || shebang.is_some_and(|line| line.split_whitespace().any(is_shell))
            || (place == Some(1) && is_shell(words[0]));
        let is_program = |place| place == 0 || ["-c", "exec"].contains(&words[place - 1]);
        let is_started = shebang.is_some() && place.is_some_and(is_program);
        let has_crlf = match is_for_shell {
            true => bytes.windows(2).any(|pair| pair == b"\r\n"),
            false => first.ends_with(b"\r"),
        };
        let why = match (unmarked.len() < bytes.len(), has_crlf) {
            _ if !is_for_shell && !is_started => continue,
            (true, _) => "begins with a byte-order mark",
            (_, true) => "has Windows line ends (CRLF)",
            _ => continue,
        };
        return Err(Error::input(
            format!("the script `{path}` {why}, so it would not run"),
            "save it as UTF-8 with LF line ends and no byte-order mark; `dos2unix` does both",
        ));
    }
    Ok(())
}
