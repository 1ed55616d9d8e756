//! Damaged requests from agents, and damaged streams from providers.

use joust_testkit::fuzz;
use serde_json::Value;

use crate::completion::{Completion, ReplyReader};
use crate::dialect::Dialects;
use crate::events::Decoder;
use crate::price::{Demand, Tokens};
use crate::protocol::turn::Turn;
use crate::request::Request;
use crate::{Key, Model, Protocol};

const SECRET: &str = "sk-0123456789";

#[test]
fn a_damaged_request_is_refused_or_goes_out_pinned() {
    let asked = r#"{"model":"dear","max_tokens":99999,"temperature":2,"n":1,"stream":true,"stream_options":{"include_usage":true},"stop":["é"],
        "response_format":{"type":"json_schema","json_schema":{"name":"a","schema":{"type":"object"}}},"tools":[{"type":"function","function":{"name":"f","parameters":{}}}],
        "messages":[{"role":"user","content":[{"type":"text","text":"hi"}]},{"role":"assistant","tool_calls":[{"id":"1","type":"function","function":{"name":"f","arguments":"{}"}}]}]}"#;
    let model = Model::new(None, "pinned".into());
    assert!(Request::rebuild(asked.as_bytes(), &model).is_ok());
    fuzz(&[asked.as_bytes()], 1500, |damaged| {
        let Ok(request) = Request::rebuild(damaged, &model) else { return };
        let sent: Value = serde_json::from_str(request.whole(request.max_tokens, 0).get()).unwrap();
        assert!(
            sent["model"] == "pinned"
                && sent["temperature"] == 0.0
                && request.max_tokens <= model.max_tokens
        );
    });
}

#[test]
fn a_damaged_stream_reads_the_same_however_it_is_cut_and_never_shows_the_key() {
    let stream = format!(
        ": ping\r\n\r\ndata: {{\"choices\":[{{\"delta\":{{\"content\":\"é {SECRET}\"}}}}]}}\n\n\
        data: {{\"choices\":[{{\"message\":{{\"tool_calls\":[{{}},1]}},\ndata: \"finish_reason\":\"stop\"}}],\"usage\":{{\"completion_tokens\":1,\"cost\":0.5}}}}\n\n\
        data: {{\"error\":{{\"message\":\"{SECRET}\"}}}}\n\ndata: [DONE]\n\n"
    );
    let key = Key::of(SECRET).unwrap();
    let model = Model { output_price: Some(1e5), ..Model::new(None, "m".into()) };
    let demand = Demand {
        model: model.name.clone(),
        most: Tokens { input: 9.0, output: 9.0 },
        listed: model.rates(),
        cache: model.cache_rates(),
    };
    fuzz(&[stream.as_bytes()], 1500, |damaged| {
        let [whole, pieces] = [damaged.len().max(1), 3].map(|size| {
            let mut decoder = Decoder::default();
            damaged.chunks(size).for_each(|chunk| assert!(decoder.push(chunk).is_ok()));
            decoder.events
        });
        assert_eq!(whole, pieces);
        for data in whole {
            let said = match ReplyReader::new(Protocol::Chat, &key).any(&data) {
                Ok(event) => {
                    let cost = event.reported().unwrap_or_default().charge(&demand, 9).cost_usd;
                    assert!(cost.is_some_and(|usd| usd.is_finite() && usd >= 0.0));
                    event.text().to_string()
                }
                Err(fault) => fault.what,
            };
            let events = ReplyReader::new(Protocol::Chat, &key)
                .whole(&data)
                .into_iter()
                .flat_map(Completion::into_events);
            assert!(
                events
                    .map(|event| event.text().to_string())
                    .chain([said])
                    .all(|said| !said.contains(SECRET))
            );
        }
    });
}

const PROTOCOLS: [Protocol; 3] = [Protocol::Chat, Protocol::Responses, Protocol::Messages];
const ASKED: [&str; 3] = [
    r#"{"stop":"x","tools":[{"type":"function","function":{"name":"f"}}],"messages":[{"role":"system","content":"\ud83d"},{"role":"user","content":[{"type":"image_url","image_url":{"url":"data:a;base64,A"}}]},
    {"role":"assistant","reasoning_details":[{"data":"d"},{"signature":"s"}],"tool_calls":[{"id":"1","function":{"name":"f","arguments":"{}"}}]},{"role":"tool","tool_call_id":"1","content":"4"}]}"#,
    r#"{"model":"dear","max_output_tokens":99999,"tool_choice":{"name":"f"},"text":{"format":{"type":"json_schema","schema":{}}},"tools":[{"type":"namespace","name":"n","tools":[{"type":"custom","name":"f"}]}],
    "input":[{"role":"user","content":[{"type":"input_text","text":"é"}]},{"type":"reasoning","summary":[]},{"type":"custom_tool_call","call_id":"1","name":"f","input":"x"},{"type":"function_call_output","call_id":"1","output":"4"}]}"#,
    r#"{"model":"dear","max_tokens":99999,"system":"s","tool_choice":{"type":"tool","name":"f"},"tools":[{"name":"f","input_schema":{}},{"type":"bash_20250124","name":"bash"}],"messages":[{"role":"assistant","content":
    [{"type":"thinking","thinking":"t"},{"type":"tool_use","id":"1","name":"f","input":{}}]},{"role":"user","content":[{"type":"tool_result","tool_use_id":"1","content":[{"type":"image","source":{"type":"base64","media_type":"a","data":"A"}}]}]}]}"#,
];

