//! A chat request as typed values, for the protocols that are translated to it and from it.

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::Writer;
use crate::json::{Fields, Json, TextOr};

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Chat {
    pub messages: Vec<Message>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tools: Vec<Tool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool_choice: Option<ToolChoice>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parallel_tool_calls: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub response_format: Option<Format>,
    /// The model, the sampling and the operator's own fields.
    #[serde(flatten)]
    pub rest: Fields,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    System,
    Developer,
    #[default]
    User,
    Assistant,
    Tool,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Message {
    pub role: Role,
    pub content: Option<TextOr<Part>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tool_calls: Vec<ToolCall>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool_call_id: Option<String>,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub reasoning_content: String,
    /// Signatures, among others.
    #[serde(flatten)]
    pub rest: Fields,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Part {
    Text {
        text: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        cache_control: Option<Value>,
    },
    ImageUrl {
        image_url: Image,
    },
}

#[derive(Serialize, Deserialize)]
pub struct Image {
    pub url: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ToolCall {
    pub id: String,
    pub r#type: Kind,
    pub function: Invocation,
    #[serde(flatten)]
    pub rest: Fields,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    #[default]
    Function,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Invocation {
    pub name: String,
    pub arguments: String,
}

#[derive(Serialize, Deserialize)]
pub struct Tool {
    pub r#type: Kind,
    pub function: Function,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Function {
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parameters: Option<Json>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub strict: Option<bool>,
}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
pub enum ToolChoice {
    /// `auto`, `none` or `required`.
    Mode(String),
    Named(Tool),
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Format {
    Text,
    JsonObject,
    JsonSchema { json_schema: Fields },
}

impl From<Function> for Tool {
    fn from(function: Function) -> Self {
        Self { r#type: Kind::Function, function }
    }
}

impl ToolChoice {
    pub fn named(name: String) -> Self {
        Self::Named(Function { name, ..Function::default() }.into())
    }
}

impl Part {
    pub fn text(text: String) -> Self {
        Self::Text { text, cache_control: None }
    }

    pub fn image(url: String, detail: Option<String>) -> Self {
        Self::ImageUrl { image_url: Image { url, detail } }
    }

    fn is_text(&self) -> bool {
        matches!(self, Self::Text { .. })
    }
}

impl Role {
    pub fn instructs(self) -> bool {
        matches!(self, Self::System | Self::Developer)
    }
}

impl Message {
    pub fn take_parts(&mut self) -> Vec<Part> {
        self.content.take().map_or_else(Vec::new, |content| content.into_list(Part::text))
    }

    /// Text alone is one string, which every server's chat template takes.
    fn add(&mut self, new: Vec<Part>) {
        let mut parts = self.take_parts();
        parts.extend(new);
        self.content = Some(match parts.iter().all(Part::is_text) {
            true => TextOr::Text(text_of(parts)),
            false => TextOr::List(parts),
        });
    }
}

pub fn text_of(parts: Vec<Part>) -> String {
    let texts = parts.into_iter().filter_map(|part| match part {
        Part::Text { text, .. } => Some(text).filter(|text| !text.is_empty()),
        Part::ImageUrl { .. } => None,
    });
    texts.reduce(|all, text| all + "\n\n" + &text).unwrap_or_default()
}

/// Builds messages in the order that the strictest chat template wants: one system message first,
/// no role twice in a row, and the results of a turn's calls straight after it.
#[derive(Default)]
pub struct Conversation {
    messages: Vec<Message>,
    /// A tool's message holds only text, so its images wait for the user's next turn.
    images: Vec<Part>,
}

impl Conversation {
    pub fn say(&mut self, role: Role, parts: Vec<Part>) {
        let has_begun = self.messages.iter().any(|message| message.role != Role::System);
        let role = match role {
            Role::System | Role::Developer if !has_begun => Role::System,
            Role::Assistant => Role::Assistant,
            _ => Role::User,
        };
        if !parts.is_empty() {
            self.turn_of(role).add(parts);
        }
    }

    pub fn think(&mut self, text: &str) {
        if !text.is_empty() {
            self.turn_of(Role::Assistant).reasoning_content += text;
        }
    }

    pub fn call(&mut self, id: String, name: String, arguments: String) {
        let call = ToolCall { id, function: Invocation { name, arguments }, ..ToolCall::default() };
        self.turn_of(Role::Assistant).tool_calls.push(call);
    }

    pub fn answer(&mut self, id: String, parts: Vec<Part>) {
        let (texts, images): (Vec<_>, Vec<_>) = parts.into_iter().partition(Part::is_text);
        self.images.extend(images);
        let content = Some(TextOr::Text(text_of(texts)));
        let answer =
            Message { role: Role::Tool, content, tool_call_id: Some(id), ..Message::default() };
        self.messages.push(answer);
    }

    pub fn finish(mut self) -> Vec<Message> {
        self.show_images();
        for message in self.messages.iter_mut().filter(|message| message.tool_calls.is_empty()) {
            message.content.get_or_insert(TextOr::Text(String::new()));
        }
        self.messages
    }

    fn show_images(&mut self) {
        let images = std::mem::take(&mut self.images);
        self.say(Role::User, images);
    }

    fn turn_of(&mut self, role: Role) -> &mut Message {
        if !self.images.is_empty() {
            self.show_images();
        }
        if self.messages.last().is_none_or(|last| last.role != role) {
            self.messages.push(Message { role, ..Message::default() });
        }
        self.messages.last_mut().expect("there is one now")
    }
}

/// The fields that a whole completion and each event of its stream begin with.
#[derive(Default)]
pub struct Head {
    pub id: String,
    pub model: String,
    pub created: u64,
}

impl Head {
    pub fn completion(&self, message: Value, finish_reason: &str, usage: Value) -> Value {
        let mut completion = self.of("chat.completion", usage);
        completion["choices"] = json!([{"index": 0, "finish_reason": finish_reason}]);
        completion["choices"][0]["message"] = message;
        completion
    }

    pub fn event(&self, delta: Value, finish_reason: Option<&str>, usage: Value) -> Value {
        let mut event = self.of("chat.completion.chunk", usage);
        event["choices"] = json!([{"index": 0, "delta": delta, "finish_reason": finish_reason}]);
        event
    }

    fn of(&self, object: &str, usage: Value) -> Value {
        let Self { id, model, created } = self;
        json!({"id": id, "object": object, "created": created, "model": model, "usage": usage})
    }
}

/// For an agent that speaks chat itself.
pub struct Plain {
    pub wants_usage: bool,
}

impl Writer for Plain {
    fn whole(&mut self, completion: Box<RawValue>) -> Box<RawValue> {
        completion
    }

    fn event(&mut self, event: &RawValue) -> String {
        // A client that did not ask for usage takes `choices[0]` of every event.
        let is_wanted = self.wants_usage || has_choice(event);
        if is_wanted { format!("data: {event}\n\n") } else { String::new() }
    }

    fn end(&mut self) -> String {
        "data: [DONE]\n\n".to_owned()
    }

    fn break_off(&mut self, error: Box<RawValue>) -> String {
        format!("data: {error}\n\n")
    }
}

fn has_choice(event: &RawValue) -> bool {
    #[derive(Deserialize)]
    struct Event {
        choices: Vec<IgnoredAny>,
    }
    serde_json::from_str(event.get()).is_ok_and(|event: Event| !event.choices.is_empty())
}
