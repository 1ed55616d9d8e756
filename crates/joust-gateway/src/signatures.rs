//! What a provider signed in the turns of one line, kept to be given back with them.
//!
//! Providers refuse a tool's result if the turn that called it has lost its signature. An agent may
//! speak a protocol that has no place for one, or may build its messages afresh.

use std::collections::HashMap;

use joust_core::Digest;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::json::raw;
use crate::protocol::chat::{Chat, ToolCall};
use crate::protocol::turn::Turn;

/// By the turn's first call.
#[derive(Default)]
pub struct Signatures(HashMap<Digest, Vec<Turn>>);

impl Signatures {
    pub fn keep(&mut self, turn: Turn) {
        if let Some(first) = turn.calls.first().filter(|_| turn.is_signed()) {
            self.0.entry(name(first)).or_default().push(turn);
        }
    }

    /// `None` if the request lacks nothing.
    pub fn restore(&self, request: &RawValue) -> Option<Box<RawValue>> {
        if self.0.is_empty() {
            return None;
        }
        let mut chat: Chat = serde_json::from_str(request.get()).ok()?;
        // Each is given back once, so a request cannot grow by more than the line has been sent.
        let mut given = HashMap::<Digest, usize>::new();
        for message in chat.messages.iter_mut().rev() {
            let Some(name) = message.tool_calls.first().map(name) else { continue };
            let Some(turns) = self.0.get(&name) else { continue };
            let later = given.entry(name).or_default();
            let Some(turn) = turns.iter().rev().nth(*later) else { continue };
            *later += 1;
            turn.signed.iter().for_each(|(name, value)| message.rest.set(name, value.clone()));
            for (call, signed) in message.tool_calls.iter_mut().zip(&turn.calls) {
                if call.id == signed.id {
                    call.rest.extend(signed.rest.clone());
                }
            }
        }
        (!given.is_empty()).then(|| raw(&chat))
    }
}

/// Some servers give every turn the same ids, and some clients write the arguments anew.
fn name(call: &ToolCall) -> Digest {
    let arguments = serde_json::from_str(&call.function.arguments).ok();
    let arguments = arguments.filter(|it: &Value| it.as_object().is_some_and(|it| !it.is_empty()));
    Digest::of_json(&(&call.id, &call.function.name, arguments))
}
