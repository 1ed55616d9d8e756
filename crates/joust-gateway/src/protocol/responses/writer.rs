//! A chat completion, as the response that an agent gets.

use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::request::OfferedTools;
use crate::fault::gist;
use crate::json::raw;
use crate::protocol::chat::ToolCall;
use crate::protocol::turn::{Finish, Turn};
use crate::protocol::{self, parse, text, write_event};

pub struct Writer {
    offered: OfferedTools,
    turn: Turn,
    /// The items that are whole.
    output: Vec<Value>,
    open: Option<(Prose, String)>,
    events: u64,
    stream: String,
}

#[derive(Clone, Copy, PartialEq)]
enum Prose {
    Reasoning,
    Message,
}

/// What a stream calls the pieces of one kind of prose.
struct Names {
    part: &'static str,
    text: &'static str,
    index: &'static str,
}

impl Prose {
    fn names(self) -> Names {
        match self {
            Self::Reasoning => Names {
                part: "reasoning_summary_part",
                text: "reasoning_summary_text",
                index: "summary_index",
            },
            Self::Message => {
                Names { part: "content_part", text: "output_text", index: "content_index" }
            }
        }
    }

    fn part(self, text: &str) -> Value {
        match self {
            Self::Reasoning => json!({"type": "summary_text", "text": text}),
            Self::Message => json!({"type": "output_text", "text": text, "annotations": []}),
        }
    }
}

impl Writer {
    pub fn new(offered: OfferedTools) -> Self {
        let turn = Turn::default();
        Self { offered, turn, output: Vec::new(), open: None, events: 0, stream: String::new() }
    }

    /// Of the next item.
    fn item_id(&self) -> String {
        format!("item_{}_{}", self.turn.head.id, self.output.len())
    }

    /// It has no text yet while it is being written.
    fn prose(&self, prose: Prose, text: Option<&str>) -> Value {
        let status = if text.is_some() { "completed" } else { "in_progress" };
        let (mut item, field) = match prose {
            Prose::Reasoning => (json!({"type": "reasoning"}), "summary"),
            Prose::Message => {
                (json!({"type": "message", "role": "assistant", "status": status}), "content")
            }
        };
        item["id"] = self.item_id().into();
        item[field] = text.into_iter().map(|text| prose.part(text)).collect();
        item
    }

    /// The item, and the name of its field that holds what the model wrote.
    fn call(&self, call: &ToolCall) -> (Value, &'static str) {
        let offered = self.offered.get(&call.function.name);
        let name = offered.map_or(&call.function.name, |tool| &tool.name);
        let mut item =
            json!({"id": self.item_id(), "call_id": call.id, "name": name, "status": "completed"});
        if let Some(namespace) = offered.and_then(|tool| tool.namespace.as_deref()) {
            item["namespace"] = namespace.into();
        }
        let arguments = call.function.arguments.as_str();
        if offered.is_some_and(|tool| tool.is_custom) {
            let parsed: Value = serde_json::from_str(arguments).unwrap_or_default();
            item["type"] = "custom_tool_call".into();
            item["input"] = parsed["input"].as_str().unwrap_or(arguments).into();
            return (item, "input");
        }
        item["type"] = "function_call".into();
        item["arguments"] = if arguments.is_empty() { "{}" } else { arguments }.into();
        (item, "arguments")
    }

    fn response(&self, status: &str) -> Value {
        let head = &self.turn.head;
        json!({
            "id": format!("resp_{}", head.id), "object": "response", "created_at": head.created,
            "model": head.model, "status": status, "output": [], "error": null,
            "incomplete_details": null, "parallel_tool_calls": true, "tool_choice": "auto", "tools": [],
        })
    }

    fn finished(&mut self) -> Value {
        let cut_by = match self.turn.finish() {
            Finish::Done | Finish::Calls => None,
            Finish::OutOfTokens => Some("max_output_tokens"),
            Finish::Filtered => Some("content_filter"),
        };
        let mut response = self.response(if cut_by.is_some() { "incomplete" } else { "completed" });
        response["incomplete_details"] = cut_by.map(|reason| json!({"reason": reason})).into();
        response["output"] = std::mem::take(&mut self.output).into();
        let usage = self.turn.usage;
        let [input, output] =
            [usage.input_tokens, usage.output_tokens].map(Option::unwrap_or_default);
        response["usage"] = json!({
            "input_tokens": input, "output_tokens": output, "total_tokens": input.saturating_add(output),
            "input_tokens_details": {
                "cached_tokens": usage.cached_tokens, "cache_write_tokens": usage.cache_write_tokens,
            },
            "output_tokens_details": {"reasoning_tokens": usage.reasoning_tokens},
        });
        response
    }

