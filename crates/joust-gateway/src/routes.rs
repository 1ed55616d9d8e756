//! Decides what becomes of each call on a line.

use crate::client::Client;
use crate::protocol::chat::Plain;
use crate::protocol::{Protocol, Writer};
use joust_core::Digest;
use std::sync::Arc;

use axum::body::{Body, HttpBody};
use axum::http::StatusCode;
use axum::response::Response;
use http_body_util::BodyExt;
use serde_json::json;

use crate::account::Account;
use crate::call::Call;
use crate::caller::{Caller, json_response};
use crate::control::Control;
use crate::json::raw;
use crate::refusal::Refusal;
use crate::replay::Player;
use crate::request::Request;
use crate::shape::Misfit;
use crate::tasks::Scope;
use crate::{Model, bounds, silence};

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
    pub fn models(&self) -> Response {
        let model =
            json!({"id": self.model.name, "object": "model", "created": 0, "owned_by": "joust"});
        json_response(StatusCode::OK, raw(&json!({"object": "list", "data": [model]})))
    }

    pub async fn converse(
        &self,
        protocol: Protocol,
        client: Client,
        body: Body,
        scope: &Scope,
    ) -> Result<Response, Refusal> {
        let body = read(body, &self.model, scope).await?;
        let (request, writer) = protocol.read(&body, &self.model)?;
        self.call_for(writer, request, scope).await.map_err(|refusal| {
            let is_retrying = || refusal.is_spent() && self.account.is_retrying(Digest::of(&body));
            let status = client.stops_at(is_retrying);
            refusal.with_spent_as(status)
        })
    }

    /// An estimate, for clients that ask before they send. It is free.
    pub async fn count_tokens(&self, body: Body, scope: &Scope) -> Result<Response, Refusal> {
        let (request, _) =
            Protocol::Messages.read(&read(body, &self.model, scope).await?, &self.model)?;
        let tokens = request.demand(0, &self.model).usual().input.ceil() as u64;
        Ok(json_response(StatusCode::OK, raw(&json!({"input_tokens": tokens}))))
    }

    /// The relay's agents ask for few tokens, knowing that the relay gives a reasoning model more.
    pub async fn infer(&self, body: Body, scope: &Scope) -> Result<Response, Refusal> {
        let mut request = Request::rebuild(&read(body, &self.model, scope).await?, &self.model)?;
        request.max_tokens = self.model.max_tokens;
        self.call(request, scope).await
    }

    /// Beside an image model, asking for any model but the two pinned ones is put on record.
    pub fn note_model(&self, asked: Option<&str>) {
        let Some((image, asked)) = self.model.image.as_ref().zip(asked.map(str::trim)) else {
            return;
        };
        if ["", &image.name, &self.model.name]
            .iter()
            .all(|pinned| !pinned.eq_ignore_ascii_case(asked))
        {
            self.account.note_substitution(asked);
        }
    }

    pub async fn call(&self, request: Request, scope: &Scope) -> Result<Response, Refusal> {
        self.call_for(Box::new(Plain { wants_usage: request.wants_usage }), request, scope).await
    }

    async fn call_for(
        &self,
        writer: Box<dyn Writer>,
        request: Request,
        scope: &Scope,
    ) -> Result<Response, Refusal> {
        self.note_model(request.asked_model.as_deref());
        let reservation = self.account.admit(&request).await?;
        let (caller, response) = Caller::new(writer);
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

pub async fn read(mut body: Body, model: &Model, scope: &Scope) -> Result<Vec<u8>, Refusal> {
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
pub fn discard(mut body: Body, scope: &Scope) {
    scope.spawn(async move { while let Some(Ok(_)) = body.frame().await {} });
}
