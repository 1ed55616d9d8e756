//! A chat completion, as the message that an agent gets.

use axum::http::StatusCode;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use crate::fault::gist;
use crate::json::raw;
use crate::protocol::chat::ToolCall;
use crate::protocol::turn::{Finish, Turn};
use crate::protocol::{self, parse, write_event};

#[derive(Default)]
pub struct Writer {
    turn: Turn,
    has_begun: bool,
    /// How many blocks have been closed.
    blocks: usize,
    open: Option<Prose>,
}

#[derive(Clone, Copy, PartialEq)]
enum Prose {
    Thinking,
    Text,
}

impl Prose {
    /// The gateway keeps the real signature, and gives it back to the provider itself.
    fn block(self, text: &str) -> Value {
        match self {
            Self::Thinking => json!({"type": "thinking", "thinking": text, "signature": ""}),
            Self::Text => json!({"type": "text", "text": text}),
        }
    }

    fn delta(self, text: &str) -> Value {
        match self {
            Self::Thinking => json!({"type": "thinking_delta", "thinking": text}),
            Self::Text => json!({"type": "text_delta", "text": text}),
        }
    }
}

impl Writer {
    fn message(&self, content: Vec<Value>, stop_reason: Option<&str>) -> Value {
        let head = &self.turn.head;
        let mut message = json!({
            "id": format!("msg_{}", head.id), "type": "message", "role": "assistant",
            "model": head.model, "stop_reason": stop_reason, "stop_sequence": null,
            "usage": self.usage(),
        });
        message["content"] = content.into();
        message
    }

    fn usage(&self) -> Value {
        let usage = self.turn.usage;
        json!({
            "input_tokens": usage.uncached_tokens(),
            "cache_read_input_tokens": usage.cached_tokens,
            "cache_creation_input_tokens": usage.cache_write_tokens,
            "output_tokens": usage.output_tokens.unwrap_or(0),
        })
    }

    fn stop_reason(&self) -> &'static str {
        match self.turn.finish() {
            Finish::Done => "end_turn",
            Finish::Calls => "tool_use",
            Finish::OutOfTokens => "max_tokens",
            Finish::Filtered => "refusal",
        }
    }

    fn begin(&mut self, stream: &mut String) {
        if !std::mem::replace(&mut self.has_begun, true) {
            let message = self.message(Vec::new(), None);
            write_event(stream, &json!({"type": "message_start", "message": message}));
        }
    }

    fn start_block(&self, stream: &mut String, block: Value) {
        let index = self.blocks;
        write_event(
            stream,
            &json!({"type": "content_block_start", "index": index, "content_block": block}),
        );
    }

    fn add_to_block(&self, stream: &mut String, delta: Value) {
        let index = self.blocks;
        write_event(
            stream,
            &json!({"type": "content_block_delta", "index": index, "delta": delta}),
        );
    }

    fn stop_block(&mut self, stream: &mut String) {
        write_event(stream, &json!({"type": "content_block_stop", "index": self.blocks}));
        self.blocks += 1;
    }

    fn close_prose(&mut self, stream: &mut String) {
        if self.open.take().is_some() {
            self.stop_block(stream);
        }
    }
}

impl protocol::Writer for Writer {
    fn whole(&mut self, completion: Box<RawValue>) -> Box<RawValue> {
        self.turn.add(&parse(&completion));
        let Turn { reasoning, text, calls, .. } = &self.turn;
        let mut content = Vec::new();
        content.extend((!reasoning.is_empty()).then(|| Prose::Thinking.block(reasoning)));
        // Clients read `content[0].text` of any reply that calls no tool.
        content.extend((!text.is_empty() || calls.is_empty()).then(|| Prose::Text.block(text)));
        content.extend(calls.iter().map(|call| tool_use(call, input(call))));
        raw(&self.message(content, Some(self.stop_reason())))
    }

    fn error(&self, status: StatusCode, body: Box<RawValue>) -> Box<RawValue> {
        raw(&error(status, &body))
    }

    fn event(&mut self, event: &RawValue) -> String {
        let event = parse(event);
        let added = self.turn.add(&event);
        let mut stream = String::new();
        self.begin(&mut stream);
        let pieces = [(Prose::Thinking, added.reasoning), (Prose::Text, added.text)];
        for (prose, text) in pieces.into_iter().filter(|(_, text)| !text.is_empty()) {
            if self.open != Some(prose) {
                self.close_prose(&mut stream);
                self.start_block(&mut stream, prose.block(""));
                self.open = Some(prose);
            }
            self.add_to_block(&mut stream, prose.delta(text));
        }
        stream
    }

    /// Chat may send several calls' pieces in turns, so each is sent whole, at the end.
    fn end(&mut self) -> String {
        let mut stream = String::new();
        self.begin(&mut stream);
        self.close_prose(&mut stream);
        if self.turn.text.is_empty() && self.turn.calls.is_empty() {
            self.start_block(&mut stream, Prose::Text.block(""));
            self.stop_block(&mut stream);
        }
        let delta = json!({"stop_reason": self.stop_reason(), "stop_sequence": null});
        for call in std::mem::take(&mut self.turn.calls) {
            let input = Value::from(input(&call)).to_string();
            self.start_block(&mut stream, tool_use(&call, Map::new()));
            self.add_to_block(
                &mut stream,
                json!({"type": "input_json_delta", "partial_json": input}),
            );
            self.stop_block(&mut stream);
        }
        write_event(
            &mut stream,
            &json!({"type": "message_delta", "delta": delta, "usage": self.usage()}),
        );
        write_event(&mut stream, &json!({"type": "message_stop"}));
        stream
    }

    fn break_off(&mut self, body: Box<RawValue>) -> String {
        let mut stream = String::new();
        write_event(&mut stream, &error(StatusCode::BAD_GATEWAY, &body));
        stream
    }
}

/// This protocol has no way to show arguments that are not an object.
fn input(call: &ToolCall) -> Map<String, Value> {
    let arguments = joust_core::text::whole_characters(call.function.arguments.as_bytes());
    serde_json::from_slice(&arguments).unwrap_or_default()
}

fn tool_use(call: &ToolCall, input: Map<String, Value>) -> Value {
    json!({"type": "tool_use", "id": call.id, "name": call.function.name, "input": input})
}

pub fn error(status: StatusCode, body: &RawValue) -> Value {
    let kind = match status.as_u16() {
        401 => "authentication_error",
        402 => "billing_error",
        403 => "permission_error",
        404 => "not_found_error",
        400..500 => "invalid_request_error",
        _ => "api_error",
    };
    json!({"type": "error", "error": {"type": kind, "message": gist(&parse(body))}})
}