    fn send(&mut self, name: &str, mut event: Value) {
        event["type"] = format!("response.{name}").into();
        event["sequence_number"] = self.events.into();
        self.events += 1;
        write_event(&mut self.stream, &event);
    }

    fn send_about_item(&mut self, name: &str, mut event: Value) {
        event["output_index"] = self.output.len().into();
        if event.get("item").is_none() {
            event["item_id"] = self.item_id().into();
        }
        self.send(name, event);
    }

    fn send_about_prose(&mut self, prose: Prose, name: &str, mut event: Value) {
        event[prose.names().index] = 0.into();
        if prose == Prose::Message && event.get("part").is_none() {
            event["logprobs"] = json!([]);
        }
        self.send_about_item(name, event);
    }

    fn begin(&mut self) {
        if self.events == 0 {
            for name in ["created", "in_progress"] {
                self.send(name, json!({"response": self.response("in_progress")}));
            }
        }
    }

    fn add_prose(&mut self, prose: Prose, text: &str) {
        let names = prose.names();
        if self.open.as_ref().is_none_or(|(open, _)| *open != prose) {
            self.close_prose();
            self.send_about_item("output_item.added", json!({"item": self.prose(prose, None)}));
            self.send_about_prose(
                prose,
                &format!("{}.added", names.part),
                json!({"part": prose.part("")}),
            );
        }
        self.open.get_or_insert((prose, String::new())).1 += text;
        self.send_about_prose(prose, &format!("{}.delta", names.text), json!({"delta": text}));
    }

    fn close_prose(&mut self) {
        let Some((prose, text)) = self.open.take() else { return };
        let names = prose.names();
        self.send_about_prose(prose, &format!("{}.done", names.text), json!({"text": text}));
        self.send_about_prose(
            prose,
            &format!("{}.done", names.part),
            json!({"part": prose.part(&text)}),
        );
        self.close(self.prose(prose, Some(&text)));
    }

    fn send_call(&mut self, call: &ToolCall) {
        let (item, field) = self.call(call);
        let mut begun = item.clone();
        begun[field] = "".into();
        begun["status"] = "in_progress".into();
        let name = format!("{}_{field}", text(&item["type"]));
        self.send_about_item("output_item.added", json!({"item": begun}));
        self.send_about_item(&format!("{name}.delta"), json!({"delta": item[field]}));
        self.send_about_item(
            &format!("{name}.done"),
            json!({field: item[field], "name": item["name"]}),
        );
        self.close(item);
    }

    fn close(&mut self, item: Value) {
        self.send_about_item("output_item.done", json!({"item": item}));
        self.output.push(item);
    }
}

impl protocol::Writer for Writer {
    fn whole(&mut self, completion: Box<RawValue>) -> Box<RawValue> {
        let completion = parse(&completion);
        let added = self.turn.add(&completion);
        if !added.reasoning.is_empty() {
            self.output.push(self.prose(Prose::Reasoning, Some(added.reasoning)));
        }
        if !added.text.is_empty() || self.turn.calls.is_empty() {
            self.output.push(self.prose(Prose::Message, Some(added.text)));
        }
        for call in &self.turn.calls {
            self.output.push(self.call(call).0);
        }
        raw(&self.finished())
    }

    fn event(&mut self, event: &RawValue) -> String {
        let event = parse(event);
        let added = self.turn.add(&event);
        self.begin();
        let pieces = [(Prose::Reasoning, added.reasoning), (Prose::Message, added.text)];
        for (prose, text) in pieces.into_iter().filter(|(_, text)| !text.is_empty()) {
            self.add_prose(prose, text);
        }
        std::mem::take(&mut self.stream)
    }

    /// Chat may send several calls' pieces in turns, so each is sent whole, at the end.
    fn end(&mut self) -> String {
        self.begin();
        if self.turn.text.is_empty() && self.turn.calls.is_empty() {
            self.add_prose(Prose::Message, "");
        }
        self.close_prose();
        for call in self.turn.calls.clone() {
            self.send_call(&call);
        }
        let response = self.finished();
        self.send(text(&response["status"]), json!({"response": response}));
        std::mem::take(&mut self.stream)
    }

    fn break_off(&mut self, error: Box<RawValue>) -> String {
        let mut response = self.response("failed");
        response["error"] = json!({"code": "server_error", "message": gist(&parse(&error))});
        self.send("failed", json!({"response": response}));
        std::mem::take(&mut self.stream)
    }
}
