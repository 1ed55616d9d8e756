//! JUnit XML: a suite for each agent, and a case for each trial.

use std::collections::{BTreeMap, HashMap};

use joust_core::{Score, Status, Trial, text};
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use crate::Row;

pub fn junit(name: &str, rows: &[Row]) -> String {
    let mut suites = BTreeMap::new();
    let mut met = HashMap::new();
    for Row { agent, title, trial, .. } in rows {
        let times: &mut u32 = met.entry((agent, &trial.problem)).or_default();
        *times += 1;
        // Readers merge cases of one name.
        let again = if *times > 1 { format!(" ({times})") } else { String::new() };
        let mut case = TestCase::new(format!("{}{again}", trial.problem), status(trial));
        let score = trial.score.map_or("none".to_owned(), |score| score.get().to_string());
        case.set_classname(clean(agent));
        case.set_system_out(format!("{}\nscore: {score}", clean(title)));
        suites.entry(agent).or_insert_with(|| TestSuite::new(clean(agent))).add_test_case(case);
    }
    let mut report = Report::new(clean(name));
    report.add_test_suites(suites.into_values());
    report.to_string().expect("memory takes it")
}

fn status(trial: &Trial) -> TestCaseStatus {
    // A score that weighs quality is seldom full, though the problem is solved.
    let resolved = trial.metrics.get("resolved").map(|resolved| resolved.get() == 1.0);
    let (mut status, kind) = match trial.status {
        Status::Scored if resolved.unwrap_or(trial.score == Some(Score::FULL)) => {
            return TestCaseStatus::success();
        }
        Status::Ungraded => return TestCaseStatus::skipped(),
        Status::Scored => (TestCaseStatus::non_success(NonSuccessKind::Failure), "scored"),
        Status::AgentFault => (TestCaseStatus::non_success(NonSuccessKind::Failure), "agent_fault"),
        Status::Void => (TestCaseStatus::non_success(NonSuccessKind::Error), "void"),
    };
    status.set_type(kind).set_message(clean(trial.reason.as_deref().unwrap_or_default()));
    status
}

/// XML cannot hold these, even escaped.
fn clean(text: &str) -> String {
    text::printable(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}
