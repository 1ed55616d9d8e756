//! What a route gives.

use joust_core::Error;
use serde::Serialize;

pub const JSON: &str = "application/json";

pub const HTML: &str = "text/html; charset=utf-8";

pub const TEXT: &str = "text/plain; charset=utf-8";

pub const EVENTS: &str = "text/event-stream";

pub type Answer<T> = Result<T, Refusal>;

pub struct Refusal {
    pub status: u16,
    pub message: String,
    pub headers: Vec<(&'static str, String)>,
}

impl Refusal {
    pub fn new(status: u16, message: impl Into<String>) -> Self {
        Self { status, message: message.into(), headers: Vec::new() }
    }

    pub fn wrong_method(wants_post: bool) -> Self {
        let (message, allowed) = if wants_post {
            ("use POST", "POST, OPTIONS")
        } else {
            ("use GET", "GET, HEAD, OPTIONS")
        };
        Self { headers: vec![("allow", allowed.to_owned())], ..Self::new(405, message) }
    }

    /// What is hidden is refused in the same words as what is not there.
    pub fn no(what: &str) -> Self {
        Self::new(404, format!("there is no such {what}"))
    }
}

impl From<Error> for Refusal {
    /// The cause may name a path or a held-out problem, so only the operator gets it.
    fn from(error: Error) -> Self {
        tracing::error!(name: "error", why = error.message, fix = error.fix);
        Self::new(500, "the board could not read the arena; its log says why")
    }
}

pub struct Reply {
    pub status: u16,
    pub kind: &'static str,
    pub body: Vec<u8>,
    pub headers: Vec<(&'static str, String)>,
}

impl Reply {
    pub fn new(kind: &'static str, body: impl Into<Vec<u8>>) -> Self {
        Self { status: 200, kind, body: body.into(), headers: Vec::new() }
    }

    pub fn json(value: &impl Serialize) -> Self {
        Self::new(JSON, serde_json::to_vec(value).expect("the board's types serialise"))
    }
}
