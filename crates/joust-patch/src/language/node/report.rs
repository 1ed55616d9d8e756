//! Reads what each of JavaScript's runners reports.

use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;

use crate::language::script::{self, Report};
use crate::results::{self, Event, Outcome};

/// The names of the reports, by their format.
pub const JEST: &str = "results.json";
pub const TAP: &str = "results.tap";
pub const EVENTS: &str = "results.events";

static TAP_RESULT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m)^(ok|not ok) \d+ (?:- )?(.*?)(?: # (SKIP|TODO|time=).*)?$((?:\n  .*)*)")
        .expect("the pattern is valid")
});

pub fn read(report: &Report, workspace: &str) -> Vec<Event> {
    match report.name {
        TAP => read_tap(report, workspace),
        EVENTS => {
            let events = results::events(report.text.as_bytes());
            let results =
                events.filter(|it| matches!(it, Event::Test { .. } | Event::LoadError { .. }));
            results.take(script::MOST_RESULTS).collect()
        }
        _ => read_jest(report, workspace),
    }
}

/// Its first line is the test file's path.
fn read_tap(report: &Report, workspace: &str) -> Vec<Event> {
    let path = script::short_name(report.text.lines().next().unwrap_or_default());
    let event = |found: regex::Captures| {
        let said = script::excerpt(&found[4]).replace(workspace, "");
        let outcome = match (&found[1], found.get(3).map(|directive| directive.as_str())) {
            (_, Some("SKIP" | "TODO")) => Outcome::Skipped,
            ("ok", _) => Outcome::Passed,
            // ava reports an error outside any test under the error's own words.
            _ if found[2].split([':', ' ']).next().is_some_and(|it| it.ends_with("Error"))
                && found[2].contains(": ") =>
            {
                let message = format!("{said}\n{}", script::short_name(&found[2]));
                return Event::LoadError { id: path.to_owned(), message };
            }
            _ => Outcome::Failed,
        };
        Event::test(format!("{path} > {}", &found[2]), outcome, &said)
    };
    TAP_RESULT.captures_iter(report.text).take(script::MOST_RESULTS).map(event).collect()
}

/// Jest's report, which vitest writes too.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Results {
    test_results: Vec<FileResult>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct FileResult {
    name: String,
    #[serde(default)]
    message: String,
    assertion_results: Vec<TestResult>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct TestResult {
    ancestor_titles: Vec<String>,
    title: String,
    status: String,
    failure_messages: Option<Vec<String>>,
    #[serde(default)]
    meta: Meta,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Meta {
    /// Vitest's report of whether the test's types check, which says nothing of whether it ran.
    typecheck: bool,
}

fn read_jest(report: &Report, workspace: &str) -> Vec<Event> {
    let Ok(Results { test_results }) = serde_json::from_str(report.text) else {
        return Vec::new();
    };
    let mut events = Vec::new();
    for file in test_results {
        let path = script::short_name(file.name.trim_start_matches(workspace));
        if file.assertion_results.is_empty() && !file.message.is_empty() {
            let said = file.message.replace(workspace, "");
            let complaint =
                said.lines().map(str::trim).find(|line| !line.is_empty() && !line.starts_with('●'));
            let message = format!("{}\n{}", script::excerpt(&said), complaint.unwrap_or_default());
            events.push(Event::LoadError { id: path.to_owned(), message });
        }
        let tests = file.assertion_results.into_iter().filter(|test| !test.meta.typecheck);
        for test in tests.take(script::MOST_RESULTS.saturating_sub(events.len())) {
            let outcome = match test.status.as_str() {
                "passed" => Outcome::Passed,
                "failed" => Outcome::Failed,
                _ => Outcome::Skipped,
            };
            let titles =
                test.ancestor_titles.iter().filter(|title| !title.is_empty()).chain([&test.title]);
            let id = titles.fold(path.to_owned(), |id, title| id + " > " + title);
            let said = test.failure_messages.unwrap_or_default().join("\n").replace(workspace, "");
            events.push(Event::test(id, outcome, &script::excerpt(&said)));
        }
    }
    events
}
