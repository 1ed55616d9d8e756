//! Damaged requests from agents, and damaged streams from providers.

use joust_testkit::fuzz;
use serde_json::Value;

use crate::completion::Completion;
use crate::events::Decoder;
use crate::price::{Demand, Tokens};
use crate::request::Request;
use crate::{Key, Model};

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
    };
    fuzz(&[stream.as_bytes()], 1500, |damaged| {
        let [whole, pieces] = [damaged.len().max(1), 3].map(|size| {
            let mut decoder = Decoder::default();
            damaged.chunks(size).for_each(|chunk| assert!(decoder.push(chunk).is_ok()));
            decoder.events
        });
        assert_eq!(whole, pieces);
        for data in whole {
            let said = match Completion::event(&data, &key) {
                Ok(event) => {
                    let cost = event.reported().unwrap_or_default().charge(&demand, 9).cost_usd;
                    assert!(cost.is_some_and(|usd| usd.is_finite() && usd >= 0.0));
                    event.text().to_string()
                }
                Err(fault) => fault.what,
            };
            let events =
                Completion::whole(&data, &key).into_iter().flat_map(Completion::into_events);
            assert!(
                events
                    .map(|event| event.text().to_string())
                    .chain([said])
                    .all(|said| !said.contains(SECRET))
            );
        }
    });
}
