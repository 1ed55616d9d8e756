use joust_core::Limits;
use joust_gateway::Model;
use joust_testkit::Reply;
use serde_json::{Value, json};

use crate::support::*;

#[test]
fn the_pin_overwrites_the_model_and_sampling_and_harmless_extras_are_dropped() {
    let provider = always(Reply::text("hello there"));
    let extra = json!({"provider": {"only": ["one"]}, "stop": "END"}).as_object().unwrap().clone();
    let model = Model { temperature: 0.5, seed: Some(7), extra, ..model(&provider) };
    let agent = Agent::new(&model, Limits::default());
    let asked = json!({
        "model": "pinned:online", "temperature": 2, "top_p": 0.1, "seed": 1, "top_k": 3,
        "reasoning": {"effort": "high"}, "user": "me", "metadata": {"a": "b"}, "store": true,
        "n": 1, "logprobs": false, "tools": [], "plugins": null, "stream": false, "stop": "mine",
    });

    assert_eq!(agent.chat(&with(says("hi"), asked)).text(), "hello there");
    let pinned = json!({
        "model": "pinned", "temperature": 0.5, "seed": 7, "max_tokens": 8192,
        "provider": {"only": ["one"]}, "stop": "END",
    });
    assert_eq!(provider.calls()[0].body, with(says("hi"), pinned));
    assert!(!provider.calls()[0].text.contains("mine"));
}

#[test]
fn the_provider_gets_the_operators_key_and_none_of_the_agents_headers_or_query() {
    let provider = always(Reply::text("ok").header("x-ratelimit-remaining", "3"));
    let response = Agent::of(&provider).send(&format!("{CHAT}?x=1"), &says("hi").to_string());

    let call = &provider.calls()[0];
    assert_eq!(call.path, "/v1/chat/completions");
    assert_eq!(call.headers["authorization"], format!("Bearer {KEY}"));
    assert!(!call.headers.contains_key("x-openrouter-cache"));
    assert!(!response.has("x-ratelimit-remaining: 3"));
}

#[test]
fn a_way_round_the_pin_is_refused_by_name_and_costs_nothing() {
    let provider = always(Reply::text("ok"));
    let agent = Agent::new(&model(&provider), limits(1, 100));
    let part = |part: Value| json!({"messages": [{"role": "user", "content": [part]}]});
    let remote = json!({"items": [{"$ref": "https://schemas.invalid/a"}]});
    let cases = [
        ("models", json!({"models": ["other"]})),
        ("plugins", json!({"plugins": [{"id": "web"}]})),
        ("preset", json!({"preset": "mine"})),
        ("provider", json!({"provider": {"only": ["other"]}})),
        ("web_search_options", json!({"web_search_options": {}})),
        ("new_field", json!({"new_field": 1})),
        ("n", json!({"n": 2})),
        ("modalities", json!({"modalities": ["image"]})),
        ("max_tokens", json!({"max_tokens": -1})),
        ("stream", json!({"stream": "yes"})),
        ("tools[0].type", json!({"tools": [{"type": "web_search"}]})),
        ("tool_choice.type", json!({"tool_choice": {"type": "openrouter:advisor"}})),
        (
            "tools[0].function.model",
            json!({"tools": [{"type": "function", "function": {"name": "f", "model": "x"}}]}),
        ),
        (
            "response_format.json_schema.schema.items[0].$ref",
            json!({"response_format": {"type": "json_schema", "json_schema": {"schema": remote}}}),
        ),
        ("messages", json!({"messages": []})),
        ("messages[0].role", json!({"messages": [{"content": "hi"}]})),
        ("messages[0].audio", json!({"messages": [{"role": "user", "audio": {"id": "a"}}]})),
        (
            "messages[0].content[0].image_url.url",
            part(json!({"type": "image_url", "image_url": {"url": "http://images.invalid/a"}})),
        ),
        ("messages[0].content[0].type", part(json!({"type": "file", "file": {}}))),
        ("messages[0].content[0].url", part(json!({"type": "text", "text": "a", "url": "b"}))),
    ];
    for (field, fields) in cases {
        let response = agent.chat(&with(says("hi"), fields));
        assert_eq!(response.status, 400, "{field}");
        assert!(response.error().starts_with(&format!("`{field}` ")), "{}", response.error());
        assert_eq!(response.json()["error"]["param"], field);
    }

    assert!(provider.calls().is_empty());
    assert_eq!(agent.chat(&says("hi")).status, 200);
    assert_eq!(untroubled(agent.close()).usage.calls, 1);
}

