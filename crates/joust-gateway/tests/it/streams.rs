use std::time::Duration;

use joust_core::Limits;
use joust_gateway::Model;
use joust_testkit::{Provider, Reply, Step};
use serde_json::json;

use crate::support::*;

fn error_event() -> Step {
    Step::event(&json!({"error": {"message": "overloaded"}}))
}

#[test]
fn usage_is_always_metered_but_forwarded_only_on_request() {
    let provider = always(Reply::text("one two three"));
    let agent = Agent::of(&provider);
    let ask = |wanted: bool| {
        agent.chat(&with(streamed("hi"), json!({"stream_options": {"include_usage": wanted}})))
    };
    let without = ask(false);
    let with = ask(true);

    assert_eq!([without.text(), with.text()], ["one two three"; 2]);
    assert!(!without.body.contains("usage"));
    assert_eq!(with.events().last().unwrap()["usage"]["completion_tokens"], 3);
    assert_eq!(untroubled(agent.close()).usage.output_tokens, 6);
}

#[test]
fn an_agent_that_hangs_up_before_the_usage_event_is_still_charged() {
    let running_total =
        json!({"choices": [{"delta": {"content": "first"}}], "usage": {"completion_tokens": 1}});
    let provider =
        except_control(Reply::stream([Step::event(&running_total), Step::Pause(FOREVER)]));
    let agent = Agent::new(&model(&provider), limits(9, 100));
    // The stream never ends, so this also shows that events are forwarded as they come.
    agent.begin(&streamed("hi")).read_until("first");

    let usage = untroubled(agent.close()).usage;
    assert_eq!((usage.calls, usage.output_tokens), (1, 100));
}

#[test]
fn an_agent_that_ends_on_the_last_word_needs_no_control() {
    let provider =
        always(Reply::stream([Step::delta("all"), Step::finish(), Step::Pause(FOREVER)]));
    let agent = Agent::new(&model(&provider), limits(9, 100));
    agent.begin(&streamed("hi")).read_until("stop");

    assert_eq!(untroubled(agent.close()).usage.output_tokens, 100);
    assert_eq!(controls(&provider), [false]);
}

#[test]
fn a_stream_that_fails_before_its_first_word_is_retried_unseen() {
    let comment = Step::Send(": keep-alive\n\n".into());
    for end in [error_event(), Step::Cut, Step::done(), comment.clone()] {
        let provider = once(Reply::stream([comment.clone(), Step::usage(1, 1), end]));
        let agent = Agent::of(&provider);
        assert_eq!(agent.chat(&streamed("hi")).text(), "fine");
        assert_eq!(untroubled(agent.close()).exchanges[0].retries, 1);
    }
}

#[test]
fn a_stream_that_breaks_later_disturbs_the_trial_and_is_charged() {
    let garbage = Step::Send("data: {\n\n".into());
    for end in [vec![error_event()], vec![Step::Cut], vec![garbage], vec![]] {
        let provider = once(Reply::stream([vec![Step::delta("half")], end].concat()));
        let agent = Agent::new(&model(&provider), limits(9, 100));
        let response = agent.chat(&streamed("hi"));

        let events = response.events();
        assert_eq!(events[0]["choices"][0]["delta"]["content"], "half");
        assert_eq!(events[1]["error"]["code"], "provider_error");
        assert!(!response.body.contains("[DONE]"));
        let transcript = agent.close();
        assert_eq!(transcript.usage.output_tokens, 100);
        assert!(disturbance(transcript).contains("a stream broke"));
    }
}

#[test]
fn a_stream_that_breaks_as_the_provider_goes_down_is_an_outage() {
    let provider = Provider::start(|call| match call.index {
        0 => Reply::stream([Step::delta("half"), Step::Cut]),
        _ => Reply::status(503, ""),
    });
    let agent = Agent::of(&provider);
    assert_eq!(agent.chat(&streamed("hi")).events()[1]["error"]["code"], "outage");
    outage(agent.close());
}

#[test]
fn the_time_out_is_for_each_event_and_not_for_the_whole_stream() {
    let word = [Step::delta("a"), Step::Pause(Duration::from_millis(100))];
    let steps = word.into_iter().cycle().take(24).chain([Step::Pause(FOREVER)]);
    let provider = once(Reply::stream(steps));
    let agent = Agent::new(&Model { timeout_seconds: 1, ..model(&provider) }, Limits::default());

    assert_eq!(agent.chat(&streamed("hi")).events().len(), 12 + 1);
    assert!(agent.line.excused() >= Duration::from_secs(1));
    assert!(disturbance(agent.close()).contains("no answer came"));
}

#[test]
fn events_are_found_however_they_are_framed_and_cut() {
    let text = ": hello\r\n\r\nevent: x\r\ndata:{\"choices\":\r\ndata: [{\"delta\":{\"content\":\"é\"},\
                \"finish_reason\":\"stop\"}],\"usage\":{\"completion_tokens\":4}}";
    let provider = always(Reply::stream(text.chars().map(|c| Step::Send(c.into()))));
    let agent = Agent::of(&provider);

    assert_eq!(agent.chat(&streamed("hi")).text(), "é");
    assert_eq!(untroubled(agent.close()).usage.output_tokens, 4);
}

#[test]
fn a_plain_completion_becomes_the_stream_that_the_agent_asked_for() {
    let message = json!({"content": "whole", "tool_calls": [{"id": "a"}, {"id": "b"}]});
    let body = json!({"choices": [{"message": message}], "usage": {"completion_tokens": 4}});
    let provider = always(Reply::status(200, &body.to_string()));
    let agent = Agent::of(&provider);
    let response = agent.chat(&streamed("hi"));

    assert_eq!(response.text(), "whole");
    assert_eq!(response.events()[0]["choices"][0]["delta"]["tool_calls"][1]["index"], 1);
    assert_eq!(untroubled(agent.close()).usage.output_tokens, 4);
}
