//! Makes one attempt at the provider.

use crate::tape::Role;
use std::sync::Arc;
use std::sync::atomic::{AtomicU16, Ordering};
use std::time::Duration;

use axum::http::StatusCode;
use axum::http::header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue, RETRY_AFTER};
use joust_core::{Error, Result};
use joust_http::client::is_loopback;
use reqwest::{Client, RequestBuilder, Response, Url};
use serde_json::value::RawValue;

use crate::completion::{Completion, ReplyReader};
use crate::dialect::{Dialect, Dialects};
use crate::events::Events;
use crate::fault::{Fault, Kind};
use crate::key::Key;
use crate::model::base_url;
use crate::pace::Pace;
use crate::{Api, ImageModel, Model, Protocol, bounds, image};

/// The longest wait between attempts, whatever `Retry-After` says.
const LONGEST_BACKOFF: Duration = Duration::from_secs(60);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

pub struct Provider {
    pub model: Arc<Model>,
    client: Client,
    /// It ends in `/`.
    base: Url,
    pub dialects: Arc<Dialects>,
    key: Key,
    /// The last status with which the provider turned this key away, or 0.
    refusal: Arc<AtomicU16>,
    pub pace: Option<Arc<Pace>>,
    is_painter: bool,
}

pub enum Answer {
    Whole(Completion),
    Stream(Box<Events>),
}

impl Provider {
    pub fn new(model: Arc<Model>, url: &str) -> Result<Self> {
        let mut base = base_url(url)?;
        // Anthropic's own clients take a base URL that has no version.
        let is_bare = base.path() == "/" && model.protocol() == Protocol::Messages;
        let version = if is_bare { "/v1" } else { "" };
        base.set_path(&format!("{}{version}/", base.path().trim_end_matches('/')));
        let key = Key::read(model.key_env.as_deref())?;
        Ok(Self {
            client: client(&base)?,
            pace: model.interval().map(|interval| Pace::new(interval).into()),
            model,
            base,
            dialects: Arc::default(),
            key,
            refusal: Arc::default(),
            is_painter: false,
        })
    }

    /// The same provider and model, on another's account.
    pub fn paid_with(&self, key: Key) -> Self {
        // What one account is refused says nothing of another.
        Self {
            key,
            refusal: Arc::default(),
            dialects: Arc::default(),
            pace: None,
            ..self.serving(self.model.clone())
        }
    }

    pub fn shared_among(&self, shares: u32) -> Self {
        let pace = self.model.interval().map(|interval| Pace::new(interval * shares).into());
        Self { pace, ..self.serving(self.model.clone()) }
    }

    pub fn refusal(&self) -> Option<u16> {
        Some(self.refusal.load(Ordering::Relaxed)).filter(|&status| status != 0)
    }

    /// The same provider and key, for another of its models.
    pub fn serving(&self, model: Arc<Model>) -> Self {
        let client = self.client.clone();
        Self {
            model,
            client,
            base: self.base.clone(),
            dialects: self.dialects.clone(),
            key: self.key.clone(),
            refusal: self.refusal.clone(),
            pace: self.pace.clone(),
            is_painter: false,
        }
    }

    /// The same provider and key, for its image model.
    pub fn painter(&self) -> Option<Self> {
        Some(Self { is_painter: true, ..self.serving(self.model.painter()?.into()) })
    }

    pub fn paints(&self) -> Option<&ImageModel> {
        self.model.image.as_ref().filter(|_| self.is_painter)
    }

    pub fn patience(&self) -> Duration {
        Duration::from_secs(self.model.timeout_seconds.into())
    }

    /// The wait after a call's `faults`th fault.
    pub fn backoff(&self, faults: u32, retry_after: Option<Duration>) -> Duration {
        let doubled = Duration::from_millis(self.model.retry_ms << (faults - 1).min(20));
        doubled.max(retry_after.unwrap_or_default()).min(LONGEST_BACKOFF)
    }

    pub fn dialect(&self, has_tools: bool) -> Dialect {
        self.dialects.get(&self.model, has_tools)
    }

    /// The dialect to try in place of one that has been refused, if there is one.
    pub fn reworded(&self, dialect: Dialect, fault: &Fault) -> Option<Dialect> {
        let Kind::Refused { body, .. } = &fault.kind else { return None };
        dialect.after(body.get(), &self.model).filter(|_| !self.is_painter)
    }

    pub async fn ask(
        &self,
        request: &RawValue,
        dialect: Dialect,
        stream: bool,
        role: Option<&Role>,
    ) -> Result<Answer, Fault> {
        let attempt = self.attempt(request, dialect, stream, role);
        let attempt = tokio::time::timeout(self.patience(), attempt).await;
        attempt.unwrap_or_else(|_| Err(Fault::silence(self.patience())))
    }

