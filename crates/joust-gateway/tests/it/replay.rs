use joust_core::{ErrorKind, Limits};
use joust_gateway::{Gateway, Model, write_recording};
use joust_testkit::{Provider, Reply, Step};
use serde_json::{Value, json};
use tempfile::NamedTempFile;

use crate::support::*;

fn counting() -> Provider {
    Provider::start(|call| match call.prompt().as_str() {
        "too long" => Reply::status(400, r#"{"error":{"message":"too long"}}"#),
        "break" => Reply::stream([Step::delta("half"), Step::Cut]),
        _ => Reply::text(format!("reply {}", call.index)),
    })
}

fn record(requests: &[Value]) -> String {
    let provider = counting();
    let agent = Agent::of(&provider);
    requests.iter().for_each(|request| drop(agent.chat(request)));
    write_recording(&agent.close().exchanges)
}

fn replay_as(name: &str, recording: &str) -> joust_core::Result<Gateway> {
    let file = NamedTempFile::with_suffix(".jsonl").unwrap();
    std::fs::write(&file, recording).unwrap();
    let key_env = Some("JOUST_TEST_UNSET".to_owned());
    let replay = Some(file.path().to_owned());
    Gateway::new(&Model { replay, key_env, ..Model::new(None, name.to_owned()) })
}

fn replay(recording: &str) -> Gateway {
    replay_as("pinned", recording).unwrap()
}

#[test]
fn a_replay_gives_the_same_responses_and_usage_with_no_provider_or_key() {
    let with_usage = with(streamed("c"), json!({"stream_options": {"include_usage": true}}));
    let requests = [says("a"), streamed("b"), with_usage, says("too long"), streamed("break")];
    let run = |agent: Agent| {
        let responses = requests.each_ref().map(|request| agent.chat(request));
        let transcript = agent.close();
        let responses = responses.map(|response| (response.status, response.body));
        (responses, transcript.usage, write_recording(&transcript.exchanges))
    };
    let live = run(Agent::of(&counting()));
    assert_eq!(live.2.lines().count(), 5);

    let gateway = replay(&live.2);
    gateway.check().unwrap();
    assert_eq!(run(Agent::on(&gateway, Limits::default())), live);
}

#[test]
fn a_recording_holds_the_request_reply_charge_and_retries_alone() {
    let body = r#"{"choices": [{"message": {}}], "timings": {"predicted_ms": 9}}"#;
    let provider = always(Reply::status(200, body));
    let agent = Agent::of(&provider);
    agent.chat(&says("hi"));

    let expected = concat!(
        r#"{"request":{"model":"pinned","messages":[{"role":"user","content":"hi"}],"#,
        r#""temperature":0.0,"max_tokens":8192},"reply":{"body":{"choices":[{"message":{}}]}},"#,
        r#""usage":{"calls":1,"input_tokens":0,"output_tokens":8192,"cost_usd":null},"retries":0}"#,
        "\n"
    );
    assert_eq!(write_recording(&agent.close().exchanges), expected);
}

#[test]
fn identical_requests_get_successive_replies_and_each_line_starts_afresh() {
    let gateway = replay(&record(&[says("a"), says("b"), says("a")]));
    for _ in 0..2 {
        let agent = Agent::on(&gateway, Limits::default());
        let texts = ["b", "a", "a", "a"].map(|prompt| agent.chat(&says(prompt)).text());
        assert_eq!(texts, ["reply 1", "reply 0", "reply 2", "reply 2"]);
    }
}

#[test]
fn requests_match_by_content_and_not_by_spelling() {
    let sorted: Value = record(&[says("é")]).parse().unwrap();
    let agent = Agent::on(&replay(&format!("\r\n{sorted}\r\n")), Limits::default());
    let spelt = r#"{ "model": "x", "messages": [ {"content": "\u00e9", "role": "user"} ] }"#;
    assert_eq!(agent.send(CHAT, spelt).text(), "reply 0");
}

#[test]
fn budgets_apply_to_a_replay() {
    let gateway = replay(&record(&[says("a")]));
    let agent = Agent::on(&gateway, limits(2, 50));
    assert_eq!([(); 3].map(|()| agent.chat(&says("a")).status), [200, 200, 402]);
    assert_eq!(untroubled(agent.close()).usage.output_tokens, 4);
}

#[test]
fn a_line_that_has_recorded_64_mib_admits_no_more_calls() {
    let recording = record(&[says("a")]).replace("reply 0", &"x".repeat(1 << 20));
    let agent = Agent::on(&replay(&recording), limits(100, 50_000));
    for _ in 0..64 {
        assert_eq!(agent.chat(&says("a")).status, 200);
    }

    let response = agent.chat(&says("a"));
    assert_eq!(response.status, 402);
    assert!(response.error().contains("64 MiB"));
}

#[test]
fn a_request_that_was_not_recorded_is_an_outage() {
    let recording = record(&[says("a")]);
    let cut_short = with(says("a"), json!({"max_tokens": 1}));
    for (name, request) in [("pinned", says("b")), ("pinned", cut_short), ("other", says("a"))] {
        let agent = Agent::on(&replay_as(name, &recording).unwrap(), Limits::default());
        assert_eq!(agent.chat(&request).status, 503);
        assert!(agent.line.is_down());
        assert!(outage(agent.close()).fix.contains("set `model.url`"));
    }
}

#[test]
fn a_malformed_recording_is_named_with_its_line() {
    let good = record(&[says("a")]);
    for bad in ["{", "{}", &good.replace("max_tokens", "other")] {
        let error = replay_as("pinned", &format!("{good}\n{bad}")).err().unwrap();
        assert_eq!(error.kind, ErrorKind::Input);
        assert!(error.message.contains(".jsonl: line 3 is not an exchange"), "{error}");
    }
}

#[test]
fn a_recording_is_read_only_when_there_is_no_url() {
    let folder = tempfile::tempdir().unwrap();
    let provider = counting();
    let model = Model { replay: Some(folder.path().join("absent.jsonl")), ..model(&provider) };
    assert!(Gateway::new(&model).is_ok());

    let error = Gateway::new(&Model { url: None, ..model }).err().unwrap();
    assert_eq!(error.kind, ErrorKind::Input);
    assert!(error.message.contains("absent.jsonl"));
}
