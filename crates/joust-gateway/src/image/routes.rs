//! A request for an image.

use axum::body::Body;
use axum::response::Response;
use serde::Deserialize;

use crate::refusal::Refusal;
use crate::request::Request;
use crate::routes::{Routes, read};
use crate::shape::Misfit;
use crate::tasks::Scope;

/// OpenAI's own limit.
const LONGEST_PROMPT: usize = 32_000;

/// No other field is read.
#[derive(Deserialize)]
struct ImageRequest {
    prompt: String,
    model: Option<String>,
    n: Option<u64>,
}

impl Routes {
    pub async fn generate(&self, body: Body, scope: &Scope) -> Result<Response, Refusal> {
        let body = read(body, &self.model, scope).await?;
        let image =
            self.model.image.as_ref().ok_or_else(|| Refusal::no_route("generate an image"))?;
        let ImageRequest { prompt, model, n } = serde_json::from_slice(&body)
            .map_err(|error| Misfit::new(format!("is not `{{prompt}}`: {error}")))?;
        self.note_model(model.as_deref());
        if prompt.trim().is_empty() || prompt.chars().count() > LONGEST_PROMPT {
            return Err(Misfit::new(format!("must have 1 to {LONGEST_PROMPT} characters"))
                .under("prompt")
                .into());
        }
        if n.is_some_and(|n| n != 1) {
            return Err(Misfit::new("must be 1: a generation buys one image").under("n").into());
        }
        self.call(Request::image(image, prompt, self.seed), scope).await
    }
}
