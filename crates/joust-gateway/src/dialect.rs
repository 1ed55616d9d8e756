//! How one provider wants a request worded.
//!
//! It is learned from what the provider refuses, and only from joust's own fixed requests: an agent
//! could have the provider quote any words back.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard};

use serde_json::json;
use serde_json::value::RawValue;

use crate::Model;
use crate::json::{Json, TextOr, raw};
use crate::protocol::chat::{Chat, Message, Part, Role};
use crate::protocol::{Protocol, messages, responses};

const CAPS: [&str; 3] = ["max_tokens", "max_completion_tokens", "max_output_tokens"];

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Dialect {
    pub protocol: Protocol,
    /// In chat, the cap is `max_completion_tokens`.
    renames_cap: bool,
    pub omits_temperature: bool,
    /// The provider caches a prompt only up to a mark.
    marks_cache: bool,
    /// The model reasons first, and refuses a cap that leaves no room for it.
    pub needs_room: bool,
}

/// A model may take tools through another protocol than plain requests, so each has its dialect.
#[derive(Default)]
pub struct Dialects(Mutex<HashMap<(String, bool), Dialect>>);

impl Dialects {
    pub fn get(&self, model: &Model, has_tools: bool) -> Dialect {
        let known = self.known().get(&(model.name.clone(), has_tools)).copied();
        known.unwrap_or_else(|| Dialect::of(model))
    }

    pub fn set(&self, model: &Model, has_tools: bool, dialect: Dialect) {
        self.known().insert((model.name.clone(), has_tools), dialect);
    }

    fn known(&self) -> MutexGuard<'_, HashMap<(String, bool), Dialect>> {
        self.0.lock().expect("nothing panics under the lock")
    }
}

impl Dialect {
    fn of(model: &Model) -> Self {
        Self {
            protocol: model.protocol(),
            renames_cap: false,
            omits_temperature: false,
            marks_cache: model.caches_by_marks(),
            needs_room: false,
        }
    }

    /// What to try next, if the provider's refusal names something that can be put another way.
    /// Nothing that the operator has set is given up.
    pub fn after(self, refusal: &str, model: &Model) -> Option<Self> {
        let names = |word| refusal.contains(word);
        let is_chat = self.protocol == Protocol::Chat;
        let names_cap = CAPS.into_iter().any(names);
        let is_unknown =
            names("max_completion_tokens") || refusal.to_lowercase().contains("support");
        Some(if is_chat && model.api.is_none() && names("v1/responses") {
            Self { protocol: Protocol::Responses, ..self }
        } else if is_chat && !self.renames_cap && names_cap && is_unknown {
            Self { renames_cap: true, ..self }
        } else if !self.omits_temperature && model.temperature == 0.0 && names("temperature") {
            Self { omits_temperature: true, ..self }
        } else if self.marks_cache && names("cache_control") {
            Self { marks_cache: false, ..self }
        } else if !self.needs_room && names_cap {
            Self { needs_room: true, ..self }
        } else {
            return None;
        })
    }

    /// Whether requests come out the same in both.
    pub fn words_as(self, other: Self) -> bool {
        self == Self { needs_room: self.needs_room, ..other }
    }

    /// The body that the provider gets for a rebuilt chat request.
    pub fn word(self, request: &RawValue) -> serde_json::Result<String> {
        let is_reworded = self.renames_cap || self.omits_temperature || self.marks_cache;
        if self.protocol == Protocol::Chat && !is_reworded {
            return Ok(request.get().to_owned());
        }
        let mut chat: Chat = serde_json::from_str(request.get())?;
        if self.omits_temperature {
            chat.rest.take("temperature");
        }
        if self.marks_cache {
            mark_cache(&mut chat);
        }
        let body = match self.protocol {
            Protocol::Chat if self.renames_cap => {
                let cap: Option<Json> = chat.rest.take("max_tokens");
                chat.rest.set("max_completion_tokens", cap);
                raw(&chat)
            }
            Protocol::Chat => raw(&chat),
            Protocol::Responses => raw(&responses::upstream(chat)),
            Protocol::Messages => raw(&messages::upstream(chat)),
        };
        Ok(Box::<str>::from(body).into())
    }
}

/// Marks the end of the instructions, of the last call's prompt and of this one. Writing to the
/// cache costs more, so a lone question gets no mark.
fn mark_cache(chat: &mut Chat) {
    let messages = &mut chat.messages;
    let last_reply = messages.iter().rposition(|message| message.role == Role::Assistant);
    if chat.tools.is_empty() && last_reply.is_none() {
        return;
    }
    let instructions = messages.iter().take_while(|message| message.role.instructs()).count();
    for end in [instructions, last_reply.unwrap_or(0), messages.len()] {
        // An empty message cannot carry a mark.
        messages[..end].iter_mut().rev().take(4).find_map(mark);
    }
}

fn mark(message: &mut Message) -> Option<()> {
    if let Some(TextOr::Text(text)) = &message.content
        && !text.trim().is_empty()
    {
        message.content = Some(TextOr::List(message.take_parts()));
    }
    let Some(TextOr::List(parts)) = &mut message.content else { return None };
    parts.iter_mut().rev().find_map(|part| match part {
        Part::Text { text, cache_control } if !text.trim().is_empty() => {
            *cache_control = Some(json!({"type": "ephemeral"}));
            Some(())
        }
        _ => None,
    })
}
