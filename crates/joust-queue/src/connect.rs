//! The connection, and the streams on it.

use std::env;
use std::fmt::Display;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use async_nats::jetstream::consumer::{PullConsumer, pull};
use async_nats::jetstream::object_store::{self, ObjectStore};
use async_nats::jetstream::stream::{self, RetentionPolicy, Stream};
use async_nats::jetstream::{self};
use async_nats::{ConnectOptions, ServerAddr};
use joust_core::settings::in_range;
use joust_core::{Error, Result, text};
use serde::Deserialize;
use tokio::runtime::Runtime;
use tokio::sync::Mutex;

use crate::wire::{self, Worker};

/// How long NATS keeps what nobody has come for.
const KEPT: Duration = Duration::from_secs(2 * 86_400);
/// Pulls that may wait at once, and jobs that may be out.
const MOST_PENDING: i64 = 100_000;
/// The wait before the queue is tried again.
pub(crate) const AFTER_TROUBLE: Duration = Duration::from_millis(500);

/// The `[queue]` table.
#[derive(Clone, Copy, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// A job goes to another worker after this long with no word from its own.
    pub ack_seconds: u64,
    /// A round pauses after this long without the queue or without a worker.
    pub wait_seconds: u64,
}

impl Default for Settings {
    fn default() -> Self {
        Self { ack_seconds: 30, wait_seconds: 60 }
    }
}

impl Settings {
    pub fn check(&self) -> Result<()> {
        in_range("queue.ack_seconds", self.ack_seconds, 1..=3600)?;
        in_range("queue.wait_seconds", self.wait_seconds, 1..=86_400)
    }
}

pub struct Queue {
    pub(crate) link: Link,
    pub(crate) runtime: Runtime,
    pub(crate) roll: Mutex<Option<(Instant, Vec<Worker>)>>,
    /// Once one job has waited in vain, the rest need not.
    pub(crate) given_up: OnceLock<Error>,
}

#[derive(Clone)]
pub(crate) struct Link {
    pub url: String,
    pub settings: Settings,
    pub client: async_nats::Client,
    pub context: jetstream::Context,
    pub jobs: Stream,
    pub results: Stream,
    pub objects: ObjectStore,
}

impl Queue {
    pub fn connect(url: &str, settings: Settings) -> Result<Self> {
        let is_bare =
            |address: &ServerAddr| !address.has_user_pass() && address.username().is_none();
        let addresses = url.split(',').map(|one| one.trim().parse().ok().filter(is_bare));
        // The address is not quoted, since a wrong one may hold a password.
        let addresses: Vec<ServerAddr> = addresses.collect::<Option<_>>().ok_or_else(|| {
            Error::input(
                "--queue is not a plain NATS address",
                "write it as nats://HOST:4222 or tls://HOST:4222, and give credentials in NATS_CREDS, or NATS_USER and NATS_PASSWORD",
            )
        })?;
        joust_http::client::install_cryptography();
        let mut runtime = tokio::runtime::Builder::new_multi_thread();
        let runtime = runtime.worker_threads(1).max_blocking_threads(4096).enable_all().build()?;
        let link = runtime.block_on(async {
            let client = options()
                .await?
                .connect(addresses)
                .await
                .map_err(|error| unreachable(url, error))?;
            Link::open(url, settings, client).await
        })?;
        Ok(Self { link, runtime, roll: Mutex::default(), given_up: OnceLock::new() })
    }
}

/// From the variables that NATS's own command line reads.
async fn options() -> Result<ConnectOptions> {
    let set = |name| env::var(name).ok().filter(|value| !value.is_empty());
    let mut options = ConnectOptions::new()
        .name("joust")
        .ping_interval(Duration::from_secs(2))
        .reconnect_delay_callback(|tries| Duration::from_millis(100 * tries.min(20) as u64))
        .event_callback(|event| async move { tracing::info!(name: "queue", what = %event) });
    if let Some(file) = set("NATS_CREDS") {
        options = options.credentials_file(file).await.map_err(|error| {
            Error::input(
                format!("NATS_CREDS cannot be used: {}", error.kind()),
                "set it to the path of a .creds file",
            )
        })?;
    }
    if let Some((user, password)) = set("NATS_USER").zip(set("NATS_PASSWORD")) {
        options = options.user_and_password(user, password);
    }
    if let Some(file) = set("NATS_CA") {
        options = options.add_root_certificates(file.into()).require_tls(true);
    }
    if let Some((certificate, key)) = set("NATS_CERT").zip(set("NATS_KEY")) {
        options = options.add_client_certificate(certificate.into(), key.into()).require_tls(true);
    }
    Ok(options)
}

fn unreachable(url: &str, cause: impl Display) -> Error {
    Error::machine(
        format!("the queue at {url} cannot be used: {}", text::one_line(&cause.to_string(), 300)),
        "check that nats-server runs there with -js, and check NATS_CREDS and NATS_CA; restart it if its disk has been full",
    )
}

impl Link {
    /// Makes the streams that are missing. One that the operator has made, say with replicas, stays.
    pub async fn open(url: &str, settings: Settings, client: async_nats::Client) -> Result<Self> {
        let context = jetstream::new(client.clone());
        let stream = async |name: &str, subjects: &str, retention| {
            let name = name.to_owned();
            let subjects = vec![subjects.to_owned()];
            let config =
                stream::Config { name, subjects, retention, max_age: KEPT, ..Default::default() };
            context.get_or_create_stream(config).await.map_err(|error| unreachable(url, error))
        };
        let jobs = stream(wire::JOBS, "joust.jobs.>", RetentionPolicy::WorkQueue).await?;
        let results = stream(wire::RESULTS, "joust.results.>", RetentionPolicy::Limits).await?;
        let objects = match context.get_object_store(wire::BUCKET).await {
            Ok(objects) => objects,
            Err(_) => {
                let config = object_store::Config {
                    bucket: wire::BUCKET.into(),
                    max_age: KEPT,
                    ..Default::default()
                };
                context
                    .create_object_store(config)
                    .await
                    .map_err(|error| unreachable(url, error))?
            }
        };
        Ok(Self { url: url.to_owned(), settings, client, context, jobs, results, objects })
    }

    /// For a server that has come back without its storage.
    pub async fn restore(&self) -> Result<()> {
        Self::open(&self.url, self.settings, self.client.clone()).await.map(drop)
    }

    /// The arena's settings `prevail` over a worker's, which has only the defaults.
    pub async fn consumer(&self, pack: &str, prevail: bool) -> Result<PullConsumer> {
        let name = wire::consumer(pack);
        let config = pull::Config {
            durable_name: Some(name.clone()),
            filter_subject: wire::job(pack, "*"),
            ack_wait: Duration::from_secs(self.settings.ack_seconds),
            max_waiting: MOST_PENDING,
            max_ack_pending: MOST_PENDING,
            ..Default::default()
        };
        match prevail {
            true => self.jobs.create_consumer(config).await,
            false => self.jobs.get_or_create_consumer(&name, config).await,
        }
        .map_err(|error| self.failed(error))
    }

    pub fn failed(&self, cause: impl Display) -> Error {
        unreachable(&self.url, cause)
    }
}
