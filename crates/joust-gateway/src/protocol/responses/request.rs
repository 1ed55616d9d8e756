//! An agent's request, as a chat request.

use std::collections::HashMap;

use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer};
use serde_json::json;

use crate::json::{Fields, Json, TextOr, fields};
use crate::protocol::chat::{
    Chat, Conversation, Format, Function, Part, Role, ToolChoice, text_of,
};
use crate::shape::Misfit;

#[derive(Deserialize)]
pub struct Request {
    model: Option<String>,
    max_output_tokens: Option<u64>,
    stream: Option<bool>,
    instructions: Option<String>,
    input: TextOr<Item>,
    tools: Option<Vec<Tool>>,
    tool_choice: Option<Choice>,
    parallel_tool_calls: Option<bool>,
    text: Option<Text>,
    previous_response_id: Option<IgnoredAny>,
    conversation: Option<IgnoredAny>,
    prompt: Option<IgnoredAny>,
    background: Option<bool>,
}

/// One struct for every kind, since a message need not say its `type`.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Item {
    r#type: ItemKind,
    role: Role,
    content: Option<TextOr<Content>>,
    summary: Option<TextOr<Content>>,
    call_id: String,
    name: String,
    namespace: Option<String>,
    arguments: String,
    input: String,
    output: Option<TextOr<Content>>,
    tools: Vec<Tool>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "snake_case")]
enum ItemKind {
    #[default]
    Message,
    Reasoning,
    FunctionCall,
    FunctionCallOutput,
    CustomToolCall,
    CustomToolCallOutput,
    AdditionalTools,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Content {
    #[serde(
        alias = "output_text",
        alias = "summary_text",
        alias = "reasoning_text",
        alias = "text"
    )]
    InputText {
        text: String,
    },
    InputImage {
        image_url: String,
        detail: Option<String>,
    },
    Refusal {
        refusal: String,
    },
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Tool {
    Function(Function),
    /// It takes free text.
    Custom {
        name: String,
        description: Option<String>,
        format: Option<Grammar>,
    },
    Namespace {
        name: String,
        tools: Vec<Tool>,
    },
    WebSearch {
        external_web_access: Option<bool>,
    },
    #[serde(rename = "tool_search")]
    Discovery {},
    #[serde(other)]
    Hosted,
}

#[derive(Deserialize)]
struct Grammar {
    definition: Option<String>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a mode, or a tool's `name`")]
enum Choice {
    Mode(String),
    Named { name: String },
}

#[derive(Deserialize)]
struct Text {
    #[serde(default, deserialize_with = "format")]
    format: Option<Format>,
}

/// Chat has functions alone, in no namespace, so each call is turned back by its name there.
pub type OfferedTools = HashMap<String, OfferedTool>;

pub struct OfferedTool {
    pub name: String,
    pub namespace: Option<String>,
    pub is_custom: bool,
}

impl Request {
    pub fn into_chat(self) -> Result<(Chat, OfferedTools), Misfit> {
        self.check()?;
        let mut tools = self.tools.unwrap_or_default();
        let mut conversation = Conversation::default();
        conversation.say(Role::System, Vec::from_iter(self.instructions.map(Part::text)));
        let said = |text| Item { content: Some(TextOr::Text(text)), ..Item::default() };
        for mut item in self.input.into_list(said) {
            tools.append(&mut item.tools);
            item.add_to(&mut conversation);
        }
        let mut chat = Chat { messages: conversation.finish(), ..Chat::default() };
        let mut offered = OfferedTools::new();
        for (place, tool) in tools.into_iter().enumerate() {
            let added = tool.add_to(&mut chat, &mut offered, None);
            added.map_err(|misfit| misfit.under(&format!("tools[{place}].type")))?;
        }
        if !chat.tools.is_empty() {
            chat.parallel_tool_calls = self.parallel_tool_calls;
            chat.tool_choice = self.tool_choice.map(|choice| match choice {
                Choice::Mode(mode) => ToolChoice::Mode(mode),
                Choice::Named { name } => ToolChoice::named(name),
            });
        }
        chat.response_format = self.text.and_then(|text| text.format);
        chat.rest = fields! {"model": self.model, "max_tokens": self.max_output_tokens, "stream": self.stream};
        Ok((chat, offered))
    }

