//! Server-sent events. Each stream is worked out once, however many watch it.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http_body_util::Channel;
use tokio::sync::watch;
use tokio::time;

use crate::ask::Request;
use crate::cache::CachedReply;
use crate::server::answer::ServerState;

const LOOK_EVERY: Duration = Duration::from_millis(250);
/// Keeps proxies from closing a quiet stream, and finds viewers that have gone.
const HEARTBEAT: Duration = Duration::from_secs(15);

/// Compact JSON has no line end in it, so it is one `data` line.
fn event(ready: &CachedReply) -> Bytes {
    [b"data: ", &*ready.body, b"\n\n"].concat().into()
}

impl ServerState {
    /// `target` is spelled in one way for each stream, and `first` is its present state.
    pub(super) fn watch(
        self: &Arc<Self>,
        target: String,
        first: &Arc<CachedReply>,
    ) -> Channel<Bytes> {
        let mut streams = self.streams.lock();
        let stream = streams.entry(target.clone()).or_insert_with(|| {
            let stream = watch::Sender::new(event(first));
            tokio::spawn(self.clone().follow(target, stream.clone()));
            stream
        });
        let mut changes = stream.subscribe();
        let (mut viewer, body) = Channel::new(1);
        tokio::spawn(async move {
            let mut next = changes.borrow_and_update().clone();
            // A slow viewer skips to the latest state, so nothing piles up for it.
            while viewer.send_data(next).await.is_ok() {
                next = match time::timeout(HEARTBEAT, changes.changed()).await {
                    Ok(Ok(())) => changes.borrow_and_update().clone(),
                    Ok(Err(_)) => break,
                    Err(_) => Bytes::from_static(b"event: heartbeat\ndata: 1\n\n"),
                };
            }
        });
        body
    }

    async fn follow(self: Arc<Self>, target: String, stream: watch::Sender<Bytes>) {
        loop {
            time::sleep(LOOK_EVERY).await;
            // The server has one thread, so nobody joins between this look and the removal.
            if stream.is_closed() {
                self.streams.lock().remove(&target);
                return;
            }
            let request = Request { target: target.clone(), ..Request::default() };
            let ready = self.answer(request, true, false).await;
            let next = event(&ready);
            stream.send_if_modified(|last| {
                ready.status == 200 && std::mem::replace(last, next.clone()) != next
            });
        }
    }
}
