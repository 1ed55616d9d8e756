//! Serves an axum router to strangers.
//!
//! `axum::serve` has no limit on connections, on the size of a request's head, or on how slowly
//! either side may go, so this accepts connections itself.

use std::convert::Infallible;
use std::fmt::Display;
use std::net::{IpAddr, Ipv4Addr, ToSocketAddrs};
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::http::header::CONNECTION;
use axum::http::{HeaderValue, Request};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use joust_core::{Error, Result};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;
use tokio::sync::Semaphore;
use tokio::task::JoinSet;
use tokio_io_timeout::TimeoutStream;
use tower_service::Service;

use crate::households::Households;

/// What callers can make a server hold.
#[derive(Clone, Copy)]
pub struct Bounds {
    /// Those beyond it wait in the kernel's backlog.
    pub connections: usize,
    pub connections_per_household: u32,
    pub head_bytes: usize,
    /// For a request's head to arrive, and for a reader to take the next part of a reply.
    pub patience: Option<Duration>,
}

impl Default for Bounds {
    fn default() -> Self {
        Self {
            connections: 8,
            connections_per_household: u32::MAX,
            head_bytes: 16 << 10,
            patience: Some(Duration::from_secs(10)),
        }
    }
}

/// The caller's address, which each request has among its extensions.
#[derive(Clone, Copy)]
pub struct Peer(pub IpAddr);

/// Clones share their bounds.
#[derive(Clone)]
pub struct Server {
    bounds: Bounds,
    places: Arc<Semaphore>,
    households: Households,
}

/// `shown` is the address as the user gave it.
pub fn listen(
    address: impl ToSocketAddrs,
    shown: impl Display,
    fix: &str,
) -> Result<std::net::TcpListener> {
    std::net::TcpListener::bind(address)
        .map_err(|error| Error::input(format!("cannot listen on {shown}: {error}"), fix))
}

impl Server {
    pub fn new(bounds: Bounds) -> Self {
        Self {
            bounds,
            places: Semaphore::new(bounds.connections).into(),
            households: Households::default(),
        }
    }

    /// Serves on this thread until the process is stopped. Blocking work gets so many `threads`.
    pub fn run(
        self,
        listener: std::net::TcpListener,
        app: Router,
        threads: usize,
    ) -> Result<Infallible> {
        listener.set_nonblocking(true)?;
        let mut runtime = tokio::runtime::Builder::new_current_thread();
        let runtime = runtime.max_blocking_threads(threads).enable_all().build()?;
        runtime.block_on(async { Ok(self.accept(TcpListener::from_std(listener)?, app).await) })
    }

    /// Dropping it ends the connections that it has accepted.
    pub async fn accept(self, listener: TcpListener, app: Router) -> Infallible {
        let mut connections = JoinSet::new();
        loop {
            let place = self.places.clone().acquire_owned().await;
            let Ok((stream, peer)) = listener.accept().await else {
                // Out of file descriptors, most likely. Trying again at once would spin.
                tokio::time::sleep(Duration::from_millis(50)).await;
                continue;
            };
            while connections.try_join_next().is_some() {}
            let peer = peer.ip().to_canonical();
            let Some(counted) = self.households.admit(peer, self.bounds.connections_per_household)
            else {
                continue;
            };
            let _ = stream.set_nodelay(true);
            let conversation = self.clone().converse(stream, Peer(peer), app.clone());
            connections.spawn(async move {
                conversation.await;
                drop((place, counted));
            });
        }
    }

    /// One connection from this machine, which was accepted elsewhere.
    pub async fn answer(self, stream: impl AsyncRead + AsyncWrite + Send + 'static, app: Router) {
        let _place = self.places.clone().acquire_owned().await;
        self.converse(stream, Peer(Ipv4Addr::LOCALHOST.into()), app).await;
    }

    async fn converse(
        self,
        stream: impl AsyncRead + AsyncWrite + Send + 'static,
        peer: Peer,
        app: Router,
    ) {
        let Self { bounds, places, .. } = &self;
        let service = service_fn(|mut request: Request<Incoming>| {
            request.extensions_mut().insert(peer);
            let response = app.clone().call(request);
            async {
                let mut response = response.await?;
                // Idle connections must not keep out those that wait for a place.
                if places.available_permits() < bounds.connections / 4 {
                    response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
                }
                Ok::<_, Infallible>(response)
            }
        });
        let mut stream = TimeoutStream::new(stream);
        stream.set_write_timeout(bounds.patience);
        let mut http = http1::Builder::new();
        http.timer(TokioTimer::new())
            .header_read_timeout(bounds.patience)
            .max_header_size(bounds.head_bytes);
        // A connection that breaks is its caller's affair.
        let _ = http.serve_connection(TokioIo::new(Box::pin(stream)), service).await;
    }
}
