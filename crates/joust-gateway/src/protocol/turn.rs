//! The model's turn, read from a whole completion or put together from a stream's events.

use serde_json::{Map, Value};

use super::chat::{Head, ToolCall};
use super::{count, list, text};
use crate::completion::ReportedUsage;

/// Where a message holds lists of signed reasoning: OpenRouter's name, and LiteLLM's.
const SIGNED_LISTS: [&str; 2] = ["reasoning_details", "thinking_blocks"];
/// Where a tool call holds its signature: Gemini's name, and LiteLLM's.
const SIGNED_FIELDS: [&str; 2] = ["extra_content", "provider_specific_fields"];

#[derive(Default)]
pub struct Turn {
    pub head: Head,
    pub text: String,
    pub reasoning: String,
    pub calls: Vec<ToolCall>,
    /// The fields of its message that the provider wants back.
    pub signed: Map<String, Value>,
    pub usage: ReportedUsage,
    finish_reason: String,
}

/// What one event added.
pub struct Addition<'a> {
    pub reasoning: &'a str,
    pub text: &'a str,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Finish {
    Done,
    Calls,
    OutOfTokens,
    Filtered,
}

impl Turn {
    pub fn add<'a>(&mut self, part: &'a Value) -> Addition<'a> {
        if self.head.id.is_empty() {
            self.head.id = text(&part["id"]).to_owned();
            self.head.model = text(&part["model"]).to_owned();
            self.head.created = count(&part["created"]);
        }
        self.usage = ReportedUsage::of(part).unwrap_or(self.usage);
        let choice = &part["choices"][0];
        if let Some(reason) = choice["finish_reason"].as_str() {
            self.finish_reason = reason.to_owned();
        }
        let is_whole = choice["message"].is_object();
        let message = &choice[if is_whole { "message" } else { "delta" }];
        for (place, call) in list(&message["tool_calls"]).iter().enumerate() {
            let index = call["index"].as_u64().filter(|_| !is_whole);
            self.add_call(index.map_or(place, |index| index as usize), call);
        }
        for name in SIGNED_LISTS {
            for piece in list(&message[name]) {
                let pieces = self.signed.entry(name).or_insert(Value::Array(Vec::new()));
                let Value::Array(pieces) = pieces else { continue };
                if is_whole || pieces.last_mut().and_then(|last| join(last, piece)).is_none() {
                    pieces.push(piece.clone());
                }
            }
        }
        let first_of = |names: [&str; 2]| {
            names.map(|name| text(&message[name])).into_iter().find(|text| !text.is_empty())
        };
        let reasoning = first_of(["reasoning_content", "reasoning"]).unwrap_or_default();
        let text = first_of(["content", "refusal"]).unwrap_or_default();
        self.reasoning += reasoning;
        self.text += text;
        Addition { reasoning, text }
    }

    pub fn finish(&self) -> Finish {
        match self.finish_reason.as_str() {
            "length" => Finish::OutOfTokens,
            "content_filter" => Finish::Filtered,
            _ if self.calls.is_empty() => Finish::Done,
            _ => Finish::Calls,
        }
    }

    pub fn is_signed(&self) -> bool {
        !self.signed.is_empty() || self.calls.iter().any(|call| !call.rest.0.is_empty())
    }

    fn add_call(&mut self, index: usize, piece: &Value) {
        let index = index.min(self.calls.len());
        if index == self.calls.len() {
            self.calls.push(ToolCall::default());
        }
        let call = &mut self.calls[index];
        let function = &piece["function"];
        for (own, given) in
            [(&mut call.id, &piece["id"]), (&mut call.function.name, &function["name"])]
        {
            if own.is_empty() {
                *own += text(given);
            }
        }
        call.function.arguments += text(&function["arguments"]);
        for name in SIGNED_FIELDS.into_iter().filter(|name| !piece[name].is_null()) {
            call.rest.set(name, piece[name].clone());
        }
    }
}

/// A stream sends a block of reasoning in pieces, and its signature last.
fn join(block: &mut Value, piece: &Value) -> Option<()> {
    let field = match text(&piece["type"]) {
        "reasoning.text" => "text",
        "reasoning.summary" => "summary",
        "thinking" => "thinking",
        _ => return None,
    };
    let is_same = ["type", "index"].iter().all(|name| block[name] == piece[name]);
    if !is_same || !text(&block["signature"]).is_empty() {
        return None;
    }
    for (name, value) in piece.as_object()?.iter().filter(|(_, value)| !value.is_null()) {
        match &mut block[name] {
            Value::String(own) if name == field => *own += text(value),
            own => *own = value.clone(),
        }
    }
    Some(())
}
