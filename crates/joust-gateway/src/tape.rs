//! One response of the provider's, as it came, which each agent that shares it hears at that pace.

use std::io;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use axum::http::{self, HeaderMap, StatusCode};
use bytes::Bytes;
use futures_util::stream;
use reqwest::{Body, RequestBuilder, Response};
use tokio::sync::watch;
use tokio::time::{sleep_until, timeout};

use crate::bounds;
use crate::fault::Fault;

#[derive(Default)]
pub struct Tape(watch::Sender<Recording>);

#[derive(Default)]
struct Recording {
    is_sent: bool,
    is_spoiled: bool,
    /// Each with how long after the request it came.
    parts: Vec<(Duration, Part)>,
}

#[derive(Clone)]
enum Part {
    Head(StatusCode, HeaderMap),
    Chunk(Bytes),
    End,
    Broken { what: String, may_be_billed: bool },
}

/// An agent's part in one attempt: it has the request sent, or only hears the response.
pub struct Role {
    tape: Arc<Tape>,
    pub is_leading: bool,
}

impl Tape {
    pub fn is_spoiled(&self) -> bool {
        self.0.borrow().is_spoiled
    }

    /// The part at `index`, once it is due to one who asked at `began`.
    async fn part(&self, index: usize, began: Instant) -> Part {
        let mut changes = self.0.subscribe();
        let recording = changes.wait_for(|recording| recording.parts.len() > index).await;
        let (after, part) =
            recording.map(|recording| recording.parts[index].clone()).expect("it has a sender");
        if began.elapsed() < after {
            sleep_until((began + after).into()).await;
        }
        part
    }
}

impl Role {
    pub fn leading(tape: Arc<Tape>) -> Self {
        Self { tape, is_leading: true }
    }

    pub fn following(tape: Arc<Tape>) -> Self {
        Self { tape, is_leading: false }
    }

    /// Waits for the leader's turn at the provider. False if it gave up before that.
    pub async fn is_sent(&self) -> bool {
        let mut changes = self.tape.0.subscribe();
        changes.wait_for(|it| it.is_sent || it.is_spoiled).await.is_ok_and(|it| it.is_sent)
    }

    /// Those who come later ask afresh.
    pub fn spoil(&self) {
        self.tape.0.send_modify(|recording| recording.is_spoiled = true);
    }

    /// `patience` is the longest that the provider may be silent.
    pub async fn response(
        &self,
        request: RequestBuilder,
        patience: Duration,
    ) -> Result<Response, Fault> {
        let began = Instant::now();
        if self.is_leading {
            self.tape.0.send_modify(|recording| recording.is_sent = true);
            tokio::spawn(record(Arc::downgrade(&self.tape), request, began, patience));
        }
        let (status, headers) = match self.tape.part(0, began).await {
            Part::Head(status, headers) => (status, headers),
            Part::Broken { what, may_be_billed } => {
                return Err(Fault { may_be_billed, ..Fault::transient(what) });
            }
            Part::Chunk(_) | Part::End => unreachable!("a response begins with its head"),
        };
        let chunks = stream::try_unfold((self.tape.clone(), 1), move |(tape, index)| async move {
            match tape.part(index, began).await {
                Part::Chunk(chunk) => Ok(Some((chunk, (tape, index + 1)))),
                Part::Broken { what, .. } => Err(io::Error::other(what)),
                Part::Head(..) | Part::End => Ok(None),
            }
        });
        let mut response = http::Response::new(Body::wrap_stream(chunks));
        *response.status_mut() = status;
        *response.headers_mut() = headers;
        Ok(response.into())
    }
}

impl Drop for Role {
    fn drop(&mut self) {
        if self.is_leading && !self.tape.0.borrow().is_sent {
            self.spoil();
        }
    }
}

/// Stops early only once nobody could want the tape.
async fn record(tape: Weak<Tape>, request: RequestBuilder, began: Instant, patience: Duration) {
    let add = |part: Part| {
        let tape = tape.upgrade()?;
        tape.0.send_modify(|recording| {
            recording.is_spoiled |= matches!(part, Part::Broken { .. });
            recording.parts.push((began.elapsed(), part));
        });
        Some(())
    };
    let silent = |_| Fault::silence(patience);
    let read = async {
        let mut response =
            timeout(patience, request.send()).await.map_err(silent)?.map_err(Fault::connection)?;
        let mut is_wanted =
            add(Part::Head(response.status(), response.headers().clone())).is_some();
        let mut size = 0;
        while is_wanted
            && let Some(chunk) = timeout(patience, response.chunk())
                .await
                .map_err(silent)?
                .map_err(Fault::connection)?
        {
            size += chunk.len();
            // A slice would keep the connection's whole buffer alive.
            is_wanted = add(Part::Chunk(Bytes::copy_from_slice(&chunk))).is_some();
            if size > bounds::REPLY_BYTES {
                return Err(Fault::too_large());
            }
        }
        Ok(Part::End)
    };
    add(read
        .await
        .unwrap_or_else(|Fault { what, may_be_billed, .. }| Part::Broken { what, may_be_billed }));
}
