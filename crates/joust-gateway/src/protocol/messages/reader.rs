//! Anthropic's reply, as a chat completion.

use serde_json::{Map, Value, json};

use crate::protocol::chat::Head;
use crate::protocol::{count, list, text};

#[derive(Default)]
pub struct Reader {
    head: Head,
    /// The first event counts the input, and the last counts the output.
    usage: Map<String, Value>,
    block: Map<String, Value>,
    calls: usize,
}

impl Reader {
    pub fn whole(reply: Value) -> Value {
        if !reply["content"].is_array() {
            return reply;
        }
        let blocks = list(&reply["content"]);
        let joined =
            |field: &str| String::from_iter(blocks.iter().map(|block| text(&block[field])));
        let mut message = json!({"role": "assistant", "content": joined("text")});
        let calls =
            Vec::from_iter(blocks.iter().filter_map(|it| call(it, &it["input"].to_string())));
        if !calls.is_empty() {
            message["tool_calls"] = calls.into();
        }
        let details = Vec::from_iter(blocks.iter().filter_map(detail));
        if !details.is_empty() {
            message["reasoning"] = joined("thinking").into();
            message["reasoning_details"] = details.into();
        }
        head(&reply).completion(message, finish(&reply["stop_reason"]), usage(&reply["usage"]))
    }

    pub fn event(&mut self, mut event: Value) -> Option<Value> {
        let delta = &event["delta"];
        let added = match text(&event["type"]) {
            "error" => return Some(event),
            "message_start" => {
                self.head = head(&event["message"]);
                self.usage = event["message"]["usage"].as_object()?.clone();
                return None;
            }
            "content_block_start" => {
                self.block = event["content_block"].as_object_mut().map(std::mem::take)?;
                return None;
            }
            "content_block_delta" => self.add(delta)?,
            "content_block_stop" => self.close()?,
            "message_delta" => {
                let counts = event["usage"].as_object().into_iter().flatten();
                let counts = counts.filter(|(_, count)| !count.is_null());
                self.usage.extend(counts.map(|(name, count)| (name.clone(), count.clone())));
                let usage = usage(&self.usage.clone().into());
                return Some(self.head.event(
                    json!({}),
                    Some(finish(&delta["stop_reason"])),
                    usage,
                ));
            }
            _ => return None,
        };
        Some(self.head.event(added, None, Value::Null))
    }

    fn add(&mut self, delta: &Value) -> Option<Value> {
        if let Some(text) = delta["text"].as_str() {
            return Some(json!({"role": "assistant", "content": text}));
        }
        for field in ["thinking", "signature", "partial_json"] {
            if let Some(more) = delta[field].as_str()
                && let Value::String(own) = self.block.entry(field).or_insert("".into())
            {
                *own += more;
            }
        }
        // An empty event shows that a long tool call is still being written.
        Some(match delta["thinking"].as_str() {
            Some(reasoning) => json!({"reasoning": reasoning}),
            None => json!({}),
        })
    }

    fn close(&mut self) -> Option<Value> {
        let block = Value::from(std::mem::take(&mut self.block));
        let arguments = Some(text(&block["partial_json"])).filter(|json| !json.is_empty());
        let Some(mut call) = call(&block, arguments.unwrap_or("{}")) else {
            return Some(json!({"reasoning_details": [detail(&block)?]}));
        };
        call["index"] = self.calls.into();
        self.calls += 1;
        Some(json!({"role": "assistant", "tool_calls": [call]}))
    }
}

fn head(message: &Value) -> Head {
    let [id, model] = ["id", "model"].map(|field| text(&message[field]).to_owned());
    Head { id, model, created: 0 }
}

fn call(block: &Value, arguments: &str) -> Option<Value> {
    let function = json!({"name": block["name"], "arguments": arguments});
    (block["type"] == "tool_use")
        .then(|| json!({"id": block["id"], "type": "function", "function": function}))
}

fn detail(block: &Value) -> Option<Value> {
    match text(&block["type"]) {
        "thinking" => Some(json!({
            "type": "reasoning.text", "text": block["thinking"], "signature": block["signature"],
        })),
        "redacted_thinking" => Some(json!({"type": "reasoning.encrypted", "data": block["data"]})),
        _ => None,
    }
}

fn finish(stop_reason: &Value) -> &'static str {
    match text(stop_reason) {
        "tool_use" => "tool_calls",
        "max_tokens" | "model_context_window_exceeded" => "length",
        "refusal" => "content_filter",
        _ => "stop",
    }
}

/// Chat counts cached tokens as part of the input, and Anthropic counts them beside it.
fn usage(usage: &Value) -> Value {
    let Some(output) = usage["output_tokens"].as_u64() else { return Value::Null };
    let cached = count(&usage["cache_read_input_tokens"]);
    let written = count(&usage["cache_creation_input_tokens"]);
    let input = count(&usage["input_tokens"]).saturating_add(cached).saturating_add(written);
    json!({
        "prompt_tokens": input,
        "completion_tokens": output,
        "total_tokens": input.saturating_add(output),
        "prompt_tokens_details": {"cached_tokens": cached, "cache_write_tokens": written},
        "cost": usage["cost"],
    })
}
