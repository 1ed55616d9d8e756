//! What every trial on one model shares.

use crate::shared::{Seat, Tables};
use std::sync::Arc;

use joust_core::{Digest, Error, Limits, Result};
use serde_json::Value;

use crate::account::Account;
use crate::control::Control;
use crate::provider::Provider;
use crate::replay::{Player, Recording};
use crate::routes::{Backend, Routes};
use crate::tasks::Runtime;
use crate::{Exchange, Key, Line, Model, Pin, Purse, Trouble};

/// Holds the key or the recording for one model, and opens a line for each trial.
#[derive(Clone)]
pub struct Gateway {
    model: Arc<Model>,
    source: Source,
    runtime: Arc<Runtime>,
    seed: u32,
    tables: Option<Arc<Tables>>,
    seat: Option<Seat>,
}

#[derive(Clone)]
enum Source {
    Live(Arc<Provider>),
    Replay(Arc<Recording>),
    Silent,
}

impl Gateway {
    /// Checks the settings, and reads the key or the recording. It does not use the network.
    pub fn new(model: &Model) -> Result<Self> {
        model.check()?;
        let model = Arc::new(model.clone());
        let source = match (&model.url, &model.replay) {
            (Some(url), _) => Source::Live(Provider::new(model.clone(), url)?.into()),
            (None, Some(path)) => Source::Replay(Recording::read(path)?.into()),
            (None, None) => {
                return Err(Error::input(
                    "no provider is set for the model",
                    "set `model.url` to an OpenAI-compatible server, or `model.replay` to a recording",
                ));
            }
        };
        Self::of(model, source)
    }

    fn of(model: Arc<Model>, source: Source) -> Result<Self> {
        Ok(Self {
            model,
            source,
            runtime: Runtime::start()?.into(),
            seed: 0,
            tables: None,
            seat: None,
        })
    }

    /// Answers from a recording that is already in memory, whatever `model` says of a provider.
    pub fn replaying(model: Model, recording: &[u8]) -> Result<Self> {
        let source = Source::Replay(Recording::parse(recording)?.into());
        Self::of(model.into(), source)
    }

    /// Gives valid, empty replies in the model's name, and needs no provider or key.
    pub fn silent(model: &Model) -> Result<Self> {
        Self::of(model.clone().into(), Source::Silent)
    }

    /// This gateway as a step has pinned it: to another of its provider's models, or to silence.
    #[must_use]
    pub fn pinned(&self, pin: &Pin) -> Self {
        let model = Arc::new(Model { name: pin.name.clone(), ..(*self.model).clone() });
        let source = match &self.source {
            _ if pin.is_silent() => Source::Silent,
            Source::Live(provider) => Source::Live(provider.serving(model.clone()).into()),
            other => other.clone(),
        };
        Self { model, source, ..self.clone() }
    }

    /// Lets the agents that `seated` puts at one place share their replies.
    #[must_use]
    pub fn sharing_replies(self) -> Self {
        Self { tables: Some(Arc::default()), ..self }
    }

    /// This gateway for one agent at one place in a draw.
    #[must_use]
    pub fn seated(&self, place: Digest, agent: Digest) -> Self {
        Self { seat: self.tables.as_ref().map(|tables| tables.seat(place, agent)), ..self.clone() }
    }

    /// This gateway with another key than the operator's, which shares no reply.
    #[must_use]
    pub fn paid_with(mut self, key: Key) -> Self {
        if let Source::Live(provider) = &mut self.source {
            *provider = provider.paid_with(key).into();
        }
        Self { tables: None, seat: None, ..self }
    }

    /// With one part in `shares` of the provider's rate limit, to itself.
    #[must_use]
    pub fn shared_among(mut self, shares: u32) -> Self {
        if let Source::Live(provider) = &mut self.source {
            *provider = provider.shared_among(shares).into();
        }
        self
    }

    /// The last of the statuses 401, 402 and 429 that its key has met.
    pub fn refusal(&self) -> Option<u16> {
        if let Source::Live(provider) = &self.source { provider.refusal() } else { None }
    }

    /// With the seeds of one problem's images, which are the same for everyone who meets it.
    #[must_use]
    pub fn seeded(self, problem: &Digest) -> Self {
        // Providers take 31 bits, and later generations count on from it.
        Self {
            seed: u32::from_be_bytes(*problem.0.first_chunk().expect("it has 32 bytes")) >> 2,
            ..self
        }
    }

    /// Sends the control, to learn whether the provider serves this model with this key.
    pub fn check(&self) -> Result<()> {
        match &self.source {
            Source::Live(provider) => {
                let mut providers =
                    [provider.clone()].into_iter().chain(provider.painter().map(Arc::new));
                providers.try_for_each(|provider| {
                    self.runtime.get().block_on(Control::new(provider, None).run())
                })
            }
            Source::Replay(_) | Source::Silent => Ok(()),
        }
    }

    /// Whether the provider has refused a temperature, so that none is sent.
    pub fn omits_temperature(&self) -> bool {
        let Source::Live(provider) = &self.source else { return false };
        [false, true].into_iter().any(|has_tools| provider.dialect(has_tools).omits_temperature)
    }

    /// One chat request of joust's own, with the retries and the blame that an agent's would get.
    pub fn ask(&self, request: &Value, purse: Option<Arc<Purse>>) -> Result<Exchange> {
        let limits = Limits { calls: 1, output_tokens: self.model.max_tokens, ..Limits::default() };
        let line = self.open_with(&limits, purse);
        let asked = line.ask(request);
        let mut transcript = line.close();
        if let Some(Trouble::Outage(error)) = transcript.trouble {
            return Err(error);
        }
        asked.map(|_| transcript.exchanges.pop().expect("a call without an outage is charged"))
    }

    /// A line with its own budget of `limits.calls` and `limits.output_tokens`.
    pub fn open(&self, limits: &Limits) -> Line {
        self.open_with(limits, None)
    }

    /// A line whose calls are also paid from `purse`. A replay costs nothing.
    pub fn open_with(&self, limits: &Limits, purse: Option<Arc<Purse>>) -> Line {
        let backend = match &self.source {
            Source::Live(provider) => Backend::Live(
                Control::new(provider.clone(), purse.clone()).into(),
                provider
                    .painter()
                    .map(|painter| Control::new(painter.into(), purse.clone()).into()),
            ),
            Source::Replay(recording) => Backend::Replay(Player::new(recording.clone())),
            Source::Silent => Backend::Silent,
        };
        let account = Account::new(limits, purse, self.seat.clone()).into();
        Line::new(
            Routes { model: self.model.clone(), account, backend, seed: self.seed },
            self.runtime.clone(),
        )
    }
}
