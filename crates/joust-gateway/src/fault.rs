//! The ways in which one attempt at the provider can fail.

use std::time::Duration;

use axum::http::StatusCode;
use joust_core::text::{one_line, whole_characters};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::bounds;
use crate::json::raw;
use crate::key::Key;
use crate::refusal::Refusal;

pub struct Fault {
    pub kind: Kind,
    /// What happened, on one line and without the key.
    pub what: String,
    /// The model may have run, though no bill came.
    pub may_be_billed: bool,
}

pub enum Kind {
    /// Another attempt may work.
    Transient { retry_after: Option<Duration> },
    /// The key has too much under way, which passes.
    Crowded { retry_after: Option<Duration> },
    /// The operator's key is wrong or out of credit.
    Key(StatusCode),
    /// The provider refuses the request. Only the control can tell whose fault that is.
    Refused { status: StatusCode, body: Box<RawValue> },
}

impl Fault {
    pub fn transient(what: impl Into<String>) -> Self {
        Self { kind: Kind::Transient { retry_after: None }, what: what.into(), may_be_billed: true }
    }

    pub fn retry_after(&self) -> Option<Duration> {
        match self.kind {
            Kind::Transient { retry_after } | Kind::Crowded { retry_after } => retry_after,
            Kind::Key(_) | Kind::Refused { .. } => None,
        }
    }

    pub fn silence(waited: Duration) -> Self {
        Self::transient(format!("no answer came within {} s", waited.as_secs()))
    }

    pub fn too_large() -> Self {
        let most = bounds::REPLY_BYTES / bounds::MIB;
        Self::transient(format!("the reply is larger than {most} MiB"))
    }

    pub fn connection(error: reqwest::Error) -> Self {
        let may_be_billed = !error.is_connect();
        let cause = joust_http::client::cause(error);
        let fault = Self::transient(format!("the connection failed: {}", one_line(&cause, 200)));
        Self { may_be_billed, ..fault }
    }

    /// A failure that came with status 200.
    pub fn in_reply(what: &str, mut reply: Value, key: &Key) -> Self {
        key.redact_error(&mut reply);
        Self::transient(format!("{what}: {}", gist(&reply)))
    }

    /// An error that came with status 200. OpenRouter gives the real status as its `code`.
    pub fn reported(reply: Value, key: &Key) -> Self {
        let error =
            reply.get("error").filter(|it| !it.is_null()).unwrap_or(&reply["choices"][0]["error"]);
        let status = match &error["code"] {
            Value::String(code) if code == "context_length_exceeded" => Some(400),
            Value::String(code) => code.parse().ok(),
            code => code.as_u64().and_then(|code| u16::try_from(code).ok()),
        };
        match status
            .and_then(|code| StatusCode::from_u16(code).ok())
            .filter(StatusCode::is_client_error)
        {
            Some(status) => {
                let fault =
                    Self::status(status, None, json!({"error": error}).to_string().as_bytes(), key);
                Self {
                    may_be_billed: fault.may_be_billed || reply["choices"][0].is_object(),
                    ..fault
                }
            }
            None => Self::in_reply("the reply reports an error", reply, key),
        }
    }

    pub fn status(
        status: StatusCode,
        retry_after: Option<Duration>,
        body: &[u8],
        key: &Key,
    ) -> Self {
        let mut body = match serde_json::from_slice(&whole_characters(body)) {
            // Gemini puts its error in a list.
            Ok(Value::Array(mut errors)) if errors.len() == 1 => errors.remove(0),
            Ok(body) => body,
            Err(_) => String::from_utf8_lossy(body).into(),
        };
        key.redact_error(&mut body);
        let what = format!("status {}: {}", status.as_u16(), gist(&body));
        // OpenRouter's 402 is not always for want of credit.
        let reason = body.pointer("/error/metadata/reason").and_then(Value::as_str);
        let kind = match status.as_u16() {
            429 => Kind::Crowded { retry_after },
            402 if reason == Some("in_flight_budget_exhausted") => Kind::Crowded { retry_after },
            402 if reason == Some("weight_exceeds_budget") => {
                // Agents take a 402 for the end of their own budget.
                Kind::Refused { status: StatusCode::PAYLOAD_TOO_LARGE, body: raw(&body) }
            }
            401 | 402 => Kind::Key(status),
            408 | 409 => Kind::Transient { retry_after },
            400..500 if body.is_object() => Kind::Refused { status, body: raw(&body) },
            400..500 => {
                Kind::Refused { status, body: Refusal::provider(status, what.clone()).body() }
            }
            _ => Kind::Transient { retry_after },
        };
        // A time-out on the way says nothing of whether the model went on.
        Self { kind, what, may_be_billed: matches!(status.as_u16(), 408 | 504 | 524) }
    }
}

/// The provider's own message, wherever it puts it.
pub fn gist(body: &Value) -> String {
    let places = ["/error/message", "/choices/0/error/message", "/error", "/message", ""];
    match places.iter().find_map(|place| body.pointer(place)?.as_str()) {
        Some("") => "no message".to_owned(),
        Some(message) => one_line(message, 300),
        None => one_line(&body.to_string(), 300),
    }
}
