//! The room's routes, which bound what a stranger can make it hold.

use std::convert::Infallible;
use std::net::TcpListener;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::{Body, Bytes, HttpBody};
use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use joust_core::Result;
use joust_http::{Bounds, Server};
use serde_json::json;
use tokio::sync::Semaphore;
use tokio::task::spawn_blocking;
use tokio::time::timeout;

use super::Room;
use super::routes::{Outcome, Refusal, bad};
use crate::original;
use crate::wire::{self, Ticket};

const CONNECTIONS: usize = 512;
const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Clone)]
struct ServerState {
    room: Arc<Room>,
    /// One for each trial that may run.
    places: Arc<Semaphore>,
}

impl Room {
    /// Runs until the process is stopped.
    pub fn serve(self, listener: TcpListener, jobs: usize) -> Result<Infallible> {
        let unknown = async |State(shared): State<ServerState>| {
            shared.respond(Err(Refusal::Said(404, "there is no such route".to_owned())))
        };
        let app = Router::new()
            .route("/health", get(health))
            .route("/pubkey", get(public_key))
            .route(original::ROUTE, post(run))
            .route(wire::ROUTE, post(solve))
            .fallback(unknown)
            .method_not_allowed_fallback(unknown)
            .with_state(ServerState { room: self.into(), places: Semaphore::new(jobs).into() });
        let bounds =
            Bounds { connections: CONNECTIONS, patience: Some(PATIENCE), ..Bounds::default() };
        Server::new(bounds).run(listener, app, CONNECTIONS)
    }
}

async fn health(State(shared): State<ServerState>) -> Response {
    shared.respond(Ok(json!({ "ok": true }).to_string()))
}

async fn public_key(State(shared): State<ServerState>) -> Response {
    shared.respond(shared.blocking(Room::public_key).await)
}

async fn run(State(shared): State<ServerState>, headers: HeaderMap, body: Body) -> Response {
    let outcome = async {
        let body = read(body, original::MOST_REQUEST_BYTES).await?;
        let signature = header(&headers, shared.room.labels.signature_header);
        let request: original::Request = shared.room.authenticate(&body, signature)?;
        let request = shared.blocking(|room| room.admit(&request.window).map(|()| request)).await?;
        let place = shared.places.clone().acquire_owned().await;
        shared.blocking(move |room| room.run(&request).inspect(|_| drop(place))).await
    };
    shared.respond(outcome.await)
}

async fn solve(State(shared): State<ServerState>, headers: HeaderMap, body: Body) -> Response {
    let outcome = async {
        let signature = header(&headers, shared.room.labels.signature_header);
        let ticket: Ticket = shared.room.authenticate(header(&headers, wire::TICKET), signature)?;
        let ticket = shared.blocking(|room| room.admit(&ticket.window).map(|()| ticket)).await?;
        let place = shared.places.clone().acquire_owned().await;
        let body = read(body, wire::MOST_REQUEST_BYTES).await?;
        // The place goes with the work, which outlives a caller that hangs up.
        shared.blocking(move |room| room.solve(&ticket, &body).inspect(|_| drop(place))).await
    };
    shared.respond(outcome.await)
}

impl ServerState {
    fn respond(&self, outcome: Outcome) -> Response {
        let (status, body) = match outcome {
            Ok(body) => (200, body),
            Err(Refusal::Said(status, why)) => (status, json!({ "error": why }).to_string()),
            Err(Refusal::Failed(cause)) => {
                self.room.solver.log(&cause);
                let body = json!({ "error": "the room failed", "error_kind": "infrastructure" });
                (500, body.to_string())
            }
        };
        let status = StatusCode::from_u16(status).expect("the room's statuses are valid");
        (status, [(CONTENT_TYPE, "application/json")], body).into_response()
    }

    async fn blocking<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Room) -> Outcome<T> + Send + 'static,
    ) -> Outcome<T> {
        let room = self.room.clone();
        let ended = spawn_blocking(move || work(&room)).await;
        ended.unwrap_or_else(|_| Err(Refusal::Failed("joust has a bug".to_owned())))
    }
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> &'a [u8] {
    headers.get(name).map_or(&[], |value| value.as_bytes())
}

async fn read(body: Body, most: usize) -> Outcome<Bytes> {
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
