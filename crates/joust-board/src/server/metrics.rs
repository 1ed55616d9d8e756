//! `/metrics`, in Prometheus's text format. Labels are routes and lane names, which need no escaping.

use std::{
    collections::BTreeMap,
    sync::{Mutex, PoisonError},
    time::Duration,
};

use crate::known::{Known, Snapshot};

/// How many requests, and their seconds in all.
type Tally = (u64, f64);

/// For each route and status.
#[derive(Default)]
pub struct Metrics(Mutex<BTreeMap<(&'static str, u16), Tally>>);

impl Metrics {
    pub fn count(&self, route: &'static str, status: u16, took: Duration) {
        let mut all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let (count, seconds) = all.entry((route, status)).or_default();
        (*count, *seconds) = (*count + 1, *seconds + took.as_secs_f64());
    }

    pub fn text(&self, snapshot: &Snapshot, viewers: usize) -> String {
        let family = |name: &str, kind: &str, help: &str| {
            format!("# HELP joust_{name} {help}\n# TYPE joust_{name} {kind}\n")
        };
        let mut text = family("board_request_seconds", "summary", "Time taken to answer requests.");
        for ((route, status), (count, seconds)) in
            &*self.0.lock().unwrap_or_else(PoisonError::into_inner)
        {
            let labels = format!(r#"{{route="{route}",status="{status}"}}"#);
            text += &format!(
                "joust_board_request_seconds_count{labels} {count}\njoust_board_request_seconds_sum{labels} {seconds}\n"
            );
        }
        text += &format!(
            "{}joust_board_viewers {viewers}\n",
            family("board_viewers", "gauge", "Open event streams.")
        );
        let mut gauge = |name: &str, help: &str, value: fn(&Known) -> usize| {
            text += &family(name, "gauge", help);
            text.extend(snapshot.lanes.iter().map(|known| {
                format!("joust_{name}{{lane=\"{}\"}} {}\n", known.lane.name, value(known))
            }));
        };
        gauge("problems", "Problems in the pool.", |known| known.pool.problems.len());
        gauge("open_entries", "Entries with no verdict yet.", |known| {
            known.history.state.entries.iter().filter(|it| it.status.is_open()).count()
        });
        gauge("rounds", "Rounds so far.", |known| known.history.rounds.len());
        gauge("round_open", "Whether a round is open.", |known| known.live.is_some().into());
        gauge("king_defenses", "Rounds that the king has held.", |known| {
            known.history.state.king().map_or(0, |king| king.defenses as usize)
        });
        text
    }
}