#[test]
fn a_repeated_or_escaped_key_smuggles_nothing() {
    let provider = always(Reply::text("ok"));
    let agent = Agent::of(&provider);
    let send = |fields: &str| {
        agent.send(CHAT, &format!(r#"{{"messages":[{{"role":"user"}}],{fields}}}"#)).status
    };

    let tool = r#"{"type":"function","function":{"name":"f"},"type":"web_search"}"#;
    assert_eq!(send(&format!(r#""tools":[{tool}]"#)), 400);
    assert_eq!(send(r#""\u006dodels":["other"]"#), 400);
    assert_eq!(send(r#""model":"other","model":"other""#), 200);
    assert!(!provider.calls()[0].text.contains("other"));
}

#[test]
fn a_conversation_with_tools_images_and_reasoning_passes_unchanged() {
    let provider = always(Reply::text("ok"));
    let image = json!({"url": "data:image/png;base64,AAAA", "detail": "low"});
    let call = json!({"id": "1", "type": "function", "function": {"name": "f", "arguments": "{}"}});
    let details = json!([{"type": "reasoning.encrypted", "data": "x", "id": null}]);
    let schema = json!({"properties": {"a": {"$ref": "#/$defs/a", "default": null}}});
    let request = json!({
        "messages": [
            {"role": "system", "content": "be brief"},
            {"role": "user", "content": [
                {"type": "text", "text": "é"}, {"type": "image_url", "image_url": image},
            ]},
            {"role": "assistant", "content": null, "tool_calls": [call], "reasoning_details": details},
            {"role": "tool", "tool_call_id": "1", "content": "4"},
        ],
        "tools": [{"type": "function", "function": {"name": "f", "parameters": schema}}],
        "tool_choice": {"type": "function", "function": {"name": "f"}},
        "response_format": {"type": "json_object"},
        "stop": ["\n\n"],
    });

    assert_eq!(Agent::of(&provider).chat(&request).status, 200);
    let pinned = json!({"model": "pinned", "temperature": 0.0, "max_tokens": 8192});
    assert_eq!(provider.calls()[0].body, with(request, pinned));
}

#[test]
fn a_schemas_properties_keep_their_order() {
    let provider = always(Reply::text("ok"));
    let schema = r#"{"properties":{"why":{},"answer":{}}}"#;
    let format = format!(r#"{{"type":"json_schema","json_schema":{{"schema":{schema}}}}}"#);
    let request = format!(r#"{{"messages":[{{"role":"user"}}],"response_format":{format}}}"#);

    Agent::of(&provider).send(CHAT, &request);
    assert!(provider.calls()[0].text.contains(schema));
}

#[test]
fn a_body_that_is_no_json_object_is_refused() {
    let provider = always(Reply::text("ok"));
    let agent = Agent::of(&provider);
    for body in ["", "{", "[]", "null", "{} {}"] {
        let response = agent.send(CHAT, body);
        assert_eq!(response.status, 400, "{body}");
        assert!(response.error().contains("JSON"), "{}", response.error());
    }
}

#[test]
fn only_conversations_and_the_model_list_are_served() {
    let provider = always(Reply::text("ok"));
    let agent = Agent::of(&provider);
    let body = says("hi").to_string();
    let mut connection = agent.connect();
    for route in [CHAT, "POST /chat/completions", "POST /api/v1/chat/completions"] {
        connection.send(route, &body);
        assert_eq!(connection.response().text(), "ok");
    }
    let models = agent.send("GET /v1/models", "").json();
    assert_eq!(models["data"].as_array().unwrap().len(), 1);
    assert_eq!(models["data"][0]["id"], "pinned");

    for route in ["POST /v1/embeddings", "GET /v1/chat/completions", "GET /api/v1/key"] {
        let response = agent.send(route, &body);
        assert_eq!(response.status, 404);
        assert!(response.error().contains(&format!("cannot {route}: the gateway serves only")));
    }
    assert_eq!(provider.calls().len(), 3);
}
