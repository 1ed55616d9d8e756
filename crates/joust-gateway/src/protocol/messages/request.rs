//! An agent's request, as a chat request.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use crate::json::{Json, TextOr, fields, raw};
use crate::protocol::chat::{Chat, Conversation, Format, Function, Part, Role, ToolChoice};
use crate::shape::Misfit;

#[derive(Deserialize)]
pub struct Request {
    model: Option<String>,
    max_tokens: Option<u64>,
    stream: Option<bool>,
    system: Option<TextOr<Content>>,
    messages: Vec<Message>,
    tools: Option<Vec<Tool>>,
    tool_choice: Option<Choice>,
    stop_sequences: Option<Vec<String>>,
    output_config: Option<OutputConfig>,
    output_format: Option<Schema>,
    mcp_servers: Option<Vec<IgnoredAny>>,
    container: Option<IgnoredAny>,
    fallbacks: Option<IgnoredAny>,
    thread: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Message {
    role: Role,
    content: TextOr<Block>,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Block {
    Text { text: String },
    Image { source: Source },
    Document { source: Document },
    ToolUse { id: String, name: String, input: Json },
    ToolResult { tool_use_id: String, content: Option<TextOr<Content>>, is_error: Option<bool> },
    Thinking { thinking: String },
    RedactedThinking {},
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Content {
    Text { text: String },
    Image { source: Source },
}

/// The provider would fetch any other kind.
#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Source {
    Base64 { media_type: String, data: String },
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Document {
    Text { data: String },
}

#[derive(Deserialize)]
struct Tool {
    r#type: Option<String>,
    #[serde(default)]
    name: String,
    description: Option<String>,
    input_schema: Option<Json>,
    strict: Option<bool>,
}

#[derive(Deserialize)]
struct Choice {
    #[serde(flatten)]
    mode: Mode,
    disable_parallel_tool_use: Option<bool>,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Mode {
    Auto,
    Any,
    None,
    Tool { name: String },
}

#[derive(Deserialize)]
struct OutputConfig {
    format: Option<Schema>,
}

#[derive(Deserialize)]
struct Schema {
    schema: Json,
}

impl Request {
    pub fn into_chat(self) -> Result<Chat, Misfit> {
        self.check()?;
        let mut conversation = Conversation::default();
        conversation.say(Role::System, parts(self.system));
        for Message { role, content } in self.messages {
            for block in content.into_list(|text| Block::Text { text }) {
                block.add_to(&mut conversation, role);
            }
        }
        let mut chat = Chat { messages: conversation.finish(), ..Chat::default() };
        for (place, tool) in self.tools.into_iter().flatten().enumerate() {
            let function = tool.function().map_err(|it| it.under(&format!("tools[{place}].type")));
            chat.tools.push(function?.into());
        }
        if let Some(choice) = self.tool_choice.filter(|_| !chat.tools.is_empty()) {
            chat.parallel_tool_calls = choice.disable_parallel_tool_use.map(|is_off| !is_off);
            chat.tool_choice = Some(match choice.mode {
                Mode::Auto => ToolChoice::Mode("auto".to_owned()),
                Mode::Any => ToolChoice::Mode("required".to_owned()),
                Mode::None => ToolChoice::Mode("none".to_owned()),
                Mode::Tool { name } => ToolChoice::named(name),
            });
        }
        let format = self.output_config.and_then(|config| config.format).or(self.output_format);
        chat.response_format = format.map(|Schema { schema }| Format::JsonSchema {
            json_schema: fields! {"name": "reply", "schema": schema},
        });
        chat.rest = fields! {
            "model": self.model,
            "max_tokens": self.max_tokens,
            "stream": self.stream,
            "stop": self.stop_sequences,
        };
        Ok(chat)
    }

    fn check(&self) -> Result<(), Misfit> {
        let runs = "the provider may not fetch or run anything";
        let refused = [
            ("mcp_servers", self.mcp_servers.as_ref().is_some_and(|all| !all.is_empty()), runs),
            ("container", self.container.is_some(), runs),
            ("fallbacks", self.fallbacks.is_some(), "the model and its provider are pinned"),
            ("thread", self.thread.is_some(), "send the whole conversation with each call"),
        ];
        match refused.into_iter().find(|(_, is_given, _)| *is_given) {
            Some((name, _, why)) => Err(Misfit::refused(why).under(name)),
            None => Ok(()),
        }
    }
}

impl Block {
    fn add_to(self, conversation: &mut Conversation, role: Role) {
        match self {
            Self::Text { text } | Self::Document { source: Document::Text { data: text } } => {
                conversation.say(role, vec![Part::text(text)]);
            }
            Self::Image { source } => conversation.say(role, vec![source.part()]),
            Self::ToolUse { id, name, input } => {
                conversation.call(id, name, raw(&input).to_string())
            }
            Self::ToolResult { tool_use_id, content, is_error } => {
                let failure = (is_error == Some(true)).then(|| Part::text("Error:".to_owned()));
                conversation
                    .answer(tool_use_id, failure.into_iter().chain(parts(content)).collect());
            }
            Self::Thinking { thinking } => conversation.think(&thinking),
            Self::RedactedThinking {} => {}
        }
    }
}

impl Source {
    fn part(self) -> Part {
        let Self::Base64 { media_type, data } = self;
        Part::image(format!("data:{media_type};base64,{data}"), None)
    }
}

fn parts(content: Option<TextOr<Content>>) -> Vec<Part> {
    let content = content.into_iter().flat_map(|all| all.into_list(|text| Content::Text { text }));
    let part = |content| match content {
        Content::Text { text } => Part::text(text),
        Content::Image { source } => source.part(),
    };
    content.map(part).collect()
}

impl Tool {
    /// The agent runs Anthropic's shell and editor itself, but only Claude knows their arguments.
    fn function(self) -> Result<Function, Misfit> {
        let Self { r#type, name, description, input_schema, strict } = self;
        let text = json!({"type": "string"});
        let (description, properties) = match r#type.as_deref().unwrap_or("custom") {
            "custom" => {
                return Ok(Function { name, description, parameters: input_schema, strict });
            }
            kind if kind.starts_with("bash_2") => {
                ("Runs a shell command.", json!({"command": text}))
            }
            kind if kind.starts_with("text_editor_") => (
                "Shows or changes a file. `create` takes `file_text`, `str_replace` takes `old_str` \
                 and `new_str`, and `insert` takes `insert_line` and `insert_text`.",
                json!({
                    "command": {"type": "string", "enum": ["view", "create", "str_replace", "insert"]},
                    "path": text, "file_text": text, "old_str": text, "new_str": text,
                    "insert_line": {"type": "integer"}, "insert_text": text,
                    "view_range": {"type": "array", "items": {"type": "integer"}},
                }),
            ),
            _ => return Err(Misfit::refused("only tools that the agent runs itself are allowed")),
        };
        let schema = json!({"type": "object", "properties": properties, "required": ["command"]});
        let description = Some(description.to_owned());
        Ok(Function { name, description, parameters: Some(schema.into()), strict: None })
    }
}
