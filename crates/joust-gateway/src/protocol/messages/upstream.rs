//! A chat request, as Anthropic takes it. Its own chat endpoint keeps no cache of prompts.

use crate::json::{Fields, Json, fields};
use crate::protocol::chat::{Chat, Format, Function, Message, Part, Role, ToolChoice};

pub fn upstream(chat: Chat) -> Fields {
    let Chat { messages, tools, tool_choice, parallel_tool_calls, response_format, mut rest } =
        chat;
    let mut system = Vec::new();
    let mut turns: Vec<(&str, Vec<Fields>)> = Vec::new();
    for message in messages {
        if message.role.instructs() && turns.is_empty() {
            system.extend(blocks(message));
            continue;
        }
        let role = if message.role == Role::Assistant { "assistant" } else { "user" };
        let blocks = blocks(message);
        match turns.last_mut() {
            _ if blocks.is_empty() => {}
            Some((last, own)) if *last == role => own.extend(blocks),
            _ => turns.push((role, blocks)),
        }
    }
    match response_format {
        Some(Format::JsonSchema { mut json_schema }) => {
            let mut config = rest.take("output_config").map(Fields::from).unwrap_or_default();
            config.set(
                "format",
                fields! {"type": "json_schema", "schema": json_schema.take("schema")},
            );
            rest.set("output_config", config);
        }
        Some(Format::JsonObject) => {
            system
                .extend(block(Part::text("Reply with one JSON object, and nothing else.".into())));
        }
        Some(Format::Text) | None => {}
    }
    if !tools.is_empty() {
        rest.set("tools", Vec::from_iter(tools.into_iter().map(|tool| self::tool(tool.function))));
        rest.set("tool_choice", choice(tool_choice, parallel_tool_calls));
    }
    match rest.take("stop") {
        Some(one @ Json::Text(_)) => rest.set("stop_sequences", vec![one]),
        many => rest.set("stop_sequences", many),
    }
    if let Some(Json::Number(temperature)) = rest.take("temperature") {
        rest.set("temperature", temperature.as_f64().map(|temperature| temperature.min(1.0)));
    }
    rest.take("seed");
    rest.take("stream_options");
    rest.set("system", Some(system).filter(|system| !system.is_empty()));
    let turn = |(role, content)| fields! {"role": role, "content": content};
    rest.set("messages", Vec::from_iter(turns.into_iter().map(turn)));
    rest
}

fn blocks(mut message: Message) -> Vec<Fields> {
    let mut content = Vec::from_iter(message.take_parts().into_iter().filter_map(block));
    if message.role == Role::Tool {
        let mark = content.last_mut().and_then(|last| last.take("cache_control"));
        let id = message.tool_call_id;
        return vec![fields! {
            "type": "tool_result", "tool_use_id": id, "content": content, "cache_control": mark,
        }];
    }
    let details = message.rest.take("reasoning_details").map(Json::into_list).unwrap_or_default();
    let calls = message.tool_calls.into_iter().map(|call| {
        let input: Fields = serde_json::from_str(&call.function.arguments).unwrap_or_default();
        fields! {"type": "tool_use", "id": call.id, "name": call.function.name, "input": input}
    });
    details.into_iter().filter_map(thinking).chain(content).chain(calls).collect()
}

/// Empty text is refused there.
fn block(part: Part) -> Option<Fields> {
    match part {
        Part::Text { text, .. } if text.trim().is_empty() => None,
        Part::Text { text, cache_control } => {
            Some(fields! {"type": "text", "text": text, "cache_control": cache_control})
        }
        Part::ImageUrl { image_url } => {
            let uri = image_url.url.trim_start_matches("data:");
            let (media_type, data) = uri.split_once(";base64,").unwrap_or_default();
            let source = fields! {"type": "base64", "media_type": media_type, "data": data};
            Some(fields! {"type": "image", "source": source})
        }
    }
}

fn thinking(detail: Json) -> Option<Fields> {
    let mut detail = Fields::from(detail);
    if let Some(data) = detail.take("data") {
        return Some(fields! {"type": "redacted_thinking", "data": data});
    }
    let signature = detail.take("signature")?;
    Some(fields! {"type": "thinking", "thinking": detail.take("text"), "signature": signature})
}

fn tool(Function { name, description, parameters, strict }: Function) -> Fields {
    let schema = parameters.unwrap_or_else(|| fields! {"type": "object"}.into());
    let strict = strict.filter(|strict| *strict);
    fields! {"name": name, "description": description, "input_schema": schema, "strict": strict}
}

fn choice(choice: Option<ToolChoice>, is_parallel: Option<bool>) -> Fields {
    let mut choice = match choice {
        Some(ToolChoice::Mode(mode)) if mode == "none" => return fields! {"type": "none"},
        Some(ToolChoice::Mode(mode)) if mode == "required" => fields! {"type": "any"},
        Some(ToolChoice::Named(tool)) => fields! {"type": "tool", "name": tool.function.name},
        Some(ToolChoice::Mode(_)) | None => fields! {"type": "auto"},
    };
    choice.set("disable_parallel_tool_use", is_parallel.map(|is_parallel| !is_parallel));
    choice
}
