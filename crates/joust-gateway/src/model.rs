//! The `[model]` table, and the part of it that decides replies.

use std::path::PathBuf;
use std::time::Duration;

use joust_core::settings::in_range;
use joust_core::{Error, Result};
use reqwest::Url;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value};

use crate::ImageModel;
use crate::image::Api;
use crate::price::{CacheRates, Rates};
use crate::protocol::Protocol;

/// The `[model]` table of `joust.toml`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Model {
    /// The provider's base URL, such as `https://openrouter.ai/api/v1`. A trailing `/` or
    /// `/chat/completions` is ignored. Credentials and queries are refused.
    pub url: Option<String>,
    /// Required. The model's name, as the provider spells it.
    pub name: String,
    /// The protocol in which the provider is asked: `chat`, `responses` or `messages`. By default it
    /// is `messages` at Anthropic, and elsewhere `chat` unless the provider asks for `responses`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub api: Option<Protocol>,
    /// The name of the environment variable that holds the key.
    pub key_env: Option<String>,
    /// A recording that answers in place of a provider when `url` is unset.
    pub replay: Option<PathBuf>,
    /// The sampling temperature, from 0 to 2. A temperature of 0 is left out for a model that
    /// refuses it.
    #[serde(default)]
    pub temperature: f64,
    /// Nucleus sampling. It is sent only if it is set.
    pub top_p: Option<f64>,
    /// The sampling seed. It is sent only if it is set.
    pub seed: Option<i64>,
    /// The most output tokens that one call may ask for. Keep it well below the model's context
    /// length.
    #[serde(default = "default_max_tokens")]
    pub max_tokens: u64,
    /// US dollars for a million input tokens. A cost that the provider reports takes precedence.
    pub input_price: Option<f64>,
    /// US dollars for a million output tokens.
    pub output_price: Option<f64>,
    /// US dollars for a million input tokens that are read from the provider's cache. The default is
    /// `input_price`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cached_input_price: Option<f64>,
    /// US dollars for a million input tokens that the provider says it wrote to its cache. The
    /// default is 1.25 times `input_price`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cache_write_price: Option<f64>,
    /// The date at which the model's training data ends.
    #[serde(default, deserialize_with = "date")]
    pub cutoff: Option<String>,
    /// Fields to add to every request. They override an agent's. Reports publish them, so they must
    /// hold no secret.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub extra: Map<String, Value>,
    /// The longest wait for a plain reply, or for the next event of a stream.
    #[serde(default = "default_timeout_seconds")]
    pub timeout_seconds: u32,
    /// How many more attempts a call gets after a provider fault.
    #[serde(default = "default_retries")]
    pub retries: u32,
    /// The first back-off. Each later one is twice as long, or follows `Retry-After`, up to 60
    /// seconds.
    #[serde(default = "default_retry_ms")]
    pub retry_ms: u64,
    /// The provider's rate limit. joust spaces calls evenly to keep to it, and the wait does not
    /// count as the agent's time.
    pub requests_per_minute: Option<u32>,
    /// With it, this model is the one that an image agent reasons with.
    #[serde(skip)]
    pub image: Option<ImageModel>,
}

/// What decides replies. It holds no secret and no local path, so it can be published.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Pin {
    /// The provider's base URL, `replay` or `silent`.
    pub provider: String,
    pub name: String,
    pub temperature: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub top_p: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seed: Option<i64>,
    pub max_tokens: u64,
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub extra: Map<String, Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub image: Option<ImageModel>,
}

/// Fields that `extra` may not set, because the pin or the meter depends on them.
const OWN_FIELDS: [&str; 12] = [
    "model",
    "messages",
    "temperature",
    "top_p",
    "seed",
    "n",
    "max_tokens",
    "max_completion_tokens",
    "max_output_tokens",
    "input",
    "stream",
    "stream_options",
];

impl Pin {
    const SILENT: &str = "silent";

