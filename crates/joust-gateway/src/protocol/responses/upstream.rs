//! A chat request, for a model that takes it only as a response. OpenAI's newer reasoning models
//! refuse tools in chat.

use joust_core::Digest;

use crate::json::{Fields, Json, fields};
use crate::protocol::chat::{Chat, Format, Function, Message, Part, Role, ToolChoice, text_of};

pub fn upstream(chat: Chat) -> Fields {
    let Chat { messages, tools, tool_choice, parallel_tool_calls, response_format, mut rest } =
        chat;
    // Calls that open alike go to the machine that has the opening in its cache.
    let opening = messages.iter().take_while(|message| message.role != Role::Assistant);
    let cache_key = Digest::of_json(&Vec::from_iter(opening)).to_string();
    let mut text = rest.take("text").map(Fields::from).unwrap_or_default();
    text.extend(
        fields! {"verbosity": rest.take("verbosity"), "format": response_format.map(format)},
    );
    let tools = Vec::from_iter(tools.into_iter().map(|tool| self::tool(tool.function)));
    let mut request = fields! {
        "input": Vec::from_iter(messages.into_iter().flat_map(items)),
        "tools": Some(tools).filter(|tools| !tools.is_empty()),
        "tool_choice": tool_choice.map(choice),
        "parallel_tool_calls": parallel_tool_calls,
        "text": Some(text).filter(|text| !text.0.is_empty()),
        "max_output_tokens": rest.take("max_tokens"),
        "reasoning": rest.take("reasoning_effort").map(|effort| fields! {"effort": effort}),
        "store": false,
        "include": vec!["reasoning.encrypted_content"],
        "prompt_cache_key": cache_key,
    };
    rest.take("seed");
    rest.take("stream_options");
    request.extend(rest);
    request
}

fn items(mut message: Message) -> Vec<Fields> {
    let parts = message.take_parts();
    let role = match message.role {
        Role::Tool => {
            let id = message.tool_call_id;
            return vec![
                fields! {"type": "function_call_output", "call_id": id, "output": text_of(parts)},
            ];
        }
        Role::Assistant => return turn(message, text_of(parts)),
        Role::System => "system",
        Role::Developer => "developer",
        Role::User => "user",
    };
    vec![fields! {"role": role, "content": Vec::from_iter(parts.into_iter().map(part))}]
}

fn turn(mut message: Message, text: String) -> Vec<Fields> {
    let details = message.rest.take("reasoning_details").map(Json::into_list).unwrap_or_default();
    // With no id, an item can name nothing that the provider has stored.
    let reasoning = details.into_iter().filter_map(|detail| {
        let data = Fields::from(detail).take("data")?;
        Some(
            fields! {"type": "reasoning", "summary": Vec::<Json>::new(), "encrypted_content": data},
        )
    });
    let said = (!text.is_empty()).then(|| fields! {"role": "assistant", "content": text});
    let calls = message.tool_calls.into_iter().map(|call| {
        let function = call.function;
        fields! {
            "type": "function_call", "call_id": call.id,
            "name": function.name, "arguments": function.arguments,
        }
    });
    reasoning.chain(said).chain(calls).collect()
}

fn part(part: Part) -> Fields {
    match part {
        Part::Text { text, .. } => fields! {"type": "input_text", "text": text},
        Part::ImageUrl { image_url } => {
            let detail = image_url.detail.unwrap_or_else(|| "auto".to_owned());
            fields! {"type": "input_image", "image_url": image_url.url, "detail": detail}
        }
    }
}

/// A schema is strict here unless it says otherwise, and in chat only if it says so.
fn tool(Function { name, description, parameters, strict }: Function) -> Fields {
    let parameters =
        parameters.unwrap_or_else(|| fields! {"type": "object", "properties": fields! {}}.into());
    fields! {
        "type": "function", "name": name, "description": description,
        "parameters": parameters, "strict": strict.unwrap_or(false),
    }
}

fn choice(choice: ToolChoice) -> Json {
    match choice {
        ToolChoice::Mode(mode) => mode.into(),
        ToolChoice::Named(tool) => fields! {"type": "function", "name": tool.function.name}.into(),
    }
}

fn format(format: Format) -> Fields {
    match format {
        Format::Text => fields! {"type": "text"},
        Format::JsonObject => fields! {"type": "json_object"},
        Format::JsonSchema { json_schema } => {
            let mut format = fields! {"type": "json_schema", "name": "reply", "strict": false};
            format.extend(json_schema);
            format
        }
    }
}
