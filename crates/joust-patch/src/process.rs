//! Runs the host's own tools, while preparing.

use std::process::{Command, Stdio};

use joust_core::{Error, Result, text};

/// Gives the program's output, or an error that quotes its complaint and ends in `fix`.
pub fn run(command: &mut Command, doing: &str, fix: &str) -> Result<String> {
    let program = command.get_program().to_string_lossy().into_owned();
    let output = command.stdin(Stdio::null()).output().map_err(|error| {
        Error::machine(
            format!("cannot {doing}: cannot run `{program}`: {error}"),
            format!("install `{program}`"),
        )
    })?;
    let stdout = String::from_utf8_lossy(&output.stdout).into_owned();
    if output.status.success() {
        return Ok(stdout);
    }
    let said = format!("{stdout}{}", String::from_utf8_lossy(&output.stderr));
    let complaints: Vec<_> = said
        .lines()
        .filter(|line| {
            ["fatal:", "error:"].iter().any(|mark| line.to_lowercase().starts_with(mark))
        })
        .collect();
    let complaint = if complaints.is_empty() {
        text::last_line(&said)
    } else {
        text::one_line(&complaints.join(" "), 400)
    };
    Err(Error::machine(format!("cannot {doing}: {complaint}"), fix))
}
