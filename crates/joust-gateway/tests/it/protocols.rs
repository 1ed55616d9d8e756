//! What agents send as responses and as messages.

use joust_core::Limits;
use joust_gateway::{Gateway, write_recording};
use joust_testkit::{Reply, Step};
use serde_json::{Value, json};

use crate::support::*;

const RESPONSES: &str = "POST /v1/responses";
const MESSAGES: &str = "POST /v1/messages";
const PICTURE: &str = "data:image/png;base64,AAAA";

fn calling(name: &str, arguments: &str) -> Reply {
    let call = json!({"id": "c", "function": {"name": name, "arguments": arguments}});
    Reply::status(200, &json!({"choices": [{"message": {"tool_calls": [call]}}]}).to_string())
}

#[test]
fn one_conversation_is_the_same_chat_in_either_protocol() {
    let provider = always(Reply::text("ok"));
    let agent = Agent::of(&provider);
    let schema = json!({"type": "object"});
    let as_response = json!({
        "model": "other", "temperature": 2, "instructions": "Be brief.", "max_output_tokens": 9, "store": true,
        "tools": [{"type": "function", "name": "look", "parameters": schema, "strict": false}],
        "tool_choice": "required", "text": {"format": {"type": "json_schema", "name": "reply", "schema": schema}},
        "input": [
            {"role": "developer", "content": "Be right."},
            {"type": "message", "role": "user", "content": [{"type": "input_text", "text": "Hi"}]},
            {"type": "reasoning", "id": "r", "summary": [{"type": "summary_text", "text": "Hmm."}]},
            {"type": "function_call", "call_id": "c", "name": "look", "arguments": "{}"},
            {"type": "function_call_output", "call_id": "c", "output": [
                {"type": "input_text", "text": "Here."}, {"type": "input_image", "image_url": PICTURE},
            ]},
        ],
    });
    let source = json!({"type": "base64", "media_type": "image/png", "data": "AAAA"});
    let as_messages = json!({
        "model": "other", "thinking": {"type": "adaptive"}, "max_tokens": 9,
        "system": [{"type": "text", "text": "Be brief.", "cache_control": {}}, {"type": "text", "text": "Be right."}],
        "tools": [{"name": "look", "input_schema": schema}], "tool_choice": {"type": "any"},
        "output_config": {"effort": "max", "format": {"type": "json_schema", "schema": schema}},
        "messages": [
            {"role": "user", "content": "Hi"},
            {"role": "assistant", "content": [
                {"type": "thinking", "thinking": "Hmm.", "signature": ""},
                {"type": "tool_use", "id": "c", "name": "look", "input": {}},
            ]},
            {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c", "content": [
                {"type": "text", "text": "Here."}, {"type": "image", "source": source},
            ]}]},
        ],
    });
    assert_eq!(
        agent.send(RESPONSES, &as_response.to_string()).json()["output"][0]["content"][0]["text"],
        "ok"
    );
    assert_eq!(agent.send(MESSAGES, &as_messages.to_string()).json()["content"][0]["text"], "ok");

    let call =
        json!({"id": "c", "type": "function", "function": {"name": "look", "arguments": "{}"}});
    let chat = json!({
        "model": "pinned", "temperature": 0.0, "max_tokens": 9, "tool_choice": "required",
        "tools": [{"type": "function", "function": {"name": "look", "parameters": schema}}],
        "response_format": {"type": "json_schema", "json_schema": {"name": "reply", "schema": schema}},
        "messages": [
            {"role": "system", "content": "Be brief.\n\nBe right."},
            {"role": "user", "content": "Hi"},
            {"role": "assistant", "content": null, "reasoning_content": "Hmm.", "tool_calls": [call]},
            {"role": "tool", "tool_call_id": "c", "content": "Here."},
            {"role": "user", "content": [{"type": "image_url", "image_url": {"url": PICTURE}}]},
        ],
    });
    provider.calls().iter().for_each(|call| assert_eq!(call.body, chat));
    assert_eq!(untroubled(agent.close()).usage.calls, 2);
}