    /// The same model, giving only empty replies.
    #[must_use]
    pub fn silenced(self) -> Self {
        Self { provider: Self::SILENT.to_owned(), ..self }
    }

    pub fn is_silent(&self) -> bool {
        self.provider == Self::SILENT
    }

    /// A model that rebuilds requests as this pin did, with no provider.
    pub fn model(&self) -> Model {
        let Self { name, temperature, top_p, seed, max_tokens, extra, image, .. } = self.clone();
        Model { temperature, top_p, seed, max_tokens, extra, image, ..Model::new(None, name) }
    }
}

impl Model {
    pub fn new(url: Option<String>, name: String) -> Self {
        Self {
            url,
            name,
            api: None,
            key_env: None,
            replay: None,
            temperature: 0.0,
            top_p: None,
            seed: None,
            max_tokens: default_max_tokens(),
            input_price: None,
            output_price: None,
            cached_input_price: None,
            cache_write_price: None,
            cutoff: None,
            extra: Map::new(),
            timeout_seconds: default_timeout_seconds(),
            retries: default_retries(),
            retry_ms: default_retry_ms(),
            requests_per_minute: None,
            image: None,
        }
    }

    /// Checks the settings alone, without the environment, the disk or the network.
    pub fn check(&self) -> Result<()> {
        if self.name.trim().is_empty() {
            return Err(Error::input(
                "`model.name` is empty",
                "set it to the model's name as the provider spells it",
            ));
        }
        self.url.as_deref().map(base_url).transpose()?;
        self.key_env.as_deref().map(check_variable_name).transpose()?;
        in_range("model.temperature", self.temperature, 0.0..=2.0)?;
        in_range("model.top_p", self.top_p.unwrap_or(1.0), 0.0..=1.0)?;
        in_range("model.max_tokens", self.max_tokens, 1..=1_000_000)?;
        for (name, price) in [
            ("model.input_price", self.input_price),
            ("model.output_price", self.output_price),
            ("model.cached_input_price", self.cached_input_price),
            ("model.cache_write_price", self.cache_write_price),
        ] {
            in_range(name, price.unwrap_or(0.0), 0.0..=100_000.0)?;
        }
        in_range("model.timeout_seconds", self.timeout_seconds, 1..=86_400)?;
        in_range("model.retries", self.retries, 0..=20)?;
        in_range("model.retry_ms", self.retry_ms, 0..=60_000)?;
        in_range(
            "model.requests_per_minute",
            self.requests_per_minute.unwrap_or(1),
            1..=10_000_000,
        )?;
        self.image.iter().try_for_each(ImageModel::check)?;
        match OWN_FIELDS.iter().find(|field| self.extra.contains_key(**field)) {
            Some(field) => Err(Error::input(
                format!("`model.extra` cannot set `{field}`, which the gateway sets itself"),
                "remove it; the name, sampling and token cap are keys of `[model]`",
            )),
            None => Ok(()),
        }
    }

    /// The operator's prices, if either is set.
    pub(crate) fn rates(&self) -> Option<Rates> {
        let rate = |price: Option<f64>| price.unwrap_or(0.0) / 1e6;
        let rates = Rates { input: rate(self.input_price), output: rate(self.output_price) };
        self.input_price.or(self.output_price).map(|_| rates)
    }

    pub(crate) fn cache_rates(&self) -> CacheRates {
        let input = self.input_price.unwrap_or(0.0);
        CacheRates {
            read: self.cached_input_price.unwrap_or(input) / 1e6,
            write: self.cache_write_price.unwrap_or(input * 1.25) / 1e6,
            may_write: self.cache_write_price.is_some() || self.caches_by_marks(),
        }
    }

    pub(crate) fn protocol(&self) -> Protocol {
        let is_anthropics = || self.is_on("api.anthropic.com");
        self.api
            .unwrap_or_else(|| if is_anthropics() { Protocol::Messages } else { Protocol::Chat })
    }

