//! Writes a user's report from one failing test: what was called, what came out, and what should have.

use std::sync::LazyLock;

use joust_core::text;
use regex::Regex;
use tree_sitter::Node;

use super::code::{Code, expression, is_block, is_function, parts, statements, within};
use super::survey::{Failure, Noticed, Survey};
use super::test_code::Test;
use crate::language::Language;

const MOST_CODE_LINES: usize = 70;
const MOST_OUTPUT_LINES: usize = 24;
/// The first to fail is often only an exit code, and the next says what was wanted.
const MOST_EXPECTATIONS: usize = 3;

static ASSERTION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r"^(await )?(assert|self\.assert|expect\(|s?\d?t\.[a-zA-Z]+\(|should\b|[^\n]*\.should\.)",
    )
    .expect("the pattern is valid")
});
/// An assertion that calls one of these changes what the next one sees.
static EFFECT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\b(next|pop|read|push|insert|remove|send|invoke|write|get_line)\w*\(|:=")
        .expect("the pattern is valid")
});
static ADDRESS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r" at 0x[0-9a-f]+").expect("the pattern is valid"));
static ERROR: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(?:\w+\.)*(\w+(?:Error|Exception))\b").expect("the pattern is valid")
});

pub struct Issue {
    pub title: String,
    pub body: String,
}

/// From the failure that makes the clearest report.
pub fn write(survey: &Survey, noticed: &Noticed) -> Option<Issue> {
    let report = |failure: &Failure| {
        let [test] = failure.tests[..] else { return None };
        let test = &survey.tests.all[test];
        let is_opaque = failure.parameters.iter().any(|(_, value)| value.contains('<'));
        let report =
            Report { survey, noticed, failure, test, code: &survey.files[test.file], is_opaque };
        let issue = report.write()?;
        Some(((is_opaque, issue.body.len()), issue))
    };
    let is_shown = |failure: &&Failure| noticed.shown.as_ref().is_none_or(|id| *id == failure.id);
    noticed
        .failures
        .iter()
        .filter(is_shown)
        .filter_map(report)
        .min_by_key(|(rank, _)| *rank)
        .map(|(_, issue)| issue)
}

struct Report<'a> {
    survey: &'a Survey<'a>,
    noticed: &'a Noticed,
    failure: &'a Failure,
    test: &'a Test,
    code: &'a Code,
    /// Whether its parameters, as printed, say too little.
    is_opaque: bool,
}

