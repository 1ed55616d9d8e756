//! Runs the tools of the host or of an image, while preparing.

use std::collections::BTreeMap;
use std::process::{Command, Output, Stdio};

use joust_core::{Error, Result, text};
use joust_sandbox::{InstallPaths, System};

/// How git, pip and the package managers begin a complaint.
const MARKS: [&str; 8] =
    ["fatal:", "error:", "[error]", "npm error", "err_pnpm", "> could not", "could not ", "go: "];

/// A job's command, with its standard output sent to the file that `JOUST_REPLY` names. That keeps
/// the reply apart from the log, which is where standard error goes.
pub fn replying(command: &[String]) -> Vec<String> {
    let redirect = ["sh", "-c", r#"exec "$@" > "$JOUST_REPLY""#, "sh"].map(str::to_owned);
    [&redirect, command].concat()
}

/// The user's variables, for a job that runs on the host.
pub fn host_variables() -> BTreeMap<String, String> {
    std::env::vars_os()
        .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()))
        .collect()
}

/// Gives the program's output, or an error that quotes its complaint and ends in `fix`.
pub fn run(command: &mut Command, doing: &str, fix: &str) -> Result<String> {
    run_on(&System::default(), command, doing, fix)
}

pub fn run_on(system: &System, command: &mut Command, doing: &str, fix: &str) -> Result<String> {
    let program = command.get_program().to_string_lossy().into_owned();
    let output = system.output(command.stdin(Stdio::null())).map_err(|error| {
        Error::machine(
            format!("cannot {doing}: cannot run `{program}`: {error}"),
            format!("install `{program}`"),
        )
    })?;
    printed(output, doing, fix)
}

/// As `run`, for a package manager, which gets the sandbox.
pub fn install(
    system: &System,
    command: &mut Command,
    paths: &InstallPaths,
    doing: &str,
    fix: &str,
) -> Result<String> {
    let output = system
        .install(command, paths)
        .map_err(|error| error.about(format_args!("cannot {doing}")))?;
    printed(output, doing, fix)
}

fn printed(output: Output, doing: &str, fix: &str) -> Result<String> {
    let stdout = String::from_utf8_lossy(&output.stdout).into_owned();
    if output.status.success() {
        return Ok(stdout);
    }
    let said = format!("{stdout}{}", String::from_utf8_lossy(&output.stderr));
    let complaints: Vec<_> = said
        .lines()
        .filter(|line| MARKS.iter().any(|mark| line.trim_start().to_lowercase().starts_with(mark)))
        .collect();
    let complaints: Vec<_> =
        complaints.into_iter().filter(|line| !line.starts_with("go: downloading")).collect();
    let complaint = if complaints.is_empty() {
        text::last_line(&said)
    } else {
        text::one_line(&complaints.join(" "), 400)
    };
    Err(Error::machine(format!("cannot {doing}: {complaint}"), fix))
}