#[test]
fn neither_protocol_reaches_a_hosted_tool_stored_state_or_the_web() {
    let provider = always(Reply::text("ok"));
    let agent = Agent::of(&provider);
    let part = |part: Value| json!([{"role": "user", "content": [part]}]);
    let remote = json!({"$ref": "https://schemas.invalid/a"});
    let address = "http://images.invalid/a";
    for (route, fields, named) in [
        (RESPONSES, json!({"tools": [{"type": "web_search"}]}), "tools[0].type"),
        (
            RESPONSES,
            json!({"tools": [{"type": "namespace", "name": "n", "tools": [{"type": "mcp"}]}]}),
            "tools[0].type",
        ),
        (RESPONSES, json!({"previous_response_id": "r"}), "previous_response_id"),
        (RESPONSES, json!({"input": [{"type": "item_reference", "id": "r"}]}), "input[0].type"),
        (
            RESPONSES,
            json!({"input": part(json!({"type": "input_file", "file_url": address}))}),
            "input_file",
        ),
        (
            RESPONSES,
            json!({"input": part(json!({"type": "input_image", "image_url": address}))}),
            "data: URI",
        ),
        (
            MESSAGES,
            json!({"tools": [{"type": "web_search_20250305", "name": "w"}]}),
            "tools[0].type",
        ),
        (MESSAGES, json!({"tools": [{"name": "f", "input_schema": remote}]}), "$ref"),
        (MESSAGES, json!({"mcp_servers": [{"url": address}]}), "mcp_servers"),
        (MESSAGES, json!({"fallbacks": [{"model": "other"}]}), "fallbacks"),
        (
            MESSAGES,
            json!({"messages": part(json!({"type": "image", "source": {"type": "url", "url": address}}))}),
            "`url`",
        ),
    ] {
        let response =
            agent.send(route, &with(with(says("hi"), json!({"input": "hi"})), fields).to_string());
        assert_eq!(response.status, 400, "{named}");
        assert!(response.error().contains(named), "{}", response.error());
    }
    assert!(provider.calls().is_empty());
}

#[test]
fn codexs_free_text_and_namespaced_tools_go_out_as_functions_and_come_back_as_they_were() {
    let provider = always(calling("files__patch", r#"{"input":"*** Begin"}"#));
    let custom = json!({"type": "custom", "name": "patch", "format": {"type": "grammar", "definition": "start: x"}});
    let request = json!({
        "stream": true, "tools": [{"type": "web_search", "external_web_access": false}],
        "input": [
            {"type": "additional_tools", "role": "developer", "tools": [{"type": "namespace", "name": "files", "tools": [custom]}]},
            {"role": "user", "content": "hi"},
        ],
    });
    let events = Agent::of(&provider).send(RESPONSES, &request.to_string()).events();
    let tools = provider.calls()[0].body["tools"].clone();
    assert!(tools[0]["function"]["name"] == "files__patch" && tools[1].is_null(), "{tools}");
    let item = &events.last().unwrap()["response"]["output"][0];
    let said = ["type", "namespace", "name", "input"].map(|field| &item[field]);
    assert_eq!(said, ["custom_tool_call", "files", "patch", "*** Begin"]);
}

#[test]
fn a_stream_is_translated_as_it_comes_and_its_breaking_is_told() {
    let request = with(streamed("hi"), json!({"input": "hi"})).to_string();
    for (route, failure) in [(RESPONSES, "response.failed"), (MESSAGES, "error")] {
        let provider = except_control(Reply::stream([Step::delta("early"), Step::Pause(FOREVER)]));
        let agent = Agent::of(&provider);
        let mut connection = agent.connect();
        connection.send(route, &request);
        connection.read_until("early");

        let provider = except_control(Reply::stream([Step::delta("early"), Step::Cut]));
        let events = Agent::of(&provider).send(route, &request).events();
        assert_eq!(events.last().unwrap()["type"], failure);
    }
}

#[test]
fn a_translated_call_is_replayed_from_its_recording() {
    let provider = always(Reply::text("two words"));
    let request = with(streamed("hi"), json!({"input": "ho"})).to_string();
    let ask = |agent: &Agent| [RESPONSES, MESSAGES].map(|route| agent.send(route, &request).body);
    let live = Agent::of(&provider);
    let said = ask(&live);
    let recording = write_recording(&live.close().exchanges);
    let replay = Gateway::replaying(model(&provider), recording.as_bytes()).unwrap();
    assert_eq!(ask(&Agent::on(&replay, Limits::default())), said);
    assert_eq!(provider.calls().len(), 2);
}
