//! What uv or a build back end says has gone wrong.

use std::sync::LazyLock;

use joust_core::text;
use regex::Regex;

/// A compiler's error, or the last line of a traceback.
static CAUSE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m)^.*\bfatal error: .*|^\s*[\w.]*(?:Error|Exception): .+|^\s*error: .+")
        .expect("the pattern is valid")
});
const LONGEST: usize = 400;

/// The line of a failed build's output that names the cause.
pub fn of_build(output: &str) -> String {
    let causes = Vec::from_iter(CAUSE.find_iter(output).map(|found| found.as_str()));
    match causes.iter().find(|line| line.contains("fatal error: ")).or(causes.last()) {
        Some(line) => text::one_line(line, LONGEST),
        None => text::last_line(output),
    }
}

/// uv's own account and, if it ran a build, the cause of that failure too.
pub fn of_uv(output: &str) -> String {
    let lines =
        output.lines().filter(|line| !line.starts_with("warning:") && !line.starts_with("Using "));
    let said = Vec::from_iter(lines).join("\n");
    match said.split_once("[std") {
        Some((own, build)) => {
            format!(
                "{}: {}",
                text::one_line(own.lines().next().unwrap_or(own), 200),
                of_build(build)
            )
        }
        None => {
            let words =
                Vec::from_iter(said.split("\nhint:").next().unwrap_or(&said).split_whitespace());
            text::one_line(&words.join(" ").replace(" cause:", ":"), LONGEST)
        }
    }
    .trim_start_matches("error: ")
    .to_owned()
}
