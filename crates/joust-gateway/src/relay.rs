//! Kata's relay: the same calls and the same budget, under its paths and with its errors.

use hyper::{Method, StatusCode, body::Incoming};
use serde_json::json;

use crate::{
    caller::{Response, json_response},
    json::raw,
    refusal::Refusal,
    request::Request,
    routes::{Routes, discard, read},
    tasks::Scope,
};

/// The run's id in `/j/<id>/` is passed over: the line alone says whose budget is spent.
pub fn action(path: &str) -> Option<&str> {
    let under_run = path.strip_prefix("/j/").and_then(|rest| rest.split_once('/'));
    let action = under_run.map(|(_, action)| action).or(path.strip_prefix('/'))?;
    ["inference", "healthz", "costs"].contains(&action).then_some(action)
}

impl Routes {
    pub async fn relay(
        &self,
        method: &Method,
        action: &str,
        body: Incoming,
        scope: &Scope,
    ) -> Response {
        let answered = match (method, action) {
            (&Method::POST, "inference") => self.infer(body, scope).await,
            (&Method::GET, "healthz") => {
                Ok(json_response(StatusCode::OK, raw(&json!({"status": "ok"}))))
            }
            (&Method::GET, "costs") => {
                Ok(json_response(StatusCode::OK, raw(&self.account.usage())))
            }
            _ => {
                discard(body, scope);
                Err(Refusal::no_route(&format!("{method} /{action}")))
            }
        };
        answered.map_err(Refusal::with_spent_as_429).unwrap_or_else(|refusal| {
            json_response(
                refusal.status,
                raw(&json!({"status": "error", "detail": refusal.message})),
            )
        })
    }

    /// Its agents ask for few tokens, knowing that the relay gives a reasoning model more.
    async fn infer(&self, body: Incoming, scope: &Scope) -> Result<Response, Refusal> {
        let mut request = Request::rebuild(&read(body, &self.model, scope).await?, &self.model)?;
        request.max_tokens = self.model.max_tokens;
        self.call(request, scope).await
    }
}
