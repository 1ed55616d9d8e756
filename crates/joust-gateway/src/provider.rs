//! Makes one attempt at the provider.

use std::sync::Arc;
use std::sync::atomic::{AtomicU16, Ordering};
use std::time::Duration;

use axum::http::StatusCode;
use axum::http::header::{
    AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue, RETRY_AFTER,
};
use joust_core::{Error, Result};
use joust_http::client::is_loopback;
use reqwest::{Client, Response, Url};
use serde_json::value::RawValue;

use crate::completion::Completion;
use crate::events::Events;
use crate::fault::{Fault, Kind};
use crate::key::Key;
use crate::model::base_url;
use crate::pace::Pace;
use crate::{Api, ImageModel, Model, bounds, image};

/// The longest wait between attempts, whatever `Retry-After` says.
const LONGEST_BACKOFF: Duration = Duration::from_secs(60);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

pub struct Provider {
    pub model: Arc<Model>,
    client: Client,
    endpoint: Url,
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
        let mut endpoint = base_url(url)?;
        endpoint.set_path(&format!("{}/chat/completions", endpoint.path().trim_end_matches('/')));
        let key = Key::read(model.key_env.as_deref())?;
        Ok(Self {
            client: client(&endpoint)?,
            pace: model.interval().map(|interval| Pace::new(interval).into()),
            model,
            endpoint,
            key,
            refusal: Arc::default(),
            is_painter: false,
        })
    }

    /// The same provider and model, on another's account.
    pub fn paid_with(&self, key: Key) -> Self {
        Self { key, refusal: Arc::default(), pace: None, ..self.serving(self.model.clone()) }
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
        let endpoint = self.endpoint.clone();
        Self {
            model,
            client,
            endpoint,
            key: self.key.clone(),
            refusal: self.refusal.clone(),
            pace: self.pace.clone(),
            is_painter: false,
        }
    }

    /// The same provider and key, for its image model.
    pub fn painter(&self) -> Option<Self> {
        let mut painter = Self { is_painter: true, ..self.serving(self.model.painter()?.into()) };
        if painter.paints()?.api == Api::Images {
            painter.endpoint = self
                .endpoint
                .join("../images/generations")
                .expect("a plain path joins an http URL");
        }
        Some(painter)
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

    pub async fn ask(&self, request: &RawValue, stream: bool) -> Result<Answer, Fault> {
        let attempt = tokio::time::timeout(self.patience(), self.attempt(request, stream)).await;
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

    async fn attempt(&self, request: &RawValue, stream: bool) -> Result<Answer, Fault> {
        let key = HeaderMap::from_iter(self.key.header().map(|header| (AUTHORIZATION, header)));
        let request =
            self.client.post(self.endpoint.clone()).headers(key).body(request.get().to_owned());
        let response = request.send().await.map_err(Fault::connection)?;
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
        if stream && !header(&response, CONTENT_TYPE).starts_with("application/json") {
            return Ok(Answer::Stream(Events::open(response, &self.key).await?.into()));
        }
        let completion = Completion::whole(&read(response).await?, &self.key)?;
        Ok(match stream {
            true => Answer::Stream(Events::of(completion, &self.key).into()),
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