impl Report<'_> {
    fn write(&self) -> Option<Issue> {
        let code = self.code;
        let body = within(code.node_at(&self.test.whole)?)
            .into_iter()
            .find(|node| node.byte_range() == self.test.body)?;
        let steps = if is_block(&body) { statements(body) } else { vec![body] };
        let line = self.failing_line(body);
        let failing =
            line.and_then(|line| steps.iter().rposition(|step| step.start_position().row <= line));
        // A line in one of its helpers does not tell which call of that helper failed.
        let failing = failing
            .filter(|&at| !is_function(&steps[at]) && steps[at].kind() != "decorated_definition");
        let is_assertion = |step: &Node| ASSERTION.is_match(code.of(*step));
        let (before, rest) = steps.split_at(
            failing.map_or(steps.len(), |at| at + usize::from(!is_assertion(&steps[at]))),
        );
        let is_needed = |(at, step): &(usize, &Node)| {
            failing.is_none()
                || !is_assertion(step)
                || EFFECT.is_match(code.of(**step))
                || Some(*at) == failing
        };
        let mut called = self.parameters(body);
        called.extend(
            before.iter().enumerate().filter(is_needed).map(|(_, step)| code.outdented(*step)),
        );
        drop_shadowed(&mut called);
        // With nothing set up, each assertion is a case of its own, and one is enough.
        let most = if called.is_empty() { 1 } else { MOST_EXPECTATIONS };
        let is_expectation =
            |step: &&Node| is_assertion(step) && !code.of(**step).contains(".end()");
        let expected = Vec::from_iter(
            rest.iter().take_while(is_expectation).take(most).map(|step| code.outdented(*step)),
        );
        let output = self.output();
        if called.iter().chain(&expected).flat_map(|step| step.lines()).count() > MOST_CODE_LINES
            || output.is_empty()
            || called.len() + expected.len() == 0
        {
            return None;
        }
        let language = crate::syntax::grammar(&code.path)?;
        let mut paragraphs = Vec::from_iter(self.description(body));
        let mut say = |words: &str, language: &str, lines: &[String]| {
            if !lines.is_empty() {
                paragraphs.push(format!("{words}\n\n{}", fenced(language, &lines.join("\n"))));
            }
        };
        say(
            if expected.is_empty() { "This should run without a failure:" } else { "I ran this:" },
            language,
            &called,
        );
        say("I expected this to hold:", language, &expected);
        say("What came out instead:", "", &output);
        paragraphs.push("Any name that is not defined above comes from the project or from the helpers of its tests.".to_owned());
        Some(Issue { title: self.title(&output), body: paragraphs.join("\n\n") })
    }

    /// The first line within the test that its failure points to, from 0.
    fn failing_line(&self, body: Node) -> Option<usize> {
        let name = regex::escape(crate::tree::name(&self.code.path));
        let mention =
            Regex::new(&format!(r#"\b{name}(?::|", line )(\d+)"#)).expect("it is escaped");
        // A fault in the tests' own file has moved them.
        let shift = |fault: &super::faults::Fault| {
            let is_above =
                fault.file == self.test.file && fault.edit.bytes.end <= self.test.whole.start;
            let removed =
                self.survey.files[fault.file].text[fault.edit.bytes.clone()].matches('\n').count();
            if is_above {
                removed as isize - fault.edit.text.matches('\n').count() as isize
            } else {
                0
            }
        };
        let moved: isize = self.noticed.faults.iter().map(shift).sum();
        let lines = mention
            .captures_iter(&self.failure.message)
            .filter_map(|found| found[1].parse::<usize>().ok()?.checked_add_signed(moved - 1));
        lines
            .into_iter()
            .find(|line| (body.start_position().row..=body.end_position().row).contains(line))
    }

    fn parameters(&self, body: Node) -> Vec<String> {
        let Failure { parameters, id, .. } = self.failure;
        if !self.is_opaque {
            return parameters.iter().map(|(name, value)| format!("{name} = {value}")).collect();
        }
        let decorators =
            body.parent().and_then(|function| function.parent()).map(parts).unwrap_or_default();
        let tables = decorators.into_iter().filter(|node| {
            self.code.of(*node).contains("parametrize") && node.kind() == "decorator"
        });
        let case = id.split_once('[').map_or("", |(_, case)| case.trim_end_matches(']'));
        let comment = |table: Node| {
            Vec::from_iter(self.code.outdented(table).lines().map(|line| format!("# {line}")))
                .join("\n")
        };
        [format!("# With the case `{case}` of this table:")]
            .into_iter()
            .chain(tables.map(comment))
            .collect()
    }

    /// Whether a text names the place of a fault.
    fn gives_away(&self, text: &str) -> bool {
        self.noticed.faults.iter().any(|fault| {
            let file = crate::tree::name(&self.survey.files[fault.file].path);
            let mut words = text.split(|c: char| !c.is_alphanumeric() && c != '_');
            text.contains(file)
                || (!fault.function.is_empty() && words.any(|word| word == fault.function))
        })
    }

    /// The first paragraph of a Python test's docstring.
    fn description(&self, body: Node) -> Option<String> {
        let first =
            parts(body).into_iter().next().filter(|it| expression(*it).kind() == "string")?;
        let text =
            self.code.of(first).trim_start_matches('r').trim_matches(['"', '\'']).replace('\r', "");
        let words = Vec::from_iter(text.trim().split("\n\n").next()?.split_whitespace()).join(" ");
        let speaks_of_tests =
            ["test", "regression", "http", "#"].iter().any(|it| words.to_lowercase().contains(it));
        Some(words).filter(|words| {
            self.code.language == Language::Python && !speaks_of_tests && !self.gives_away(words)
        })
    }

    /// The runner's message, with no traceback.
    fn output(&self) -> Vec<String> {
        let message = ADDRESS.replace_all(&self.failure.message, "");
        let lines = Vec::from_iter(message.lines());
        let last_run = |is_said: &dyn Fn(&str) -> bool| {
            let end = lines.iter().rposition(|line| is_said(line)).map_or(0, |at| at + 1);
            let start = lines[..end].iter().rposition(|line| !is_said(line)).map_or(0, |at| at + 1);
            &lines[start..end]
        };
        let said: Vec<&str> = match self.code.language {
            Language::Python if lines.iter().any(|line| line.starts_with("E  ")) => {
                last_run(&|line| line == "E" || line.starts_with("E "))
                    .iter()
                    .map(|line| line.get(4..).unwrap_or(""))
                    .collect()
            }
            Language::Python => {
                let frame = lines.iter().rposition(|line| line.starts_with("  File ")).unwrap_or(0);
                lines[frame..].iter().copied().skip_while(|line| line.starts_with(' ')).collect()
            }
            Language::Rust => {
                let said = lines.iter().copied().skip_while(|line| {
                    !line.contains("panicked at")
                        && !line.starts_with("Error")
                        && !line.starts_with("note: test did not panic")
                });
                said.filter(|line| {
                    !line.contains("panicked at") && !line.starts_with("note: run with")
                })
                .take_while(|line| !line.starts_with("failures:"))
                .collect()
            }
            _ => lines
                .iter()
                .copied()
                .take_while(|line| !line.trim_start().starts_with("at "))
                .collect(),
        };
        let names_a_file = |line: &&str| {
            self.noticed
                .faults
                .iter()
                .any(|fault| line.contains(crate::tree::name(&self.survey.files[fault.file].path)))
        };
        let is_noise = |line: &&str| {
            line.trim().is_empty() || line.contains("Use -v") || line.contains("use '-v")
        };
        let kept = said
            .into_iter()
            .filter(|line| !names_a_file(line) && !is_noise(line))
            .take(MOST_OUTPUT_LINES);
        kept.map(|line| line[..line.floor_char_boundary(400)].trim_end().to_owned()).collect()
    }

    fn title(&self, output: &[String]) -> String {
        let name = match self.code.language {
            Language::TypeScript => self.test.name.clone(),
            _ => self.test.name.trim_start_matches("test").replace('_', " "),
        };
        let thrown = ERROR
            .captures(&output[0])
            .map(|found| found[1].to_owned())
            .filter(|name| name != "AssertionError");
        let what = thrown.map_or("Wrong result".to_owned(), |name| format!("Unexpected {name}"));
        text::one_line(&format!("{what}: {}", name.trim()), 120)
    }
}

/// With a fence that nothing inside can close.
fn fenced(language: &str, text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(3.max(longest + 1));
    format!("{fence}{language}\n{text}\n{fence}")
}

/// Of `let a = ..; let a = ..;` only the last is needed, once the assertion between them is gone.
fn drop_shadowed(steps: &mut Vec<String>) {
    steps.dedup_by(|later, earlier| {
        let Some((declared, value)) =
            later.split_once(" = ").filter(|(it, _)| it.starts_with("let "))
        else {
            return false;
        };
        let name = declared.rsplit(' ').next().unwrap_or_default();
        let is_used =
            value.split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| word == name);
        let is_shadowed = !is_used && earlier.starts_with(&format!("{declared} = "));
        if is_shadowed {
            std::mem::swap(later, earlier);
        }
        is_shadowed
    });
}