    fn check(&self) -> Result<(), Misfit> {
        let stateful = [
            ("previous_response_id", self.previous_response_id.is_some()),
            ("conversation", self.conversation.is_some()),
            ("prompt", self.prompt.is_some()),
            ("background", self.background == Some(true)),
        ];
        let why =
            "nothing is stored, so send the whole conversation as `input` and wait for the reply";
        match stateful.into_iter().find(|(_, is_given)| *is_given) {
            Some((name, _)) => Err(Misfit::refused(why).under(name)),
            None => Ok(()),
        }
    }
}

impl Item {
    fn add_to(self, conversation: &mut Conversation) {
        let name = flat_name(self.namespace.as_deref(), &self.name);
        match self.r#type {
            ItemKind::Message => conversation.say(self.role, parts(self.content)),
            ItemKind::Reasoning => {
                let whole = Some(parts(self.content)).filter(|parts| !parts.is_empty());
                conversation.think(&text_of(whole.unwrap_or_else(|| parts(self.summary))));
            }
            ItemKind::FunctionCall => conversation.call(self.call_id, name, self.arguments),
            ItemKind::CustomToolCall => {
                conversation.call(self.call_id, name, json!({"input": self.input}).to_string());
            }
            ItemKind::FunctionCallOutput | ItemKind::CustomToolCallOutput => {
                conversation.answer(self.call_id, parts(self.output));
            }
            ItemKind::AdditionalTools => {}
        }
    }
}

impl Tool {
    fn add_to(
        self,
        chat: &mut Chat,
        offered: &mut OfferedTools,
        namespace: Option<&str>,
    ) -> Result<(), Misfit> {
        let (mut function, is_custom) = match self {
            Self::Function(function) => (function, false),
            Self::Custom { name, description, format } => {
                (free_text(name, description, format), true)
            }
            Self::Namespace { name, tools } => {
                return tools.into_iter().try_for_each(|it| it.add_to(chat, offered, Some(&name)));
            }
            // Codex CLI offers these two unasked, and works without them.
            Self::WebSearch { external_web_access: Some(_) } | Self::Discovery {} => return Ok(()),
            Self::WebSearch { .. } | Self::Hosted => {
                return Err(Misfit::refused("only tools that the agent runs itself are allowed"));
            }
        };
        let flat = flat_name(namespace, &function.name);
        let name = std::mem::replace(&mut function.name, flat.clone());
        let tool = OfferedTool { name, namespace: namespace.map(str::to_owned), is_custom };
        if offered.insert(flat, tool).is_none() {
            // Some servers refuse the field, even when it is false.
            function.strict = function.strict.filter(|strict| *strict);
            chat.tools.push(function.into());
        }
        Ok(())
    }
}

fn free_text(name: String, description: Option<String>, format: Option<Grammar>) -> Function {
    let about = match format.and_then(|format| format.definition) {
        Some(grammar) => {
            format!("The tool's whole input, as text that follows this grammar:\n{grammar}")
        }
        None => "The tool's whole input.".to_owned(),
    };
    let input = json!({"type": "string", "description": about});
    let schema = json!({"type": "object", "properties": {"input": input}, "required": ["input"]});
    Function { name, description, parameters: Some(schema.into()), strict: None }
}

fn flat_name(namespace: Option<&str>, name: &str) -> String {
    match namespace {
        None | Some("" | "functions") => name.to_owned(),
        Some(namespace) => format!("{namespace}__{name}"),
    }
}

fn parts(content: Option<TextOr<Content>>) -> Vec<Part> {
    let content =
        content.into_iter().flat_map(|it| it.into_list(|text| Content::InputText { text }));
    let part = |content| match content {
        Content::InputText { text } | Content::Refusal { refusal: text } => Part::text(text),
        // Chat does not know the level `original`.
        Content::InputImage { image_url, detail } => {
            Part::image(image_url, detail.filter(|detail| detail == "low" || detail == "high"))
        }
    };
    content.map(part).collect()
}

/// A schema's name stands beside the `type` here, and one level down in chat.
fn format<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Format>, D::Error> {
    let mut given = Option::<Fields>::deserialize(deserializer)?.unwrap_or_default();
    Ok(match given.take("type") {
        Some(Json::Text(kind)) if kind == "json_schema" => {
            Some(Format::JsonSchema { json_schema: given })
        }
        Some(Json::Text(kind)) if kind == "json_object" => Some(Format::JsonObject),
        _ => None,
    })
}
