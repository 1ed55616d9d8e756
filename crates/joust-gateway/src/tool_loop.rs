//! Two turns with a tool, which show whether a provider can serve an agent's loop.

use joust_core::{Error, Limits, Result};
use serde_json::{Value, json};

use crate::fault::gist;
use crate::protocol::turn::Turn;
use crate::{Gateway, Line, Trouble};

pub enum ToolUse {
    Works,
    /// The model answered without the tool.
    Untried,
    /// With the provider's reason. Agents that use no tools can still run.
    Refused(String),
}

pub fn first_turn() -> Value {
    let parameters =
        json!({"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]});
    let function =
        json!({"name": "weather", "description": "Today's weather.", "parameters": parameters});
    json!({
        "messages": [{"role": "user", "content": "This is joust's tool check. Call `weather` for Oslo."}],
        "tools": [{"type": "function", "function": function}],
    })
}

impl Gateway {
    /// It is an error if the provider issues a call and then refuses its result.
    pub fn check_tools(&self) -> Result<ToolUse> {
        let line = self.open(&Limits { calls: 2, output_tokens: 4096, ..Limits::default() });
        let found = take_turns(&line);
        match line.close().trouble {
            Some(Trouble::Outage(error)) => Err(error),
            _ => found,
        }
    }
}

fn take_turns(line: &Line) -> Result<ToolUse> {
    let mut request = first_turn();
    request["max_tokens"] = 2048.into();
    let reply = line.ask(&request)?;
    if reply.get("choices").is_none() {
        return Ok(ToolUse::Refused(gist(&reply)));
    }
    let mut turn = Turn::default();
    turn.add(&reply);
    if turn.calls.is_empty() {
        return Ok(ToolUse::Untried);
    }
    let mut messages = vec![request["messages"][0].take()];
    messages.push(json!({
        "role": "assistant", "content": turn.text, "tool_calls": turn.calls,
        "reasoning_content": Some(turn.reasoning).filter(|text| !text.is_empty()),
    }));
    let result = |id| json!({"role": "tool", "tool_call_id": id, "content": "Snow."});
    messages.extend(turn.calls.iter().map(|call| result(&call.id)));
    request["messages"] = messages.into();
    let reply = line.ask(&request)?;
    reply.get("choices").map(|_| ToolUse::Works).ok_or_else(|| {
        Error::machine(
            format!("the provider calls a tool, and then refuses its result: {}", gist(&reply)),
            "set `model.api` to the protocol that it speaks best, or choose another provider",
        )
    })
}
