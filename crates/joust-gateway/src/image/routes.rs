//! OpenAI's images route, and imagent's two, under whose rules a spent budget is a 429.

use hyper::body::Incoming;
use serde::Deserialize;

use crate::{
    caller::Response,
    refusal::Refusal,
    request::Request,
    routes::{Routes, read},
    shape::Misfit,
    tasks::Scope,
};

/// OpenAI's own limit.
const LONGEST_PROMPT: usize = 32_000;

/// No other field is read.
#[derive(Deserialize)]
struct Asked {
    prompt: String,
    model: Option<String>,
    n: Option<u64>,
}

/// The token in `/p/<token>/` is passed over: the line alone says whose budget is spent.
pub fn action(path: &str) -> Option<&str> {
    Some(path.strip_prefix("/p/")?.split_once('/')?.1)
}

impl Routes {
    pub async fn generate(&self, body: Incoming, scope: &Scope) -> Result<Response, Refusal> {
        let body = read(body, &self.model, scope).await?;
        let image =
            self.model.image.as_ref().ok_or_else(|| Refusal::no_route("generate an image"))?;
        let Asked { prompt, model, n } = serde_json::from_slice(&body)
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
}