    /// Words a fault that is not the agent's for the operator.
    pub fn outage(&self, fault: &Fault) -> Error {
        let fix = match (&fault.kind, &self.model.key_env) {
            (Kind::Key(StatusCode::PAYMENT_REQUIRED), _) => {
                "add credit to the key, then run again".to_owned()
            }
            (Kind::Key(_), Some(variable)) => format!("put a key that it accepts in {variable}"),
            (Kind::Key(_), None) => "set `model.key_env` to a variable that holds a key".to_owned(),
            (Kind::Refused { .. }, _) if self.is_painter => {
                "check `name`, `api`, `seeded` and `extra` in the lane's `image_model`".to_owned()
            }
            (Kind::Refused { .. }, _) => {
                "check `model.url`, `model.name`, `model.extra` and the key's limits".to_owned()
            }
            (Kind::Transient { .. } | Kind::Crowded { .. }, _) => {
                "check `model.url` and that the provider is up, then run again".to_owned()
            }
        };
        let url = self.model.pin().provider;
        let name = &self.model.name;
        Error::machine(format!("the provider at {url} cannot serve `{name}`: {}", fault.what), fix)
    }

    fn post(&self, request: &RawValue, dialect: Dialect) -> Result<RequestBuilder, Fault> {
        let protocol = if self.is_painter { Protocol::Chat } else { dialect.protocol };
        let (path, body) = match self.paints().map(|model| model.api) {
            Some(Api::Images) => ("images/generations", Ok(request.get().to_owned())),
            Some(Api::Chat) => (protocol.path(), Ok(request.get().to_owned())),
            None => (protocol.path(), dialect.word(request)),
        };
        let body = body.map_err(|error| {
            let why = format!("the request cannot be put in the provider's protocol: {error}");
            Fault::status(StatusCode::BAD_REQUEST, None, why.as_bytes(), &self.key)
        })?;
        let mut headers = HeaderMap::from_iter(self.key.header(protocol));
        if protocol == Protocol::Messages {
            headers.insert("anthropic-version", HeaderValue::from_static("2023-06-01"));
        }
        let endpoint = self.base.join(path).expect("a plain path joins an http URL");
        Ok(self.client.post(endpoint).headers(headers).body(body))
    }

    async fn attempt(
        &self,
        request: &RawValue,
        dialect: Dialect,
        stream: bool,
        role: Option<&Role>,
    ) -> Result<Answer, Fault> {
        let post = self.post(request, dialect)?;
        let response = match role {
            Some(role) => role.response(post, self.patience()).await?,
            None => post.send().await.map_err(Fault::connection)?,
        };
        let status = response.status();
        if !status.is_success() {
            let retry_after = header(&response, RETRY_AFTER).parse().ok().map(Duration::from_secs);
            let body = read(response).await.unwrap_or_default();
            let fault = Fault::status(status, retry_after, &body, &self.key);
            if matches!(fault.kind, Kind::Key(_)) || status == StatusCode::TOO_MANY_REQUESTS {
                self.refusal.store(status.as_u16(), Ordering::Relaxed);
            }
            return Err(fault);
        }
        if let Some(model) = self.paints() {
            return image::read(&read(response).await?, model, &self.key).map(Answer::Whole);
        }
        let reader = ReplyReader::new(dialect.protocol, &self.key);
        if stream && !header(&response, CONTENT_TYPE).starts_with("application/json") {
            return Ok(Answer::Stream(Events::open(response, reader).await?.into()));
        }
        let completion = reader.whole(&read(response).await?)?;
        Ok(match stream {
            true => Answer::Stream(Events::of(completion).into()),
            false => Answer::Whole(completion),
        })
    }
}

fn client(endpoint: &Url) -> Result<Client> {
    let mut headers = HeaderMap::new();
    headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    let builder = joust_http::client::builder(endpoint)
        .default_headers(headers)
        .connect_timeout(CONNECT_TIMEOUT);
    builder.build().map_err(|error| {
        let cause = std::error::Error::source(&error).unwrap_or(&error);
        Error::machine(
            format!("cannot set up connections to the provider: {cause}"),
            "install the system's CA certificates, or name a file of them in SSL_CERT_FILE",
        )
    })
}

/// Whether nobody on the network can read what is sent there.
pub fn is_private(url: &Url) -> bool {
    url.scheme() == "https" || (url.scheme() == "http" && is_loopback(url))
}

fn header(response: &Response, name: HeaderName) -> &str {
    response.headers().get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
}

async fn read(mut response: Response) -> Result<Vec<u8>, Fault> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(Fault::connection)? {
        if body.len() + chunk.len() > bounds::REPLY_BYTES {
            return Err(Fault::too_large());
        }
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}
