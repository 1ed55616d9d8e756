//! The gateway's own error replies, in the form that OpenAI's clients read.

use axum::http::StatusCode;
use serde_json::json;
use serde_json::value::RawValue;

use crate::bounds;
use crate::json::raw;
use crate::shape::Misfit;

pub struct Refusal {
    pub status: StatusCode,
    code: &'static str,
    pub message: String,
    param: Option<String>,
}

impl Refusal {
    pub fn no_route(what: &str) -> Self {
        let served = "the gateway serves only POST /v1/chat/completions, /v1/responses and /v1/messages, and GET /v1/models";
        Self::new(StatusCode::NOT_FOUND, "no_such_route", format!("cannot {what}: {served}"))
    }

    pub fn too_large(most_bytes: usize) -> Self {
        let most = most_bytes / bounds::MIB;
        let message = format!("the request is larger than {most} MiB; send less");
        Self::new(StatusCode::PAYLOAD_TOO_LARGE, "request_too_large", message)
    }

    /// Not 429, which clients take as a reason to try again.
    pub fn spent(budget: &str) -> Self {
        let message =
            format!("this trial's budget of {budget} is spent; answer with what you have");
        Self::new(StatusCode::PAYMENT_REQUIRED, "budget_spent", message)
    }

    pub fn is_spent(&self) -> bool {
        self.status == StatusCode::PAYMENT_REQUIRED
    }

    /// Clients differ in the status at which they stop trying.
    pub fn with_spent_as(self, status: StatusCode) -> Self {
        if self.is_spent() { Self { status, ..self } } else { self }
    }

    /// For the agents of Kata and imagent, which stop at 429 and try again after anything else.
    pub fn with_spent_as_429(self) -> Self {
        self.with_spent_as(StatusCode::TOO_MANY_REQUESTS)
    }

    /// The cause is the operator's business, and may name a path or a variable.
    pub fn outage() -> Self {
        let message = "the model cannot be reached, so this trial is void".to_owned();
        Self::new(StatusCode::SERVICE_UNAVAILABLE, "outage", message)
    }

    pub fn provider(status: StatusCode, message: String) -> Self {
        Self::new(status, "provider_error", message)
    }

    pub fn unfinished() -> Self {
        Self::provider(StatusCode::BAD_GATEWAY, "the provider did not finish its reply".to_owned())
    }

    pub fn body(&self) -> Box<RawValue> {
        let Self { code, message, param, .. } = self;
        let kind =
            if self.status.is_client_error() { "invalid_request_error" } else { "server_error" };
        raw(&json!({"error": {"message": message, "type": kind, "param": param, "code": code}}))
    }

    fn new(status: StatusCode, code: &'static str, message: String) -> Self {
        Self { status, code, message, param: None }
    }
}

impl From<Misfit> for Refusal {
    fn from(misfit: Misfit) -> Self {
        let refusal = Self::new(StatusCode::BAD_REQUEST, "invalid_request", misfit.to_string());
        Self { param: Some(misfit.path).filter(|path| !path.is_empty()), ..refusal }
    }
}
