//! Gives a reply's tool calls what clients count on, and what Gemini leaves out: a number in a
//! stream, an id, and a `finish_reason` that tells of them.

use joust_core::Digest;
use serde_json::{Map, Value};

/// The calls of one reply so far, each by the number and the id that the provider gave it.
#[derive(Default)]
pub struct ToolCalls(Vec<(Option<u64>, String)>);

impl ToolCalls {
    pub fn mend(&mut self, reply: &mut Value) {
        let reply_id = reply["id"].as_str().unwrap_or_default().to_owned();
        let Some(Value::Object(choice)) = reply.pointer_mut("/choices/0") else { return };
        let is_whole = choice.contains_key("message");
        let message = choice.get_mut(if is_whole { "message" } else { "delta" });
        let calls = message.and_then(|message| message.get_mut("tool_calls")?.as_array_mut());
        for call in calls.into_iter().flatten().filter_map(Value::as_object_mut) {
            let known = if is_whole { None } else { self.place_of(call) };
            let place = known.unwrap_or_else(|| self.begin(call, &reply_id));
            if !is_whole {
                call.insert("index".to_owned(), place.into());
            }
        }
        if !self.0.is_empty() && choice.get("finish_reason").is_some_and(|reason| reason == "stop")
        {
            choice.insert("finish_reason".to_owned(), "tool_calls".into());
        }
    }

    /// Of the call that this piece goes on with.
    fn place_of(&self, piece: &Map<String, Value>) -> Option<usize> {
        let (number, id) = identify(piece);
        let is_named = piece.get("function").is_some_and(|function| function["name"].is_string());
        if number.is_none() && id.is_empty() && is_named {
            return None;
        }
        self.0.iter().rposition(|(own_number, own_id)| {
            (number.is_none() || number == *own_number) && (id.is_empty() || id == own_id)
        })
    }

    fn begin(&mut self, call: &mut Map<String, Value>, reply_id: &str) -> usize {
        let (number, id) = identify(call);
        let place = self.0.len();
        self.0.push((number, id.to_owned()));
        if id.is_empty() {
            let made = Digest::of_json(&(reply_id, place, &call)).short();
            call.insert("id".to_owned(), format!("call_{made}").into());
        }
        call.entry("type").or_insert("function".into());
        place
    }
}

fn identify(call: &Map<String, Value>) -> (Option<u64>, &str) {
    let id = call.get("id").and_then(Value::as_str);
    (call.get("index").and_then(Value::as_u64), id.unwrap_or_default())
}
