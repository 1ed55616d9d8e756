//! Takes signed webhooks. One only wakes the bot, so it does not matter if they are lost, repeated
//! or out of order, and nothing in its body is read.

use std::{
    convert::Infallible,
    net::{SocketAddr, TcpListener},
    sync::{Arc, mpsc::SyncSender},
    time::Duration,
};

use bytes::Bytes;
use http_body_util::{BodyExt, Empty, Limited};
use hyper::{
    Method, Request, Response, StatusCode, body::Incoming, server::conn::http1, service::service_fn,
};
use hyper_util::rt::TokioIo;
use joust_core::{Error, Result};
use ring::hmac;
use tokio::sync::Semaphore;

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
    let listener = TcpListener::bind(address).map_err(|error| {
        Error::input(format!("cannot listen on {address}: {error}"), "change `bot.listen`")
    })?;
    listener.set_nonblocking(true)?;
    let (address, runtime) = (
        listener.local_addr()?,
        tokio::runtime::Builder::new_current_thread().enable_all().build()?,
    );
    let listener = runtime.block_on(async { tokio::net::TcpListener::from_std(listener) })?;
    let places = Arc::new(Semaphore::new(CONNECTIONS));
    let accept = async move {
        while let Ok(place) = places.clone().acquire_owned().await {
            let Ok((stream, _)) = listener.accept().await else { continue };
            let (key, wake) = (key.clone(), wake.clone());
            tokio::spawn(async move {
                let service = service_fn(|request| async {
                    let mut response = Response::new(Empty::<Bytes>::new());
                    *response.status_mut() = receive(request, &key, &wake).await;
                    Ok::<_, Infallible>(response)
                });
                let connection = http1::Builder::new()
                    .keep_alive(false)
                    .serve_connection(TokioIo::new(stream), service);
                let _ = tokio::time::timeout(PATIENCE, connection).await;
                drop(place);
            });
        }
    };
    std::thread::spawn(move || runtime.block_on(accept));
    Ok(address)
}

async fn receive(request: Request<Incoming>, key: &hmac::Key, wake: &SyncSender<()>) -> StatusCode {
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
    let Ok(body) = Limited::new(request.into_body(), MOST_BYTES).collect().await else {
        return StatusCode::PAYLOAD_TOO_LARGE;
    };
    if hmac::verify(key, &body.to_bytes(), &signature).is_err() {
        return StatusCode::UNAUTHORIZED;
    }
    let _ = wake.try_send(());
    StatusCode::ACCEPTED
}
