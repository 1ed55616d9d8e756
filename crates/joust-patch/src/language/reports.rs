//! Damaged and hostile test reports. An answer's code runs beside the runner, and can write them.

use joust_testkit::fuzz;

use super::jvm::junit;
use super::script::Report;
use super::{go, node, rust, script};
use crate::results::{
    Event, {self},
};

type ReportParser = fn(&Report) -> Vec<Event>;

const OUTPUT: &str = "--- FAIL: TestB (0.0s)\n    b.go:1: é\n---- b stdout ----\nno\n---- c stdout ----\nerror: no\n";
const READERS: [(ReportParser, &str); 6] = [
    (go::read, "passed TestA p\nfailed TestB p\nskipped TestC p\n"),
    (rust::read, "ok a\nfailed b\nignored: why c\n"),
    (
        |report| node::report::read(report, "/w/"),
        r#"{"testResults":[{"name":"/w/a.js","message":"● é","assertionResults":[]},{"name":"/w/b.js","assertionResults":[{"status":"failed","title":"t","ancestorTitles":["s"],"failureMessages":["no"]}]}]}"#,
    ),
    (
        |report| node::report::read(&Report { name: node::report::TAP, ..*report }, "/w/"),
        "a.js\nok 1 - é # SKIP\nnot ok 2 - b\n  ---\n  at: /w/a.js\n",
    ),
    (
        |report| junit::read(report.text),
        r#"<testsuite><testcase classname="a.B" name="c()"/><testcase name="d"><failure message="&amp;é"/><skipped/></testcase></testsuite>"#,
    ),
    (
        |report| results::events(report.text.as_bytes()).collect(),
        "{\"event\":\"test\",\"id\":\"a\",\"outcome\":\"failed\",\"message\":\"no\"}\n{\"event\":\"load_error\",\"id\":\"b\",\"message\":\"E   é\"}\n",
    ),
];

fn weight(events: &[Event]) -> usize {
    let weigh = |event: &Event| match event {
        Event::Test { id, message, .. } | Event::LoadError { id, message } => {
            id.len() + message.len()
        }
        _ => 0,
    };
    events.iter().map(weigh).sum()
}

#[test]
fn a_damaged_report_is_read_without_a_panic_and_a_cut_one_never_finishes() {
    for (read, text) in READERS {
        assert!(read(&Report { name: "unit@1", text, output: OUTPUT }).len() >= 2, "{text}");
        fuzz(&[text.as_bytes(), OUTPUT.as_bytes()], 400, |damaged| {
            let damaged = &String::from_utf8_lossy(damaged);
            for (text, output) in [(&**damaged, OUTPUT), (text, damaged)] {
                assert!(read(&Report { name: damaged, text, output }).len() <= text.len());
            }
        });
        let whole = format!(
            "started 0 \nstep {} unit\n{OUTPUT}report {} a@1\n{text}finished 0 \n",
            OUTPUT.len(),
            text.len()
        );
        fuzz(&[whole.as_bytes()], 400, |damaged| {
            let runs = results::runs(script::events(damaged, read));
            let says_so = damaged.windows(8).any(|word| word == b"finished");
            assert!(runs.iter().all(|run| says_so || !run.finished));
            runs.iter().for_each(|run| drop(run.first_load_error()));
        });
    }
}

#[test]
fn many_tests_beside_a_long_name_or_a_long_output_weigh_no_more_than_their_sum() {
    let long = "x".repeat(1 << 20);
    let count = 2000;
    let tests = vec![r#"{"status":"passed","title":"t","ancestorTitles":[]}"#; count].join(",");
    let hostile: [(ReportParser, String); 3] = [
        (go::read, "failed T p\n".repeat(count)),
        (rust::read, "failed t\n".repeat(count)),
        (
            READERS[2].0,
            format!(r#"{{"testResults":[{{"name":"{long}","assertionResults":[{tests}]}}]}}"#),
        ),
    ];
    for (read, text) in hostile {
        let output = format!("{long}\n--- FAIL: T (0s)\n {long}\n---- t stdout ----\n{long}");
        let events = read(&Report { name: &long, text: &text, output: &output });
        assert!(events.len() == count && weight(&events) < 4 << 20, "{}", weight(&events));
    }
}
