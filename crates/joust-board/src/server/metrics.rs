//! `/metrics`, for Prometheus.

use std::time::Duration;

use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::Registry;

use crate::known::{LaneSnapshot, Snapshot};

type Labels = [(&'static str, String); 2];

/// For each route and status.
pub struct Metrics(Family<Labels, Histogram, fn() -> Histogram>);

impl Default for Metrics {
    fn default() -> Self {
        Self(Family::new_with_constructor(|| Histogram::new([0.001, 0.01, 0.1, 1.0])))
    }
}

impl Metrics {
    pub fn count(&self, route: &str, status: u16, took: Duration) {
        let labels = [("route", route.to_owned()), ("status", status.to_string())];
        self.0.get_or_create(&labels).observe(took.as_secs_f64());
    }

    pub fn text(&self, snapshot: &Snapshot, viewers: usize) -> String {
        let mut registry = Registry::with_prefix("joust");
        registry.register("board_request_seconds", "Time taken to answer requests", self.0.clone());
        let streams = Gauge::<i64>::default();
        streams.set(viewers as i64);
        registry.register("board_viewers", "Open event streams", streams);
        let mut gauge = |name: &str, help: &str, value: fn(&LaneSnapshot) -> usize| {
            let lanes = Family::<[(&str, String); 1], Gauge>::default();
            for known in &snapshot.lanes {
                lanes
                    .get_or_create(&[("lane", known.lane.name.to_string())])
                    .set(value(known) as i64);
            }
            registry.register(name, help, lanes);
        };
        gauge("problems", "Problems in the pool", |known| known.pool.problems.len());
        gauge("open_entries", "Entries with no verdict yet", |known| {
            known.history.state.entries.iter().filter(|it| it.status.is_open()).count()
        });
        gauge("rounds", "Rounds so far", |known| known.history.rounds.len());
        gauge("round_open", "Whether a round is open", |known| known.live.is_some().into());
        gauge("king_defenses", "Rounds that the king has held", |known| {
            known.history.state.king().map_or(0, |king| king.defenses as usize)
        });
        let mut text = String::new();
        encode(&mut text, &registry).expect("a string takes any write");
        text
    }
}
