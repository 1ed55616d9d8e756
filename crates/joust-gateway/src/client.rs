//! The clients that go on asking when they are told that their budget is spent.

use axum::http::header::USER_AGENT;
use axum::http::{HeaderMap, StatusCode};

#[derive(Clone, Copy)]
pub enum Client {
    /// OpenAI's, Anthropic's or LiteLLM. Agents on LiteLLM retry a 402, and on some of its releases a
    /// 403, but never a 401.
    Sdk,
    /// It retries any status but 400.
    Codex,
    Other,
}

impl Client {
    pub fn of(headers: &HeaderMap) -> Self {
        let name = headers.get(USER_AGENT).map_or(&[][..], |name| name.as_bytes());
        if name.starts_with(b"codex") {
            Self::Codex
        } else if name.starts_with(b"litellm") || headers.contains_key("x-stainless-lang") {
            Self::Sdk
        } else {
            Self::Other
        }
    }

    /// `is_retrying` says whether it has just been refused the same request.
    pub fn stops_at(self, is_retrying: impl FnOnce() -> bool) -> StatusCode {
        match self {
            Self::Codex => StatusCode::BAD_REQUEST,
            Self::Sdk if is_retrying() => StatusCode::UNAUTHORIZED,
            Self::Sdk | Self::Other => StatusCode::PAYMENT_REQUIRED,
        }
    }
}
