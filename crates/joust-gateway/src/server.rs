//! Accepts an agent's connections and speaks HTTP on them.

use std::{convert::Infallible, sync::Arc, time::Duration};

use hyper::{
    header::{CONNECTION, HeaderValue},
    server::conn::http1,
    service::service_fn,
};
use hyper_util::rt::TokioIo;
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::{TcpListener, UnixStream},
    sync::{OwnedSemaphorePermit, Semaphore},
};

use crate::{bounds, routes::Routes, tasks::Scope};

pub struct Server {
    pub routes: Routes,
    places: Arc<Semaphore>,
}

impl Server {
    pub fn new(routes: Routes) -> Self {
        Self { routes, places: Arc::new(Semaphore::new(bounds::CONNECTIONS)) }
    }

    /// Connections beyond the limit wait in the kernel's backlog.
    pub async fn accept(self: Arc<Self>, listener: TcpListener, scope: Scope) {
        while let Ok(place) = self.places.clone().acquire_owned().await {
            match listener.accept().await {
                Ok((stream, _)) => {
                    let _ = stream.set_nodelay(true);
                    scope.spawn(self.clone().converse(stream, place, scope.clone()));
                }
                // Out of file descriptors, most likely. Trying again at once would spin.
                Err(_) => tokio::time::sleep(Duration::from_millis(50)).await,
            }
        }
    }

    /// One connection that was accepted elsewhere.
    pub async fn answer(self: Arc<Self>, stream: UnixStream, scope: Scope) {
        if let Ok(place) = self.places.clone().acquire_owned().await {
            self.converse(stream, place, scope).await;
        }
    }

    async fn converse(
        self: Arc<Self>,
        stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
        _place: OwnedSemaphorePermit,
        scope: Scope,
    ) {
        let service = service_fn(|request| async {
            let mut response = self.routes.respond(request, &scope).await;
            // Idle connections must not keep out those that wait for a place.
            if self.places.available_permits() < bounds::CONNECTIONS / 4 {
                response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
            }
            Ok::<_, Infallible>(response)
        });
        // A connection that breaks is the agent's affair; its calls are settled elsewhere.
        let _ = http1::Builder::new()
            .max_header_size(bounds::HEAD_BYTES)
            .serve_connection(TokioIo::new(stream), service)
            .await;
    }
}
