//! The shell script that runs a project's tests, and the records that it hands back.

use std::collections::HashMap;
use std::path::Path;
use std::sync::LazyLock;

use joust_core::text;
use regex::Regex;

use crate::results::{Event, Repeats};

pub const FUNCTIONS: &str = include_str!("../../runners/tests.sh");
/// Results in all, over every repeat. Past it a run never reads as finished.
pub const MOST_RESULTS: usize = 500_000;
const LONGEST_NAME: usize = 1024;
const MESSAGE_LENGTH: usize = 1500;

/// How compilers and runners begin a line that says what went wrong.
static COMPLAINT: LazyLock<Regex> = LazyLock::new(|| {
    let starts = r"\* What went wrong:\n|error(\[\w+\])?: |\[ERROR\] \S*:\[|e: | *(Exception during run: )?\w*Error( \[\w+\])?: |\S+\.(go|java|rb):\d+:";
    Regex::new(&format!(r"(?m)^({starts}).*")).expect("the pattern is valid")
});

/// A file that a step left, and the end of what the step printed.
pub struct Report<'a> {
    pub name: &'a str,
    pub text: &'a str,
    pub output: &'a str,
}

/// One run of a test runner.
pub struct Step {
    /// The same in every run.
    pub name: String,
    pub command: String,
}

pub fn quote(word: &str) -> String {
    shlex::Quoter::new().allow_nul(true).quote(word).unwrap_or_default().into_owned()
}

pub fn line(words: &[String]) -> String {
    Vec::from_iter(words.iter().map(|word| quote(word))).join(" ")
}

/// `first` runs once, before the repeats.
pub fn write(result: &Path, first: &[String], steps: &[Step], repeats: Repeats) -> String {
    let call = |step: &Step| format!("step {} {}\n", quote(&step.name), quote(&step.command));
    format!(
        "{FUNCTIONS}result={}\n{}steps() {{\n:\n{}}}\nrepeat {} {} {}\n",
        quote(&result.to_string_lossy()),
        sequence(first),
        steps.iter().map(call).collect::<String>(),
        repeats.fewest,
        repeats.most,
        Repeats::QUICK_SECONDS
    )
}

/// Commands that each run whether or not the one before failed.
pub fn sequence(commands: &[String]) -> String {
    commands.iter().map(|command| format!("({command}) </dev/null\n")).collect()
}

struct Record<'a> {
    kind: &'a str,
    name: &'a str,
    body: &'a [u8],
}

fn next_record<'a>(rest: &mut &'a [u8]) -> Option<Record<'a>> {
    let (head, after) = rest.split_at(rest.iter().position(|&byte| byte == b'\n')?);
    let mut fields = str::from_utf8(head).ok()?.splitn(3, ' ');
    let kind = fields.next()?;
    let size = fields.next()?.parse().ok()?;
    let name = fields.next()?;
    let (body, after) = after[1..].split_at_checked(size)?;
    *rest = after;
    Some(Record { kind, name, body })
}

/// Reads up to the first thing that is not a record, so a damaged file never reads as finished.
pub fn events(mut bytes: &[u8], read: impl Fn(&Report) -> Vec<Event>) -> Vec<Event> {
    let mut records = std::iter::from_fn(|| next_record(&mut bytes)).peekable();
    let mut events = Vec::new();
    while let Some(record) = records.next() {
        match record.kind {
            "started" => events.push(Event::Started),
            "finished" => events.push(Event::Finished),
            "step" => {
                let output = String::from_utf8_lossy(record.body);
                let before = events.len();
                while let Some(report) = records.next_if(|next| next.kind == "report") {
                    let text = String::from_utf8_lossy(report.body);
                    events.extend(read(&Report {
                        name: report.name,
                        text: &text,
                        output: &output,
                    }));
                    if events.len() >= MOST_RESULTS {
                        return events;
                    }
                }
                if events.len() == before {
                    events.push(load_error(record.name, &output));
                }
            }
            _ => break,
        }
    }
    events
}

/// The message ends in its main complaint, as a traceback of Python's does.
pub fn load_error(id: &str, output: &str) -> Event {
    let message = match COMPLAINT.find(output) {
        Some(found) => {
            format!(
                "{}\n{}",
                excerpt(&output[found.start()..]),
                text::one_line(found.as_str(), 300)
            )
        }
        None => {
            let start = output.ceil_char_boundary(output.len().saturating_sub(MESSAGE_LENGTH));
            output[start..].to_owned()
        }
    };
    Event::LoadError { id: id.to_owned(), message }
}

/// What follows each `{before}NAME{after}` in a runner's output, by name. It is read once, and no
/// more of a part is kept than a message could use, as an answer can make both very long.
pub fn sections<'a>(output: &'a str, before: &str, after: &str) -> HashMap<&'a str, &'a str> {
    let mut sections = HashMap::new();
    for (start, _) in output.match_indices(before) {
        let rest = &output[start + before.len()..];
        let (name, _) = rest.split_at(rest.floor_char_boundary(LONGEST_NAME));
        let Some(end) = name.split_inclusive('\n').next().and_then(|line| line.find(after)) else {
            continue;
        };
        let said = &rest[end + after.len()..];
        sections
            .entry(&rest[..end])
            .or_insert(&said[..said.floor_char_boundary(2 * MESSAGE_LENGTH)]);
    }
    sections
}

/// For a name that begins many tests' ids.
pub fn short_name(name: &str) -> &str {
    &name[..name.floor_char_boundary(LONGEST_NAME)]
}

pub fn excerpt(text: &str) -> String {
    text[..text.floor_char_boundary(MESSAGE_LENGTH)].to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::results::{
        Outcome, {self},
    };

    fn runs(bytes: &str) -> Vec<results::Run> {
        let passed = |report: &Report| vec![Event::test(report.text, Outcome::Passed, "")];
        results::runs(events(bytes.as_bytes(), passed))
    }

    #[test]
    fn output_that_looks_like_a_record_is_only_output() {
        let forged = "report 1 a\nxfinished 0 \nerror: no\n";
        let run = &runs(&format!("started 0 \nstep {} unit\n{forged}", forged.len()))[0];
        assert!(run.tests.is_empty() && !run.finished);
        assert_eq!(run.first_load_error().as_deref(), Some("error: no"));
    }

    #[test]
    fn a_record_that_is_cut_short_ends_the_results() {
        let whole = "started 0 \nstep 0 unit\nreport 1 a\nxfinished 0 \n";
        assert!(runs(whole)[0].finished && runs(whole)[0].outcome("x").is_some());
        assert!(!runs(&whole.replace("report 1", "report 99"))[0].finished);
    }
}
