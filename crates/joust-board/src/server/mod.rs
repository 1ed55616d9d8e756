//! Accepts connections, and speaks HTTP on them.

mod cache;
mod guard;
mod metrics;
mod respond;
mod stream;

use std::{convert::Infallible, net::TcpListener, sync::Arc, time::Duration};

use hyper::{server::conn::http1, service::service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use joust_core::Result;
use rustix::process::{Resource, getrlimit};
use tokio::sync::Semaphore;
use tokio_io_timeout::TimeoutStream;

pub use self::cache::Cache;
use self::{guard::Guard, metrics::Metrics, stream::Streams};
use crate::Board;

const MOST_CONNECTIONS: u64 = 10_000;
/// File descriptors that are kept for the ledger.
const SPARE_FILES: u64 = 64;
const MOST_HEAD_BYTES: usize = 16 << 10;
/// Pages that are worked out at once. It bounds memory, and leaves cores to a round.
const WORKERS: usize = 2;

struct Server {
    board: Board,
    guard: Guard,
    metrics: Metrics,
    streams: Streams,
}

/// Runs until the process is stopped.
pub fn serve(board: Board, listener: TcpListener) -> Result<Infallible> {
    let room = getrlimit(Resource::Nofile)
        .current
        .map_or(MOST_CONNECTIONS, |files| files.saturating_sub(SPARE_FILES));
    let places = Arc::new(Semaphore::new(room.clamp(1, MOST_CONNECTIONS) as usize));
    // The standard library's queue of 128 drops viewers that arrive together.
    rustix::net::listen(&listener, 4096).map_err(std::io::Error::from)?;
    listener.set_nonblocking(true)?;

    let server = Server {
        board,
        guard: Guard::default(),
        metrics: Metrics::default(),
        streams: Streams::default(),
    };
    let server: &'static Server = Box::leak(Box::new(server));
    std::thread::spawn(|| server.board.warm().map_err(crate::ask::Refusal::from).is_ok());
    let runtime = tokio::runtime::Builder::new_current_thread()
        .max_blocking_threads(WORKERS)
        .enable_all()
        .build()?;
    runtime.block_on(async {
        let listener = tokio::net::TcpListener::from_std(listener)?;
        loop {
            let place = places.clone().acquire_owned().await;
            match listener.accept().await {
                Ok((stream, peer)) => drop(tokio::spawn(async move {
                    server.converse(stream, peer.ip().to_canonical()).await;
                    drop(place);
                })),
                // Out of file descriptors, most likely. Trying again at once would spin.
                Err(_) => tokio::time::sleep(Duration::from_millis(50)).await,
            }
        }
    })
}

impl Server {
    fn patience(&self) -> Duration {
        Duration::from_secs(self.board.settings.timeout_seconds)
    }

    async fn converse(&'static self, stream: tokio::net::TcpStream, peer: std::net::IpAddr) {
        let Some(_seat) = self.guard.seat(peer) else { return };
        let _ = stream.set_nodelay(true);
        let mut stream = TimeoutStream::new(stream);
        stream.set_write_timeout(Some(self.patience()));
        let service =
            service_fn(
                |request| async move { Ok::<_, Infallible>(self.respond(request, peer).await) },
            );
        let mut http = http1::Builder::new();
        http.timer(TokioTimer::new())
            .header_read_timeout(self.patience())
            .max_buf_size(MOST_HEAD_BYTES);
        // A connection that breaks is its reader's affair.
        let _ = http.serve_connection(TokioIo::new(Box::pin(stream)), service).await;
    }
}
