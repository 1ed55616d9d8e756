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
    let mut complaints: Vec<&str> = Vec::new();
    for line in said.lines().filter(|line| !line.starts_with("go: downloading")) {
        let start = line.trim_start().to_lowercase();
        let goes_on = complaints.last().is_some_and(|last| last.ends_with(':'));
        if goes_on || MARKS.iter().any(|mark| start.starts_with(mark)) {
            complaints.push(line);
        }
    }
    let complaint = if complaints.is_empty() {
        text::last_line(&said)
    } else {
        text::one_line(&complaints.join(" "), 400)
    };
    Err(Error::machine(format!("cannot {doing}: {complaint}"), fix))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_complaint_that_ends_in_a_colon_goes_on_to_its_cause() {
        let script = "printf 'noise\\ngo: errors in go.mod:\\nline 3: bad version\\nmore'; exit 1";
        let error = run(Command::new("sh").args(["-c", script]), "install", "").unwrap_err();
        let said = error.to_string();
        assert!(said.contains("install: go: errors in go.mod: line 3: bad version"), "{said}");
        assert!(!said.contains("more"), "{said}");
    }
}