    /// Claude does, whoever serves it. Other models cache of their own accord.
    pub(crate) fn caches_by_marks(&self) -> bool {
        self.api == Some(Protocol::Messages) || self.name.to_lowercase().contains("claude")
    }

    /// The least time between two requests.
    pub fn interval(&self) -> Option<Duration> {
        self.requests_per_minute.map(|rate| Duration::from_secs(60) / rate)
    }

    /// Whether nobody on the network can read its key.
    pub fn is_private(&self) -> bool {
        self.url.as_deref().is_none_or(|url| base_url(url).is_ok_and(|url| crate::is_private(&url)))
    }

    pub fn pin(&self) -> Pin {
        let provider = match self.url.as_deref().map(base_url) {
            Some(Ok(url)) => url.as_str().trim_end_matches('/').to_owned(),
            // A URL that fails its check may hold a secret.
            Some(Err(_)) => "invalid".to_owned(),
            None => "replay".to_owned(),
        };
        Pin {
            provider,
            name: self.name.clone(),
            temperature: self.temperature,
            top_p: self.top_p,
            seed: self.seed,
            max_tokens: self.max_tokens,
            extra: self.extra.clone(),
            image: self.image.clone().map(|image| ImageModel { price: None, ..image }),
        }
    }
}

/// The errors never quote the URL, since a wrong one may hold a key.
pub(crate) fn base_url(text: &str) -> Result<Url> {
    let parsed = Url::parse(text).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
    let Some(mut url) = parsed else {
        return Err(Error::input(
            "`model.url` is not an http or https URL",
            "give the provider's base URL, such as https://openrouter.ai/api/v1",
        ));
    };
    let has_user = !url.username().is_empty() || url.password().is_some();
    if has_user || url.query().is_some() || url.fragment().is_some() {
        return Err(Error::input(
            "`model.url` is published in reports, so it cannot hold credentials, a `?` or a `#`",
            "remove that part; a key goes in the variable that `model.key_env` names",
        ));
    }
    let path = url.path().trim_end_matches('/').trim_end_matches("/chat/completions").to_owned();
    url.set_path(&path);
    Ok(url)
}

/// Some providers' keys are valid variable names, but no real name has so long a word in it.
fn check_variable_name(name: &str) -> Result<()> {
    let is_word = |word: &str| word.len() <= 20 && word.chars().all(|c| c.is_ascii_alphanumeric());
    if name.starts_with(|c: char| !c.is_ascii_digit()) && name.split('_').all(is_word) {
        return Ok(());
    }
    Err(Error::input(
        "`model.key_env` must be the name of an environment variable, not the key itself",
        "set it to a name such as OPENROUTER_KEY, and export the key under that name",
    ))
}

fn date<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged)]
    enum Date {
        Text(String),
        Toml(toml::value::Datetime),
    }
    let date = Option::<Date>::deserialize(deserializer)
        .map_err(|_| D::Error::custom("expected a date, such as 2026-01-31"))?;
    Ok(date.map(|date| match date {
        Date::Text(text) => text,
        Date::Toml(date) => date.to_string(),
    }))
}

fn default_max_tokens() -> u64 {
    8192
}

fn default_timeout_seconds() -> u32 {
    300
}

fn default_retries() -> u32 {
    4
}

fn default_retry_ms() -> u64 {
    500
}

impl ImageModel {
    /// One of this name, as the provider of `model` serves it.
    pub fn beside(model: &Model, name: &str) -> Self {
        Self {
            name: name.to_owned(),
            api: if model.is_on("openrouter.ai") { Api::Chat } else { Api::Images },
            seeded: !model.is_on("api.openai.com"),
            ..Self::default()
        }
    }
}

impl Model {
    pub fn is_on(&self, host: &str) -> bool {
        self.host().as_deref() == Some(host)
    }

    pub fn host(&self) -> Option<String> {
        Some(base_url(self.url.as_deref()?).ok()?.host_str()?.to_owned())
    }
}
