//! Providers as they differ. Each stand-in refuses what its original is reported to refuse.

use joust_core::Limits;
use joust_gateway::{Gateway, Model, Protocol};
use joust_testkit::{Call, Provider, Reply, Step};
use serde_json::{Value, json};

use crate::support::*;

fn refusal(message: &str) -> Reply {
    Reply::status(400, &json!({"error": {"message": message}}).to_string())
}

fn with_tool(request: Value) -> Value {
    with(request, json!({"tools": [{"type": "function", "function": {"name": "look"}}]}))
}

/// Answers the first call with a turn that has lost everything but its call.
fn second_turn(is_stream: bool) -> Value {
    let call = json!({"id": "c", "type": "function", "function": {"name": "look", "arguments": "{\"at\": 1}"}});
    with_tool(json!({"stream": is_stream, "messages": [
        {"role": "system", "content": "Be brief."}, {"role": "user", "content": "hi"},
        {"role": "assistant", "content": "", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c", "content": "seen"},
    ]}))
}

fn first_call(response: &Response) -> Value {
    let part = |event: &Value| event["choices"][0]["delta"]["tool_calls"].get(0).cloned();
    let streamed = response.events().iter().find_map(part);
    streamed.unwrap_or_else(|| response.json()["choices"][0]["message"]["tool_calls"][0].take())
}

fn reasoning_model(call: &Call) -> Reply {
    let body = &call.body;
    if body.get("max_tokens").is_some() {
        return refusal(
            "'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.",
        );
    }
    if body.get("temperature").is_some() {
        return refusal("'temperature' does not support 0.0 with this model.");
    }
    if body["max_completion_tokens"].as_u64().is_some_and(|cap| cap < 100) {
        return refusal(
            "Could not finish the message because max_tokens or model output limit was reached.",
        );
    }
    if call.path.ends_with("chat/completions") {
        let has_tools = body.get("tools").is_some();
        return if has_tools {
            refusal("To use function tools, use /v1/responses.")
        } else {
            Reply::text("ok")
        };
    }
    let response = json!({
        "id": "r", "model": "pinned", "created_at": 1, "error": null,
        "output": [
            {"type": "reasoning", "id": "rs", "summary": [], "encrypted_content": "sealed"},
            {"type": "function_call", "call_id": "c", "name": "look", "arguments": "{\"at\":1}"},
        ],
        "usage": {"input_tokens": 9, "output_tokens": 4, "total_tokens": 13},
    });
    match call.is_stream() {
        true => Reply::stream(["created", "completed"].map(|name| {
            Step::event(&json!({"type": format!("response.{name}"), "response": response}))
        })),
        false => Reply::status(200, &response.to_string()),
    }
}

#[test]
fn a_reasoning_model_works_with_no_setting_and_gets_its_reasoning_back() {
    for is_stream in [false, true] {
        let provider = Provider::start(reasoning_model);
        let extra = json!({"reasoning_effort": "high"}).as_object().unwrap().clone();
        let gateway = Gateway::new(&Model { extra, ..model(&provider) }).unwrap();
        let agent = Agent::on(&gateway, limits(3, 50_000));
        assert_eq!(agent.chat(&says("hi")).text(), "ok");
        let first = agent.chat(&with_tool(with(says("hi"), json!({"stream": is_stream}))));
        assert_eq!(first_call(&first)["function"]["name"], "look");
        let before = provider.calls().len();
        assert_eq!(agent.chat(&second_turn(is_stream)).status, 200);

        let sent = &provider.calls()[before].body;
        assert_eq!(
            sent["input"][2],
            json!({"type": "reasoning", "summary": [], "encrypted_content": "sealed"})
        );
        assert_eq!(
            sent["input"][4],
            json!({"type": "function_call_output", "call_id": "c", "output": "seen"})
        );
        assert_eq!(
            [&sent["store"], &sent["reasoning"]["effort"], &sent["max_output_tokens"]],
            [&json!(false), &json!("high"), &json!(8192)]
        );
        let usage = untroubled(agent.close()).usage;
        assert_eq!((usage.calls, usage.output_tokens), (3, 9));
        gateway.check().unwrap();
    }
}

#[test]
fn neither_an_agents_words_nor_a_refusal_changes_what_the_operator_has_set() {
    let provider =
        except_control(refusal("you said: temperature, max_completion_tokens, v1/responses"));
    let agent = Agent::of(&provider);
    assert_eq!([(); 2].map(|()| agent.chat(&says("hi")).status), [400, 400]);
    assert!(
        provider
            .calls()
            .iter()
            .all(|call| call.body["temperature"] == 0.0 && call.body["max_tokens"].is_u64())
    );

    let provider = Provider::start(reasoning_model);
    let error =
        Gateway::new(&Model { temperature: 0.7, ..model(&provider) }).unwrap().check().unwrap_err();
    assert!(error.message.contains("temperature"), "{error}");
}

fn anthropic(call: &Call) -> Reply {
    let usage = json!({"input_tokens": 10, "cache_read_input_tokens": 1000, "cache_creation_input_tokens": 100, "output_tokens": 1});
    let mut message = json!({"id": "m", "model": "pinned", "content": [], "usage": usage});
    if !call.is_stream() {
        message["content"] = json!([
            {"type": "thinking", "thinking": "Hmm.", "signature": "signed"},
            {"type": "tool_use", "id": "c", "name": "look", "input": {"at": 1}},
        ]);
        message["usage"]["output_tokens"] = 20.into();
        return Reply::status(200, &message.to_string());
    }
    let start = |block| json!({"type": "content_block_start", "content_block": block});
    let delta = |delta| json!({"type": "content_block_delta", "delta": delta});
    let stop = json!({"type": "content_block_stop"});
    let events = [
        json!({"type": "message_start", "message": message}),
        json!({"type": "ping"}),
        start(json!({"type": "thinking", "thinking": ""})),
        delta(json!({"type": "thinking_delta", "thinking": "Hmm."})),
        delta(json!({"type": "signature_delta", "signature": "signed"})),
        stop.clone(),
        start(json!({"type": "tool_use", "id": "c", "name": "look", "input": {}})),
        delta(json!({"type": "input_json_delta", "partial_json": "{\"at\""})),
        delta(json!({"type": "input_json_delta", "partial_json": ":1}"})),
        stop,
        json!({"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": {"output_tokens": 20}}),
        json!({"type": "message_stop"}),
    ];
    Reply::stream(events.iter().map(Step::event))
}

#[test]
fn anthropic_is_asked_in_its_own_protocol_with_a_cache_that_is_priced() {
    for is_stream in [false, true] {
        let provider = Provider::start(anthropic);
        let prices = Model {
            input_price: Some(4.0),
            cached_input_price: Some(0.4),
            output_price: Some(20.0),
            ..model(&provider)
        };
        let agent = Agent::new(
            &Model { api: Some(Protocol::Messages), seed: Some(1), ..prices },
            Limits::default(),
        );
        let first = agent.chat(&with_tool(with(says("hi"), json!({"stream": is_stream}))));
        assert_eq!(first_call(&first)["function"]["arguments"], "{\"at\":1}");
        assert_eq!(agent.chat(&second_turn(is_stream)).status, 200);

        let Call { path, headers, body, .. } = &provider.calls()[1];
        assert_eq!(
            [path, &headers["x-api-key"], &headers["anthropic-version"]],
            ["/v1/messages", KEY, "2023-06-01"]
        );
        let mark = json!({"type": "ephemeral"});
        let expected = json!({
            "model": "pinned", "max_tokens": 8192, "temperature": 0.0,
            "system": [{"type": "text", "text": "Be brief.", "cache_control": mark}],
            "tools": [{"name": "look", "input_schema": {"type": "object"}}], "tool_choice": {"type": "auto"},
            "messages": [
                {"role": "user", "content": [{"type": "text", "text": "hi", "cache_control": mark}]},
                {"role": "assistant", "content": [
                    {"type": "thinking", "thinking": "Hmm.", "signature": "signed"},
                    {"type": "tool_use", "id": "c", "name": "look", "input": {"at": 1}},
                ]},
                {"role": "user", "content": [
                    {"type": "tool_result", "tool_use_id": "c", "content": [{"type": "text", "text": "seen"}], "cache_control": mark},
                ]},
            ],
        });
        assert_eq!(
            *body,
            if is_stream { with(expected, json!({"stream": true})) } else { expected }
        );
        let usage = untroubled(agent.close()).exchanges[0].usage;
        assert_eq!((usage.input_tokens, usage.output_tokens), (1110, 20));
        // 10 at $4, 1000 at $0.40, 100 at $5 and 20 at $20, each for a million.
        assert!((usage.cost_usd.unwrap() - 0.00134).abs() < 1e-12, "{usage:?}");
    }
}

#[test]
fn claude_behind_a_router_gets_cache_marks_and_its_streamed_signature_whole() {
    let delta = |delta| Step::event(&json!({"choices": [{"delta": delta}]}));
    let thought = |more| {
        delta(
            json!({"reasoning_details": [with(json!({"type": "reasoning.text", "index": 0}), more)]}),
        )
    };
    let provider = always(Reply::stream([
        thought(json!({"text": "Hm"})),
        thought(json!({"text": "m."})),
        thought(json!({"signature": "signed"})),
        delta(
            json!({"tool_calls": [{"index": 0, "id": "c", "function": {"name": "look", "arguments": "{\"at\""}}]}),
        ),
        delta(json!({"tool_calls": [{"index": 0, "function": {"arguments": ":1}"}}]})),
        Step::finish(),
        Step::done(),
    ]));
    let agent = Agent::new(
        &Model { name: "anthropic/claude".into(), ..model(&provider) },
        Limits::default(),
    );
    for request in [with_tool(streamed("hi")), second_turn(true), streamed("a lone question")] {
        assert_eq!(agent.chat(&request).status, 200);
    }
    let calls = provider.calls();
    let messages = &calls[1].body["messages"];
    assert_eq!(
        messages[2]["reasoning_details"],
        json!([{"type": "reasoning.text", "index": 0, "text": "Hmm.", "signature": "signed"}])
    );
    assert_eq!(messages[3]["content"][0]["cache_control"]["type"], "ephemeral");
    assert!(!calls[2].text.contains("cache_control"));
}

#[test]
fn a_reply_sent_back_whole_keeps_its_signatures_and_loses_what_a_library_added() {
    let provider = always(Reply::text("ok"));
    let call = json!({
        "id": "c", "function": {"name": "look"},
        "extra_content": {"google": {"thought_signature": "one"}}, "provider_specific_fields": {"thought_signature": "two"},
    });
    let turn = json!({
        "role": "assistant", "content": null, "tool_calls": [call],
        "thinking_blocks": [{"type": "thinking", "thinking": "Hmm.", "signature": "three"}],
    });
    let added =
        json!({"images": [], "function_call": null, "provider_specific_fields": {"refusal": null}});
    let request = json!({
        "messages": [with(turn.clone(), added)], "cache_control": {"type": "ephemeral"}, "prompt_cache_retention": "24h",
        "thinking": {"type": "enabled"}, "chat_template_kwargs": {"enable_thinking": true}, "transforms": [], "images": [],
    });
    assert_eq!(Agent::of(&provider).chat(&request).status, 200);
    assert_eq!(
        provider.calls()[0].body,
        json!({"messages": [turn], "model": "pinned", "temperature": 0.0, "max_tokens": 8192})
    );
}

#[test]
fn a_refusal_inside_a_200_is_that_refusal_once() {
    let error = json!({"error": {"code": 400, "message": "the context is too long"}});
    for (reply, request) in [
        (Reply::status(200, &error.to_string()), says("hi")),
        (Reply::stream([Step::event(&error)]), streamed("hi")),
    ] {
        let provider = except_control(reply);
        let response = Agent::of(&provider).chat(&request);
        assert_eq!((response.status, response.error().as_str()), (400, "the context is too long"));
        assert_eq!(controls(&provider), [false, true]);
    }
}
