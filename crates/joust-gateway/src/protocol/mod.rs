//! The three protocols in which agents ask and providers answer.
//!
//! Chat is the one in the middle. Every request becomes a chat request before it is checked, pinned
//! and recorded, and every reply becomes a chat completion, so no rule has a second version.

pub mod chat;
pub mod messages;
pub mod responses;
pub mod turn;

use std::fmt::Write;

use axum::http::StatusCode;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::request::Request;
use crate::shape::Misfit;
use crate::{Model, json};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Protocol {
    /// OpenAI's Chat Completions API.
    Chat,
    /// OpenAI's Responses API.
    Responses,
    /// Anthropic's Messages API.
    Messages,
}

/// Puts chat's replies in the agent's protocol. A stream's methods give server-sent events.
pub trait Writer: Send + Sync {
    fn whole(&mut self, completion: Box<RawValue>) -> Box<RawValue>;

    fn error(&self, _: StatusCode, error: Box<RawValue>) -> Box<RawValue> {
        error
    }

    fn event(&mut self, event: &RawValue) -> String;

    fn end(&mut self) -> String;

    /// Ends a stream that has broken.
    fn break_off(&mut self, error: Box<RawValue>) -> String;
}

/// Puts a provider's replies in chat's form.
pub enum Reader {
    Chat,
    Responses(responses::Reader),
    Messages(messages::Reader),
}

impl Protocol {
    pub(crate) fn path(self) -> &'static str {
        match self {
            Self::Chat => "chat/completions",
            Self::Responses => "responses",
            Self::Messages => "messages",
        }
    }

    /// An agent's request, and what writes the reply to it.
    pub(crate) fn read(
        self,
        body: &[u8],
        model: &Model,
    ) -> Result<(Request, Box<dyn Writer>), Misfit> {
        let (chat, writer): (_, Box<dyn Writer>) = match self {
            Self::Chat => {
                let request = Request::rebuild(body, model)?;
                let writer = chat::Plain { wants_usage: request.wants_usage };
                return Ok((request, Box::new(writer)));
            }
            Self::Responses => {
                let (chat, offered) = typed::<responses::Request>(body)?.into_chat()?;
                (chat, Box::new(responses::Writer::new(offered)))
            }
            Self::Messages => {
                let chat = typed::<messages::Request>(body)?.into_chat()?;
                (chat, Box::<messages::Writer>::default())
            }
        };
        Ok((Request::rebuild(json::raw(&chat).get().as_bytes(), model)?, writer))
    }

    pub(crate) fn reader(self) -> Reader {
        match self {
            Self::Chat => Reader::Chat,
            Self::Responses => Reader::Responses(responses::Reader::default()),
            Self::Messages => Reader::Messages(messages::Reader::default()),
        }
    }
}

impl Reader {
    pub fn whole(&mut self, reply: Value) -> Value {
        match self {
            Self::Chat => reply,
            Self::Responses(_) => responses::Reader::whole(reply),
            Self::Messages(_) => messages::Reader::whole(reply),
        }
    }

    /// `None` for an event that adds nothing.
    pub fn event(&mut self, event: Value) -> Option<Value> {
        match self {
            Self::Chat => Some(event),
            Self::Responses(reader) => reader.event(event),
            Self::Messages(reader) => reader.event(event),
        }
    }
}

/// A field that the type does not have is passed over: only what is read can be sent on.
fn typed<T: DeserializeOwned>(body: &[u8]) -> Result<T, Misfit> {
    let body = joust_core::text::whole_characters(body);
    serde_json::from_slice(&body).map_err(|error| {
        // Keeping track of the path is slow, so it is done only once there is something to say.
        let mut again = serde_json::Deserializer::from_slice(&body);
        let path = serde_path_to_error::deserialize::<_, T>(&mut again).err();
        let path = path.map(|error| error.path().to_string()).filter(|path| path != ".");
        let why = joust_core::text::one_line(&error.to_string(), 300);
        match path.filter(|_| error.is_data()) {
            Some(path) => Misfit::new(format!("is not allowed: {why}")).under(&path),
            None => Misfit::new(format!("cannot be read as JSON: {why}")),
        }
    })
}

/// Adds an event that is named by its `type`.
fn write_event(stream: &mut String, event: &Value) {
    let name = event["type"].as_str().unwrap_or_default();
    let _ = write!(stream, "event: {name}\ndata: {}\n\n", json::raw(event).get());
}

fn parse(json: &RawValue) -> Value {
    serde_json::from_str(json.get()).unwrap_or_default()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn count(value: &Value) -> u64 {
    value.as_u64().unwrap_or(0)
}