#[test]
fn a_damaged_request_in_any_protocol_is_refused_or_goes_out_pinned_in_every_one() {
    let model = Model::new(None, "pinned".into());
    for (protocol, asked) in PROTOCOLS.into_iter().zip(ASKED) {
        assert!(protocol.read(asked.as_bytes(), &model).is_ok(), "{asked}");
        fuzz(&[asked.as_bytes()], 1000, |damaged| {
            let Ok((request, _)) = protocol.read(damaged, &model) else { return };
            for api in PROTOCOLS {
                let dialect =
                    Dialects::default().get(&Model { api: Some(api), ..model.clone() }, true);
                let sent: Value =
                    dialect.word(&request.whole(request.max_tokens, 0)).unwrap().parse().unwrap();
                let cap = sent.get("max_output_tokens").unwrap_or(&sent["max_tokens"]);
                assert!(sent["model"] == "pinned" && cap.as_u64().unwrap() <= model.max_tokens);
            }
        });
    }
}

/// One event a line, and last a whole reply.
const SAID: [&str; 3] = [
    r#"{"choices":[{"delta":{"reasoning":"r","reasoning_details":[{"type":"reasoning.text","text":"r"}],"tool_calls":[{"index":0,"function":{"name":"f","arguments":"{"}}]}}]}
    {"choices":[{"delta":{"content":"sk-0123456789","reasoning_details":[{"type":"reasoning.text","signature":"s"}],"tool_calls":[{"function":{"arguments":"}"}}]},"finish_reason":"stop"}],"usage":{"prompt_tokens":9,"prompt_tokens_details":{"cached_tokens":5,"cache_write_tokens":1}}}
    {"choices":[{"message":{"content":"é","tool_calls":[{"id":"1","function":{"name":"f"}}]}}]}"#,
    r#"{"type":"response.output_text.delta","delta":"sk-0123456789"}
    {"type":"response.completed","response":{"output":[{"type":"function_call","call_id":"1","name":"f","arguments":"{}"}],"usage":{"input_tokens":9,"input_tokens_details":{"cached_tokens":5}}}}
    {"output":[{"type":"reasoning","summary":[{"text":"r"}],"encrypted_content":"e"},{"type":"message","content":[{"text":"é"}]}]}"#,
    r#"{"type":"message_start","message":{"usage":{"input_tokens":9,"cache_read_input_tokens":5}}}
    {"type":"content_block_start","content_block":{"type":"tool_use","id":"1","name":"f"}}
    {"type":"content_block_delta","delta":{"partial_json":"{}","thinking":"sk-0123456789"}}
    {"type":"content_block_stop"}
    {"type":"message_delta","delta":{"stop_reason":"tool_use"},"usage":{"output_tokens":4}}
    {"content":[{"type":"thinking","thinking":"r","signature":"s"},{"type":"text","text":"é"}],"usage":{"output_tokens":4}}"#,
];

#[test]
fn a_damaged_reply_in_any_protocol_comes_out_as_json_in_every_one_without_the_key() {
    let key = Key::of(SECRET).unwrap();
    let model = Model::new(None, "pinned".into());
    for (provider, said) in PROTOCOLS.into_iter().zip(SAID) {
        assert!(
            ReplyReader::new(provider, &key).whole(said.lines().last().unwrap().as_bytes()).is_ok()
        );
        fuzz(&[said.as_bytes()], 300, |damaged| {
            let lines = || damaged.split(|&byte| byte == b'\n');
            let mut reader = ReplyReader::new(provider, &key);
            let events = Vec::from_iter(lines().filter_map(|line| reader.event(line).ok()?));
            let whole = ReplyReader::new(provider, &key).whole(lines().next_back().unwrap()).ok();
            let mut turn = Turn::default();
            events.iter().for_each(|event| _ = turn.add(event.value()));
            for (protocol, asked) in PROTOCOLS.into_iter().zip(ASKED) {
                let writer = || protocol.read(asked.as_bytes(), &model).ok().unwrap().1;
                let mut streaming = writer();
                let mut stream =
                    String::from_iter(events.iter().map(|event| streaming.event(&event.text())));
                stream += &streaming.end();
                stream.extend(
                    whole.iter().map(|whole| format!("data: {}", writer().whole(whole.text()))),
                );
                let mut data = stream.lines().filter_map(|line| line.strip_prefix("data: "));
                assert!(data.all(|data| data == "[DONE]" || data.parse::<Value>().is_ok()));
                assert!(!stream.contains(SECRET));
            }
        });
    }
}
