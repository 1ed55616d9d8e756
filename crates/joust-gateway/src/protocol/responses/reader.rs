//! A provider's response, as a chat completion.

use serde_json::{Value, json};

use crate::protocol::chat::Head;
use crate::protocol::{count, list, text};

#[derive(Default)]
pub struct Reader {
    head: Head,
}

impl Reader {
    pub fn whole(response: Value) -> Value {
        if !response["error"].is_null() || !response["output"].is_array() {
            return response;
        }
        let prose = |kind, field| {
            let parts = items(&response, kind).flat_map(|item| list(&item[field]));
            String::from_iter(parts.map(|part| text(part.get("text").unwrap_or(&part["refusal"]))))
        };
        let mut message = calls_and_signatures(&response);
        message["content"] = prose("message", "content").into();
        let reasoning = prose("reasoning", "summary") + &prose("reasoning", "content");
        if !reasoning.is_empty() {
            message["reasoning"] = reasoning.into();
        }
        head(&response).completion(message, finish(&response), usage(&response["usage"]))
    }

    pub fn event(&mut self, event: Value) -> Option<Value> {
        let response = &event["response"];
        let delta = match text(&event["type"]).trim_start_matches("response.") {
            "created" => {
                self.head = head(response);
                return None;
            }
            "error" => return Some(json!({"error": event.get("error").unwrap_or(&event)})),
            "failed" => return Some(json!({"error": response.get("error")?})),
            "output_text.delta" | "refusal.delta" => {
                json!({"role": "assistant", "content": event["delta"]})
            }
            "reasoning_summary_text.delta" | "reasoning_text.delta" => {
                json!({"reasoning": event["delta"]})
            }
            // An empty event shows that a long tool call is still being written.
            "function_call_arguments.delta" => json!({}),
            "completed" | "incomplete" => {
                let rest = calls_and_signatures(response);
                return Some(self.head.event(
                    rest,
                    Some(finish(response)),
                    usage(&response["usage"]),
                ));
            }
            _ => return None,
        };
        Some(self.head.event(delta, None, Value::Null))
    }
}

fn head(response: &Value) -> Head {
    let [id, model] = ["id", "model"].map(|field| text(&response[field]).to_owned());
    Head { id, model, created: count(&response["created_at"]) }
}

fn items<'a>(response: &'a Value, kind: &'a str) -> impl Iterator<Item = &'a Value> {
    list(&response["output"]).iter().filter(move |item| item["type"] == kind)
}

fn calls_and_signatures(response: &Value) -> Value {
    let calls = items(response, "function_call").map(|item| {
        let function = json!({"name": item["name"], "arguments": item["arguments"]});
        json!({"id": item["call_id"], "type": "function", "function": function})
    });
    let details = items(response, "reasoning").filter_map(|item| {
        Some(json!({"type": "reasoning.encrypted", "data": item["encrypted_content"].as_str()?}))
    });
    let mut message = json!({"role": "assistant"});
    let lists = [("tool_calls", Vec::from_iter(calls)), ("reasoning_details", details.collect())];
    for (name, list) in lists.into_iter().filter(|(_, list)| !list.is_empty()) {
        message[name] = list.into();
    }
    message
}

fn finish(response: &Value) -> &'static str {
    match response["incomplete_details"]["reason"].as_str() {
        Some("content_filter") => "content_filter",
        Some(_) => "length",
        None if items(response, "function_call").next().is_some() => "tool_calls",
        None => "stop",
    }
}

fn usage(usage: &Value) -> Value {
    if !usage.is_object() {
        return Value::Null;
    }
    json!({
        "prompt_tokens": usage["input_tokens"],
        "completion_tokens": usage["output_tokens"],
        "total_tokens": usage["total_tokens"],
        "prompt_tokens_details": usage["input_tokens_details"],
        "completion_tokens_details": usage["output_tokens_details"],
        "cost": usage["cost"],
    })
}
