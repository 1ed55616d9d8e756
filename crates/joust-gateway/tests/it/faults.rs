use std::net::{TcpListener, TcpStream};
use std::time::{Duration, Instant};

use joust_core::{ErrorKind, Limits};
use joust_gateway::{Gateway, Model, write_recording};
use joust_testkit::{Provider, Reply, Step};
use serde_json::json;

use crate::support::*;

const BUSY: &str = r#"{"error":{"message":"busy"}}"#;

fn faults() -> Vec<Reply> {
    let failed = r#"{"choices":[{"message":{"content":"par"},"finish_reason":"error"}]}"#;
    let statuses = [408, 429, 500, 503].map(|status| Reply::status(status, BUSY));
    let bodies = [BUSY, r#"{"choices":null}"#, r#"{"choices":[]}"#, failed, "<html>", "", "[]"];
    let cut = Reply::stream([Step::Send("{".into()), Step::Cut]);
    statuses.into_iter().chain(bodies.map(|body| Reply::status(200, body))).chain([cut]).collect()
}

fn slow_to_retry(provider: &Provider) -> Agent {
    Agent::new(&Model { retry_ms: 60_000, ..model(provider) }, Limits::default())
}

#[test]
fn two_429s_with_retry_after_cost_no_budget_and_no_clock() {
    let provider = Provider::start(|call| match call.index {
        0 => Reply::status(429, BUSY).header("retry-after", "1"),
        1 => Reply::status(429, BUSY).header("retry-after", "0"),
        _ => Reply::text("at last"),
    });
    let agent = Agent::new(&model(&provider), limits(1, 100));

    assert_eq!(agent.chat(&says("hi")).text(), "at last");
    assert!(agent.line.excused() >= Duration::from_secs(1));
    let transcript = untroubled(agent.close());
    assert_eq!((transcript.usage.calls, transcript.usage.output_tokens), (1, 2));
    assert_eq!(transcript.exchanges[0].retries, 2);
}

#[test]
fn every_kind_of_fault_is_retried_unseen() {
    for fault in faults() {
        for request in [says("hi"), streamed("hi")] {
            let provider = once(fault.clone());
            let agent = Agent::of(&provider);
            assert_eq!(agent.chat(&request).text(), "fine", "{fault:?}");
            assert_eq!(untroubled(agent.close()).usage.calls, 1);
        }
    }
}

#[test]
fn a_fault_that_the_control_shares_is_an_outage() {
    for fault in faults() {
        let provider = always(fault.clone());
        let agent = Agent::of(&provider);
        assert_eq!(agent.chat(&says("hi")).status, 503, "{fault:?}");
        assert!(agent.line.is_down());
        assert_eq!(agent.chat(&says("again")).status, 503);

        let transcript = agent.close();
        assert_eq!(controls(&provider), [false, false, false, true, true, true]);
        assert_eq!(transcript.usage.calls, 0);
        assert_eq!(outage(transcript).kind, ErrorKind::Machine);
    }
}

#[test]
fn an_attempt_that_times_out_is_retried_and_excused() {
    let provider = once(Reply::never());
    let agent = Agent::new(&Model { timeout_seconds: 1, ..model(&provider) }, Limits::default());

    assert_eq!(agent.chat(&says("hi")).text(), "fine");
    assert!(agent.line.excused() >= Duration::from_secs(1));
}

#[test]
fn a_request_that_alone_fails_is_charged_and_buys_no_void() {
    let provider = except_control(Reply::status(500, BUSY));
    let agent = Agent::new(&model(&provider), limits(1, 100));

    let response = agent.chat(&says("poison"));
    assert_eq!(response.status, 502);
    assert!(response.error().ends_with("status 500: busy"));
    assert_eq!(agent.chat(&says("poison")).status, 402);
    assert_eq!(controls(&provider), [false, false, false, true, false]);
    assert_eq!(untroubled(agent.close()).usage.calls, 1);
}

#[test]
fn a_provider_that_recovers_by_the_control_answers_the_last_try() {
    let provider = once(Reply::status(503, BUSY));
    let agent = Agent::new(&Model { retries: 0, ..model(&provider) }, Limits::default());

    assert_eq!(agent.chat(&says("hi")).text(), "fine");
    assert_eq!(controls(&provider), [false, true, false]);
    untroubled(agent.close());
}

#[test]
fn a_refusal_of_the_agents_request_is_passed_on_and_charged() {
    for status in [400, 403, 404, 413, 422] {
        let provider = except_control(Reply::status(status, r#"{"error":{"message":"too long"}}"#));
        let agent = Agent::of(&provider);
        let response = agent.chat(&says("a long prompt"));

        assert_eq!((response.status, response.error().as_str()), (status, "too long"));
        assert_eq!(controls(&provider), [false, true]);
        let usage = untroubled(agent.close()).usage;
        assert_eq!((usage.calls, usage.output_tokens), (1, 0));
    }
}

#[test]
fn a_refusal_that_is_not_json_reaches_the_agent_as_json() {
    let provider = except_control(Reply::status(413, "<h1>Too large</h1>"));
    assert!(Agent::of(&provider).chat(&says("hi")).error().contains("Too large"));
}

#[test]
fn a_wrong_model_name_or_extra_is_an_outage_and_not_the_agents_loss() {
    for status in [400, 403, 404, 422] {
        let provider = always(Reply::status(status, r#"{"error":{"message":"no such model"}}"#));
        let agent = Agent::of(&provider);
        assert_eq!(agent.chat(&says("hi")).status, 503);

        let error = outage(agent.close());
        assert!(error.message.contains("no such model") && error.fix.contains("model.name"));
    }
}

#[test]
fn one_stray_fault_in_the_control_voids_nothing() {
    let provider = Provider::start(|call| match call.index {
        0 => Reply::status(400, BUSY),
        1 => Reply::status(429, BUSY),
        _ => Reply::text("ok"),
    });
    let agent = Agent::of(&provider);
    assert_eq!(agent.chat(&says("hi")).status, 400);
    untroubled(agent.close());
}

#[test]
fn a_bad_or_spent_key_is_an_outage_at_once() {
    for (status, fix) in [(401, KEY_ENV), (402, "add credit")] {
        let provider = always(Reply::status(status, BUSY));
        let agent = Agent::of(&provider);
        assert_eq!(agent.chat(&says("hi")).status, 503);
        assert!(outage(agent.close()).fix.contains(fix));
        assert_eq!(provider.calls().len(), 1);
    }
}

#[test]
fn a_redirect_is_not_followed() {
    let elsewhere = always(Reply::text("ok"));
    let location = format!("{}/chat/completions", elsewhere.url());
    let provider = always(Reply::status(307, "").header("location", &location));
    let agent = Agent::of(&provider);
    agent.chat(&says("hi"));

    assert!(outage(agent.close()).message.contains("status 307"));
    assert!(elsewhere.calls().is_empty());
}

#[test]
fn a_slow_reply_is_on_the_agents_clock() {
    let provider = always(Reply::text("ok").after(Duration::from_millis(30)));
    let agent = Agent::of(&provider);
    agent.chat(&says("hi"));
    assert_eq!(agent.line.excused(), Duration::ZERO);
}

#[test]
fn waits_in_progress_are_excused_and_overlapping_ones_count_once() {
    let provider = always(Reply::status(503, BUSY));
    let agent = slow_to_retry(&provider);
    let began = Instant::now();
    let _calls: Vec<_> = (0..4).map(|_| agent.begin(&says("hi"))).collect();

    wait_until(|| agent.line.excused() > Duration::from_millis(200));
    assert!(agent.line.excused() <= began.elapsed());
}

#[test]
fn a_late_failure_does_not_excuse_again_what_an_earlier_one_did() {
    let provider = Provider::start(|call| match call.index {
        0 => Reply::status(503, BUSY).after(Duration::from_millis(300)),
        1 => Reply::status(503, BUSY).after(Duration::from_millis(200)),
        _ => Reply::text("ok"),
    });
    let agent = Agent::of(&provider);
    let began = Instant::now();
    for mut call in [agent.begin(&says("a")), agent.begin(&says("b"))] {
        call.response();
    }

    let excused = agent.line.excused();
    assert!((Duration::from_millis(300)..=began.elapsed()).contains(&excused), "{excused:?}");
    assert_eq!(agent.line.excused(), excused);
}

#[test]
fn an_agent_that_ends_during_a_retry_was_disturbed_if_the_provider_is_back() {
    let provider = once(Reply::status(503, BUSY));
    let agent = slow_to_retry(&provider);
    let _call = agent.begin(&says("hi"));
    wait_until(|| !agent.line.excused().is_zero());

    assert!(disturbance(agent.close()).contains("ended while the gateway was retrying"));
}

#[test]
fn an_agent_that_ends_during_a_retry_met_an_outage_if_the_provider_is_not_back() {
    let provider = always(Reply::status(503, BUSY));
    let agent = slow_to_retry(&provider);
    let _call = agent.begin(&says("hi"));
    wait_until(|| !agent.line.excused().is_zero());

    assert!(outage(agent.close()).message.ends_with("status 503: busy"));
}

#[test]
fn an_agent_that_hangs_up_during_a_retry_was_disturbed() {
    let provider = once(Reply::status(429, BUSY).header("retry-after", "1"));
    let agent = Agent::new(&model(&provider), limits(9, 100));
    let call = agent.begin(&says("hi"));
    wait_until(|| !provider.calls().is_empty());
    drop(call);
    // This waits for the first call's tokens, and so for its retry.
    agent.chat(&says("again"));

    assert!(disturbance(agent.close()).contains("hung up"));
}

#[test]
fn a_provider_that_hangs_until_the_trial_ends_is_an_outage() {
    let provider = always(Reply::never());
    let agent = Agent::new(&Model { timeout_seconds: 1, ..model(&provider) }, Limits::default());
    let _call = agent.begin(&says("hi"));
    wait_until(|| !provider.calls().is_empty());

    assert!(outage(agent.close()).message.contains("no answer came within 1 s"));
}

#[test]
fn leaving_a_call_unanswered_buys_no_void_and_costs_its_reservation() {
    let provider = except_control(Reply::never());
    let agent = Agent::of(&provider);
    let _call = agent.begin(&with(says("hi"), json!({"max_tokens": 70})));
    wait_until(|| !provider.calls().is_empty());

    let usage = untroubled(agent.close()).usage;
    assert_eq!((usage.calls, usage.output_tokens), (1, 70));
    assert_eq!(controls(&provider), [false, true]);
}

#[test]
fn the_key_reaches_no_agent_recording_or_error() {
    let escaped = KEY.replace('-', "\\u002d");
    let error = format!(r#"{{"error":{{"message":"bad {escaped}","{KEY}":1}}}}"#);
    let providers = [
        always(Reply::text(format!("it is {KEY}"))),
        except_control(Reply::status(400, &error)),
        except_control(Reply::status(200, &error)),
        except_control(Reply::status(500, KEY)),
        always(Reply::status(401, &error)),
    ];
    for provider in &providers {
        let agent = Agent::of(provider);
        let responses = [agent.chat(&says("hi")), agent.chat(&streamed("hi"))];
        let transcript = agent.close();
        let recording = write_recording(&transcript.exchanges);

        let seen = format!("{responses:?} {recording} {:?}", transcript.trouble);
        assert!(seen.contains("[redacted]") && !seen.contains(KEY), "{seen}");
    }
}

#[test]
fn the_check_sends_one_tiny_pinned_request() {
    let provider = always(Reply::text("ok"));
    let gateway = Gateway::new(&model(&provider)).unwrap();
    assert!(provider.calls().is_empty());

    gateway.check().unwrap();
    assert_eq!(controls(&provider), [true]);
    let body = &provider.calls()[0].body;
    assert_eq!((&body["model"], &body["max_tokens"]), (&json!("pinned"), &json!(16)));
}

#[test]
fn the_check_names_a_provider_that_refuses_connections() {
    // A client's own end of a connection holds a port on which nothing can listen.
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let holder = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    let url = format!("http://{}/v1", holder.local_addr().unwrap());
    let model = Model { retry_ms: 1, ..Model::new(Some(url.clone()), "pinned".to_owned()) };
    let gateway = Gateway::new(&model).unwrap();

    let error = gateway.check().unwrap_err();
    assert_eq!(error.kind, ErrorKind::Machine);
    assert!(error.message.contains(&url) && error.message.contains("refused"), "{error}");
    assert!(error.fix.contains("model.url"));
}
