//! Logs and Prometheus metrics. Both come from the same events.

mod fields;
mod logs;
mod metrics;

use std::net::SocketAddr;
use std::sync::OnceLock;

use joust_core::Result;
use tracing::level_filters::LevelFilter;
use tracing::{Level, Metadata};
use tracing_subscriber::filter::filter_fn;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;

use self::logs::Logs;
use self::metrics::Counters;

static LOGS: OnceLock<Level> = OnceLock::new();

/// Whether standard error is JSON lines.
pub fn is_logging() -> bool {
    LOGS.get().is_some()
}

/// An empty variable is as good as none.
pub fn level(text: &str) -> Result<LevelFilter, &'static str> {
    let text = Some(text.trim()).filter(|text| !text.is_empty()).unwrap_or("off");
    text.parse().map_err(|_| "choose from error, warn, info and off")
}

pub fn start(log: Option<LevelFilter>, metrics: Option<SocketAddr>) -> Result<()> {
    let level = log.and_then(LevelFilter::into_level);
    level.inspect(|level| _ = LOGS.set(*level));
    let counters = metrics.map(|_| Counters::default());
    // A library's events may quote a credential.
    let is_own =
        |metadata: &Metadata| metadata.is_event() && metadata.target().starts_with("joust");
    tracing_subscriber::registry()
        .with(filter_fn(is_own))
        .with(Logs(level))
        .with(counters.clone())
        .init();
    counters.zip(metrics).map_or(Ok(()), |(counters, address)| counters.serve(address))
}
