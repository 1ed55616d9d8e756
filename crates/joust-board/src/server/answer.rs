//! Works a reply out once, and gives it to all who ask until the ledger moves.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bytes::Bytes;
use tokio::sync::watch;
use tokio::task::spawn_blocking;

use super::guard::Guard;
use super::metrics::Metrics;
use crate::ask::Request;
use crate::board::Board;
use crate::cache::CachedReply;
use crate::known::Snapshot;
use crate::reply::{Refusal, Reply};
use crate::{api, pages, routing};

const METRICS: &str = "/metrics";

pub struct ServerState {
    pub board: Board,
    pub guard: Guard,
    pub metrics: Metrics,
    pub streams: Streams,
}

/// By their targets.
#[derive(Default)]
pub struct Streams(Mutex<HashMap<String, watch::Sender<Bytes>>>);

impl Streams {
    pub fn lock(&self) -> MutexGuard<'_, HashMap<String, watch::Sender<Bytes>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn viewers(&self) -> usize {
        self.lock().values().map(watch::Sender::receiver_count).sum()
    }
}

pub fn refused(
    Refusal { status, message, mut headers }: Refusal,
    retry_after: Option<u64>,
) -> Reply {
    headers.extend(retry_after.map(|seconds| ("retry-after", seconds.to_string())));
    headers.extend((status == 401).then(|| ("www-authenticate", "Bearer".to_owned())));
    Reply { status, headers, ..Reply::json(&api::Error { error: message, retry_after }) }
}

impl ServerState {
    pub fn new(board: Board) -> Self {
        Self {
            board,
            guard: Guard::default(),
            metrics: Metrics::default(),
            streams: Streams::default(),
        }
    }

    /// `is_stable` is its route's.
    pub async fn answer(
        self: &Arc<Self>,
        request: Request,
        is_stable: bool,
        gzip: bool,
    ) -> Arc<CachedReply> {
        let key = (is_stable && request.holder.is_none()).then(|| (request.target.clone(), gzip));
        let fresh = self.board.follower.fresh().ok().flatten();
        let known = fresh.as_ref().zip(key.as_ref());
        if let Some(ready) = known.and_then(|(snapshot, key)| snapshot.cache.get(key)) {
            return ready;
        }
        let shared = self.clone();
        let work = move || {
            let snapshot = fresh.map_or_else(|| shared.board.follower.current(), Ok)?;
            // Viewers of a live round all ask at once, and the first has done the work.
            if let Some(ready) = key.as_ref().and_then(|key| snapshot.cache.get(key)) {
                return Ok(ready);
            }
            let ready = Arc::new(CachedReply::new(shared.reply(&snapshot, &request), gzip));
            if let Some(key) = key.filter(|_| ready.status == 200) {
                snapshot.cache.keep(key, ready.clone());
            }
            Ok(ready)
        };
        let panicked = |_| Err(Refusal::new(500, "the board failed; its log says why"));
        let answer = spawn_blocking(work).await.unwrap_or_else(panicked);
        answer.unwrap_or_else(|refusal| Arc::new(CachedReply::new(refused(refusal, None), gzip)))
    }

    fn reply(&self, snapshot: &Snapshot, request: &Request) -> Reply {
        if request.target.split('?').next() == Some(METRICS) {
            return Reply::new(
                joust_http::OPEN_METRICS,
                self.metrics.text(snapshot, self.streams.viewers()),
            );
        }
        let ask = || self.board.ask(snapshot, request);
        let found = routing::find(&self.board.routes, request);
        found.and_then(|found| found.answer(ask())).unwrap_or_else(|refusal| {
            if request.target.starts_with("/api") || refusal.status == 405 {
                refused(refusal, None)
            } else {
                pages::refused(&ask(), &refusal)
            }
        })
    }
}
