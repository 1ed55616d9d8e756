//! Decides what becomes of each HTTP request on a line.

use std::sync::Arc;

use http_body_util::BodyExt;
use hyper::{
    Method, StatusCode,
    body::{Body, Incoming},
};
use joust_core::text::one_line;
use serde_json::json;

use crate::{
    Model,
    account::Account,
    bounds,
    call::Call,
    caller::{Caller, Response, json_response},
    control::Control,
    image,
    json::raw,
    refusal::Refusal,
    relay,
    replay::Player,
    request::Request,
    shape::Misfit,
    silence,
    tasks::Scope,
};

pub struct Routes {
    pub model: Arc<Model>,
    pub account: Arc<Account>,
    pub backend: Backend,
    /// Of its first generation.
    pub seed: u32,
}

/// What answers one line's calls.
pub enum Backend {
    /// For chat, and for any image model.
    Live(Arc<Control>, Option<Arc<Control>>),
    Replay(Player),
    Silent,
}

impl Routes {
    pub async fn respond(&self, request: hyper::Request<Incoming>, scope: &Scope) -> Response {
        let (head, body) = request.into_parts();
        let path = head.uri.path();
        let route = ["/api/v1/", "/v1/", "/"].iter().find_map(|base| path.strip_prefix(base));
        if let Some(action) = relay::action(path) {
            return self.relay(&head.method, action, body, scope).await;
        }
        let imagents = image::action(path).filter(|_| self.model.image.is_some());
        let response = match (&head.method, route) {
            (&Method::POST, Some("chat/completions")) => self.chat(body, scope).await,
            (&Method::POST, Some("images/generations")) => self.generate(body, scope).await,
            (&Method::POST, _) if imagents == Some("inference") => {
                self.generate(body, scope).await.map_err(Refusal::with_spent_as_429)
            }
            (&Method::POST, _) if imagents == Some("reason") => {
                self.chat(body, scope).await.map_err(Refusal::with_spent_as_429)
            }
            (&Method::GET, Some("models")) => Ok(self.models()),
            (method, _) => {
                discard(body, scope);
                Err(Refusal::no_route(&one_line(&format!("{method} {path}"), 120)))
            }
        };
        response.unwrap_or_else(|refusal| json_response(refusal.status, refusal.body()))
    }

    fn models(&self) -> Response {
        let model =
            json!({"id": self.model.name, "object": "model", "created": 0, "owned_by": "joust"});
        json_response(StatusCode::OK, raw(&json!({"object": "list", "data": [model]})))
    }

    async fn chat(&self, body: Incoming, scope: &Scope) -> Result<Response, Refusal> {
        self.call(Request::rebuild(&read(body, &self.model, scope).await?, &self.model)?, scope)
            .await
    }

    pub async fn call(&self, request: Request, scope: &Scope) -> Result<Response, Refusal> {
        self.note_model(request.asked_model.as_deref());
        let reservation = self.account.admit(&request).await?;
        let (caller, response) = Caller::new(request.wants_usage);
        match &self.backend {
            Backend::Live(chat, painter) => {
                let control = painter.as_ref().filter(|_| request.is_image()).unwrap_or(chat);
                let line = (self.account.clone(), control.clone(), scope.clone());
                tokio::spawn(Call::new(line, caller, reservation, &request).run());
            }
            Backend::Replay(player) => player.answer(&self.account, caller, reservation, &request),
            Backend::Silent => silence::answer(&self.account, caller, reservation, &request),
        }
        drop(request);
        response.await.map_err(|_| Refusal::unfinished())
    }
}

pub async fn read(mut body: Incoming, model: &Model, scope: &Scope) -> Result<Vec<u8>, Refusal> {
    let most = if model.image.is_some() {
        bounds::REQUEST_BYTES_WITH_IMAGES
    } else {
        bounds::REQUEST_BYTES
    };
    let mut bytes = Vec::new();
    // The hint is what remains of a declared length, so such a body is refused before it is sent.
    while body.size_hint().lower().saturating_add(bytes.len() as u64) <= most as u64 {
        let Some(frame) = body.frame().await else { return Ok(bytes) };
        let frame = frame.map_err(|error| Misfit::new(format!("is broken: {error}")))?;
        bytes.extend_from_slice(&frame.into_data().unwrap_or_default());
    }
    discard(body, scope);
    Err(Refusal::too_large(most))
}

/// Most clients read nothing until they have sent everything. If the gateway stopped reading, they
/// would see a broken pipe in place of the reason.
pub fn discard(mut body: Incoming, scope: &Scope) {
    scope.spawn(async move { while let Some(Ok(_)) = body.frame().await {} });
}
