//! Takes signed webhooks. One only wakes the bot, so it does not matter if they are lost, repeated
//! or out of order, and nothing in its body is read.

use std::net::SocketAddr;
use std::sync::mpsc::SyncSender;
use std::time::Duration;

use axum::Router;
use axum::body::to_bytes;
use axum::extract::{Request, State};
use axum::http::{Method, StatusCode};
use joust_core::{Error, Result};
use joust_http::{Bounds, Server};
use ring::hmac;
use tower_http::timeout::TimeoutLayer;

/// GitHub sends none larger.
const MOST_BYTES: usize = 25 << 20;
/// With the size, this bounds what strangers can make it hold.
const CONNECTIONS: usize = 8;
const PATIENCE: Duration = Duration::from_secs(10);

pub fn listen(address: SocketAddr, variable: &str, wake: SyncSender<()>) -> Result<SocketAddr> {
    let secret = std::env::var(variable).ok().filter(|secret| !secret.trim().is_empty());
    let unset = || {
        Error::input(
            "`bot.listen` needs the webhook's secret",
            "export it under the name in `bot.webhook_secret_env`, by default JOUST_WEBHOOK_SECRET",
        )
    };
    let key = hmac::Key::new(hmac::HMAC_SHA256, secret.ok_or_else(unset)?.trim().as_bytes());
    let listener = joust_http::listen(address, address, "change `bot.listen`")?;
    let address = listener.local_addr()?;
    let app = Router::new()
        .fallback(receive)
        .layer(TimeoutLayer::with_status_code(StatusCode::REQUEST_TIMEOUT, PATIENCE))
        .with_state((key, wake));
    let bounds = Bounds { connections: CONNECTIONS, patience: Some(PATIENCE), ..Bounds::default() };
    std::thread::spawn(move || Server::new(bounds).run(listener, app, 1));
    Ok(address)
}

async fn receive(
    State((key, wake)): State<(hmac::Key, SyncSender<()>)>,
    request: Request,
) -> StatusCode {
    let header = request
        .headers()
        .get("x-hub-signature-256")
        .and_then(|value| value.as_bytes().strip_prefix(b"sha256="));
    let Some(signature) = header
        .and_then(|digits| hex::decode(digits).ok())
        .filter(|_| request.method() == Method::POST)
    else {
        return StatusCode::UNAUTHORIZED;
    };
    let Ok(body) = to_bytes(request.into_body(), MOST_BYTES).await else {
        return StatusCode::PAYLOAD_TOO_LARGE;
    };
    if hmac::verify(&key, &body, &signature).is_err() {
        return StatusCode::UNAUTHORIZED;
    }
    let _ = wake.try_send(());
    StatusCode::ACCEPTED
}
