//! Counts events, and serves the counts.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use axum::Router;
use axum::http::header::CONTENT_TYPE;
use joust_core::Result;
use joust_http::{Bounds, Server};
use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::registry::Registry;
use tracing::{Event, Subscriber};
use tracing_subscriber::Layer;
use tracing_subscriber::layer::Context;

use super::fields;

/// Fields with few values, which become labels.
const LABELS: [&str; 3] = ["lane", "kind", "outcome"];
/// Fields that are added up.
const SUMS: [&str; 5] = ["seconds", "calls", "input_tokens", "output_tokens", "usd"];

type Labels = Vec<(&'static str, String)>;

#[derive(Clone, Default)]
pub struct Counters(Arc<Mutex<CounterRegistry>>);

/// A counter is registered when its event first comes.
#[derive(Default)]
struct CounterRegistry {
    registry: Registry,
    by_name: HashMap<String, Family<Labels, Counter<f64, AtomicU64>>>,
}

impl Counters {
    fn lock(&self) -> MutexGuard<'_, CounterRegistry> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn add(&self, name: String, help: &str, labels: &Labels, amount: f64) {
        let CounterRegistry { registry, by_name } = &mut *self.lock();
        let family = by_name.entry(name).or_insert_with_key(|name| {
            let family = Family::default();
            registry.register(name, help, family.clone());
            family
        });
        family.get_or_create(labels).inc_by(amount);
    }

    pub fn serve(self, address: SocketAddr) -> Result<()> {
        let listener =
            joust_http::listen(address, address, "choose another address for --metrics")?;
        tracing::info!(name: "listening", metrics = format!("http://{}/metrics", listener.local_addr()?));
        let page = async move || {
            let mut text = String::new();
            encode(&mut text, &self.lock().registry).expect("a string takes any text");
            ([(CONTENT_TYPE, joust_http::OPEN_METRICS)], text)
        };
        let app = Router::new().fallback(page);
        std::thread::spawn(move || Server::new(Bounds::default()).run(listener, app, 1));
        Ok(())
    }
}

impl<S: Subscriber> Layer<S> for Counters {
    fn on_event(&self, event: &Event, _: Context<S>) {
        let name = event.metadata().name();
        let fields = fields::of(event);
        let label = |key: &'static str| Some((key, fields.get(key)?.as_str()?.to_owned()));
        let labels = LABELS.into_iter().filter_map(label).collect();
        self.add(format!("joust_{name}"), "How often the event has come", &labels, 1.0);
        for sum in SUMS {
            if let Some(amount) = fields.get(sum).and_then(|amount| amount.as_f64()) {
                self.add(
                    format!("joust_{name}_{sum}"),
                    "The sum over those events",
                    &labels,
                    amount,
                );
            }
        }
    }
}
