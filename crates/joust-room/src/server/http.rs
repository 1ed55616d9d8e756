//! Accepts connections, and bounds what a stranger can make the room hold.

use std::{convert::Infallible, net::TcpListener, sync::Arc, time::Duration};

use bytes::Bytes;
use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use hyper::{
    Method, Request, Response,
    body::{Body, Incoming},
    header::CONTENT_TYPE,
    server::conn::http1,
    service::service_fn,
};
use hyper_util::rt::{TokioIo, TokioTimer};
use joust_core::Result;
use serde_json::json;
use tokio::{sync::Semaphore, task::spawn_blocking, time::timeout};

use super::{
    Room,
    routes::{Outcome, Refusal, bad},
};
use crate::{
    original,
    signing::SIGNATURE,
    wire::{self, Ticket},
};

const CONNECTIONS: usize = 512;
const MOST_HEAD_BYTES: usize = 16 << 10;
const PATIENCE: Duration = Duration::from_secs(30);

struct Server {
    room: Room,
    /// One for each trial that may run.
    places: Semaphore,
}

impl Room {
    /// Runs until the process is stopped.
    pub fn serve(self, listener: TcpListener, jobs: usize) -> Result<Infallible> {
        listener.set_nonblocking(true)?;
        let server = &*Box::leak(Box::new(Server { room: self, places: Semaphore::new(jobs) }));
        let connections = Arc::new(Semaphore::new(CONNECTIONS));
        tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
            let listener = tokio::net::TcpListener::from_std(listener)?;
            loop {
                let connection = connections.clone().acquire_owned().await;
                let Ok((stream, _)) = listener.accept().await else {
                    tokio::time::sleep(Duration::from_millis(50)).await;
                    continue;
                };
                let _ = stream.set_nodelay(true);
                tokio::spawn(async move {
                    let service = service_fn(|request| server.respond(request));
                    let mut http = http1::Builder::new();
                    http.timer(TokioTimer::new())
                        .header_read_timeout(PATIENCE)
                        .max_buf_size(MOST_HEAD_BYTES);
                    let _ = http.serve_connection(TokioIo::new(stream), service).await;
                    drop(connection);
                });
            }
        })
    }
}

impl Server {
    async fn respond(
        &'static self,
        request: Request<Incoming>,
    ) -> hyper::http::Result<Response<Full<Bytes>>> {
        let (status, body) = match self.route(request).await {
            Ok(body) => (200, body),
            Err(Refusal::Said(status, why)) => (status, json!({ "error": why }).to_string()),
            Err(Refusal::Failed(cause)) => {
                self.room.solver.log(&cause);
                (
                    500,
                    json!({ "error": "the room failed", "error_kind": "infrastructure" })
                        .to_string(),
                )
            }
        };
        Response::builder()
            .status(status)
            .header(CONTENT_TYPE, "application/json")
            .body(body.into())
    }

    async fn route(&'static self, request: Request<Incoming>) -> Outcome {
        let (room, (head, body)) = (&self.room, request.into_parts());
        let header = |name| head.headers.get(name).map_or(&[][..], |value| value.as_bytes());
        match (&head.method, head.uri.path()) {
            (&Method::GET, "/health") => Ok(json!({ "ok": true }).to_string()),
            (&Method::GET, "/pubkey") => blocking(|| room.public_key()).await,
            (&Method::POST, original::ROUTE) => {
                let body = read(body, original::MOST_REQUEST_BYTES).await?;
                let request: original::Request = room.authenticate(&body, header(SIGNATURE))?;
                let request =
                    blocking(move || room.admit(&request.window).map(|()| request)).await?;
                let place = self.places.acquire().await;
                blocking(move || room.run(&request).inspect(|_| drop(place))).await
            }
            (&Method::POST, wire::ROUTE) => {
                let ticket: Ticket = room.authenticate(header(wire::TICKET), header(SIGNATURE))?;
                let ticket = blocking(move || room.admit(&ticket.window).map(|()| ticket)).await?;
                let place = self.places.acquire().await;
                let body = read(body, wire::MOST_REQUEST_BYTES).await?;
                // The place goes with the work, which outlives a caller that hangs up.
                blocking(move || room.solve(&ticket, &body).inspect(|_| drop(place))).await
            }
            _ => Err(Refusal::Said(404, "there is no such route".to_owned())),
        }
    }
}

async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Outcome<T> + Send + 'static,
) -> Outcome<T> {
    spawn_blocking(work)
        .await
        .unwrap_or_else(|_| Err(Refusal::Failed("joust has a bug".to_owned())))
}

async fn read(body: Incoming, most: usize) -> Outcome<Bytes> {
    let large = || Refusal::Said(413, format!("the request is over {} MiB", most >> 20));
    let stated = body.size_hint().lower();
    if stated > most as u64 {
        return Err(large());
    }
    let patience = PATIENCE + Duration::from_secs(stated >> 18);
    match timeout(patience, Limited::new(body, most).collect()).await {
        Ok(Ok(body)) => Ok(body.to_bytes()),
        Ok(Err(error)) if error.is::<LengthLimitError>() => Err(large()),
        _ => Err(bad("the request was cut short")),
    }
}
